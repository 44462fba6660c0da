import io

import numpy as np
import tifffile
from PIL import Image

import imgquant as iq


def test_dim_data_is_shown_in_its_own_range_unless_a_browser_shows_it():
    ramp = np.tile(np.arange(0, 4096, 273, dtype=np.uint16), (64, 8))
    tifffile.imwrite(tiff := io.BytesIO(), ramp)
    assert np.unique(iq.shrink(tiff.getvalue()).image).tolist() == list(range(0, 256, 17))
    Image.fromarray(ramp).save(png := io.BytesIO(), "PNG", compress_level=0)
    assert iq.shrink(png.getvalue()).image.max() == 16


def test_no_data_is_transparent():
    values = np.tile(np.float32([0.5, np.nan]), (4, 4))
    assert iq.shrink(values).image[0, :2].tolist() == [[128, 128, 128, 255], [0, 0, 0, 0]]
