"""How visible an error is at each place: texture hides it, and smooth areas show it."""

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array

CELL = 4

# Error starts to be hidden at these variances of luma: within a cell, and between nearby cells.
_FINE_VARIANCE, _COARSE_VARIANCE = 3.0, 20.0


def visibility(rgba: Array, is_graphic: bool) -> Array:
    """The weight (H / CELL, W / CELL) of squared error in each cell: 1 where the image is flat."""
    height, width = rgba.shape[:2]
    moments = np.zeros((2, -(-height // CELL), -(-width // CELL)), np.float32)

    def measure(start: int, stop: int) -> None:
        sums = np.empty((2, CELL * moments.shape[2]), np.float32)
        _moments(rgba.reshape(height, -1), start, stop, sums, moments)

    map_chunks(measure, moments.shape[1], (1 << 16) // moments.shape[2] + 1)
    mean, square = moments
    fine = (square - mean * mean).clip(0)
    coarse = (_blur(mean * mean) - _blur(mean) ** 2).clip(0)
    masking = (1 + fine / _FINE_VARIANCE) * (1 + coarse / _COARSE_VARIANCE)
    # A graphic's detail is edges, which hide less than texture does. The powers are -1/4 and
    # -5/16, by square roots, which every processor rounds alike.
    fourth_root = np.sqrt(np.sqrt(masking))
    root = fourth_root if is_graphic else fourth_root * np.sqrt(np.sqrt(fourth_root))
    return np.asarray(1 / root)


def _blur(plane: Array) -> Array:
    for _ in range(2):
        plane = np.pad(plane, 1, "edge")
        plane = plane[:-2] + plane[1:-1] + plane[2:]
        plane = (plane[:, :-2] + plane[:, 1:-1] + plane[:, 2:]) / 9
    return plane


@kernel
def _moments(rows: Array, start: int, stop: int, sums: Array, moments: Array) -> None:
    """The mean and the mean square of each cell's luma, as it would be on mid grey."""
    height, width = len(rows), rows.shape[1] // 4
    for cell_row in range(start, stop):
        for x in range(sums.shape[1]):
            sums[0, x] = sums[1, x] = 0
        for y in range(cell_row * CELL, (cell_row + 1) * CELL):
            row = rows[min(y, height - 1)]
            for x in range(width):
                mixed = np.int32(5 * row[4 * x] + 10 * row[4 * x + 1] + row[4 * x + 2]) - 16 * 128
                luma = np.float32(mixed * row[4 * x + 3]) * np.float32(1 / 16 / 255)
                sums[0, x] += luma
                sums[1, x] += luma * luma
        for power in range(2):
            for cell in range(moments.shape[2]):
                total = np.float32(0)
                for x in range(cell * CELL, (cell + 1) * CELL):
                    total += sums[power, min(x, width - 1)]
                moments[power, cell_row, cell] = total / (CELL * CELL)
