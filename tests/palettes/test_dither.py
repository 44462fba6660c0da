import numpy as np
import pytest
from scipy.ndimage import uniform_filter

import imgquant as iq
from imgquant.palettes.dither import dither


def same(colors):
    return colors


@pytest.fixture
def beside_a_bar(photo):
    photo[:, :20] = (0, 40, 255)
    photo[70:, 100:] = 255
    return photo


@pytest.mark.parametrize("k", [16, 64, 256])
def test_it_makes_tones_truer_and_puts_no_pixel_far_off(beside_a_bar, k):
    plain, dithered = (
        iq.segment(beside_a_bar, k, dither=dithers).image - beside_a_bar.astype(float)
        for dithers in (False, True)
    )
    assert (np.abs(dithered).max(axis=2) > 40).sum() <= (np.abs(plain).max(axis=2) > 40).sum()
    tones = [np.abs(uniform_filter(gaps, (4, 4, 1))).mean() for gaps in (plain, dithered)]
    assert tones[1] < 0.9 * tones[0]


def test_a_colour_that_the_palette_lacks_brings_no_dots():
    greys = np.repeat(np.arange(0, 256, 15)[:, None], 3, axis=1)
    palette = np.vstack([greys, [(0, 0, 255)]]).astype(np.uint8)
    labels = dither(np.full((40, 40, 3), (110, 110, 135), np.uint8), None, palette, same)
    assert labels.max() <= len(greys)


@pytest.mark.parametrize("bands", [1, 2, 7])
@pytest.mark.parametrize("level", [10, 100, 240])
def test_two_colours_mix_to_any_tone_in_any_number_of_bands(bands, level):
    palette = np.array([[0] * bands, [255] * bands], np.uint8)
    labels = dither(np.full((200, 400, bands), level, np.uint8), None, palette, same)
    assert palette[labels - 1].mean() == pytest.approx(level, abs=1)


def test_pixels_left_out_get_no_label_and_pass_on_no_error(rng):
    image = rng.integers(256, size=(30, 30, 1), dtype=np.uint8)
    counted, palette = np.ones((30, 30), bool), np.array([[0], [255]], np.uint8)
    counted[10] = False
    labels = dither(image, counted, palette, same)
    assert not labels[10].any()
    assert (labels[11:] == dither(image[11:], None, palette, same)).all()
