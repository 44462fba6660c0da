"""Sorting points so that neighbours in the list are neighbours in space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import filled, load, multiply_add, store
from imgquant._types import Array
from imgquant.cluster.summary import Grid
from imgquant.cluster.tiles import Tiles

_KEY_BITS = 32
_MAX_AXIS_BITS = 16


@dataclass(frozen=True)
class PrincipalAxes:
    """A rotation after which correlated points, such as image blocks, fit in tight boxes."""

    origin: Array
    axes: Array

    @classmethod
    def of(cls, points: Array) -> Self:
        """The axes of `points` (n, d), judged from a few thousand of them."""
        few = points[:: len(points) // 2048 + 1].astype(np.float64)
        origin = few.mean(axis=0)
        few -= origin
        # Not a matrix product: BLAS may round differently with another number of threads.
        return cls(origin, np.linalg.eigh(np.einsum("ni,nj->ij", few, few))[1].T.copy())

    def rotate(self, points: Tiles) -> Tiles:
        rotated = np.empty_like(points.values)
        _rotate(points.values, self.origin, self.axes, rotated)
        return Tiles(rotated, points.weights, points.count)

    def restore(self, rows: Array) -> Array:
        """Undo the rotation for `rows` (k, d)."""
        return np.einsum("ki,ij->kj", rows, self.axes) + self.origin


def z_order(points: Tiles) -> tuple[Array, Grid]:
    """The order (n,) of the points along a Z-shaped curve, and their grid in that order."""
    low = points.values.min(axis=0).min(axis=1).astype(np.float64)
    extents = points.values.max(axis=0).max(axis=1) - low

    # Each bit halves the longest side, so cells stay near to cubes.
    sides, widths = extents.copy(), np.ones(_KEY_BITS)
    positions: list[list[int]] = [[] for _ in extents]
    for bit in reversed(range(_KEY_BITS)):
        axis = int(sides.argmax())
        if sides[axis] == 0:
            break
        widths[bit::-1] = sides[axis]
        positions[axis].insert(0, bit)
        sides[axis] *= 0.5 if len(positions[axis]) < _MAX_AXIS_BITS else 0

    keys = np.zeros(points.weights.shape, np.uint32)
    for axis, own_bits in enumerate(positions):
        if own_bits:
            spread = np.zeros(1, np.uint32)
            for bit in own_bits:
                spread = np.concatenate([spread, spread | np.uint32(1 << bit)])
            _add_axis(points.values, axis, low[axis], len(spread) / extents[axis], spread, keys)

    # A plain sort of key and position together is stable, and far quicker than an argsort.
    pairs = points.flat(keys).astype(np.uint64) << np.uint64(32)
    pairs |= np.arange(points.count, dtype=np.uint64)
    pairs.sort()
    return pairs.astype(np.uint32), Grid((pairs >> np.uint64(32)).astype(np.uint32), widths)


@kernel
def _add_axis(
    values: Array, axis: int, low: float, scale: float, spread: Array, keys: Array
) -> None:
    for tile in range(keys.shape[0]):
        for lane in range(keys.shape[1]):
            step = np.int64((values[tile, axis, lane] - low) * scale)
            keys[tile, lane] |= spread[step if 0 <= step < len(spread) else -1]


@kernel
def _rotate(values: Array, origin: Array, axes: Array, rotated: Array) -> None:
    for tile in range(len(values)):
        for new in range(len(axes)):
            along = filled(values, 0)
            for old in range(len(axes)):
                along = multiply_add(load(values, (tile, old)) - origin[old], axes[new, old], along)
            store(rotated, (tile, new), along)
