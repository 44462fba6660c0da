"""The exact size, place and colour of pieces, from which those of any region follow."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._types import Array

_PIXELS_PER_BAND = 1 << 16


@dataclass(frozen=True)
class Moments:
    """What is known of n sets of pixels.

    Attributes:
        counts: (n,) their pixels.
        colors: (n, C) float64, their means.
        scatter: (n,) the sum of squared distances from the mean colour.
        centroids: (n, 2) row and column.
        boxes: (n, 4) top, left, bottom and right; the last two lie just outside.
    """

    counts: Array
    colors: Array
    scatter: Array
    centroids: Array
    boxes: Array

    @classmethod
    def of(cls, pieces: Array, count: int, color: Array) -> Self:
        """For `pieces` (H, W) of `color` (H, W, C), numbered from 1 to `count`."""
        origins, sums = np.zeros((2, count + 1, color.shape[2]))
        squares = np.zeros(count + 1)
        places, boxes = np.zeros((count + 1, 3), np.int64), _empty_boxes(count + 1)
        rows = max(1, _PIXELS_PER_BAND // pieces.shape[1])
        for top in range(0, len(pieces), rows):
            band = color[top : top + rows].astype(np.float64, order="C")
            _accumulate(pieces[top : top + rows], band, top, origins, sums, squares, places, boxes)
        counts = places[1:, 0]
        shifts = sums[1:] / counts[:, None]
        scatter = (squares[1:] - (shifts * sums[1:]).sum(axis=1)).clip(min=0)
        return cls(
            counts, origins[1:] + shifts, scatter, places[1:, 1:] / places[1:, :1], boxes[1:]
        )

    def grouped(self, groups: Array) -> Self:
        """For the unions of the sets; `groups` (n,) numbers those from 0, without gaps."""
        members = np.unique(groups, return_index=True)[1]
        counts = np.bincount(groups, self.counts).astype(np.int64)

        def mean(values: Array) -> Array:
            # Measured from one member, so that equal values have exactly that mean.
            gaps = (values - values[members][groups]).T * self.counts
            shifts = np.column_stack([np.bincount(groups, gap) / counts for gap in gaps])
            return values[members] + shifts

        colors, boxes = mean(self.colors), _empty_boxes(len(counts))
        np.minimum.at(boxes[:, :2], groups, self.boxes[:, :2])
        np.maximum.at(boxes[:, 2:], groups, self.boxes[:, 2:])
        scatter = np.bincount(groups, self.errors(colors[groups]))
        return type(self)(counts, colors, scatter, mean(self.centroids), boxes)

    def errors(self, colors: Array) -> Array:
        """The squared error (n,) of painting each set in its row of `colors` (n, C)."""
        return self.scatter + self.counts * np.square(self.colors - colors).sum(axis=1)


def _empty_boxes(count: int) -> Array:
    far = np.iinfo(np.int64).max
    return np.tile(np.array([far, far, 0, 0], np.int64), (count, 1))


@kernel
def _accumulate(
    pieces: Array, color: Array, top: int, origins: Array, sums: Array, squares: Array,
    places: Array, boxes: Array,
) -> None:  # fmt: skip
    """Colours are summed as distances from a piece's first, which keeps a flat piece exact."""
    height, width = pieces.shape
    for y in range(height):
        start = 0
        for stop in range(1, width + 1):
            piece = u(pieces[y, u(start)])
            if stop < width and pieces[y, u(stop)] == pieces[y, u(start)]:
                continue
            for channel in range(color.shape[2]):
                if places[piece, 0] == 0:
                    origins[piece, channel] = color[y, start, channel]
                origin, total, squared = origins[piece, channel], 0.0, 0.0
                for x in range(u(start), u(stop)):
                    gap = color[y, x, channel] - origin
                    total, squared = total + gap, squared + gap * gap
                sums[piece, channel] += total
                squares[piece] += squared
            length, row = stop - start, top + y
            places[piece, 0] += length
            places[piece, 1] += length * row
            places[piece, 2] += length * (start + stop - 1) // 2
            boxes[piece, 0], boxes[piece, 1] = (
                min(boxes[piece, 0], row),
                min(boxes[piece, 1], start),
            )
            boxes[piece, 2], boxes[piece, 3] = row + 1, max(boxes[piece, 3], stop)
            start = stop
