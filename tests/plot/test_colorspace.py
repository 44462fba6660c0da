import numpy as np
import pytest

import imgquant as iq
from imgquant import plot


def colors(dots):
    dots.figure.draw_without_rendering()  # In three dimensions, colours are settled by drawing.
    return set(map(tuple, np.rint(255 * dots.get_facecolors()[:, :3])))


def test_pixels_take_the_colours_of_their_centres(photo):
    result = iq.segment(photo, 3)
    pixels, centers = plot.color_space(photo, [result]).axes[1].collections
    assert np.array_equal(centers.get_offsets(), result.palette[:, :2])
    assert colors(pixels) == set(map(tuple, result.palette))


def test_deep_grey_lies_on_the_diagonal_and_transparent_pixels_are_omitted():
    image = np.array([[(0, 65535), (100 * 257, 65535), (65535, 0)]], np.uint16)
    (pixels,) = plot.color_space(image).axes[0].collections
    assert colors(pixels) == {(0, 0, 0), (100, 100, 100)}


def test_a_segmentation_of_another_image_is_refused(photo):
    with pytest.raises(iq.ImgquantError, match="sizes differ"):
        plot.color_space(photo[1:], [iq.segment(photo, 2)])
