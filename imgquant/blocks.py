"""Cutting an image into blocks, each a vector, and putting it back together."""

import numpy as np

from imgquant._kernels.compile import i64, kernel, u
from imgquant._types import Array


def grid_shape(size: tuple[int, ...], block: tuple[int, int]) -> tuple[int, int]:
    """The rows and columns of blocks that cover an image of `size` (H, W, ...)."""
    return -(-size[0] // block[0]), -(-size[1] // block[1])


class Blocks:
    """`planes` (H, W, C of 1 or 3) as vectors (n, h × w × C) in reading order, cut out on demand.

    Blocks that hang over an edge repeat its pixels. Blocks with no `visible` (H, W) pixel are left
    out, and in the others a hidden pixel takes the mean of those seen.

    Attributes:
        shown: (rows × columns,) which blocks have a vector; None if all.
    """

    def __init__(self, planes: Array, block: tuple[int, int], visible: Array | None = None) -> None:
        self._planes, self._block = planes, block
        self._visible = np.empty((0, 0), bool) if visible is None else visible
        rows, self._columns = grid_shape(planes.shape, block)
        self._count = rows * self._columns
        self.dimensions = block[0] * block[1] * planes.shape[2]
        self.shown: Array | None = None
        if visible is not None:
            shown = np.zeros((rows, self._columns), bool)
            for y, x in np.ndindex(block):
                seen = visible[y :: block[0], x :: block[1]]
                shown[: seen.shape[0], : seen.shape[1]] |= seen
            self.shown = shown.ravel()
            self._numbers = np.arange(self._count, dtype=np.int32)[self.shown]
            self._count = len(self._numbers)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, rows: slice | Array) -> Array:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else rows
        numbers = (rows if self.shown is None else self._numbers[rows]).astype(np.uint32)
        vectors = np.empty((len(numbers), *self._block, self._planes.shape[2]), self._planes.dtype)
        _cut(self._planes, self._visible, self._columns, numbers, vectors)
        return vectors.reshape(len(numbers), self.dimensions)


def from_blocks(vectors: Array, block: tuple[int, int], size: tuple[int, ...]) -> Array:
    """The (H, W, C) image of `size` (H, W, ...) whose blocks are `vectors`."""
    (height, width), (rows, columns) = block, grid_shape(size, block)
    # Each row of a block as one item, which NumPy copies much faster than a short axis.
    runs = np.ascontiguousarray(vectors).reshape(rows, columns, height, -1)
    runs = runs.view(f"V{runs.shape[-1] * runs.itemsize}")[..., 0].transpose(0, 2, 1)
    planes = np.ascontiguousarray(runs).view(vectors.dtype)
    return planes.reshape(rows * height, columns * width, -1)[: size[0], : size[1]]


@kernel
def _cut(planes: Array, visible: Array, columns: int, numbers: Array, blocks: Array) -> None:
    """Fill `blocks` (n, h, w, C). `visible` is empty if every pixel is."""
    _, height, width, channels = blocks.shape
    bottom, right = planes.shape[0] - 1, planes.shape[1] - 1
    for n in range(len(numbers)):
        row = i64(numbers[n] // np.uint32(columns))
        top, left = row * height, (i64(numbers[n]) - row * columns) * width
        seen = 0
        for y in range(height):
            for x in range(width):
                down, across = u(min(top + y, bottom)), u(min(left + x, right))
                seen += len(visible) == 0 or visible[down, across]
                blocks[n, y, x, 0] = planes[down, across, 0]
                if channels == 3:
                    blocks[n, y, x, 1] = planes[down, across, 1]
                    blocks[n, y, x, 2] = planes[down, across, 2]
        if seen == height * width:
            continue
        for channel in range(channels):
            total = 0
            for y in range(height):
                for x in range(width):
                    if visible[min(top + y, bottom), min(left + x, right)]:
                        total += i64(blocks[n, y, x, channel])
            for y in range(height):
                for x in range(width):
                    if not visible[min(top + y, bottom), min(left + x, right)]:
                        blocks[n, y, x, channel] = total // seen
