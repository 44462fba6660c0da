"""Floyd–Steinberg error diffusion that leaves no dots of the wrong colour."""

from collections.abc import Callable

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel
from imgquant._kernels.lanes import LANES, bits, filled, load, lowest_bit, smallest, where
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to
from imgquant.palettes.diffusion import Diffusion, from_above, limited, no_errors

_PIXELS_AT_ONCE = 1 << 16
_FLOYD_STEINBERG = np.array([7, 3, 5, 1]) / 16

# Lengths are shares of the palette's range. A colour is out of a pixel's reach if it is further
# off along any axis than this, and than the palette's colours typically are from each other.
_REACH = 0.15
# A fine palette looks best with part of the error dropped; a coarse one needs it all for its tones.
_SPACINGS, _STRENGTHS = (0.15, 0.5), (0.75, 1.0)
_LEAST_LIMIT = 0.04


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
    spacing = _spacing(centers)
    shares = np.interp(spacing, _SPACINGS, _STRENGTHS) * _FLOYD_STEINBERG
    diffusion = Diffusion._make([*shares, max(_LEAST_LIMIT, spacing / 2)]).single()
    errors, wanted = no_errors(centers.shape[1], width), np.empty((1, centers.shape[1]), np.float32)
    reach = max(_REACH, spacing)
    above = np.empty((centers.shape[1], width), np.float32)
    labels = np.ones((height, width), np.int32) if counted is None else counted.astype(np.int32)
    rows = _PIXELS_AT_ONCE // width + 1
    for top in range(0, height, rows):
        planes = (embed(color[top : top + rows].reshape(-1, channels)) - origin).T / unit
        planes = np.ascontiguousarray(planes, np.float32)
        _diffuse(
            planes, centers, tiles, diffusion, reach, errors, above, wanted, labels[top:][:rows]
        )
    return labels


def _spacing(centers: Array) -> float:
    """How far the median colour is from the next, along the axis on which they differ most."""
    distinct = np.unique(centers, axis=0)
    if len(distinct) == 1:
        return 0.0
    some = distinct[:: len(distinct) // 64 + 1]
    return float(np.median([np.sort(np.abs(distinct - one).max(axis=1))[1] for one in some]))


@inline
def _nearest(tiles: Array, wanted: Array, own: Array, reach: float) -> int:
    """The colour nearest to `wanted` (1, d) that is within `reach` of `own` (d,), or -1."""
    label, lowest = -1 if reach < np.inf else 0, np.float32(np.inf)
    for tile in range(len(tiles)):
        costs = cost_to(tiles, tile, wanted, i64(0), EUCLIDEAN)
        for axis in range(len(own) if reach < np.inf else 0):
            is_within = abs(load(tiles, (tile, axis)) - own[axis]) <= reach
            costs = where(is_within, costs, filled(tiles, np.inf))
        if smallest(costs) < lowest:
            lowest = smallest(costs)
            label = tile * LANES + lowest_bit(bits(costs == lowest))
    return label


@kernel
def _diffuse(
    planes: Array, centers: Array, tiles: Array, diffusion: Diffusion, reach: float, errors: Array,
    above: Array, wanted: Array, labels: Array,
) -> None:  # fmt: skip
    height, width = labels.shape
    for y in range(height):
        for axis in range(len(planes)):
            for x in range(width):
                above[axis, x] = from_above(diffusion, errors, axis, x)
        for x in range(width):
            if labels[y, x] == 0:
                for axis in range(len(planes)):
                    errors[axis, x + 1] = 0
                continue
            own = planes[:, y * width + x]
            for axis in range(len(planes)):
                wanted[0, axis] = own[axis] + above[axis, x] + diffusion.right * errors[axis, x]
            label = _nearest(tiles, wanted, own, np.inf)
            for axis in range(len(planes)):
                if abs(own[axis] - centers[label, axis]) > reach:
                    within = _nearest(tiles, wanted, own, reach)
                    label = within if within >= 0 else label
                    break
            labels[y, x] = label + 1
            for axis in range(len(planes)):
                errors[axis, x + 1] = limited(diffusion, wanted[0, axis] - centers[label, axis])
