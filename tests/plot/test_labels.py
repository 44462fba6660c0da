import pickle

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from imgquant.labels.legend import LabelMap
from imgquant.plot.canvas import encode
from imgquant.plot.labels import compare_labels, false_colors


def texts(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_the_legend_has_each_labels_colour_name_and_share():
    labels = np.array([[0, 1, 1, 1, 2]], np.uint8)
    panel = LabelMap.of(labels, [0.75, 0.25, 0], ["leaf", "", "rust"])
    original, classes = compare_labels([[("Original", labels), ("Classes", panel)]]).axes
    assert original.get_legend() is None
    assert texts(classes) == ["leaf: 75.0%", "2: 25.0%", "rust: 0.0%"]
    shown = classes.images[-1].get_array()[0]
    swatches = [patch.get_facecolor() for patch in classes.get_legend().get_patches()]
    assert np.array(swatches[:2]) * 255 == pytest.approx(np.array(shown[[1, 4]]))
    assert shown[0, 3] == 0


def test_a_background_is_neither_shown_nor_listed():
    panel = LabelMap.of(np.array([[1, 2]]), [0, 1], [None, "leaf"])
    (axes,) = compare_labels([[("", panel)]]).axes
    assert texts(axes) == ["leaf: 100.0%"]
    assert axes.images[-1].get_array()[0].tolist() == [[0] * 4, [*false_colors(2)[1], 255]]


def test_labels_may_bring_their_own_colours():
    panel = LabelMap.of(np.array([[1, 2]]), [0.5, 0.5], colors=["#ff0000", "#0000ff"])
    (axes,) = compare_labels([[("", panel)]]).axes
    assert axes.images[-1].get_array()[0, 1].tolist() == [0, 0, 255, 255]
    assert axes.get_legend().get_patches()[1].get_facecolor() == (0, 0, 1, 1)


def test_names_stay_text():
    names = ["_hidden", r"$\nonsense{$", "<b>&\0\n", "x" * 500]
    canvas = compare_labels([[("", LabelMap.of(np.array([[1, 2, 3, 4]]), [0.25] * 4, names))]])
    assert b"<b>" not in encode(canvas, ".svg")
    found = [text.removesuffix(": 25.0%") for text in texts(canvas.axes[0])]
    assert found == ["_hidden", r"$\nonsense{$", "<b>&", "x" * 33 + "…"]


def test_a_long_legend_keeps_the_largest_and_sums_the_rest():
    shares = np.arange(1, 101) / 5050
    panel = LabelMap.of(np.arange(1, 101).reshape(10, 10), shares)
    found = texts(compare_labels([[("", panel)]]).axes[0])
    assert (found[0], found[-2], found[-1]) == ("86: 1.7%", "100: 2.0%", "85 more: 72.4%")


def test_an_empty_frame_can_be_shown():
    panel = LabelMap.of(np.zeros((4, 4), np.uint8), [0])
    assert texts(compare_labels([[("", panel)]]).axes[0]) == ["1: 0.0%"]


def test_false_colours_are_distinct_and_keep_to_their_labels():
    assert pdist(false_colors(16)).min() > 45
    assert np.array_equal(false_colors(3), false_colors(4096)[:3])


def test_a_map_of_a_large_image_is_small():
    panel = LabelMap.of(np.ones((3000, 4000), np.uint8), [1])
    assert len(pickle.dumps(panel)) < 800_000
