"""Parting round objects that touch: a watershed on the distance from their outlines."""

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel
from imgquant._types import Array
from imgquant.labels.depths import depths_in
from imgquant.labels.patches import find_root

# Two parts stay apart if the neck between them is narrower than the smaller part, by this share
# and by this many pixels. Less would part discs that overlap more, and ragged single ones too.
_LEAST_NARROWING, _LEAST_DIP = 0.12, 1.05


def parted(numbers: Array, aspect: float) -> int:
    """Cut the objects `numbers` (H, W) at their necks, and renumber them in place; their count.

    `aspect` is a pixel's height over its width.
    """
    inside = numbers > 0
    for view, near in ((numbers, inside), (numbers.T, inside.T)):
        near[1:] &= (view[1:] == view[:-1]) | (view[:-1] == 0)  # Another object ends this one too.
    # The image's border is no outline, or an object that it cuts would seem to have necks there.
    depths = depths_in(inside, aspect**0.5, aspect**-0.5).ravel()
    del inside, near
    order = np.empty(np.count_nonzero(numbers), np.int64)
    _list_pixels(numbers.ravel(), depths.view(np.int32), order)
    order.sort()
    roots = np.full(numbers.size, -1, np.int32)
    return _flood(numbers.ravel(), numbers.shape[1], depths, order, roots)


@kernel
def _list_pixels(numbers: Array, depth_bits: Array, keys: Array) -> None:
    """Keys that sort the deepest pixel first, with its place in their low half.

    Positive floats are in the order of their bits. Sorting keys takes a third of argsort's memory.
    """
    count = 0
    for pixel in range(len(numbers)):
        if numbers[pixel]:
            keys[count] = (-i64(depth_bits[pixel]) << 32) | pixel
            count += 1


@kernel
def _flood(numbers: Array, width: int, depths: Array, keys: Array, roots: Array) -> int:
    """Visit the pixels in the order of their `keys`. The root of a part is its deepest pixel."""
    height = len(numbers) // width
    for key in keys:
        pixel = key & 0xFFFFFFFF
        y, x = pixel // width, pixel % width
        roots[pixel], steepest, joined = pixel, -1.0, pixel
        for is_joining in (False, True):
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for column in range(max(x - 1, 0), min(x + 2, width)):
                    other = row * width + column
                    if other == pixel or roots[other] < 0 or numbers[other] != numbers[pixel]:
                        continue
                    if is_joining:
                        _join_unless_neck(roots, depths, pixel, other)
                        continue
                    step = 1.0 if row == y or column == x else 2**0.5
                    if (depths[other] - depths[pixel]) / step > steepest:
                        steepest, joined = (depths[other] - depths[pixel]) / step, other
            roots[pixel] = find_root(roots, joined)

    numbers[:] = 0
    count = 0
    for pixel in range(len(numbers)):
        if roots[pixel] >= 0:
            root = find_root(roots, pixel)
            if numbers[root] == 0:
                count += 1
                numbers[root] = count
            numbers[pixel] = numbers[root]
    return count


@inline
def _join_unless_neck(roots: Array, depths: Array, pixel: int, other: int) -> None:
    lower, higher = find_root(roots, pixel), find_root(roots, other)
    if depths[lower] > depths[higher]:
        lower, higher = higher, lower
    if depths[lower] - depths[pixel] < max(_LEAST_NARROWING * depths[lower], _LEAST_DIP):
        roots[lower] = higher
