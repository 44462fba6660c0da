import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import imgquant as iq
from imgquant.regiontree.sketch import Sketch


def tray(size, radius, noise=3):
    """48 brown seeds on a pale, shaded tray; also their numbers."""
    y, x = np.indices(size)
    down, across = size[0] / 6, size[1] / 8
    seeds = np.hypot((y % down - down / 2) / 0.8, x % across - across / 2 + 0.3) < radius
    cover = ndimage.gaussian_filter(seeds.astype(float), 0.7)[..., None]
    image = cover * (120, 80, 40) + (1 - cover) * (1 - 0.15 * x / size[1])[..., None] * 220
    noisy = np.random.default_rng(0).normal(image, noise)
    return noisy.clip(0, 255).astype(np.uint8), ndimage.label(seeds)[0]


def overlaps(labels, seeds):
    """The intersection over union of each seed with the region that holds most of it."""
    sizes = np.bincount(labels.ravel())
    shared = [np.bincount(labels[seeds == seed]) for seed in range(1, seeds.max() + 1)]
    return np.array([n.max() / (n.sum() + sizes[n.argmax()] - n.max()) for n in shared])


@pytest.mark.parametrize(
    ("size", "radius", "noise"),
    [((300, 400), 12, 3), ((300, 400), 6, 9), ((300, 400), 3, 3), ((900, 1200), 8, 3)],
)
def test_every_seed_on_a_tray_is_a_region(size, radius, noise):
    image, seeds = tray(size, radius, noise)
    result = iq.regions(image)
    assert result.n == 49
    assert overlaps(result.labels, seeds).min() > 0.7


def test_small_drawn_shapes_are_recovered_to_the_pixel():
    y, x = np.indices((300, 400)) % 50 - 25
    shapes = abs(y) + abs(x) < 4
    assert np.array_equal(iq.regions(~shapes).labels > 1, shapes)


def test_the_tray_may_lie_on_something_else():
    image, seeds = tray((240, 320), 4)
    scene = np.dstack([data.gravel()[:320, :440]] * 3)
    scene[40:280, 60:380] = image
    assert overlaps(iq.regions(scene).labels[40:280, 60:380], seeds).min() > 0.7


def test_blurred_blobs_on_a_mottled_ground_are_regions(rng):
    blobs = tray((240, 320), 10)[1]
    mottle = ndimage.gaussian_filter(rng.normal(0, 40, blobs.shape), 2)
    image = 45 + mottle + 170 * ndimage.gaussian_filter((blobs > 0) * 1.0, 2)
    assert overlaps(iq.regions(image.astype(np.uint8)).labels, blobs).min() > 0.65


@pytest.mark.parametrize("name", ["gravel", "grass", "brick", "coffee"])
def test_a_texture_or_a_scene_has_no_figures(name):
    assert not Sketch.of(np.atleast_3d(getattr(data, name)()), None).figures.any()
