import numpy as np
import pytest
from specimens import flat_scene, leaf, strokes

from imgquant.classes.classify import classify
from imgquant.classes.learn import learn
from imgquant.classes.light import denoised

LIGHTS = [(1.2, 1.2, 1.2), (0.8, 0.8, 0.8), (1.08, 1, 0.92), (0.92, 1.08, 1), (1.1, 1.3, 1.2)]


def relit(image, gains):
    return np.rint(image * np.array(gains)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def classes():
    image, truth = leaf(0)
    return learn([image], [strokes(truth)], background=1)


@pytest.mark.parametrize("gains", LIGHTS)
@pytest.mark.parametrize("spots", [2, 30])
def test_the_light_is_found_whatever_the_shares_and_though_the_paper_clips(classes, gains, spots):
    image, truth = leaf(1, spots)
    result = classify(relit(image, gains), classes)
    assert result.gains * gains == pytest.approx(1, abs=0.02)
    assert result.shares[2] == pytest.approx((truth == 3).sum() / (truth > 1).sum(), abs=0.003)


def test_fixed_light_takes_values_as_they_are(classes):
    image, truth = leaf(1)
    result = classify(relit(image, (1.25, 0.9, 0.9)), classes, fixed_light=True)
    assert result.gains.tolist() == [1, 1, 1]
    assert (result.labels[truth == 2] == 3).mean() > 0.9


@pytest.mark.parametrize("levels", [(100, 120), (100, 110), (200, 240)])
@pytest.mark.parametrize("noise", [0, 4])
def test_more_of_a_dark_class_is_not_a_darker_photo(levels, noise):
    image, truth = flat_scene(levels, (1, 1), noise)
    learnt = learn([image], [strokes(truth)])
    cases = [((1, 1), 0.8), ((1, 1), 1.2), ((9, 1), 0.8), ((1, 9), 0.8), ((9, 1), 1), ((1, 9), 1)]
    for widths, gain in [*cases, ((1, 0), 1), ((0, 1), 1)]:
        image, truth = flat_scene(levels, widths, noise, gain)
        assert (classify(image, learnt).labels == truth).mean() > 0.97, (widths, gain)


def test_photos_in_different_light_teach_the_same_classes():
    (one, first), (other, second) = (flat_scene((100, 125), (1, 1), 3, gain) for gain in (1, 1.25))
    learnt = learn([one, other], [strokes(first), strokes(second)])
    assert min(row["correct"] for row in learnt.report.table()) > 0.99
    assert (classify(other, learnt).labels == second).mean() > 0.99


def test_each_photo_may_hold_one_class():
    photos = [flat_scene([level], [1], 3)[0] for level in (100, 125)]
    marks = strokes(np.ones((160, 160), np.uint8))
    learnt = learn(photos, [marks, 2 * marks])
    assert [np.unique(classify(photo, learnt).labels).tolist() for photo in photos] == [[1], [2]]


def test_values_below_zero_are_not_taken_for_light():
    image, truth = flat_scene((50, 200), (1, 1), 3)
    heights = image - np.float32(100)
    assert classify(1.2 * heights, learn([heights], [strokes(truth)])).gains.tolist() == [1]


def test_denoising_skips_pixels_that_are_absent():
    color = np.array([[1, 9, 2], [7, 3, 8], [4, 6, 5]], float)[..., None]
    middle = np.array([1]), np.array([1])
    assert denoised(color, None, *middle).item() == 5  # Of the columns' medians 4, 6 and 5.
    assert denoised(color, color[..., 0] == 3, *middle).item() == 3
