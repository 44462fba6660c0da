"""An image segmented by colour."""

import math
from dataclasses import dataclass, field
from typing import Any

from imgquant._types import Array
from imgquant.labels.result import LabelledImage
from imgquant.palettes.palette import Palette


@dataclass(frozen=True, eq=False)
class Segmentation(LabelledImage):
    """The result of `segment`: a `LabelledImage` whose labels are clusters.

    Attributes:
        k: The number of clusters asked for. An image with fewer colours has fewer.
        model: The palette with its names and settings, to apply to other images or to save.
        means: (k, C) float64, the mean of each cluster's pixels in this image; NaN if it has none.
    """

    k: int
    model: Palette = field(repr=False)
    means: Array = field(repr=False)

    @property
    def nominal_bpp(self) -> float:
        return math.log2(self.k)

    @property
    def _band_means(self) -> Array:
        return self.means

    @property
    def names(self) -> list[str]:
        return list(self.model.names)

    def _rows(self) -> list[dict[str, Any]]:
        return [row | {"name": name} for row, name in zip(super()._rows(), self.names, strict=True)]
