from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import imgquant as iq


def check_consistent(result, points, k, weights=None):
    """The promises of every Euclidean result, against SciPy."""
    points = np.asarray(points, float)
    weights = np.ones(len(points)) if weights is None else weights
    distances = cdist(points, result.centers, "sqeuclidean")
    assert len(result.centers) == min(k, len(np.unique(points[weights > 0], axis=0)))
    assert np.bincount(result.labels, weights, len(result.centers)).all()
    own = distances[np.arange(len(points)), result.labels]
    np.testing.assert_allclose(own, distances.min(axis=1), rtol=1e-12)
    assert result.inertia == pytest.approx(own @ weights, rel=1e-9)


def test_a_masked_array_is_not_read_through_its_mask():
    points = np.ma.masked_equal([1.0, 2.0, -9999.0], -9999)
    with pytest.raises(iq.ImgquantError, match="masked array"):
        iq.kmeans(points, 2)
    assert len(iq.kmeans(points[:2], 2).centers) == 2


def test_a_huge_no_data_row_does_not_cost_clusters_in_silence(rng):
    points = rng.normal(size=(500, 3))
    points[3] = -3.4e38
    with pytest.raises(iq.ImgquantError, match="no-data"):
        iq.kmeans(points, 4, metric="mahalanobis")


def test_a_case_done_by_hand():
    result = iq.kmeans([[0, 0], [0, 2], [10, 0], [10, 4]], 2, weights=[3, 1, 1, 1])
    assert sorted(result.centers.tolist()) == [[0, 0.5], [10, 2]]
    assert result.inertia == 3 * 0.25 + 2.25 + 4 + 4


@pytest.mark.parametrize("seed", range(60))
def test_promises_hold_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    count, dimensions = rng.choice([1, 2, 31, 33, 500, 6000]), rng.choice([1, 2, 3, 4, 12, 20])
    points = rng.normal(size=(count, dimensions)) * rng.choice([1e-6, 1, 1e6]) + rng.choice(
        [0, 1e3]
    )
    if seed % 3 == 0:
        points = points[rng.integers(0, min(count, rng.choice([3, 40])), count)]
    points = points.astype(rng.choice([np.float32, np.float64]))
    weights = rng.choice([0, 0.01, 1, 500], count) + (np.arange(count) == 0) if seed % 2 else None
    k = int(rng.choice([1, 2, 5, 13, 40, 70]))
    check_consistent(iq.kmeans(points, k, weights, seed=seed), points, k, weights)


@pytest.mark.parametrize("dimensions", [2, 5, 40])
def test_tol_zero_is_a_fixed_point(rng, dimensions):
    points, weights = rng.normal(size=(4000, dimensions)), rng.random(4000)
    result = iq.kmeans(points, 17, weights, tol=0)
    for label, center in enumerate(result.centers):
        own = result.labels == label
        np.testing.assert_allclose(center, np.average(points[own], 0, weights[own]), atol=1e-12)


@pytest.mark.parametrize("dimensions", [2, 8, 64])
def test_no_worse_than_ten_runs_of_scikit_learn(dimensions):
    points, _ = make_blobs(6000, dimensions, centers=30, random_state=1)
    reference = KMeans(30, n_init=10, random_state=0).fit(points).inertia_
    assert iq.kmeans(points, 30).inertia <= reference * 1.002


@pytest.mark.parametrize("dimensions", [1, 3, 30])
def test_fine_structure_beside_a_far_outlier(rng, dimensions):
    points = rng.normal(size=(30_000, dimensions)) * 0.01 + rng.integers(0, 4, (30_000, 1))
    points[7] = 1e9
    result = iq.kmeans(points, 5)
    check_consistent(result, points, 5)
    assert result.inertia < 1.1 * points.size * 0.01**2


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_extreme_magnitudes(scale):
    result = iq.kmeans(np.array([0, 1, 10, 11]) * scale, 2)
    np.testing.assert_allclose(np.sort(result.centers[:, 0]), [0.5 * scale, 10.5 * scale])
    assert result.inertia == pytest.approx(scale * scale, rel=1e-9, abs=0)


