import subprocess
import sys

import numpy as np
import pytest
from scenes import scene

import imgquant as iq
from imgquant.retrieval.features import root_sift

pytest.importorskip("cv2")


def test_root_sift_by_hand():
    descriptors = np.zeros((3, 128), np.uint8)
    descriptors[0, :16] = 7
    descriptors[1, :2] = 1, 99
    result = root_sift(descriptors)
    assert result[0].tolist() == [128] * 16 + [0] * 112
    assert result[1, :3].tolist() == [51, 255, 0]
    assert not result[2].any()


@pytest.mark.parametrize("side", [100, 400, 1500])
def test_a_blob_is_found_in_the_image_s_own_pixels(side):
    y, x = np.mgrid[: side // 2, :side] / side
    blob = np.exp(-((x - 0.7) ** 2 + (y - 0.2) ** 2) / (2 * 0.03**2))
    features = iq.describe(blob)
    assert features.shape == blob.shape
    assert features.positions[0] == pytest.approx(np.array([0.7, 0.2]) * side, abs=side / 300)
    assert features.sizes[0] == pytest.approx(2 * 0.03 * side, rel=0.2)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (50, 60, 3), (50, 60, 4)])
def test_a_blank_image_has_no_keypoints(shape):
    image = np.full(shape, 200, np.uint8)
    features = iq.describe(image)
    assert features.descriptors.shape == (0, 128)
    assert iq.patches(image, features).shape == (0, 32, 32)


def test_the_limit_keeps_the_strongest():
    few, all_ = iq.describe(scene(0), 20), iq.describe(scene(0))
    assert np.array_equal(few.descriptors, all_.descriptors[:20])


def test_depth_does_not_matter_and_hidden_colours_do_not_count():
    grey = np.array(scene(0))
    grey[0, 0] = 255
    expected = iq.describe(grey).descriptors
    for variant in (grey * np.uint16(16), grey / 255, np.dstack([grey, np.full_like(grey, 255)])):
        assert np.array_equal(iq.describe(variant).descriptors, expected)
    assert not len(iq.describe(np.dstack([grey, np.zeros_like(grey)])))


def test_patches_look_the_same_in_a_turned_image():
    image = np.array(scene(0))
    turned = np.rot90(image)
    ours, theirs = iq.describe(image, 30), iq.describe(turned, 60)
    twins = iq.pairwise_distances(ours.descriptors, theirs.descriptors).argmin(axis=1)
    gaps = iq.patches(image, ours).astype(int) - iq.patches(turned, theirs)[twins]
    assert np.median(np.abs(gaps).mean(axis=(1, 2))) < 3


def test_without_opencv_the_error_says_what_to_install():
    code = (
        "import sys; sys.modules['cv2'] = None; import imgquant as iq; iq.Index; iq.describe([[0]])"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install opencv-python-headless" in result.stderr.splitlines()[-1]
