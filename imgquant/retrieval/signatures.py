"""Hamming embedding: 64 bits that say where a descriptor lies within its word's cell."""

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import LANES, bits, filled, load, multiply_add
from imgquant._types import Array
from imgquant.cluster.tiles import Tiles

BITS = 2 * LANES


def fit_projection(descriptors: Array, rng: np.random.Generator) -> Array:
    """(64, 128) int8: the main axes of `descriptors` (n, 128), mixed to share out the variance.

    Being whole numbers, the axes give the same bits on every machine.
    """
    sample = descriptors.astype(float)
    sums = sample.sum(axis=0)
    scatter = len(sample) * (sample.T @ sample) - np.outer(sums, sums)
    main = np.linalg.eigh(scatter)[1][:, -BITS:]
    # Drawn in the space that the axes span, so their arbitrary signs do not matter.
    mixed = np.linalg.qr(main @ (main.T @ rng.standard_normal(main.shape)))[0].T
    return np.rint(mixed * (127 / np.abs(mixed).max())).astype(np.int8)


def sign(descriptors: Array, centers: Array, projection: Array) -> Array:
    """(n,) int64, whose bit i says that a descriptor is past its centre along `projection[i]`.

    `descriptors` and `centers` are both (n, 128).
    """
    signatures = np.empty(len(descriptors), np.int64)
    residuals = np.subtract(descriptors, centers, dtype=np.float32, order="C")
    _sign(residuals, Tiles.pack(projection).values, signatures)
    return signatures


@kernel
def _sign(residuals: Array, axes: Array, signatures: Array) -> None:
    for row in range(len(residuals)):
        low, high = filled(axes, 0), filled(axes, 0)
        for axis in range(residuals.shape[1]):
            low = multiply_add(load(axes, (0, axis)), residuals[row, axis], low)
            high = multiply_add(load(axes, (1, axis)), residuals[row, axis], high)
        signatures[row] = ~(bits(low <= 0) | bits(high <= 0) << LANES)
