import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data

from imgquant.labels.background import find_ground

Y, X = np.indices((160, 240))
OVAL = np.hypot((Y - 80) / 45, (X - 120) / 70) < 1
GREEN, WHITE = (60, 110, 50), (240, 238, 232)


def photo(*layers, shadow=0.0, noise=3.0, paper=WHITE):
    """Pairs of a mask and a colour, on paper that is lit from one side."""
    light = 1 - 0.2 * X / 240 - 0.3 * ((Y - 80) / 160) ** 2
    cast = ndimage.gaussian_filter(np.roll(OVAL, (7, 9), (0, 1)).astype(float), 5)
    image = np.full((*Y.shape, 3), paper) * (1 - shadow * cast[..., None])
    for mask, color in layers:
        image[mask] = color
    noisy = np.random.default_rng(0).normal(image * light[..., None], noise)
    return noisy.round().clip(0, 255).astype(np.uint8)


def overlap(ground, specimen):
    return (~ground & specimen).sum() / (~ground | specimen).sum()


@pytest.mark.parametrize("noise", [0, 3, 8])
@pytest.mark.parametrize("shadow", [0, 0.35])
def test_shaded_paper_and_soft_shadows_are_ground(shadow, noise):
    assert overlap(find_ground(photo((OVAL, GREEN), shadow=shadow, noise=noise)), OVAL) > 0.99


@pytest.mark.parametrize("color", [(240, 232, 205), (215, 213, 208), (130, 129, 126)])
def test_a_pale_or_grey_specimen_is_no_shadow(color):
    assert overlap(find_ground(photo((OVAL, color))), OVAL) > 0.97


@pytest.mark.parametrize(
    "light",
    [
        1 - 0.45 * Y / 160,
        0.55 + 0.45 * np.exp(-((X - 100) ** 2 + (Y - 80) ** 2) / 4000),
        0.88 + 0.1 * np.sin(X / 35) * np.cos(Y / 27),
    ],
    ids=["steep", "a lamp's spot", "crumpled"],
)
def test_the_light_may_fall_in_any_smooth_way(light):
    seed = np.hypot(Y - 70, X - 130) < 20
    image = photo((seed, GREEN), noise=1.5) * light[..., None]
    assert overlap(find_ground(image.astype(np.uint8)), seed) > 0.98


@pytest.mark.parametrize("angle", np.arange(8) * np.pi / 4)
def test_a_ruler_along_one_side_leaves_no_corner_of_shaded_paper(angle):
    slope = np.cos(angle) * X / 240 + np.sin(angle) * Y / 160
    light = 1 - 0.45 * (slope - slope.min()) / np.ptp(slope)
    specimen = OVAL | (X < 20)
    image = np.where(specimen[..., None], GREEN, WHITE) * light[..., None]
    noisy = np.random.default_rng(0).normal(image, 2).astype(np.uint8)
    assert overlap(find_ground(noisy), specimen) > 0.98


def test_a_white_spot_inside_is_kept_with_the_dust_on_it():
    spot, dust = (np.hypot(Y - 80, X - 120) < radius for radius in (20, 2))
    ground = find_ground(photo((OVAL, GREEN), (spot, WHITE), (dust, (228, 226, 220)), noise=1))
    assert not ground[OVAL].any() and ground.mean() > 0.7


def test_specimens_may_cross_the_border_and_divide_the_ground():
    leaves = (abs(X - 40) < 15) | (abs(X - 190) < 20)
    assert overlap(find_ground(photo((leaves, GREEN))), leaves) > 0.99


def test_neighbouring_seeds_in_a_jpeg_stay_apart_and_shed_no_crumbs():
    seeds = (np.hypot(Y % 23 - 11, X % 9 - 4) < 2.7) & (abs(X - 121) < 68) & (abs(Y - 80) < 58)
    image = photo((seeds, (160, 130, 70)), paper=(185, 185, 185), noise=1)
    Image.fromarray(image).save(stream := io.BytesIO(), "JPEG", quality=85)
    found = ndimage.label(~find_ground(np.array(Image.open(stream))), np.ones((3, 3)))[1]
    assert found == ndimage.label(seeds)[1]


def test_jpegs_fringes_are_ground():
    Image.fromarray(photo((OVAL, (200, 60, 20)))).save(stream := io.BytesIO(), "JPEG", quality=60)
    assert overlap(find_ground(np.array(Image.open(stream))), OVAL) > 0.98


