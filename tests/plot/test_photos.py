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
    result = plot.as_rgb(np.full(shape, 177 * 257, np.uint16), 60, enlarge=enlarge)
    assert (result.shape, result.dtype) == ((*expected, 3), np.uint8)
    assert (result == 177).all()


def test_hidden_colours_stay_hidden():
    image = np.array([[(200, 0, 0, 0), (0, 0, 200, 255)]], np.uint8)
    assert plot.as_rgb(image).tolist() == [[[255, 255, 255], [0, 0, 200]]]


def test_twelve_bits_in_sixteen_fill_the_range():
    assert plot.as_grey(np.array([[0, 2048, 4095]], np.uint16)).tolist() == [[0, 128, 255]]


@pytest.mark.parametrize("bands", [2, 4, 5])
def test_dim_bands_are_neither_dark_nor_transparent(rng, bands):
    image = rng.integers(100, 900, (20, 20, bands), np.uint16)
    drawn = plot.compare([[("", image)]]).axes[0].images[-1].get_array()
    assert np.array_equal(drawn, plot.as_rgb(image))
    assert (drawn.min(), drawn.max()) == (0, 255)


def test_a_deep_cut_out_keeps_its_alpha():
    image = np.array([[(65535, 0, 0, 0), (0, 0, 65535, 65535)]], np.uint16)
    assert plot.as_rgb(image).tolist() == [[[255, 255, 255], [0, 0, 255]]]