def test_weights_of_very_different_sizes(rng):
    points, weights = rng.normal(size=(3000, 2)), 10.0 ** rng.integers(-9, 9, 3000)
    check_consistent(iq.kmeans(points, 25, weights, tol=0), points, 25, weights)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[0.0], [np.nan]], 1), "NaN"),
        (([[np.inf]], 1), "infinity"),
        ((np.empty((0, 3)), 1), "no points"),
        (([[1], [2, 3]], 1), "rectangular"),
        (([["a"]], 1), "real numbers"),
        ((np.ones((2, 2, 2)), 1), "shape"),
        (([[1]], 0), "k must"),
        (([[1]], 2.5), "k must"),
        (([[1]], True), "k must"),
        (([[1], [2]], 1, [1]), "one entry"),
        (([[1], [2]], 1, [1, -1]), "negative"),
        (([[1], [2]], 1, [0, 0]), "zero"),
        (([[1]], 1, None, "cosine"), "one of"),
        (([[1]], 1, None, "chebyshev"), "k-medoids"),
        (([[1]], 1, None, "euclidean", -1), "seed"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(iq.ImgquantError, match=cause):
        iq.kmeans(*arguments)


def test_manhattan_centres_are_medians(rng):
    assert iq.kmeans([0, 1, 2, 3, 100], 1, metric="manhattan").centers.tolist() == [[2]]
    points = rng.laplace(size=(5000, 3))
    result = iq.kmeans(points, 6, metric="manhattan", tol=0)
    distances = cdist(points, result.centers, "cityblock")
    assert (distances.argmin(axis=1) == result.labels).all()
    members = [points[result.labels == label] for label in range(6)]
    best = sum(np.abs(own - np.median(own, axis=0)).sum() for own in members)
    assert result.inertia == pytest.approx(best)


def test_mahalanobis_ignores_units(rng):
    points, truth = make_blobs(900, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    stretched = points @ [[1e6, 0], [3e5, 1e-4]] + 50
    result = iq.kmeans(stretched, 3, metric="mahalanobis", tol=0)
    assert len(set(zip(truth, result.labels, strict=True))) == 3
    for label, center in enumerate(result.centers):
        np.testing.assert_allclose(center, stretched[result.labels == label].mean(axis=0))
    plain = iq.kmeans(points, 3, metric="mahalanobis", tol=0)
    inverse = np.linalg.inv(np.cov(points.T))
    expected = np.square(cdist(points, plain.centers, "mahalanobis", VI=inverse).min(axis=1)).sum()
    assert (result.inertia, plain.inertia) == pytest.approx((expected, expected))


def test_mahalanobis_with_a_singular_covariance():
    points = np.array([[1, 1, 7], [2, 2, 7], [10, 10, 7], [11, 11, 7]])
    centers = iq.kmeans(points, 2, metric="mahalanobis").centers
    np.testing.assert_allclose(sorted(centers.tolist()), [[1.5, 1.5, 7], [10.5, 10.5, 7]])


def test_correlation_groups_trends_and_keeps_constants_apart(rng):
    trends = np.repeat([[1, 2, 3, 4], [4, 3, 2, 1]], 50, axis=0) + rng.normal(0, 0.1, (100, 4))
    trends = trends * rng.uniform(1, 90, (100, 1)) + rng.uniform(-50, 50, (100, 1))
    points = np.vstack([trends, np.full((3, 4), 0.1) * [[1], [3], [7]]])
    result = iq.kmeans(points, 3, metric="correlation")
    assert [len(set(part)) for part in np.split(result.labels, [50, 100])] == [1, 1, 1]
    assert len(set(result.labels)) == 3
    own = cdist(trends, result.centers[result.labels[:100]], "correlation").diagonal()
    assert result.inertia == pytest.approx(own.sum())
    assert len(iq.kmeans(points, 1, metric="correlation").centers) == 1
    assert len(iq.kmeans(points[100:], 3, metric="correlation").centers) == 1


def test_steps_by_hand():
    steps = list(iq.kmeans_steps([0, 1, 10, 11], [[0], [1]]))
    assert [step.phase for step in steps] == ["assign", "update", "assign", "update", "assign"]
    assert [step.labels.tolist() for step in steps[::2]] == [[0, 1, 1, 1]] + 2 * [[0, 0, 1, 1]]
    np.testing.assert_allclose(steps[1].centers, [[0], [22 / 3]])
    expected = [181, 182 / 3, 1 + 185 / 9, 1, 1]
    assert [step.objective for step in steps] == pytest.approx(expected)


def test_steps_end_where_scikit_learn_does(rng):
    points = rng.normal(size=(800, 3))
    reference = KMeans(15, init=points[:15], n_init=1, tol=0).fit(points)
    *_, last = iq.kmeans_steps(points, points[:15])
    assert (last.labels == reference.labels_).all()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "correlation", "mahalanobis"])
def test_the_objective_never_rises(rng, metric):
    points = rng.gamma(2, size=(600, 5))
    points[:9] = 4
    steps = list(iq.kmeans_steps(points, 6, rng.random(600), metric))
    assert len(steps) > 5
    assert all(b.objective <= a.objective * (1 + 1e-12) for a, b in pairwise(steps))


def test_a_start_that_attracts_nothing_is_moved():
    *_, last = iq.kmeans_steps([0, 1, 10, 11], [[5], [1000]])
    assert last.objective == 1


@pytest.mark.parametrize("points", [np.arange(10) + 17 * 10**17, [0, 1, 2, 3, 1e300]])
def test_points_that_cannot_be_told_apart_are_an_error(points):
    with pytest.raises(iq.ImgquantError, match="told apart"):
        iq.kmeans(points, 3)


def test_mahalanobis_takes_shares_as_weights(rng):
    points = rng.normal(size=(200, 3))
    shared = iq.kmeans(points, 1, np.full(200, 1 / 200), "mahalanobis")
    assert shared.inertia == pytest.approx(3 * 199 / 200)
