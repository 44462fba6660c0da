"""Matrix products whose sums have a fixed order, which those of BLAS do not."""

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import filled, load, multiply_add, store, total
from imgquant._types import Array
from imgquant.cluster.tiles import Tiles


def product(left: Array, right: Array) -> Array:
    """`left @ right`, for small matrices."""
    return np.einsum("ij,jk->ik", left, right)


def covariance(centered: Array) -> Array:
    """(d, d) float64, of points (n, d) whose mean is 0."""
    tiles = Tiles.pack(centered)
    return correlate(tiles.values * tiles.weights[:, None], tiles.values) / len(centered)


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


def transform(matrix: Array, values: Array) -> Array:
    """(tiles, k, LANES): `matrix` (k, d) times each point of `values` (tiles, d, LANES)."""
    result = np.empty((len(values), len(matrix), values.shape[2]), np.float32)
    _transform(np.ascontiguousarray(matrix, np.float32), values, result)
    return result


def correlate(left: Array, right: Array) -> Array:
    """(k, d): the sum of the outer products of `left` (tiles, k, LANES) and `right` (…, d, …)."""
    result = np.zeros((left.shape[1], right.shape[1]))
    _correlate(left, right, result)
    return result


@kernel
def multiply(matrix: Array, values: Array, result: Array) -> None:
    """Set the first k rows of `result` to `matrix` (k, d) times the first d rows of `values`.

    Four rows are summed at once, which keeps the multipliers busy. Spare ones repeat the last.
    """
    last = len(matrix) - 1
    for row0 in range(0, len(matrix), 4):
        row1, row2, row3 = min(row0 + 1, last), min(row0 + 2, last), min(row0 + 3, last)
        weights0, weights1, weights2, weights3 = (
            matrix[row0],
            matrix[row1],
            matrix[row2],
            matrix[row3],
        )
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
def _transform(matrix: Array, values: Array, result: Array) -> None:
    for tile in range(len(values)):
        multiply(matrix, values[tile], result[tile])


_TILES_IN_CACHE = 16


@kernel
def _correlate(left: Array, right: Array, result: Array) -> None:
    for start in range(0, len(left), _TILES_IN_CACHE):
        for column in range(right.shape[1]):
            for row in range(left.shape[1]):
                sums = filled(left, 0)
                for tile in range(start, min(start + _TILES_IN_CACHE, len(left))):
                    sums = multiply_add(load(left, (tile, row)), load(right, (tile, column)), sums)
                result[row, column] += total(sums)
