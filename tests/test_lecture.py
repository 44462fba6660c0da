"""The numbers and claims of Aykut Erdem's lecture "Clustering, Distance measures, K-Means"."""

from pathlib import Path

import numpy as np
import pytest

import imgquant as iq

IMAGES = Path(__file__).parents[1] / "images"


def distance(a, b, metric="euclidean", **options):
    return iq.pairwise_distances(a, b, metric, **options).item()


def test_slide_9_correlation_sees_the_trend():
    wave = np.sin(np.arange(12))
    assert distance(wave, 8 + 3 * wave, "correlation") == pytest.approx(0, abs=1e-12)
    assert distance(wave, -wave, "correlation") == pytest.approx(2)
    assert distance(wave, -wave) < distance(wave, 8 + 3 * wave)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "mahalanobis"])
def test_slide_10_metric_properties(rng, metric):
    d = iq.pairwise_distances(rng.normal(size=(40, 4)), metric=metric)
    np.testing.assert_allclose(d, d.T)
    assert np.array_equal(d > 0, ~np.eye(40, dtype=bool))
    assert (d <= (d[:, :, None] + d[None]).min(axis=1) + 1e-12).all()


def test_slide_10_correlation_breaks_the_triangle():
    d = iq.pairwise_distances([(1, 2, 3), (1, 3, 2), (2, 3, 1)], metric="correlation")
    assert [d[0, 1], d[1, 2], d[0, 2]] == pytest.approx([0.5, 0.5, 1.5])


def test_slide_11_order_of_the_norms(rng):
    points = rng.normal(size=(100, 5))
    sup, l2, l1 = (
        iq.pairwise_distances(points, metric=name)
        for name in ("chebyshev", "euclidean", "manhattan")
    )
    assert (sup <= l2).all()
    assert (l2 <= l1).all()


@pytest.mark.parametrize(
    ("metric", "expected"), [("euclidean", 4.47), ("manhattan", 6), ("chebyshev", 4)]
)
def test_slide_12_worked_example(metric, expected):
    assert round(distance((3, 1), (3 - 2, 1 + 4), metric), 2) == expected


def test_slide_13_two_norms_order_two_pairs_differently():
    ab, cd = [(0, 0), (5, 0.01)], [(0, 0), (4, 4)]
    assert [round(distance(*pair), 2) for pair in (ab, cd)] == [5, 5.66]
    assert [distance(*pair, "chebyshev") for pair in (ab, cd)] == [5, 4]


def test_slide_14_mahalanobis_ignores_shift_and_scale(rng):
    points = rng.normal(size=(50, 3))
    np.testing.assert_allclose(
        iq.pairwise_distances(points * [100, 1, 0.01] + [5, -7, 9], metric="mahalanobis"),
        iq.pairwise_distances(points, metric="mahalanobis"),
    )


def test_slide_15_mahalanobis_uses_the_inverse_covariance():
    found = distance((0, 0), (6, 12), "mahalanobis", covariance=np.diag([4, 9]))
    assert found == pytest.approx(5)  # 3 deviations one way, and 4 the other.


@pytest.mark.parametrize(
    ("linkage", "to_point", "to_set"), [("min", 3, 3), ("max", 4, 8), ("average", 3.5, 5.5)]
)
def test_slide_16_set_distances(linkage, to_point, to_set):
    a, b = [(0, 0), (1, 0)], [(4, 0), (8, 0)]
    assert iq.point_set_distances(b[0], a, linkage).item() == to_point
    assert iq.set_distance(a, b, linkage) == to_set


def test_slides_20_to_27_steps_worked_by_hand():
    steps = list(iq.kmeans_steps([0, 2, 10, 12], start=[0, 2]))
    assert [step.phase for step in steps] == ["assign", "update", "assign", "update", "assign"]
    assert [step.objective for step in steps] == pytest.approx([164, 56, 24, 4, 4])
    assert steps[0].labels.tolist() == [0, 1, 1, 1]
    assert steps[1].centers.ravel().tolist() == [0, 8]
    assert steps[-1].labels.tolist() == [0, 0, 1, 1]
    assert steps[-1].centers.ravel().tolist() == [1, 11]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis", "correlation"])
def test_slide_29_objective_never_rises(rng, metric):
    steps = list(iq.kmeans_steps(rng.normal(size=(300, 4)), 5, metric=metric))
    assert np.diff([step.objective for step in steps]).max() < 1e-9
    assert steps[-1].objective < steps[0].objective
    assert np.array_equal(steps[-1].labels, steps[-2].labels)


def test_slides_31_to_33_more_clusters_come_closer(photo):
    results = [iq.segment(photo, k) for k in (2, 3, 10)]
    assert [len(np.unique(each.image.reshape(-1, 3), axis=0)) for each in results] == [2, 3, 10]
    assert results[0].psnr < results[1].psnr < results[2].psnr


@pytest.mark.parametrize(("codewords", "nominal"), [(200, 1.91), (4, 0.50)])
def test_slide_34_rates_of_figure_14_9(codewords, nominal):
    result = iq.compress(IMAGES / "camera.png", codewords, block=(2, 2))
    assert round(result.nominal_bpp, 2) == nominal
    assert result.bpp < result.entropy_bpp < result.nominal_bpp

    blocks = result.image.reshape(256, 2, 256, 2).swapaxes(1, 2).reshape(-1, 4)
    shares = np.unique(blocks, axis=0, return_counts=True)[1] / len(blocks)
    assert len(shares) == codewords
    assert result.entropy_bpp == pytest.approx(-(shares * np.log2(shares)).sum() / 4)


def test_slide_45_silhouette_chooses_k(rng):
    groups = np.repeat([(0, 0), (5, 1), (2, 5), (9, 5), (10, 0)], 60, axis=0)
    assert iq.sweep_k(rng.normal(groups, 0.7)).best_k == 5


def test_slide_45_a_bad_start_is_a_trap():
    corners = [(0, 0), (0, 1), (10, 0), (10, 1)]
    *_, trapped = iq.kmeans_steps(corners, start=[(5, 0), (5, 1)])
    assert trapped.objective == pytest.approx(100)
    assert iq.kmeans(corners, 2).inertia == pytest.approx(1)


def test_slide_45_medians_resist_an_outlier():
    points = [1, 2, 3, 4, 90]
    assert iq.kmeans(points, 1).centers.item() == pytest.approx(20)
    assert iq.kmeans(points, 1, metric="manhattan").centers.item() == 3


def test_slide_45_mahalanobis_finds_long_clusters(rng):
    truth = np.repeat([0, 1], 150)
    stripes = rng.normal(truth[:, None] * [0, 2], [4, 0.2])

    def agreement(metric):
        same = np.mean(iq.kmeans(stripes, 2, metric=metric).labels == truth)
        return max(same, 1 - same)

    assert agreement("euclidean") < 0.7
    assert agreement("mahalanobis") == 1
