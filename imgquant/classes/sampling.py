"""Reading a coarse grid of values at any pixels, by bilinear interpolation."""

from typing import Any, NamedTuple

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._kernels.lanes import LANES, load, store
from imgquant._kernels.memory import aligned
from imgquant._types import Array


class Level(NamedTuple):
    """Planes (n, h, w) with one sample for 2^`number` × 2^`number` pixels.

    The first sample is at row `top` and column `left` of the level's whole grid. A sample lies at
    the middle of its pixels if `is_centered`, or else on the first of them.
    """

    planes: Array
    top: int
    left: int
    number: int
    is_centered: bool = True


def first_planes(levels: list[Level], count: int) -> list[Level]:
    """The `levels`, cut short after `count` planes in all."""
    kept = []
    for level in levels:
        if count > 0:
            kept.append(Level(level.planes[:count], *level[1:]))
        count -= len(level.planes)
    return kept


def sample_grid(levels: list[Level], rows: Array, columns: Array) -> Array:
    """(rows, columns / LANES, planes, LANES) where the ascending `rows` and `columns` cross.

    The number of columns must be a multiple of LANES.
    """
    count = sum(len(level.planes) for level in levels)
    result = aligned((len(rows), len(columns) // LANES, count, LANES))
    _fill_grid(levels, rows, columns, result, False)
    return result


def add_grid(level: Level, rows: Array, columns: Array, totals: Array) -> None:
    """Add to `totals` what `sample_grid` would give."""
    _fill_grid([level], rows, columns, totals, True)


def _fill_grid(levels: list[Level], rows: Array, columns: Array, result: Array, adds: bool) -> None:
    stretched = np.empty((2, result.shape[1], LANES), np.float32)
    places, weights = np.empty(len(columns), np.uint32), np.empty(len(columns), np.float32)
    first = 0
    for level in levels:
        _sample_grid(*level, rows, columns, places, weights, stretched, first, adds, result)
        first += len(level.planes)


def sample_points(levels: list[Level], rows: Array, columns: Array) -> Array:
    """(n, planes) at the pixels in `rows` (n,) and `columns` (n,)."""
    result = np.empty((len(rows), sum(len(level.planes) for level in levels)), np.float32)
    first = 0
    for level in levels:
        _sample_points(*level, rows, columns, first, result)
        first += len(level.planes)
    return result


@inline
def _locate(pixel: int, level: int, is_centered: bool, origin: int) -> tuple[int, Any]:
    """The sample of a level that lies at or before a pixel, and how far on the pixel is."""
    half_pixels = 2 * pixel - ((1 << level) - 1) * is_centered
    whole = half_pixels >> (level + 1)
    return whole - origin, np.float32(half_pixels - (whole << (level + 1))) / np.float32(2 << level)


@inline
def _between(row: Array, place: int, weight: float) -> float:
    return row[u(place)] + (row[u(place + 1)] - row[u(place)]) * weight


@kernel
def _sample_points(
    planes: Array, top: int, left: int, level: int, is_centered: bool,
    rows: Array, columns: Array, first: int, result: Array,
) -> None:  # fmt: skip
    for point in range(len(rows)):
        y, down = _locate(rows[point], level, is_centered, top)
        x, across = _locate(columns[point], level, is_centered, left)
        for plane in range(len(planes)):
            above = _between(planes[plane, y], x, across)
            below = _between(planes[plane, y + 1], x, across)
            result[point, first + plane] = above + (below - above) * down


@kernel
def _sample_grid(
    planes: Array, top: int, left: int, level: int, is_centered: bool,
    rows: Array, columns: Array, places: Array, weights: Array, stretched: Array, first: int,
    adds: bool, result: Array,
) -> None:  # fmt: skip
    """As `_sample_points`, but each row of samples is stretched once, for all pixels near it."""
    for column in range(len(columns)):
        places[column], weights[column] = _locate(columns[column], level, is_centered, left)
    for plane in range(len(planes)):
        ready = -1
        for row in range(len(rows)):
            y, down = _locate(rows[row], level, is_centered, top)
            last = y + (down > 0)
            for needed in range(max(y, ready + 1), last + 1):
                samples = planes[plane, needed]
                for run in range(stretched.shape[1]):
                    for lane in range(LANES):
                        at = u(run * LANES + lane)
                        stretched[needed & 1, run, lane] = _between(
                            samples, places[at], weights[at]
                        )
                ready = needed
            for run in range(stretched.shape[1]):
                above, below = load(stretched, (y & 1, run)), load(stretched, (last & 1, run))
                value, slot = above + (below - above) * down, (row, run, first + plane)
                store(result, slot, value + load(result, slot) if adds else value)
