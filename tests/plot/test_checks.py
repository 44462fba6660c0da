import numpy as np
import pytest

import imgquant as iq
from imgquant import plot

POINTS = np.array([(0, 0), (1, 0), (5, 5)])
GREY = np.arange(64, dtype=np.uint8).reshape(8, 8)
PATCHES = np.zeros((2, 4, 4), np.uint8)
FEATURES = iq.Features(POINTS, np.ones(3), np.zeros(3), np.zeros((3, 128)), GREY.shape)

MISTAKES = {
    "rows must be a whole": lambda: plot.figure(0),
    "length of size must be 2": lambda: plot.figure(size=(1, 2, 3)),
    "size must be a number": lambda: plot.figure(size=(-1, 2)),
    "axes must be of type Axes, not Figure": lambda: plot.unit_balls(plot.figure()[0]),
    "figure must be of type Figure, not Axes": lambda: plot.as_jpeg(plot.unit_balls()),
    "figures must be a list": lambda: plot.as_gif(plot.figure()[0]),
    "enlarge must be True or False": lambda: plot.as_rgb(GREY, enlarge="no"),
    "points must be real": lambda: plot.clusters("points"),
    "labels must be 3 whole": lambda: plot.clusters(POINTS, [0, 1]),
    "one for each point": lambda: plot.clusters(POINTS, [0, 0.5, 1]),
    "labels must be a 1-dimensional": lambda: plot.clusters(POINTS, ["a", "b", "c"]),
    "centers must be finite": lambda: plot.clusters(POINTS, None, [(np.nan, 0)]),
    "panels must be of type Mapping": lambda: plot.clusterings([POINTS]),
    "panel 'a' must be a tuple": lambda: plot.clusterings({"a": POINTS}),
    "centers must have 2 dimensions": lambda: plot.boundaries(np.eye(3), plot.figure()[1]),
    "result must be of type Sweep": lambda: plot.sweep([1, 2]),
    "each of steps must be of type Step": lambda: plot.objective([1, 2]),
    "linkage matrix": lambda: plot.dendrogram(POINTS, 2),
    r"shape \(n, n\)": lambda: plot.distance_matrix(POINTS),
    "length of names must be 3": lambda: plot.distance_matrix(np.eye(3), ["a"]),
    "points must have 2 dimensions": lambda: plot.distance_contours(np.eye(3)),
    "'z', which is no point": lambda: plot.links({"a": (0, 0)}, {"L1": ["a", "z"]}),
    "2 values of x, but 1 of y": lambda: plot.curves({"a": ([1, 2], [3])}),
    "refuse a setting": lambda: plot.curves({"a": ([1], [3])}, x_label="x"),
    "series 'a' must be of type Compressed": lambda: plot.rate_distortion({"a": [1]}),
    "length of rows must be at least 1": lambda: plot.compare([]),
    r"\(title, image\) panel": lambda: plot.compare([("title", GREY)]),
    "results must be a list": lambda: plot.segmentations(GREY, 3),
    "must be of type LabelledImage": lambda: plot.color_space(GREY, [GREY]),
    "results must be of type Compressed": lambda: plot.compressions(GREY, [b"ivq"]),
    "crop's top must be a whole number from 0 to 7": lambda: plot.compressions(GREY, [], (8, 0, 2)),
    "words must be a 4-dimensional": lambda: plot.codebook(PATCHES),
    "features must be of type Features": lambda: plot.keypoints(GREY, POINTS),
    "chosen must index the 3": lambda: plot.keypoints(GREY, FEATURES, [3]),
    "all of one size": lambda: plot.patch_rows({"a": PATCHES, "b": PATCHES[:, :2, :2]}),
    "matches must be of type Match": lambda: plot.searches([(GREY, ["a.jpg"])]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(iq.ImgquantError, match=message):
        MISTAKES[message]()


def test_plain_lists_will_do_for_arrays():
    (dots,) = plot.clusters([(0, 1), (2, 3)], [0.0, 0.0]).collections
    assert dots.get_offsets().tolist() == [[0, 1], [2, 3]]
    assert [text.get_text() for text in plot.distance_matrix([[0, 2], [2, 0]]).texts] == [*"0220"]
