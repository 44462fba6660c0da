"""The counted pixels of an image, in the smallest form that loses nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._compile import kernel
from imgquant._threads import map_chunks
from imgquant._types import Array
from imgquant.imagefile.picture import contiguous
from imgquant.segmentation.histogram import Histogram


@dataclass(frozen=True)
class Positions:
    """Where each sample lies, as (n, 2) rows made on demand; the image's longer side is 1."""

    size: tuple[int, ...]
    flat_indices: Array | None

    def __getitem__(self, rows: slice | Array) -> Array:
        if self.flat_indices is not None:
            rows = self.flat_indices[rows]
        elif isinstance(rows, slice):
            rows = np.arange(*rows.indices(self.size[0] * self.size[1]))
        down = rows // self.size[1]
        return np.array([rows - down * self.size[1], down], np.float32).T / max(self.size[:2])


@dataclass(frozen=True)
class Samples:
    """Colours to cluster.

    Attributes:
        colors: (n, C) in the image's dtype.
        counts: (n,) the pixels that each stands for; None if one.
        positions: (n, 2), if position counts.
        histogram: The source of `colors` and `counts`, if they are an image's distinct colours.
    """

    colors: Array
    counts: Array | None = None
    positions: Positions | Array | None = None
    histogram: Histogram | None = None

    @classmethod
    def of(cls, color: Array, counted: Array | None, with_positions: bool) -> Self:
        """From an image (H, W, C) and its `counted` pixels (H, W)."""
        pixels = counted_rows(color, counted)
        if with_positions:
            indices = None if counted is None else np.flatnonzero(counted).astype(np.uint32)
            return cls(pixels, positions=Positions(color.shape, indices))
        if pixels[0].nbytes > 3:
            return cls(pixels)
        histogram = Histogram(pixels)
        return cls(histogram.colors, histogram.counts, histogram=histogram)

    def per_pixel(self, values: Array) -> Array:
        """Spread `values` (n,) from the samples to the counted pixels."""
        return self.histogram.paint(values) if self.histogram else values

    def measure(self, labels: Array, palette: Array) -> tuple[Array, Array, float]:
        """Each cluster's pixels (k,) and colour sums (k, C), and the squared error of `palette`.

        `labels` (n,) are rows of `palette` (k, C or 3).
        """
        channels = self.colors.shape[1]
        targets = np.array(palette, np.float64, order="C")
        counts = np.empty(0) if self.counts is None else self.counts

        def work(start: int, stop: int) -> Array:
            totals = np.zeros((len(palette), channels + 2))
            _measure(
                np.require(self.colors[start:stop], requirements=["C", "W"]),
                counts[start:stop].astype(np.float64),
                labels[start:stop].astype(np.int32, copy=False),
                targets,
                totals,
            )
            return totals

        totals = np.sum(map_chunks(work, len(labels), 1 << 16), axis=0)
        return totals[:, -2].round().astype(np.int64), totals[:, :-2], float(totals[:, -1].sum())


def counted_rows(color: Array, counted: Array | None) -> Array:
    """The `counted` (H, W) pixels of `color` (H, W, C), as (n, C)."""
    rows = contiguous(color).reshape(-1, color.shape[2])
    if counted is None:
        return rows
    whole_pixels = rows.view(f"V{rows[0].nbytes}")[:, 0]  # Far quicker to select than rows.
    return whole_pixels[counted.ravel()].view(rows.dtype).reshape(-1, color.shape[2])


@kernel
def _measure(colors: Array, counts: Array, labels: Array, palette: Array, totals: Array) -> None:
    """Add to `totals` (k, C + 2) each cluster's colour sums, pixels and squared error."""
    channels = colors.shape[1]
    for row in range(len(colors)):
        cluster, count = np.uint32(labels[row]), counts[row] if len(counts) else 1.0
        error = 0.0
        for channel in range(palette.shape[1]):
            gap = colors[row, channel if channels > 1 else 0] - palette[cluster, channel]
            error += gap * gap
        for channel in range(channels):
            totals[cluster, channel] += count * colors[row, channel]
        totals[cluster, channels] += count
        totals[cluster, channels + 1] += count * error
