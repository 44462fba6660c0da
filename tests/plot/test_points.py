import numpy as np
import pytest
from matplotlib.colors import to_hex

import imgquant as iq
from imgquant import plot


def styles(axes):
    """The colour and the marker's outline at each point drawn."""
    return {
        tuple(point): (to_hex(color), dots.get_paths()[0].vertices.tobytes())
        for dots in axes.collections
        for point, color in zip(dots.get_offsets(), dots.get_facecolors(), strict=True)
    }


def test_each_label_has_its_own_colour_and_marker():
    labels = np.arange(30, dtype=np.uint8)
    drawn = styles(plot.clusters(np.column_stack([labels, labels]), labels))
    assert len(set(drawn.values())) == 30
    assert [drawn[i, i][0] for i in range(12)] == list(plot.COLORS)


def test_centres_have_the_colours_of_their_points():
    drawn = styles(plot.clusters(np.array([[0], [9]]), np.array([1, 0]), np.array([[8], [1]])))
    assert drawn[0, 0][0] == drawn[1, 0][0] != drawn[8, 0][0] == drawn[9, 0][0]


def test_many_points_are_thinned(rng):
    (dots,) = plot.clusters(rng.random((60_000, 3))).collections
    assert 4000 < len(dots.get_offsets()) <= 5000


def test_clusterings_have_a_panel_each(rng):
    points, labels = rng.random((9, 2)), np.zeros(9, int)
    panels = {"a": (points,), "b": (points, labels), "c": (points, labels, points[:1])}
    assert [axes.get_title() for axes in plot.clusterings(panels, columns=2).axes] == list("abc")
    assert plot.clusterings(panels, title="Spectral").get_suptitle() == "Spectral"
    with pytest.raises(iq.ImgquantError, match="at least 1"):
        plot.clusterings({})


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_boundaries_are_equally_far_from_the_two_nearest_centres(metric):
    centers = np.array([(0.1, 0.2), (0.9, 0.4), (0.4, 0.9)])
    axes = plot.boundaries(centers, plot.figure()[1], metric)
    line = np.vstack([path.vertices for each in axes.collections for path in each.get_paths()])
    nearest = np.sort(iq.pairwise_distances(line, centers, metric))
    np.testing.assert_allclose(nearest[:, 0], nearest[:, 1], atol=0.01)


def test_one_centre_has_no_boundary():
    assert not plot.boundaries(np.zeros((1, 2)), plot.figure()[1]).collections


def test_sweep_marks_the_best_k():
    result = iq.Sweep(np.array([2, 3, 4]), np.array([9, 2, 1]), np.array([0.3, 0.8, 0.5]))
    curve, mark = plot.sweep(result).axes[1].lines
    assert curve.get_ydata().tolist() == [0.3, 0.8, 0.5]
    assert mark.get_xdata()[0] == 3
