import numpy as np
import pytest
from skimage.measure import block_reduce

from imgquant.errors import ImgquantError
from imgquant.imagefile.windows import Window, label_window, picture_window


@pytest.mark.parametrize("step", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_cells_are_means_even_where_the_edge_cuts_them(rng, step, dtype):
    labels = rng.integers(0, 9, (301, 47)).astype(dtype)
    colors = rng.integers(0, 256, (9, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    window = Window.within(labels.shape, [13, 5, 999, 999], step)
    part = colors[labels][5 // step * step :, 13 // step * step :].astype(float)
    means = block_reduce(part, (step, step, 1), np.nanmean, np.nan)
    assert np.abs(label_window(labels, colors, window) - means).max() <= 0.501
    assert np.abs(picture_window(colors[labels][..., :3], window) - means).max() <= 1


def test_what_is_transparent_does_not_tint_a_large_cell():
    labels = np.uint8([0] * 8 + [1] * 8)[None].repeat(16, axis=0)
    colors = np.uint8([[255, 0, 0, 0], [0, 90, 200, 255]])
    assert label_window(labels, colors, Window(0, 0, 16, 16, 16)).tolist() == [[[0, 90, 200, 128]]]


@pytest.mark.parametrize(
    "box", [[-1, 0, 5, 5], [5, 0, 5, 5], [0, 9000, 5, 9001], [0, 0, 9000, 9000]]
)
def test_impossible_windows_are_refused(box):
    with pytest.raises(ImgquantError):
        Window.within((9000, 9000), box, 1)
