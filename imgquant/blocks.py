"""Cutting an image into blocks, each a vector, and putting it back together."""

import numpy as np

from imgquant._types import Array

_PIXELS_PER_BAND = 1 << 20


def grid_shape(size: tuple[int, ...], block: tuple[int, int]) -> tuple[int, int]:
    """The rows and columns of blocks that cover an image of `size` (H, W, ...)."""
    return -(-size[0] // block[0]), -(-size[1] // block[1])


def to_blocks(planes: Array, block: tuple[int, int]) -> Array:
    """`planes` (H, W, C) as vectors (rows × columns, h × w × C), in reading order.

    Blocks that hang over an edge repeat its pixels.
    """
    (height, width), (rows, columns) = block, grid_shape(planes.shape, block)
    vectors = np.empty((rows, columns, height * width * planes.shape[2]), planes.dtype)
    step = _PIXELS_PER_BAND // (height * planes.shape[1]) + 1
    for top in range(0, rows, step):  # Padding the whole image at once would copy it.
        band, target = planes[top * height : (top + step) * height], vectors[top : top + step]
        spare = (0, -len(band) % height), (0, -band.shape[1] % width), (0, 0)
        if spare[0][1] or spare[1][1]:
            band = np.pad(band, spare, mode="edge")
        runs = _runs(band, (len(target), height, columns)).transpose(0, 2, 1)
        _runs(target, runs.shape)[...] = runs
    return vectors.reshape(rows * columns, -1)


def from_blocks(vectors: Array, block: tuple[int, int], size: tuple[int, ...]) -> Array:
    """The (H, W, C) image of `size` (H, W, ...) whose blocks are `vectors`."""
    (height, width), (rows, columns) = block, grid_shape(size, block)
    runs = _runs(vectors, (rows, columns, height)).transpose(0, 2, 1)
    planes = np.ascontiguousarray(runs).view(vectors.dtype)
    return planes.reshape(rows * height, columns * width, -1)[: size[0], : size[1]]


def _runs(array: Array, shape: tuple[int, ...]) -> Array:
    """Each row of a block as one item, which NumPy copies much faster than a short axis."""
    rows = np.ascontiguousarray(array).reshape(*shape, -1)
    return rows.view(f"V{rows.shape[-1] * rows.itemsize}")[..., 0]
