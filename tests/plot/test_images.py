import numpy as np
import pytest

import imgquant as iq
from imgquant import plot


def shown(figure):
    return [np.asarray(axes.images[0].get_array()) for axes in figure.axes if axes.images]


def test_a_row_shares_the_black_and_white_of_its_first_image():
    first = np.array([[0.0, 1000]])
    _, halved = shown(plot.compare([[("", first), ("", first / 5)]]))
    assert halved[0, :, 0].tolist() == [0, 51]


@pytest.mark.parametrize("dtype", [bool, float])
def test_a_mask_is_white_beside_a_photo(photo, dtype):
    mask = photo[..., 0] > 128
    _, drawn = shown(plot.compare([[("", photo), ("", mask.astype(dtype))]]))
    assert np.array_equal(drawn[..., 0], 255 * mask)


def test_segmentations_follow_the_original(photo):
    result = iq.segment(photo, 3)
    assert np.array_equal(shown(plot.segmentations(photo, [result])), [photo, result.image])


def test_compressions_enlarge_the_same_crop(photo):
    result = iq.compress(photo, 4)
    crops = shown(plot.compressions(photo, [result], crop=(10, 20, 30)))[2:]
    assert np.array_equal(crops, [photo[10:40, 20:50], result.image[10:40, 20:50]])


def test_codebook_runs_from_dark_to_light():
    words = np.array([200, 10, 90], np.uint8).repeat(4).reshape(3, 2, 2, 1)
    (sheet,) = shown(plot.codebook(words).figure)
    middle = sheet[len(sheet) // 2]
    assert list(dict.fromkeys(middle[middle[:, 3] > 0, 0])) == [10, 90, 200]


def test_a_dark_crop_of_a_deep_image_stays_dark():
    image = np.full((8, 8), 4095, np.uint16)
    image[:4, :4] = 257
    _, crop = shown(plot.compressions(image, [], crop=(0, 0, 4)))
    assert (crop == 16).all()


def test_titles_are_as_large_as_will_fit(photo):
    sizes = []
    for title in ("K = 3", "0.715, 181 points line up"):
        figure = plot.compare([[(title, photo)]])
        figure.draw_without_rendering()
        assert figure.axes[0].title.get_window_extent().width < figure.bbox.width
        sizes.append(figure.axes[0].title.get_fontsize())
    assert sizes[0] > sizes[1] > 11


def test_deep_patches_share_their_black_and_white():
    rows = {name: np.full((1, 2, 2), v, np.uint16) for name, v in [("a", 1023), ("b", 257)]}
    (sheet,) = shown(plot.patch_rows(rows).figure)
    assert (sheet[1, 1], sheet[5, 1]) == (255, 64)
