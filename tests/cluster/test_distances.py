import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

import imgquant as iq


@pytest.mark.parametrize(
    "metric", ["euclidean", "manhattan", "chebyshev", "correlation", "mahalanobis"]
)
def test_agrees_with_scipy(rng, metric):
    a, b = rng.integers(0, 256, (2, 20, 5), np.uint8)
    expected = cdist(a.astype(float), b.astype(float), metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(iq.pairwise_distances(a, b, metric), expected)


def test_a_given_covariance_is_inverted():
    distances = iq.pairwise_distances([0, 0], [6, 4], "mahalanobis", covariance=np.diag([4, 1]))
    assert distances == pytest.approx(np.array([[5]]))


def test_grey_stored_as_rgb_is_measured_along_its_one_direction():
    greys = np.array([[0], [10], [20]])  # Their standard deviation is 10.
    distances = iq.pairwise_distances(greys.repeat(3, axis=1), metric="mahalanobis")
    np.testing.assert_allclose(distances, [[0, 1, 2], [1, 0, 1], [2, 1, 0]])


def test_constant_vectors_under_correlation():
    points = [[0.1] * 3, [7] * 3, [1, 2, 3], [3, 2, 1]]
    expected = [[0, 0, 1, 1], [0, 0, 1, 1], [1, 1, 0, 2], [1, 1, 2, 0]]
    np.testing.assert_allclose(iq.pairwise_distances(points, metric="correlation"), expected)


@pytest.mark.parametrize(
    ("linkage", "each", "between"),
    [("min", [3, 2], 2), ("max", [7, 6], 7), ("average", [5, 4], 4.5)],
)
def test_set_distances(linkage, each, between):
    a, b = [[0], [1]], [[3], [7]]
    assert iq.point_set_distances(a, b, linkage).tolist() == each
    assert iq.set_distance(a, b, linkage) == between


@pytest.mark.parametrize("covariance", [[[1, 2], [2, 1]], [[1, 0.5], [0, 1]], np.eye(3)])
def test_an_impossible_covariance_is_refused(covariance):
    with pytest.raises(iq.ImgquantError, match="covariance"):
        iq.pairwise_distances([0, 0], [1, 1], "mahalanobis", covariance=covariance)


def test_a_sweep_finds_the_blobs_and_scores_as_scikit_learn_does():
    points, _ = make_blobs(400, centers=[[0, 0], [9, 0], [0, 9], [9, 9]], random_state=0)
    sweep = iq.sweep_k(points, range(1, 8))
    assert sweep.best_k == 4
    assert (np.diff(sweep.inertia) < 0).all()
    assert sweep.silhouette[2] == pytest.approx(
        silhouette_score(points, iq.kmeans(points, 3).labels)
    )
