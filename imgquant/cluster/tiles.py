"""Weighted points, laid out for the kernels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from imgquant._compile import inline, kernel, u
from imgquant._lanes import LANES, filled, largest, load, multiply_add, smallest
from imgquant._types import Array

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
        cls, points: Array, weights: Array | None = None, dtype: DTypeLike = np.float32
    ) -> Self:
        """Lay out `points` (n, d) and their `weights` (n,), which default to 1."""
        count, dimensions = points.shape
        full, spare = divmod(count, LANES)
        values = np.empty((full + (spare > 0), dimensions, LANES), dtype)
        values[:full] = points[: full * LANES].reshape(full, LANES, dimensions).transpose(0, 2, 1)
        if spare:
            values[full] = points[-1, :, None]
            values[full, :, :spare] = points[full * LANES :].T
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

    @cached_property
    def boxes(self) -> Array:
        """(2, tiles, d): the middle of each tile's bounding box, and its half widths."""
        boxes = np.empty((2, *self.values.shape[:2]), self.values.dtype)
        _bound(self.values, boxes)
        return boxes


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
        for axis in range(values.shape[1]):
            gap = load(values, (tile, axis)) - targets[row, axis]
            cost = multiply_add(gap, gap, cost)
    return cost
