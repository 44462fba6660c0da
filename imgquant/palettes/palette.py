"""A palette: colours, and the rule that gives each pixel one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from imgquant._types import Array
from imgquant.cluster.metrics import Metric
from imgquant.color import Color, parse_color
from imgquant.errors import ImgquantError
from imgquant.imagefile.display import hex_colors
from imgquant.imagefile.write import encode_preview
from imgquant.options.labelling import MAX_LABELS, Fitting, SegmentOptions
from imgquant.palettes.embedding import Embedding


@dataclass(frozen=True, eq=False)
class Palette:
    """Fitted by `fit_palette`, or read by `read_palette`. Row i is label i + 1 in every image.

    Attributes:
        colors: (k, 1) grey or (k, 3) RGB; uint8, uint16 or float.
        names: One for each colour; "" if it has none.
        embedding, centers: The rule: a pixel takes the colour of the centre (k, d) that is nearest
            to its vector.
        run_options: Options of the run that made it, such as `ignore`. They are no part of the
            rule; `segment` takes them as its defaults.
    """

    colors: Array
    names: tuple[str, ...]
    embedding: Embedding = field(repr=False)
    centers: Array = field(repr=False)
    run_options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        colors: Sequence[Color] | Array,
        names: Sequence[str] | None = None,
        rule: Fitting | None = None,
    ) -> Self:
        """From colours as "#rrggbb", names or 8-bit triples, or from a `Segmentation.palette`."""
        rule = rule or Fitting()
        if not 1 <= len(colors) <= MAX_LABELS:
            raise ImgquantError(f"a palette has 1 to {MAX_LABELS:,} colours, not {len(colors):,}")
        if names is not None and len(names) != len(colors):
            raise ImgquantError(f"there are {len(colors)} colours, but {len(names)} names")
        if not (isinstance(colors, np.ndarray) and colors.dtype.char in "BHfd"):
            colors = np.array([parse_color(color) for color in colors], np.uint8)
        if colors.shape[1:] not in ((1,), (3,)) or not np.isfinite(colors).all():
            raise ImgquantError("a palette's colours must be finite, of shape (k, 1) or (k, 3)")
        if rule.spatial or rule.metric == "mahalanobis":
            raise ImgquantError("spatial and mahalanobis need a palette that was fitted with them")
        metric = Metric.fitted(rule.metric, colors)
        embedding = Embedding(colors.dtype.name, colors.shape[1], rule.space, metric)
        centers: Array = embedding.embed(colors).astype(embedding.precision)
        return cls(
            colors, tuple([""] * len(colors) if names is None else names), embedding, centers
        )

    def __len__(self) -> int:
        return len(self.colors)

    @property
    def hex(self) -> list[str]:
        return hex_colors(self.colors)

    @property
    def options(self) -> SegmentOptions:
        """The options with which it is applied, unless others are given."""
        return SegmentOptions(**self.embedding.options, **self.run_options)

    def remembering(self, options: SegmentOptions) -> Self:
        """The same colours and rule, with the other `options` as its `run_options`."""
        rule = self.embedding.options
        others = {name: value for name, value in options.changes().items() if name not in rule}
        return replace(self, run_options=others)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """With other options. Those that change what is near keep only the colours."""
        options = self.options.updated(changes)
        if options.pin != self.options.pin:
            raise ImgquantError("pin is for fitting a palette, not for applying one")
        same_rule = self.embedding.options.items() <= vars(options).items()
        palette = self if same_rule else self.of(self.colors, self.names, options)
        return palette.remembering(options)

    def _repr_png_(self) -> bytes:
        swatches = self.colors.repeat(max(2, min(48, 960 // len(self))), axis=0)
        return encode_preview(np.broadcast_to(swatches, (48, *swatches.shape)))
