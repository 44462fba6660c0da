"""An image's bands as a few channels: brightness first, then what best tells the classes apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._types import Array
from imgquant.classes.algebra import class_means, covariance, discriminants, product
from imgquant.classes.light import Correction
from imgquant.imagefile.picture import Picture
from imgquant.labels.selection import counted_pixels
from imgquant.options.labelling import Selection

MAX_CHANNELS = 6  # Each costs time; further bands are mixed into these.
_LIMIT = 100.0  # In spreads of the examples. A no-data value must not overflow when it is squared.


def present_pixels(picture: Picture) -> Array | None:
    """(H, W) bool: the pixels that are neither transparent nor without data. None means all.

    Those that are only masked or ignored are still seen by their neighbours.
    """
    return counted_pixels(picture, None, Selection())


@dataclass(frozen=True)
class Mixing:
    """Channels are `matrix` (channels, bands) times a pixel's difference from `origin` (bands,)."""

    origin: Array
    matrix: Array

    @classmethod
    def fit(cls, values: Array, classes: Array) -> Self:
        """From examples' `values` (n, bands) and `classes` (n,). Channels get a spread of 1."""
        origin, bands = values.mean(axis=0), values.shape[1]
        scale = np.abs(values - origin).max() or 1.0
        centered = (values - origin) / scale
        matrix = np.ones((1, bands))
        if bands > 1:
            # Without their mean, the bands say only what brightness does not.
            tints = centered - centered.mean(axis=1, keepdims=True)
            means = class_means(tints, classes)
            axes = discriminants(covariance(tints - means[classes]), covariance(tints))
            axes = axes[: min(bands, MAX_CHANNELS) - 1]
            matrix = np.vstack([matrix, axes - axes.mean(axis=1, keepdims=True)])
        matrix /= np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)
        spreads = product(centered, matrix.T).std(axis=0)
        # A channel in which the examples hardly differ would be all noise if it were stretched.
        spreads = spreads.clip(0.05 * spreads.max() or 1.0)
        return cls(origin, matrix / (spreads[:, None] * scale))


class Channels:
    """The channels of an image, made a window at a time. Its edge pixels repeat beyond it."""

    def __init__(
        self, color: Array, present: Array | None, correction: Correction, mixing: Mixing
    ) -> None:
        """Pixels of `color` (H, W, bands) that are not `present` (H, W) are 0 in every channel."""
        self.size = color.shape[:2]
        self.count = len(mixing.matrix)
        self.present = present
        self._color = color
        self._present = np.ones((0, 0), bool) if present is None else present
        # Bands come to a spread near 1 in float64, so that float32 can hold any image's values.
        scale = np.abs(mixing.matrix).max()
        self._matrix = (mixing.matrix / scale).astype(np.float32)
        gains, clipped, boosts = correction
        self._levels = gains * scale, mixing.origin * scale, float(clipped), boosts * scale

    def window(self, top: int, bottom: int, left: int, right: int) -> Array:
        """(channels, bottom − top, right − left) float32. It must overlap the image."""
        planes = np.zeros((self.count, bottom - top, right - left), np.float32)
        row = np.empty(right - left, np.float32)
        _mix(self._color, self._present, *self._levels, self._matrix, top, left, row, planes)
        return planes


@kernel
def _mix(
    color: Array, present: Array, gains: Array, origin: Array, clipped: float, boosts: Array,
    matrix: Array, top: int, left: int, row: Array, planes: Array,
) -> None:  # fmt: skip
    height, width, bands = color.shape
    start, stop = max(0, -left), min(len(row), width - left)
    for line in range(planes.shape[1]):
        y = u(min(max(top + line, 0), height - 1))
        for band in range(bands):
            gain, zero, boost = gains[band], origin[band], boosts[band]
            for x in range(start, stop):
                value = np.float64(color[y, u(left + x), band])
                row[u(x)] = value * gain + (boost if value >= clipped else 0.0) - zero
            for x in range(start, stop):
                row[u(x)] = min(max(row[u(x)], np.float32(-_LIMIT)), np.float32(_LIMIT))
            if len(present):
                for x in range(start, stop):
                    row[u(x)] = row[u(x)] if present[y, u(left + x)] else np.float32(0)
            for x in range(start):
                row[x] = row[start]
            for x in range(stop, len(row)):
                row[u(x)] = row[stop - 1]
            for channel in range(len(matrix)):
                weight = matrix[channel, band]
                for x in range(len(row)):
                    planes[channel, line, x] += weight * row[x]
