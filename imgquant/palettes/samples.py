"""The counted pixels of an image, in the smallest form that loses nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import i64, kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.imagefile.picture import contiguous
from imgquant.palettes.histogram import Histogram

_ALWAYS_COUNTED = 1 << 21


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
        if len(histogram.counts) > _ALWAYS_COUNTED + len(pixels) // 6:
            return cls(pixels)  # Noise: its colours would take far more memory than its pixels.
        return cls(histogram.colors, histogram.counts, histogram=histogram)

    def per_pixel(self, values: Array) -> Array:
        """Spread `values` (n,) from the samples to the counted pixels."""
        return self.histogram.paint(values) if self.histogram else values

    def means(self, labels: Array, k: int) -> Array:
        """The mean colour (k, C) of the samples with each of `labels` (n,); 0 if there are none."""
        counts = np.bincount(labels, self.counts, k).clip(min=1e-300)
        weighted = (
            c if self.counts is None else c * self.counts.astype(float) for c in self.colors.T
        )
        return np.column_stack([np.bincount(labels, channel, k) / counts for channel in weighted])

    def measure(self, labels: Array, palette: Array) -> tuple[Array, float]:
        """The pixels (k,) that `labels` (n,) give each row of `palette`, and the squared error."""
        targets = np.array(palette, np.float64, order="C")
        counts = np.empty(0, np.uint32) if self.counts is None else self.counts

        def work(start: int, stop: int) -> tuple[Array, float]:
            pixels = np.zeros(len(palette), np.int64)
            colors = np.require(self.colors[start:stop], requirements=["C", "W"])
            rows = labels[start:stop].astype(np.int32, copy=False)
            return pixels, _measure(colors, counts[start:stop], rows, targets, pixels)

        pixels, errors = zip(*map_chunks(work, len(labels), 1 << 17), strict=True)
        return np.sum(pixels, axis=0), sum(errors)


def counted_rows(color: Array, counted: Array | None) -> Array:
    """The `counted` (H, W) pixels of `color` (H, W, C), as (n, C)."""
    channels = color.shape[2]
    if counted is None:
        return contiguous(color).reshape(-1, channels)
    ends = np.append(0, np.cumsum([np.count_nonzero(row) for row in counted]))
    chosen = np.empty(ends[-1], f"V{channels * color.itemsize}")  # Far quicker to select than rows.

    def work(start: int, stop: int) -> None:
        pixels = contiguous(color[start:stop]).view(chosen.dtype)[..., 0]
        chosen[ends[start] : ends[stop]] = pixels[counted[start:stop]]

    map_chunks(work, len(color), (1 << 19) // color.shape[1] + 1)
    return chosen.view(color.dtype).reshape(-1, channels)


@kernel
def _measure(colors: Array, counts: Array, labels: Array, palette: Array, pixels: Array) -> float:
    # Grey is compared with each channel of an RGB palette.
    step = 1 if colors.shape[1] == 3 else 0
    total = 0.0
    for row in range(len(colors)):
        cluster, count = u(labels[row]), i64(counts[row]) if len(counts) else 1
        gap = colors[row, 0] - palette[cluster, 0]
        error = gap * gap
        if palette.shape[1] == 3:
            green, blue = (
                colors[row, step] - palette[cluster, 1],
                colors[row, 2 * step] - palette[cluster, 2],
            )
            error += green * green + blue * blue
        pixels[cluster] += count
        total += count * error
    return total
