"""Clearing the fringe of a third colour that soft edges leave between two others.

The grey on the edge of black type may be nearer to a logo's red than to black or white. No vote
removes that line, since it is as distinct as any other; what gives it away is that it is a blend.
"""

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.labels.patches import color_sums, patch_sizes

# These are ratios of squared distances. A pixel must be so many times nearer to the line between
# two colours than to its own, and its own must lie off that line by this share of its length.
_BLEND_EVIDENCE = 9.0
_MIN_OFFSET = 0.25**2
_ROWS_PER_TASK = 256


def without_fringes(labels: Array, bands: Array) -> Array:
    """`labels` (H, W) uint16, with each blend of two neighbours given to the nearer of them."""
    count = int(labels.max())
    colors = color_sums(labels, count, bands) / patch_sizes(labels, count).clip(1)[:, None]
    result = labels.copy()

    def work(top: int, bottom: int) -> None:
        others, pixel = np.empty(8, np.int64), np.empty(bands.shape[2])
        _relabel_blends(labels, bands, colors, top, bottom, others, pixel, result)

    map_chunks(work, len(labels), _ROWS_PER_TASK)
    return result


@kernel
def _relabel_blends(
    labels: Array, bands: Array, colors: Array, top: int, bottom: int, others: Array, pixel: Array,
    result: Array,
) -> None:  # fmt: skip
    height, width = labels.shape
    for y in range(top, bottom):
        above, here, below = labels[max(y - 1, 0)], labels[y], labels[min(y + 1, height - 1)]
        for x in range(width):
            own, left, right = here[x], u(max(x - 1, 0)), u(min(x + 1, width - 1))
            if own == 0 or (own == here[left] == here[right] and own == above[x] == below[x]):
                continue
            count = 0
            for label in (
                above[left], above[x], above[right], here[left],
                here[right], below[left], below[x], below[right],
            ):  # fmt: skip
                if label and label != own and (count == 0 or label != others[count - 1]):
                    others[count] = label
                    count += 1
            if count < 2:
                continue
            for band in range(len(pixel)):
                pixel[band] = bands[y, x, band]
            least = _to_line(pixel, colors[own], colors[own])[0] / _BLEND_EVIDENCE
            for second in range(1, count):
                for first in range(second):
                    start, end = colors[others[first]], colors[others[second]]
                    gap, along, length = _to_line(pixel, start, end)
                    if gap < least and _to_line(colors[own], start, end)[0] > _MIN_OFFSET * length:
                        least, result[y, x] = gap, others[first if along < 0.5 else second]


@inline
def _to_line(color: Array, start: Array, end: Array) -> tuple[float, float, float]:
    """A colour's squared distance from a line, how far along that is, and its squared length."""
    length = product = square = 0.0
    for band in range(len(color)):
        way, gap = end[band] - start[band], color[band] - start[band]
        length, product, square = length + way * way, product + way * gap, square + gap * gap
    along = min(max(product / length, 0.0), 1.0) if length > 0 else 0.0
    return square - along * (2 * product - along * length), along, length