@pytest.mark.parametrize("zoom", [1, 5])  # Pixels as cells, and several pixels to a cell.
def test_small_blurred_seeds_keep_their_number_and_area(zoom):
    y, x = np.indices((160 * zoom, 240 * zoom))
    seeds = np.hypot(y % 40 - 20.3, x % 40 - 19.6) < 6
    image = np.random.default_rng(0).normal(200 - 110 * ndimage.gaussian_filter(seeds * 1.0, 1), 2)
    kept = ~find_ground(image.astype(np.uint8)[..., None])
    assert ndimage.label(kept)[1] == 24 * zoom**2
    assert kept.sum() == pytest.approx(seeds.sum(), rel=0.06)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image[..., 1:2],
        lambda image: 255 - image,
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) * 4 + 500,
        lambda image: image / np.float32(255),
        lambda image: image * 1e30 - 4e32,
        lambda image: np.tile(image, 30),
    ],
)
def test_any_depth_and_any_number_of_bands(convert):
    assert overlap(find_ground(convert(photo((OVAL, GREEN)))), OVAL) > 0.98


def test_the_rim_of_a_dish_is_the_border():
    dish, seed = np.hypot(Y - 80, X - 120) < 75, np.hypot(Y - 70, X - 110) < 20
    image = np.where(dish[..., None], photo((seed, GREEN)) / 255, np.nan)
    ground = find_ground(image, dish)
    assert not ground[~dish].any()
    assert overlap(ground | ~dish, seed) > 0.98


def test_a_scanners_dark_frame_does_not_hide_the_ground():
    frame = np.pad(np.zeros((158, 238), bool), 1, constant_values=True)
    assert overlap(find_ground(photo((OVAL | frame, GREEN))), OVAL | frame) > 0.97


@pytest.mark.parametrize("name", ["astronaut", "coffee", "chelsea", "gravel"])
def test_a_scene_has_no_ground(name):
    assert find_ground(np.atleast_3d(getattr(data, name)())) is None


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (2, 2), (30, 30)])
def test_a_blank_image_is_all_ground(shape):
    assert find_ground(np.full((*shape, 3), 200, np.uint8)).all()


def mottled():
    """Like a wall or a lawn."""
    blotches = ndimage.gaussian_filter(
        np.random.default_rng(1).normal(size=(2, *Y.shape)), (0, 4, 4)
    )
    shade, tint = blotches[..., None] / blotches.std()
    return np.add((170, 160, 140), 5 * shade + 1.6 * tint * [1, 0, -1])


@pytest.mark.parametrize(
    ("specimen", "color", "is_found"),
    [
        (OVAL, (110, 100, 70), True),
        (OVAL | (Y > 135), (110, 100, 70), False),
        (OVAL | (Y > 135), (20, 20, 200), True),
        (OVAL | (X < 25), (200, 180, 90), True),
    ],
    ids=["all around", "part of a scene", "far from the specimen", "beside a ruler"],
)
def test_a_mottled_ground_must_leave_no_doubt(specimen, color, is_found):
    ground = find_ground(np.where(specimen[..., None], color, mottled()).astype(np.uint8))
    assert overlap(ground, specimen) > 0.95 if is_found else ground is None


def test_a_pale_rim_with_a_sharp_edge_is_specimen():
    inner, core = (ndimage.binary_erosion(OVAL, iterations=pixels) for pixels in (1, 2))
    rim, between = (np.add(WHITE, share * np.subtract(GREEN, WHITE)) for share in (0.35, 0.6))
    image = photo((OVAL, rim), (inner, between), (core, GREEN), noise=1)
    assert (~find_ground(image))[OVAL & ~inner].mean() > 0.5


def test_a_blurred_outline_has_no_notches_to_lengthen_it():
    discs = np.hypot(Y % 40 - 20.3, X % 40 - 19.6) < 11
    image = np.random.default_rng(0).normal(
        200 - 110 * ndimage.gaussian_filter(discs * 1.0, 1.5), 5
    )
    ground = find_ground(image.astype(np.uint8)[..., None])
    notch = np.array([[1, 0, 1], [1, 1, 1]])
    found = [ndimage.binary_hit_or_miss(~ground, np.rot90(notch, turns)) for turns in range(4)]
    assert np.sum(found) < 24 / 2  # Of the 24 discs, most have none.
