import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage.metrics import peak_signal_noise_ratio

import imgquant as iq
from imgquant.codec.wavelet import targets


def checkerboard(side):
    return ((np.indices((256, 256)) // side).sum(axis=0) % 2 * 255).astype(np.uint8)


def chart():
    page = Image.new("RGB", (300, 200), "#fff4c0")
    draw = ImageDraw.Draw(page)
    draw.text((8, 8), "Pick K random points as cluster centres\n" * 4, "black")
    draw.pieslice((100, 90, 200, 190), 30, 300, "#d55e00", "navy")
    return np.array(page)


@pytest.mark.parametrize("options", [{"psnr": 50}, {"quality": 70}, {"size": 2000}], ids=str)
@pytest.mark.parametrize("side", [1, 7, 8])
def test_a_pattern_is_lossless_in_few_bytes(side, options):
    image = checkerboard(side)
    result = iq.compress(image, **options)
    assert np.array_equal(result.image, image)
    assert len(result.data) <= len(iq.compress(image).data)


def test_a_chart_takes_a_palette_that_meets_its_psnr():
    image = chart()
    result = iq.compress(image, psnr=45)
    assert peak_signal_noise_ratio(image, result.image) >= 45
    assert len(result.data) < 0.6 * targets.to_error(image, None, 255**2 / 10**4.5).size


def test_a_photo_on_a_plain_ground_keeps_its_wavelets(photo):
    page = np.pad(photo, ((100, 100), (100, 100), (0, 0)), constant_values=255)
    assert iq.info(iq.compress(page, psnr=42).data).mode == "wavelet"
