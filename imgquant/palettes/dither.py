"""Floyd–Steinberg error diffusion."""

from collections.abc import Callable

import numpy as np

from imgquant._kernels.compile import i64, kernel
from imgquant._kernels.lanes import LANES, bits, lowest_bit, smallest
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to

_PIXELS_AT_ONCE = 1 << 16


def dither(
    color: Array, counted: Array | None, palette: Array, embed: Callable[[Array], Array]
) -> Array:
    """Labels (H, W) int32 for `color` (H, W, C): 0 if not `counted`, or a row of `palette` + 1.

    Errors are measured and spread between the vectors that `embed` makes of colours (n, C).
    """
    height, width, channels = color.shape
    centers = embed(palette).astype(np.float64)
    origin, unit = centers.min(axis=0), np.ptp(centers, axis=0).max() or 1.0
    centers = np.ascontiguousarray((centers - origin) / unit, np.float32)
    tiles = Tiles.pack(centers).values
    errors = np.zeros((2, width + 2, centers.shape[1]), np.float32)
    wanted = np.empty((1, centers.shape[1]), np.float32)
    labels = np.ones((height, width), np.int32) if counted is None else counted.astype(np.int32)
    rows = _PIXELS_AT_ONCE // width + 1
    for top in range(0, height, rows):
        planes = (embed(color[top : top + rows].reshape(-1, channels)) - origin).T / unit
        planes = np.ascontiguousarray(planes, np.float32)
        _diffuse(planes, top, centers, tiles, errors, wanted, labels[top : top + rows])
    return labels


@kernel
def _diffuse(
    planes: Array, top: int, centers: Array, tiles: Array, errors: Array, wanted: Array,
    labels: Array,
) -> None:  # fmt: skip
    height, width = labels.shape
    for y in range(height):
        here, below = errors[(top + y) & 1], errors[(top + y + 1) & 1]
        for x in range(width + 2):
            for axis in range(len(planes)):
                below[x, axis] = 0
        for x in range(width):
            if labels[y, x] == 0:
                continue
            for axis in range(len(planes)):
                wanted[0, axis] = planes[axis, y * width + x] + here[x + 1, axis]
            label, lowest = 0, np.float32(np.inf)
            for tile in range(len(tiles)):
                costs = cost_to(tiles, tile, wanted, i64(0), EUCLIDEAN)
                if smallest(costs) < lowest:
                    lowest = smallest(costs)
                    label = tile * LANES + lowest_bit(bits(costs == lowest))
            labels[y, x] = label + 1
            for axis in range(len(planes)):
                # Where the palette cannot reach a colour, error would pile up and bleed far.
                error = wanted[0, axis] - centers[label, axis]
                error = error if error < 0.5 else np.float32(0.5)
                share = (error if error > -0.5 else np.float32(-0.5)) * np.float32(1 / 16)
                here[x + 2, axis] += np.float32(7) * share
                below[x, axis] += np.float32(3) * share
                below[x + 1, axis] += np.float32(5) * share
                below[x + 2, axis] += share
