"""An image divided into regions."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.color import Color, as_dtype
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.display import Look, to_display
from imgquant.imagefile.picture import Picture
from imgquant.labels.moments import Moments
from imgquant.labels.overlay import boundaries, outlined
from imgquant.labels.result import LabelledImage
from imgquant.options.labelling import Finishing
from imgquant.quality import psnr
from imgquant.regiontree.rounding import rounded
from imgquant.regiontree.tree import MergeTree, ranks_by_size

_PLACE_KEYS = "centroid_y", "centroid_x", "bbox_top", "bbox_left", "bbox_bottom", "bbox_right"
_PIXELS_PER_TASK = 1 << 18


@dataclass(frozen=True, eq=False)
class Regions(LabelledImage):
    """The result of `regions`: a `LabelledImage` whose labels are connected, the largest first.

    Attributes:
        centroids: (n, 2) each region's mean row and column.
        boxes: (n, 4) its top, left, bottom and right: it lies in `[top:bottom, left:right]`.
        tree: The merges that led here, and those that would follow.
        source: The input, in sRGB.
        peak: The value against which `psnr` is measured.
        finishing: The smoothing and the least size, which `with_count` keeps.
    """

    centroids: Array = field(repr=False)
    boxes: Array = field(repr=False)
    tree: MergeTree = field(repr=False)
    source: Picture = field(repr=False)
    peak: float = field(repr=False)
    finishing: Finishing = field(repr=False)

    @classmethod
    def of(
        cls, tree: MergeTree, n: int, source: Picture, peak: float, finishing: Finishing
    ) -> Self:
        """Cut the `tree` of `source` into `n` regions, or as near to that as it can be cut."""
        groups = tree.cut(min(max(n, tree.fewest), tree.most))
        labels, moments = _painted(tree.pieces, groups), tree.moments.grouped(groups)
        if finishing.smooth:
            pieces, count = rounded(labels, source.color, finishing)
            moments = Moments.of(pieces, count, source.color)
            groups = ranks_by_size(moments.counts)
            labels, moments = _painted(pieces, groups), moments.grouped(groups)
        palette = as_dtype(moments.colors, source.pixels.dtype)
        error = moments.errors(palette).sum() / moments.counts.sum() / palette.shape[1]
        alpha = None if source.alpha is None else source.alpha.copy()
        return cls(
            labels, palette, moments.counts, psnr(error, peak), alpha, source.metadata,
            moments.centroids, moments.boxes, tree, source, peak, finishing, look=Look.of(source),
        )  # fmt: skip

    @property
    def n(self) -> int:
        return len(self.palette)

    @property
    def caption(self) -> str:
        return f"{self.n} region{'' if self.n == 1 else 's'}"

    def with_count(self, n: int) -> Self:
        """The same image as `n` regions, from the tree. Unless smoothed, the counts nest."""
        n, most = whole_number("n", n, 1), self.tree.most
        if n > most and self.counts.sum() > most and self.finishing.min_size <= 1:
            raise ImgquantError(
                f"this tree holds up to {most:,} regions; for {n:,}, call regions(image, {n})"
            )
        return self.of(self.tree, n, self.source, self.peak, self.finishing)

    def boundaries(self, width: int = 1) -> Array:
        """(H, W) bool: lines, `width` pixels wide, wherever the label changes."""
        return boundaries(self.labels, width)

    def overlay(self, color: Color = "yellow", width: int | None = None) -> Array:
        """The input as uint8 RGB or RGBA, with the boundaries drawn on it; wider if it is large."""
        return outlined(to_display(self.source), self.labels, color, width)

    def _rows(self) -> list[dict[str, Any]]:
        """As for any `LabelledImage`, with each region's centroid and bounding box."""
        rows = zip(super()._rows(), self.centroids.tolist(), self.boxes.tolist(), strict=True)
        return [
            row | dict(zip(_PLACE_KEYS, centroid + box, strict=True)) for row, centroid, box in rows
        ]


def _painted(pieces: Array, groups: Array) -> Array:
    """Labels (H, W) from 1, for `pieces` (H, W) that lie in `groups` (pieces,), counted from 0."""
    table = np.append(0, groups + 1).astype(np.uint8 if groups.max() < 255 else np.uint16)
    labels = np.empty(pieces.shape, table.dtype)

    def paint(start: int, stop: int) -> None:
        table.take(pieces.ravel()[start:stop], out=labels.ravel()[start:stop], mode="clip")

    map_chunks(paint, labels.size, _PIXELS_PER_TASK)
    return labels
