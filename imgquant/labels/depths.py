"""The Euclidean distance transform, in 4 bytes a pixel where SciPy's takes over 30."""

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._types import Array


def depths_in(inside: Array, down: float = 1.0, across: float = 1.0) -> Array:
    """(H, W) float32: how far each pixel of `inside` (H, W) is from the nearest that is not.

    A pixel measures `down` by `across`. If all are inside, all have one depth, beyond the image.
    """
    height, width = inside.shape
    depths = np.empty(inside.shape, np.float32)
    _count_vertical_steps(inside, float(height + width * across / down), depths)
    _search_rows(depths, down / across, across, np.empty(width, np.int64), np.empty((2, width)))
    return depths


@kernel
def _count_vertical_steps(inside: Array, far: float, steps: Array) -> None:
    height, width = inside.shape
    for y in range(height):
        for x in range(width):
            steps[y, x] = (min(steps[y - 1, x] + 1, far) if y else far) if inside[y, x] else 0
    for y in range(height - 2, -1, -1):
        for x in range(width):
            steps[y, x] = min(steps[y, x], steps[y + 1, x] + 1)


@kernel
def _search_rows(
    depths: Array, aspect: float, across: float, columns: Array, scratch: Array
) -> None:
    """Turn vertical steps into distances: in each row, the lower envelope of a parabola per pixel.

    The method is Felzenszwalb and Huttenlocher's. Parabola i has its lowest point at `columns[i]`
    and `floors[i]`, and is the lowest of all from `starts[i]` on.
    """
    floors, starts = scratch[0], scratch[1]
    for row in depths:
        count = 0
        for x in range(len(row)):
            floor, start = (aspect * row[x]) ** 2, -np.inf
            while count:
                last = columns[count - 1]
                start = (floor - floors[count - 1]) / (2 * (x - last)) + (x + last) / 2
                if start > starts[count - 1]:
                    break
                count -= 1
            columns[count], floors[count], starts[count] = x, floor, start
            count += 1
        for x in range(len(row) - 1, -1, -1):
            while starts[count - 1] > x:
                count -= 1
            row[x] = across * np.sqrt(floors[count - 1] + (x - columns[count - 1]) ** 2)
