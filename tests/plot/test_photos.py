import numpy as np
import pytest

from imgquant import plot


def test_a_small_photo_is_unchanged(photo):
    assert np.array_equal(plot.as_rgb(photo), photo)
    assert np.array_equal(plot.as_grey(photo[..., 0]), photo[..., 0])


@pytest.mark.parametrize(
    ("shape", "enlarge", "expected"),
    [((300, 200), False, (60, 40)), ((1, 900), False, (1, 60)), ((2, 3), True, (40, 60))],
)
def test_the_longer_side_is_scaled(shape, enlarge, expected):
    result = plot.as_rgb(np.full(shape, 77 * 257, np.uint16), 60, enlarge=enlarge)
    assert (result.shape, result.dtype) == ((*expected, 3), np.uint8)
    assert (result == 77).all()


def test_hidden_colours_stay_hidden():
    image = np.array([[(200, 0, 0, 0), (0, 0, 200, 255)]], np.uint8)
    assert plot.as_rgb(image).tolist() == [[[255, 255, 255], [0, 0, 200]]]
