import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from imgquant.cluster.merging import merge_centers
from imgquant.cluster.nearest import nearest
from imgquant.cluster.summary import summarize
from imgquant.cluster.tiles import Tiles
from imgquant.cluster.zorder import z_order


@pytest.mark.parametrize("k", [1, 12, 32, 33, 300])
def test_pruning_keeps_the_first_of_tied_centres(rng, k):
    points = np.unique(rng.integers(0, 24, (9000, 3)), axis=0)
    centers = rng.integers(0, 24, (k, 3)).astype(np.float32)
    labels, costs = nearest(points, centers)
    distances = cdist(points, centers, "sqeuclidean")
    assert (labels == distances.argmin(axis=1)).all()
    assert (costs == distances.min(axis=1)).all()


def test_merging_is_wards_method(rng):
    points = rng.normal(size=(70, 3))
    groups = fcluster(linkage(points, "ward"), 9, "maxclust")
    expected = sorted(points[groups == group].mean(axis=0).tolist() for group in range(1, 10))
    merged = merge_centers(points, np.ones(70), 9, pinned=0)
    np.testing.assert_allclose(sorted(merged.tolist()), expected)


def test_a_summary_keeps_the_weight_and_the_mean(rng):
    points, weights = rng.normal(size=(5000, 3)), rng.random(5000)
    order, grid = z_order(Tiles.pack(points))
    summary = summarize(Tiles.pack(points[order], weights[order], np.float64), grid, 200)
    mass, centroids = summary.flat(summary.weights), summary.take(np.arange(200))
    assert mass.sum() == pytest.approx(weights.sum())
    np.testing.assert_allclose(mass @ centroids, weights @ points)
