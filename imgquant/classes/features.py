"""Colour and texture around each pixel, at six scales.

Level l of a pyramid has one sample for 2^l × 2^l pixels. The two finest levels are made a window at
a time, only where they are asked for. The others are small, and are made once for the whole image.
A pixel's features do not depend on the window through which it is seen.
"""

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.classes.channels import Channels
from imgquant.classes.filters import TEXTURES, described, halved
from imgquant.classes.sampling import Level, sample_points

LEVELS = 6
_TEXTURED_CHANNELS = 2
_DETAIL_LEVELS = 4  # The detail that these levels lose is averaged at each level above.
_FINE_MARGIN = 8  # Leaves level 1 two samples for its filters and one for interpolation.
_COARSE_MARGIN = 3
_WINDOW = 128, 256  # In pixels: larger spends less on margins, and smaller stays in the cache.


def feature_levels(channels: int) -> Array:
    """The level (features,) of each feature, for an image with so many channels."""
    textured = min(channels, _TEXTURED_CHANNELS)
    counts = [channels + textured * (TEXTURES + min(n, _DETAIL_LEVELS)) for n in range(LEVELS)]
    return np.repeat(np.arange(LEVELS), counts)


class Features:
    """The features of one image. The first `channels.count` are its channels, a little blurred."""

    def __init__(self, channels: Channels, only_color: bool = False) -> None:
        """With `only_color`, the features are the channels alone, which is much quicker."""
        self.channels = channels
        self._textured = min(channels.count, _TEXTURED_CHANNELS)
        self.count = channels.count if only_color else len(feature_levels(channels.count))
        self._coarse = [] if only_color else self._coarse_levels()

    def _coarse_levels(self) -> list[Level]:
        levels, planes = [], self._quarter_size()
        for level in range(2, LEVELS):
            features = described(_padded(planes, _COARSE_MARGIN), self._textured)
            levels.append(Level(features, -_COARSE_MARGIN, -_COARSE_MARGIN, level))
            planes = halved(_padded(planes, 2), self._textured * (level < _DETAIL_LEVELS))
        return levels

    def at(self, rows: Array, columns: Array) -> Array:
        """(n, features) at the pixels in `rows` (n,) and `columns` (n,)."""
        result = np.empty((len(rows), self.count), np.float32)
        windows = ((rows // _WINDOW[0]) << 32) + columns // _WINDOW[0]
        order = np.argsort(windows, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(windows[order])) + 1)

        def fill(start: int, stop: int) -> None:
            for group in groups[start:stop]:
                y, x = rows[group], columns[group]
                levels = self.levels(y.min(), y.max(), x.min(), x.max())
                result[group] = sample_points(levels, y, x)

        map_chunks(fill, len(groups), 8)
        return result

    def levels(self, top: int, bottom: int, left: int, right: int) -> list[Level]:
        """Every level, for the pixels from `top` to `bottom` and `left` to `right`, inclusive."""
        top, left = (int(edge) // 2 * 2 - _FINE_MARGIN for edge in (top, left))
        bottom, right = (int(edge) // 2 * 2 + 2 + _FINE_MARGIN for edge in (bottom, right))
        planes = self.channels.window(top, bottom, left, right)
        textured = self._textured if self._coarse else 0
        finest = described(planes, textured)
        # With only half the blur, a line one pixel wide keeps most of its colour.
        finest[: len(planes)] += planes
        finest[: len(planes)] *= 0.5
        if not self._coarse:
            return [Level(finest, top, left, 0)]
        half = described(halved(planes, textured), textured)
        return [
            Level(finest, top, left, 0),
            Level(half, top // 2 + 1, left // 2 + 1, 1),
            *self._coarse,
        ]

    def _quarter_size(self) -> Array:
        """The planes (n, H / 4, W / 4) of level 2."""
        height, width = (-(-side // 4) for side in self.channels.size)
        planes = np.empty((self.channels.count + 2 * self._textured, height, width), np.float32)
        margin = 6  # What halving twice uses up.

        def fill(top: int, bottom: int) -> None:
            for left in range(0, width, _WINDOW[1] // 4):
                right = min(left + _WINDOW[1] // 4, width)
                window = self.channels.window(
                    4 * top - margin, 4 * bottom + margin, 4 * left - margin, 4 * right + margin
                )
                half = halved(window, self._textured)
                planes[:, top:bottom, left:right] = halved(half, self._textured)

        map_chunks(fill, height, _WINDOW[0] // 4)
        return planes


def _padded(planes: Array, margin: int) -> Array:
    """`planes` (n, h, w) with their edges repeated all round, and once more to make a side even."""
    _, height, width = planes.shape
    return np.pad(
        planes, ((0, 0), (margin, margin + height % 2), (margin, margin + width % 2)), "edge"
    )
