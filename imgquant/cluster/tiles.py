"""Weighted points, laid out for the kernels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from imgquant._kernels.compile import inline, kernel, u
from imgquant._kernels.lanes import LANES, filled, largest, load, multiply_add, smallest
from imgquant._kernels.memory import aligned
from imgquant._kernels.threads import lazy, map_chunks
from imgquant._types import Array

_VALUES_PER_TASK = 1 << 18

# For `cost_to`. Numba would compile it a second time for a literal False.
EUCLIDEAN: Any = np.False_


@dataclass(frozen=True)
class Tiles:
    """Points in groups of LANES, coordinate by coordinate.

    Attributes:
        values: (tiles, d, LANES) float32 or float64. Spare lanes repeat the last point.
        weights: (tiles, LANES) of the same dtype; positive, but 0 in spare lanes.
        count: The number of points.
    """

    values: Array
    weights: Array
    count: int

    @classmethod
    def pack(
        cls,
        points: Array,
        weights: Array | None = None,
        dtype: DTypeLike = np.float32,
        order: Array | None = None,
    ) -> Self:
        """Lay out `points` (n, d) and their `weights` (n,), which default to 1, in some `order`."""
        count, dimensions = points.shape
        values = aligned((-(-count // LANES), dimensions, LANES), dtype)

        def fill(start: int, stop: int) -> None:  # A little at a time, to transpose in the cache.
            span = slice(start * LANES, stop * LANES)
            rows = points[span] if order is None else points.take(order[span], axis=0)
            full, spare = divmod(len(rows), LANES)
            whole = rows[: full * LANES].reshape(full, LANES, dimensions)
            values[start : start + full] = whole.transpose(0, 2, 1)
            if spare:
                values[-1] = rows[-1, :, None]
                values[-1, :, :spare] = rows[full * LANES :].T

        map_chunks(fill, len(values), _VALUES_PER_TASK // (dimensions * LANES) + 1)
        if weights is not None and order is not None:
            weights = weights.take(order)
        padded = np.zeros((len(values), LANES), dtype)
        padded.ravel()[:count] = 1 if weights is None else weights
        return cls(values, padded, count)

    @property
    def dimensions(self) -> int:
        return int(self.values.shape[1])

    def take(self, indices: Array) -> Array:
        """The points (len(indices), d) at these positions."""
        return self.values[indices // LANES, :, indices % LANES]

    def flat(self, per_point: Array) -> Array:
        """A (tiles, LANES) array as (count,), without the spare lanes."""
        return per_point.ravel()[: self.count]

    @lazy
    def boxes(self) -> Array:
        """(2, tiles, d): the middle of each tile's bounding box, and its half widths."""
        boxes = np.empty((2, *self.values.shape[:2]), self.values.dtype)
        _bound(self.values, boxes)
        return boxes

    @lazy
    def sorted_axes(self) -> list[tuple[Array, Array, Array]]:
        """For each axis: the order of the points along it, their coordinates and their weights."""
        columns = [self.flat(self.values[:, axis]) for axis in range(self.dimensions)]
        orders = [np.argsort(column, kind="stable") for column in columns]
        weights = self.flat(self.weights)
        return [(o, column[o], weights[o]) for o, column in zip(orders, columns, strict=True)]


@kernel
def _bound(values: Array, boxes: Array) -> None:
    for tile in range(values.shape[0]):
        for axis in range(values.shape[1]):
            row = load(values, (tile, axis))
            boxes[0, tile, axis] = (smallest(row) + largest(row)) / 2
            # Measured from the middle as it was rounded, so the box holds every point.
            boxes[1, tile, axis] = largest(abs(row - boxes[0, tile, axis]))


@inline
def cost_to(values: Array, tile: int, targets: Array, target: int, manhattan: bool) -> Any:
    """Lanes: the squared Euclidean, or Manhattan, distances from a tile to `targets[target]`."""
    row, cost = u(target), filled(values, 0)
    if manhattan:
        for axis in range(values.shape[1]):
            cost = cost + abs(load(values, (tile, axis)) - targets[row, axis])
    else:
        # Two sums, so that no addition waits for the one before. Only float32 has the registers.
        paired = values.shape[1] & ~1 if values.shape[1] >= 8 and values.itemsize == 4 else 0
        if paired:
            odd = cost
            for axis in range(0, paired, 2):
                gap = load(values, (tile, axis)) - targets[row, u(axis)]
                cost = multiply_add(gap, gap, cost)
                gap = load(values, (tile, axis + 1)) - targets[row, u(axis + 1)]
                odd = multiply_add(gap, gap, odd)
            cost = cost + odd
        for axis in range(paired, values.shape[1]):
            gap = load(values, (tile, axis)) - targets[row, u(axis)]
            cost = multiply_add(gap, gap, cost)
    return cost
