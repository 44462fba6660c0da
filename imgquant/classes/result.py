"""An image labelled with classes."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.classes.model import Classes
from imgquant.color import at_depth, parse_color
from imgquant.imagefile.picture import Picture
from imgquant.labels.result import LabelledImage
from imgquant.quality import peak_value, psnr

_PIXELS_PER_TASK = 1 << 16


@dataclass(frozen=True, eq=False)
class Classification(LabelledImage):
    """The result of `classify`: a `LabelledImage` whose labels are the classes' own numbers.

    Its `palette` holds the classes' 8-bit colours, whatever the input's depth. There, as in every
    array here, label i has row i − 1, and a number that is no class's has a row with no pixels.

    Attributes:
        means: (k, C) each label's mean in the input's own values; NaN where it has no pixels.
        psnr: Of the input against those means.
        classes: What was learnt.
        gains: (C,) what each band was multiplied by, to match the light of the examples.
        bands: As `Picture.bands`, of the input.
    """

    means: Array = field(repr=False)
    classes: Classes = field(repr=False)
    gains: Array = field(repr=False)
    bands: tuple[int, ...] = field(repr=False)

    @classmethod
    def of(cls, labels: Array, picture: Picture, classes: Classes, gains: Array) -> Self:
        """Measure `picture` under its `labels` (H, W)."""
        color, numbers = picture.color, np.array(classes.numbers)
        rows = np.zeros(numbers[-1] + 1, np.uint8)  # Into the sums, whose row 0 is for label 0.
        rows[numbers] = np.arange(1, len(numbers) + 1)

        def measure(start: int, stop: int) -> Array:
            sums = np.zeros((len(numbers) + 1, 2 + color.shape[2]))
            _sum_by_label(labels[start:stop], color[start:stop], rows, sums)
            return sums[1:]

        parts = map_chunks(measure, len(labels), _PIXELS_PER_TASK // labels.shape[1] + 1)
        sums = np.sum(parts, axis=0)
        counts, means = (
            np.zeros(numbers[-1], np.int64),
            np.full((numbers[-1], color.shape[2]), np.nan),
        )
        found = sums[:, 0] > 0
        counts[numbers - 1] = sums[:, 0]
        means[numbers[found] - 1] = own = sums[found, 2:] / sums[found, :1]
        error = (sums[:, 1].sum() - (own * sums[found, 2:]).sum()) / max(1, counts.sum())
        peak = peak_value(own if color.dtype.kind == "f" and found.any() else color)
        palette = np.zeros((numbers[-1], 3), np.uint8)
        palette[numbers - 1] = [parse_color(shown) for shown in classes.colors]
        alpha = picture.alpha
        if alpha is not None:
            alpha = at_depth(np.nan_to_num(alpha), np.uint8).clip(labels > 0).astype(np.uint8)
        quality = psnr(error / color.shape[2], peak)
        return cls(
            labels, palette, counts, quality, alpha, picture.metadata,
            means, classes, gains, picture.bands,
        )  # fmt: skip

    @property
    def shares(self) -> Array:
        """(k,) each label's fraction of the pixels that count. The background has none."""
        counts = self.counts.copy()
        if self.classes.background is not None:
            counts[self.classes.background - 1] = 0
        return counts / max(1, counts.sum())

    @property
    def names(self) -> list[str]:
        """One for each label; "" for a number that is no class's."""
        named = dict(zip(self.classes.numbers, self.classes.names, strict=True))
        return [named.get(label, "") for label in range(1, len(self.palette) + 1)]

    @property
    def caption(self) -> str:
        return f"{len(self.classes)} classes"

    def _rows(self) -> list[dict[str, Any]]:
        """A row for each class but the background, as for any `LabelledImage`, with its `name`.

        `hex` is the class's colour, and `value` its mean in this image, or None if it is absent.
        """
        classes, shares, rows = self.classes, self.shares, []
        for label, name, color in zip(classes.numbers, classes.names, classes.colors, strict=True):
            pixels, share = int(self.counts[label - 1]), float(shares[label - 1])
            value = [float(f"{mean:.6g}") for mean in self.means[label - 1]] if pixels else None
            row = {"label": label, "hex": color, "value": value, "pixels": pixels, "share": share}
            row |= {f"band_{band}": value and value[i] for i, band in enumerate(self.bands)}
            if label != classes.background:
                rows.append(row | {"name": name})
        return rows


@kernel
def _sum_by_label(labels: Array, color: Array, rows: Array, sums: Array) -> None:
    """Add each pixel to its row of `sums`: a count, a sum of squares, and each band's sum."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            row, squares = rows[labels[y, x]], 0.0
            for band in range(color.shape[2]):
                value = np.float64(color[y, x, band])
                sums[row, 2 + band] += value
                squares += value * value
            sums[row, 0] += 1
            sums[row, 1] += squares
