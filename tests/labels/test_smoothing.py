import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage.measure import label

from imgquant.errors import ImgquantError
from imgquant.labels import smoothing
from imgquant.labels.smoothing import smooth_labels


@pytest.mark.parametrize(("count", "deviation"), [(3, 1.0), (5, 2.5), (4096, 1.5), (3, 20.0)])
def test_on_a_blank_picture_a_pass_is_a_gaussian_vote(count, deviation):
    rng = np.random.default_rng(count)
    labels = rng.integers(0, count + 1, (14, 15)).repeat(7, 0).repeat(10, 1).astype(np.uint16)
    result = smoothing._vote(labels, smoothing.as_bands(np.zeros(labels.shape)), deviation, 1.0)
    used, radius = np.unique(labels[labels > 0]), int(np.ceil(2.2 * deviation))
    votes = np.array(
        [
            gaussian_filter(1.0 * (labels == i), deviation, mode="constant", radius=radius)
            for i in used
        ]
    )
    taken = np.take_along_axis(votes, used.searchsorted(result)[None], axis=0)[0]
    assert ((result == 0) == (labels == 0)).all()
    assert (taken > votes.max(axis=0) - 1e-5)[labels > 0].all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: grey.astype(np.uint8),
        lambda grey: (np.dstack([grey] * 3) * 16).astype(np.uint16),
        lambda grey: np.dstack([grey] * 7).astype(np.float32) * 1e-6 - 3e-5,
    ],
)
def test_noise_goes_while_edges_lines_and_dots_stay(convert):
    truth = np.ones((90, 140), np.uint8)
    truth[:, 70:] = 2
    truth[20:23, 20:23] = truth[60, 10:50] = 3
    grey = np.array([0, 60, 100, 230])[truth] + np.random.default_rng(0).normal(0, 10, truth.shape)
    noisy = (np.digitize(grey, [80, 165]) + 1).astype(np.uint8)
    result = smooth_labels(noisy, convert(grey.clip(0, 255)), 2)
    assert label(noisy, connectivity=1).max() > 200
    assert label(result, connectivity=1).max() == 4
    assert ((result == 3) == (truth == 3)).all()
    assert (result != truth).sum() <= 5


def test_a_blend_of_two_colours_does_not_keep_a_third():
    columns = np.array([1] * 9 + [2] + [3] * 9 + [2] + [1] * 9 + [2] * 30, np.uint8)
    picture = np.array([[0] * 3, [0] * 3, [228, 0, 43], [255] * 3], np.uint8)[columns]
    picture[9] = 140  # Grey between black and white, where column 19 is truly red.
    result = smooth_labels(np.tile(columns, (20, 1)), np.tile(picture, (20, 1, 1)), 0.5)
    columns[9] = 3
    assert (result == columns).all()


def test_a_corner_is_rounded_unless_the_picture_has_it():
    labels = np.pad(np.full((30, 30), 2, np.uint8), 15, constant_values=1)
    assert (smooth_labels(labels, labels * 100, 3) == labels).all()
    rounded = smooth_labels(labels, np.zeros(labels.shape), 3)
    assert (rounded[15, 15], rounded[15, 30], rounded[14, 30]) == (1, 2, 1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (200, 1), (70, 131)])
def test_pixels_left_out_stay_so_and_are_not_read(shape):
    rng = np.random.default_rng(1)
    labels, picture = rng.integers(0, 4, shape).astype(np.uint8), rng.random(shape)
    result = smooth_labels(labels, picture, 1.5)
    assert ((result == 0) == (labels == 0)).all()
    assert (smooth_labels(labels, np.where(labels, picture, np.nan), 1.5) == result).all()
    assert (smooth_labels(labels, picture, 0) == labels).all()


@pytest.mark.parametrize("scale", [-1, 101, np.nan])
def test_a_bad_scale_is_refused(scale):
    with pytest.raises(ImgquantError, match="smooth"):
        smooth_labels(np.ones((2, 2), np.uint8), np.ones((2, 2)), scale)
