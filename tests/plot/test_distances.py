import numpy as np
import pytest
from matplotlib.colors import to_hex

import imgquant as iq
from imgquant import plot


def test_unit_balls_have_radius_one():
    for line, order in zip(plot.unit_balls().lines, (1, 2, np.inf), strict=False):
        np.testing.assert_allclose(np.linalg.norm(line.get_xydata(), order, axis=1), 1)


def test_a_small_matrix_shows_its_values_and_a_large_one_a_scale(rng):
    small = plot.distance_matrix(iq.pairwise_distances([(0, 0), (3, 4)]), ["a", "b"])
    assert [text.get_text() for text in small.texts] == ["0", "5", "5", "0"]
    large = plot.distance_matrix(iq.pairwise_distances(rng.random((40, 2))))
    assert not large.texts
    assert large.images[0].colorbar is not None


@pytest.mark.parametrize("metric", ["euclidean", "mahalanobis"])
def test_contours_lie_at_their_levels(rng, metric):
    points = rng.multivariate_normal([5, -3], [[4, 3], [3, 4]], 300)
    contours = plot.distance_contours(points, metric).collections[-1]
    inverse = np.linalg.inv(np.cov(points.T)) if metric == "mahalanobis" else np.eye(2)
    offsets = contours.get_paths()[0].vertices - points.mean(axis=0)
    found = np.sqrt(np.einsum("ni,ij,nj->n", offsets, inverse, offsets))
    np.testing.assert_allclose(found, contours.levels[0], rtol=0.02)


def test_links_pass_through_unmarked_corners():
    axes = plot.links({"x": (0, 0), "_c": (2, 0), "y": (2, 1)}, {"L1": ["x", "_c", "y"]})
    assert axes.lines[0].get_xydata().tolist() == [[0, 0], [2, 0], [2, 1]]
    assert [text.get_text() for text in axes.texts] == ["x", "y"]


def test_a_norm_keeps_its_colour(rng):
    l2 = plot.unit_balls().lines[1]
    link = plot.links({"a": (0, 0), "b": (1, 1)}, {"L2": ["a", "b"]}, first_style=1).lines[0]
    assert (link.get_color(), link.get_linestyle()) == (l2.get_color(), l2.get_linestyle())
    contours = plot.distance_contours(rng.normal(size=(50, 2))).collections[-1]
    assert to_hex(contours.get_edgecolor()[0]) == l2.get_color()
