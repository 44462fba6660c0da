"""Where the wavelet bands of a stripe of the image lie, and which bands each one resembles.

A stripe's quantised coefficients are one flat array. In it each band has a border of zeros, so
that no kernel tests for an edge, and all the bands of a level have the same shape.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from imgquant._kernels.compile import inline
from imgquant._types import Array
from imgquant.codec.wavelet.transform import shrunk

MAX_LEVELS = 7
STRIPE_UNIT = 2 << MAX_LEVELS  # So that a stripe holds whole 2×2 blocks at every level.
_BORDER = 2

_FIELDS = (
    # Orientations 0 to 3 are low-pass, and high-pass across, down and both ways.
    "channel level orientation",
    # In the planes, where the band's rows are 2 << level apart.
    "top left height width",
    # In the flat array, where its rows and columns are even in number.
    "start stride rows columns",
    # The starts of related bands: one level up, the other two orientations, the other two channels,
    # and the one that predicts signs. Where there is none, the band's own.
    "parent parent_stride sibling other_sibling twin other_twin guide",
)
BAND = np.dtype([(name, np.int64) for group in _FIELDS for name in group.split()])


@dataclass(frozen=True)
class Stripe:
    """`bands`, of dtype BAND, in coding order; the planes' `rows`; the flat array's `size`."""

    bands: Array
    rows: slice
    size: int


def level_count(height: int, width: int) -> int:
    return min(max(max(height, width).bit_length() - 3, 1), MAX_LEVELS)


def stripe_height(width: int) -> int:
    """About half a million pixels, but small images have two stripes too, for two threads."""
    return STRIPE_UNIT * (1 if width >= 512 else 512 // width)


@lru_cache(maxsize=256)
def stripe_at(channels: int, height: int, width: int, top: int) -> Stripe:
    """The stripe of an image that begins at row `top`."""
    levels = level_count(height, width)
    stripe_rows = min(stripe_height(width), height - top)
    shapes, starts, size = {}, {}, 0
    for channel in range(channels):
        for level in reversed(range(levels)):
            rows, columns = (2 * shrunk(length, level + 2) for length in (stripe_rows, width))
            shapes[level] = stride, *_ = columns + 2 * _BORDER, rows, columns
            for orientation in range(0 if level == levels - 1 else 1, 4):
                starts[channel, level, orientation] = size + _BORDER * stride + _BORDER
                size += stride * (rows + 2 * _BORDER)

    bands = []
    for (channel, level, orientation), start in starts.items():
        is_down, is_across = divmod(orientation, 2)
        rows, columns = shrunk(stripe_rows, level), shrunk(width, level)
        place = top + (is_down << level), is_across * shrunk(columns, 1)
        extent = (rows + 1 - is_down) // 2, (columns + 1 - is_across) // 2
        parent = starts.get((channel, level + 1, orientation), start)
        siblings = [starts[channel, level, o] for o in (1, 2, 3) if orientation not in (0, o)]
        twins = [starts[c, level, orientation] for c in range(channels) if c != channel]
        sibling, other_sibling, *_ = *siblings, start, start
        twin, other_twin, *_ = *twins, start, start
        guide = twin if channel else min(sibling, start)
        bands.append((
            channel, level, orientation, *place, *extent, start, *shapes[level],
            parent, shapes.get(level + 1, (0,))[0], sibling, other_sibling, twin, other_twin, guide,
        ))  # fmt: skip
    return Stripe(np.array(bands, BAND), slice(top, top + stripe_rows), size)


@inline
def band_row(origin: int, band: Any, channel: int, y: int) -> tuple[int, int, slice]:
    """The index of a band's row, in planes whose first row is the image's row `origin`."""
    row = band.top - origin + (y << (band.level + 1))
    return channel, row, slice(band.left, band.left + band.width)
