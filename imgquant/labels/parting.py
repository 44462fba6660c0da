"""Parting round objects that touch: a watershed on the distance from their outlines."""

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._types import Array
from imgquant.labels.patches import find_root

# Two parts stay apart if the neck between them is narrower than the smaller part, by this share
# and by this many pixels. Less would part discs that overlap more, and ragged single ones too.
_LEAST_NARROWING, _LEAST_DIP = 0.12, 1.05


def parted(numbers: Array, aspect: float) -> tuple[Array, int]:
    """Cut the objects `numbers` (H, W) at their necks, and number them afresh; also their count.

    `aspect` is a pixel's height over its width.
    """
    from scipy.ndimage import distance_transform_edt  # Slow to import.

    inside = numbers > 0
    for view, near in ((numbers, inside), (numbers.T, inside.T)):
        near[1:] &= (view[1:] == view[:-1]) | (view[:-1] == 0)  # Another object ends this one too.
    # The image's border is no outline, or an object that it cuts would seem to have necks there.
    sampling = aspect**0.5, aspect**-0.5
    depths = distance_transform_edt(inside, sampling).astype(np.float32).ravel()
    pixels = np.flatnonzero(numbers)
    order = pixels[np.argsort(-depths[pixels], kind="stable")]
    roots = np.full(numbers.size, -1, np.int32)
    parts = np.zeros(numbers.shape, np.int32)
    count = _flood(numbers.ravel(), numbers.shape[1], depths, order, roots, parts.ravel())
    return parts, count


@kernel
def _flood(
    numbers: Array, width: int, depths: Array, order: Array, roots: Array, parts: Array
) -> int:
    """Visit the pixels in `order`, the deepest first. The root of a part is its deepest pixel."""
    height = len(numbers) // width
    for pixel in order:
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

    count = 0
    for pixel in range(len(numbers)):
        if numbers[pixel]:
            root = find_root(roots, pixel)
            if parts[root] == 0:
                count += 1
                parts[root] = count
            parts[pixel] = parts[root]
    return count


@inline
def _join_unless_neck(roots: Array, depths: Array, pixel: int, other: int) -> None:
    lower, higher = find_root(roots, pixel), find_root(roots, other)
    if depths[lower] > depths[higher]:
        lower, higher = higher, lower
    if depths[lower] - depths[pixel] < max(_LEAST_NARROWING * depths[lower], _LEAST_DIP):
        roots[lower] = higher
