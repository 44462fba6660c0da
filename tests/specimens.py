"""Made-up pictures with their true classes, and strokes on them."""

import numpy as np
from scipy import ndimage

SIDE = 160


def _bytes(values):
    return np.rint(values).clip(0, 255).astype(np.uint8)


def leaf(seed, spots=8):
    """RGB: paper (1), and a leaf (2) with spots of rust (3)."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((SIDE, SIDE))
    truth = 1 + (np.hypot(y - 80, (x - 80) * 1.3) < 70).astype(np.uint8)
    for row, column in rng.integers(45, 115, (spots, 2)):
        truth[np.hypot(y - row, x - column) < 7] = 3
    colors = np.array([(0, 0, 0), (230, 228, 222), (110, 140, 55), (150, 125, 40)])
    return _bytes(colors[truth] + rng.normal(0, 3, (SIDE, SIDE, 3))), truth


def textures(seed):
    """Grey: fine grain (1) and coarse grain (2), with the same mean and variance."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((SIDE, SIDE))
    truth = 1 + ((y if seed % 2 else x) >= SIDE // 2).astype(np.uint8)
    image = np.empty(truth.shape)
    for number, sigma in (1, 0.3), (2, 1.5):
        grain = ndimage.gaussian_filter(rng.normal(size=truth.shape), sigma)[truth == number]
        image[truth == number] = 128 + 25 * (grain - grain.mean()) / grain.std()
    return _bytes(image), truth


def flat_scene(levels, widths, noise=0, gain=1):
    """Grey: upright bands of these `levels`, whose `widths` are in proportion."""
    columns = np.searchsorted(np.cumsum(widths) / sum(widths), (np.arange(SIDE) + 0.5) / SIDE)
    rows = np.tile(columns, (SIDE, 1))
    values = np.array(levels)[rows] + np.random.default_rng(0).normal(0, noise, rows.shape)
    return _bytes(gain * values), (rows + 1).astype(np.uint8)


def strokes(truth):
    """Lines across the picture, which keep clear of the borders between classes."""
    is_inside = ndimage.minimum_filter(truth, 5) == ndimage.maximum_filter(truth, 5)
    return truth * is_inside * (np.arange(len(truth)) % 20 >= 18)[:, None]
