"""The counted pixels of an image, in the smallest form that loses nothing."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.threads import lazy, map_chunks
from imgquant._types import Array
from imgquant.imagefile.display import Look
from imgquant.imagefile.picture import contiguous
from imgquant.palettes.histogram import Histogram
from imgquant.quality import extent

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


class Totals(NamedTuple):
    """Each label's `pixels` (k,) and their `means` (k, C), and the squared `error` of all."""

    pixels: Array
    means: Array
    error: float

    def against(self, palette: Array, measured: Array) -> Self:
        """With the error of `palette` (k, C), in place of that of the one that was `measured`."""
        nearer = np.square(self.means - measured) - np.square(self.means - palette)
        return self._replace(error=self.error - float((nearer.sum(axis=1) * self.pixels).sum()))


@dataclass(frozen=True)
class Samples:
    """Colours to cluster.

    Attributes:
        colors: (n, C) in the image's dtype.
        counts: (n,) the pixels that each stands for; None if one.
        positions: (n, 2), if position counts.
        histogram: The source of `colors` and `counts`, if they are an image's distinct colours.
        bands: As `Picture.bands`.
    """

    colors: Array
    counts: Array | None = None
    positions: Positions | Array | None = None
    histogram: Histogram | None = None
    bands: tuple[int, ...] = ()

    @classmethod
    def of(
        cls, color: Array, counted: Array | None, with_positions: bool, bands: tuple[int, ...] = ()
    ) -> Self:
        """From an image (H, W, C) and its `counted` pixels (H, W)."""
        pixels = counted_rows(color, counted)
        if with_positions:
            indices = None if counted is None else np.flatnonzero(counted).astype(np.uint32)
            return cls(pixels, positions=Positions(color.shape, indices), bands=bands)
        if not fits_histogram(pixels):
            return cls(pixels, bands=bands)
        histogram = Histogram(pixels)
        if len(histogram.counts) > _ALWAYS_COUNTED + len(pixels) // 6:
            # Noise: its colours would take far more memory than its pixels.
            return cls(pixels, bands=bands)
        return cls(histogram.colors, histogram.counts, histogram=histogram, bands=bands)

    @lazy
    def extremes(self) -> Array:
        """(2,) the least and the greatest value, in the colours' dtype."""
        return np.array(extent(self.colors), self.colors.dtype)

    @property
    def look(self) -> Look:
        is_deep = self.colors.dtype == np.uint16  # Only then is it worth a pass over the colours.
        return Look.of_values(self.extremes, self.bands) if is_deep else Look(self.bands)

    def per_pixel(self, values: Array) -> Array:
        """Spread `values` (n,) from the samples to the counted pixels."""
        return self.histogram.paint(values) if self.histogram else values

    def measure(self, labels: Array, palette: Array) -> Totals:
        """What `labels` (n,) give each row of `palette`. An unused row's mean is its own colour."""
        targets = np.array(palette, np.float64, order="C")
        counts = np.empty(0) if self.counts is None else self.counts

        def work(start: int, stop: int) -> tuple[Array, Array, float]:
            pixels, gaps = np.zeros(len(targets)), np.zeros_like(targets)
            colors = self.colors[start:stop]
            if colors.shape[1] < targets.shape[1]:  # Grey, against each channel of RGB.
                colors = colors.repeat(targets.shape[1], axis=1)
            error = _measure(
                np.require(colors, requirements=["C", "W"]), counts[start:stop].astype(float),
                labels[start:stop].astype(np.int32, copy=False), targets, pixels, gaps,
            )  # fmt: skip
            return pixels, gaps, error

        parts = zip(*map_chunks(work, len(labels), 1 << 17), strict=True)
        pixels, gaps, error = (reduce(np.add, part) for part in parts)
        return Totals(pixels, targets + gaps / np.maximum(pixels, 1e-300)[:, None], float(error))


def fits_histogram(colors: Array) -> bool:
    """Whether `colors` (n, C) are 8-bit triples, or grey of up to 16 bits."""
    return colors.shape[1] in (1, 3) and colors[0].nbytes <= 3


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
def _measure(
    colors: Array, counts: Array, labels: Array, palette: Array, pixels: Array, gaps: Array
) -> float:
    """Add up the pixels of each label, and their gaps from its colour; return the squared gaps."""
    total = 0.0
    for row in range(len(colors)):
        cluster, count = u(labels[row]), counts[row] if len(counts) else 1.0
        error = 0.0
        for channel in range(colors.shape[1]):
            gap = colors[row, u(channel)] - palette[cluster, u(channel)]
            gaps[cluster, u(channel)] += count * gap
            error += gap * gap
        pixels[cluster] += count
        total += count * error
    return total
