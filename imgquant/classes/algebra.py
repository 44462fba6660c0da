"""Matrix products whose sums have a fixed order, which those of BLAS do not."""

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import LANES, filled, load, multiply_add, store
from imgquant._kernels.memory import aligned
from imgquant._types import Array


def product(left: Array, right: Array) -> Array:
    """`left @ right`, for small matrices."""
    return np.einsum("ij,jk->ik", left, right)


class Factor:
    """A large matrix (d, n), laid out to be multiplied from the left in float32."""

    def __init__(self, matrix: Array) -> None:
        depth, self._width = matrix.shape
        whole, rest = divmod(self._width, LANES)
        self.tiles = aligned((whole + (rest > 0), depth, LANES))
        self.tiles[:whole] = matrix[:, : whole * LANES].reshape(depth, whole, LANES).swapaxes(0, 1)
        self.tiles[whole:] = 0
        self.tiles[whole:, :, :rest] = matrix[:, whole * LANES :]

    def after(self, left: Array) -> Array:
        """(k, n): `left` (k, d) times this matrix."""
        result = aligned((len(self.tiles), len(left), LANES))
        _multiply_tiles(np.ascontiguousarray(left, np.float32), self.tiles, result)
        return untiled(result, self._width)


def untiled(tiles: Array, count: int) -> Array:
    """(d, count) from (tiles, d, LANES)."""
    return tiles.swapaxes(0, 1).reshape(tiles.shape[1], len(tiles) * LANES)[:, :count]


def covariance(centered: Array) -> Array:
    """(d, d) float64, of points (n, d) whose mean is 0."""
    return Factor(centered).after(centered.T).astype(float) / len(centered)


def class_means(points: Array, classes: Array) -> Array:
    """(classes, d): the mean `points` (n, d) of each of `classes` (n,), which has no gaps."""
    return np.array([points[classes == row].mean(axis=0) for row in range(classes.max() + 1)])


def discriminants(within: Array, overall: Array) -> Array:
    """Rows (d, d) that whiten the covariance `within`, those of most `overall` variance first."""
    variances, axes = np.linalg.eigh(within)
    floor = 1e-4 * np.trace(overall) / len(overall) or 1.0
    whitening = axes.T / np.sqrt(variances.clip(0) + floor)[:, None]
    _, turned = np.linalg.eigh(product(product(whitening, overall), whitening.T))
    return product(turned.T[::-1], whitening)


@kernel
def multiply(matrix: Array, values: Array, result: Array) -> None:
    """Set the first k rows of `result` to `matrix` (k, d) times the first d rows of `values`.

    Four rows are summed at once, which keeps the multipliers busy. Spare ones repeat the last.
    """
    last = len(matrix) - 1
    for row0 in range(0, len(matrix), 4):
        row1, row2, row3 = min(row0 + 1, last), min(row0 + 2, last), min(row0 + 3, last)
        weights0, weights1 = matrix[row0], matrix[row1]
        weights2, weights3 = matrix[row2], matrix[row3]
        sum0 = sum1 = sum2 = sum3 = filled(values, 0)
        for axis in range(matrix.shape[1]):
            value = load(values, axis)
            sum0 = multiply_add(value, weights0[axis], sum0)
            sum1 = multiply_add(value, weights1[axis], sum1)
            sum2 = multiply_add(value, weights2[axis], sum2)
            sum3 = multiply_add(value, weights3[axis], sum3)
        store(result, row0, sum0)
        store(result, row1, sum1)
        store(result, row2, sum2)
        store(result, row3, sum3)


@kernel
def _multiply_tiles(matrix: Array, values: Array, result: Array) -> None:
    for tile in range(len(values)):
        multiply(matrix, values[tile], result[tile])
