"""A small copy of an image, on which its broad layout is found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.color import white_level

_LEAST_WEIGHT = 0.02  # With less than this at one reach, the next has more say.


@dataclass(frozen=True)
class Cells:
    """An image averaged over a grid of cells.

    Attributes:
        means: (h, w, C) in the image's own values. A cell that does not count has those of the
            nearest that does, so that the rim of a mask is no edge.
        counted: (h, w) bool, the cells in which some pixel counts.
        rows, columns: (h + 1,) and (w + 1,), the pixels at which the cells start and end.
        span: The image's values for black and white.
    """

    means: Array
    counted: Array
    rows: Array
    columns: Array
    span: tuple[float, float]

    @property
    def cell_area(self) -> float:
        """The mean number of pixels in a cell; 1 if the image is not shrunk."""
        return float(self.rows[-1] * self.columns[-1] / self.counted.size)

    def sample(self, pixels: Array) -> Array:
        """`pixels` (H, W) at the middle of each cell, as (h, w)."""
        if self.cell_area == 1:
            return pixels
        down, across = ((edges[:-1] + edges[1:]) // 2 for edges in (self.rows, self.columns))
        return pixels[np.ix_(down, across)]


def average_cells(color: Array, counted: Array | None, most: int) -> Cells:
    """The `counted` pixels (H, W) of an image (H, W, C), in at `most` so many cells."""
    height, width = color.shape[:2]
    factor = max(1, math.sqrt(height * width / most), max(height, width) / most)
    rows, columns = (_cell_edges(side, factor) for side in (height, width))
    if factor > 1:
        means, inside = _cell_means(color, counted, rows, columns)
    else:
        means, inside = color, np.ones((height, width), bool) if counted is None else counted
    if not inside.all():
        from scipy.ndimage import distance_transform_edt  # Slow to import.

        nearest = distance_transform_edt(~inside, return_distances=False, return_indices=True)
        means = means[tuple(nearest)]
    return Cells(means, inside, rows, columns, _span(means, color.dtype))


def unit_planes(color: Array, span: tuple[float, float]) -> Array:
    """`color` (H, W, C) as (C, H, W) float32, in which `span` runs from 0 to 1."""
    black, white = span
    planes = np.moveaxis(color, 2, 0)
    if color.dtype.kind != "f":
        planes = planes.astype(np.float32, order="C")
        planes -= black
        planes /= white - black
        return planes
    with np.errstate(over="ignore", invalid="ignore"):  # Its range may be beyond that of float32.
        planes = (planes - np.float64(black)) / (white - black)
    return np.nan_to_num(planes.clip(-1, 2)).astype(np.float32, order="C")


def blur(planes: Array, reach: int, out: Array | None = None) -> Array:
    """`planes` (C, h, w), averaged 1:2:1 with the cells at `reach` on each side, in both axes."""
    blurred = np.empty_like(planes) if out is None else out
    _blur(planes, reach, np.empty(planes.shape[2] + 2 * reach, np.float32), blurred)
    return blurred


def filled_in(planes: Array, weights: Array, reaches: Sequence[int]) -> Array:
    """`planes` (C, h, w), smoothed where they have `weights` (h, w), and carried on beyond.

    Each cell is a weighted mean over the shortest of the `reaches` at which there is any weight.
    Beyond the longest, the planes fade to zero.
    """
    levels = [np.concatenate([planes * weights, weights[None]])]
    for reach in reaches:
        levels.append(blur(levels[-1], reach))
    filled = np.zeros_like(planes)
    for level in levels[:0:-1]:
        filled = (level[:-1] + _LEAST_WEIGHT * filled) / (level[-1] + _LEAST_WEIGHT)
    return filled


def _cell_edges(side: int, factor: float) -> Array:
    cells = max(1, int(side / factor))
    return np.arange(cells + 1) * side // cells


def _cell_means(
    color: Array, counted: Array | None, rows: Array, columns: Array
) -> tuple[Array, Array]:
    """The mean (h, w, C) of each cell's counted pixels, and whether it has any (h, w)."""
    dtype = np.float64 if color.dtype.kind == "f" else np.float32
    sums = np.empty((len(rows) - 1, len(columns) - 1, color.shape[2]), dtype)
    areas = np.outer(np.diff(rows), np.diff(columns))

    def work(start: int, stop: int) -> None:
        for row in range(start, stop):
            lines = slice(rows[row], rows[row + 1])
            band = color[lines]
            if counted is not None:
                band = np.where(counted[lines, :, None], band, 0)
                areas[row] = np.add.reduceat(counted[lines].sum(axis=0), columns[:-1])
            sums[row] = np.add.reduceat(band.sum(axis=0, dtype=dtype), columns[:-1])

    map_chunks(work, len(sums), 64)
    return sums / areas.clip(min=1)[..., None], areas > 0


def _span(means: Array, dtype: np.dtype[np.generic]) -> tuple[float, float]:
    """The type's range, unless deep values leave it or use little of it, as measurements do."""
    white = white_level(dtype)
    if dtype == np.uint8:
        return 0, white
    low, high = float(means.min()), float(means.max())
    if low >= -white / 4 and high <= 2 * white and high - low >= white / 4:
        return 0, white
    # Averaging leaves rounding errors in a flat image, which must not be stretched.
    return low, low + (max(high - low, 1e-9 * abs(high)) or 1)


@kernel
def _blur(planes: Array, reach: int, line: Array, blurred: Array) -> None:
    count, height, width = planes.shape
    left, middle, right = line[:width], line[reach:], line[2 * reach :]
    for plane in range(count):
        for y in range(height):
            above, here = planes[plane, max(y - reach, 0)], planes[plane, y]
            below, result = planes[plane, min(y + reach, height - 1)], blurred[plane, y]
            for x in range(width):
                middle[x] = (above[x] + below[x]) + (here[x] + here[x])
            for x in range(reach):
                line[x], middle[width + x] = middle[0], middle[width - 1]
            for x in range(width):
                result[x] = ((left[x] + right[x]) + (middle[x] + middle[x])) * np.float32(1 / 16)
