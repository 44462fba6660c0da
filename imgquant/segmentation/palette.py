"""A palette: colours, and the rule that gives each pixel one of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from imgquant._types import Array
from imgquant.cluster.metrics import Metric
from imgquant.color import Color, at_depth, parse_color, to_hex
from imgquant.errors import ImgquantError
from imgquant.imagefile.write import encode_preview, to_display
from imgquant.segmentation.features import Embedding
from imgquant.segmentation.settings import MAX_CLUSTERS, Options, Settings


@dataclass(frozen=True, eq=False)
class Palette:
    """Fitted by `fit_palette`, or read by `read_palette`. Row i is label i + 1 in every image.

    Attributes:
        colors: (k, 1) grey or (k, 3) RGB; uint8, uint16 or float.
        names: One for each colour; "" if it has none.
        settings: The options with which it was fitted, and is applied.
        embedding, centers: A pixel takes the colour of the centre (k, d) nearest to its vector.
    """

    colors: Array
    names: tuple[str, ...]
    settings: Settings
    embedding: Embedding = field(repr=False)
    centers: Array = field(repr=False)

    @classmethod
    def of(
        cls,
        colors: Sequence[Color] | Array,
        names: Sequence[str] | None = None,
        settings: Settings | None = None,
    ) -> Self:
        """From colours as "#rrggbb", names or 8-bit triples, or from a `Segmentation.palette`."""
        settings = settings or Settings()
        if not 1 <= len(colors) <= MAX_CLUSTERS:
            raise ImgquantError(f"a palette has 1 to {MAX_CLUSTERS:,} colours, not {len(colors):,}")
        if not (isinstance(colors, np.ndarray) and colors.dtype.char in "BHfd"):
            colors = np.array([parse_color(color) for color in colors], np.uint8)
        if colors.shape[1:] not in ((1,), (3,)) or not np.isfinite(colors).all():
            raise ImgquantError("a palette's colours must be finite, of shape (k, 1) or (k, 3)")
        if settings.spatial or settings.metric == "mahalanobis":
            raise ImgquantError("spatial and mahalanobis need a palette that was fitted with them")
        metric = Metric.fitted(settings.metric, colors)
        embedding = Embedding(colors.dtype.name, colors.shape[1], settings.space, metric)
        centers: Array = embedding.embed(colors).astype(embedding.precision)
        return cls(colors, tuple(names or [""] * len(colors)), settings, embedding, centers)

    def __len__(self) -> int:
        return len(self.colors)

    @property
    def hex(self) -> list[str]:
        return hex_colors(self.colors)

    def updated(self, options: Options) -> Self:
        """With other options. Those that change what is near keep only the colours."""
        old, new = self.settings, self.settings.updated(options)
        if new.pin != old.pin:
            raise ImgquantError("pin is for fitting a palette, not for applying one")
        if (new.space, new.metric, new.spatial) == (old.space, old.metric, old.spatial):
            return replace(self, settings=new)
        return self.of(self.colors, self.names, new)

    def _repr_png_(self) -> bytes:
        swatches = self.colors.repeat(max(2, min(48, 960 // len(self))), axis=0)
        return encode_preview(np.broadcast_to(swatches, (48, *swatches.shape)))


def hex_colors(colors: Array) -> list[str]:
    """ "#rrggbb" for `colors` (k, C) of any depth. Floats beyond 0 to 1 are scaled to fit."""
    shown = colors if colors.dtype.kind == "f" else at_depth(colors, np.uint8)
    return [to_hex(color) for color in to_display(shown[None])[0]]
