"""A palette: colours, and the rule that gives each pixel one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from imgquant._types import Array
from imgquant.cluster.metrics import Metric
from imgquant.color import Color, parse_color
from imgquant.errors import ImgquantError, as_list
from imgquant.imagefile.display import Look
from imgquant.imagefile.picture import MAX_BANDS, numbered
from imgquant.imagefile.write import encode_preview
from imgquant.options.labelling import MAX_LABELS, Fitting, SegmentOptions
from imgquant.palettes.embedding import Embedding


@dataclass(frozen=True, eq=False)
class Palette:
    """Fitted by `fit_palette`, or read by `read_palette`. Row i is label i + 1 in every image.

    Attributes:
        colors: (k, C) grey, RGB or bands; uint8, uint16 or float.
        names: One for each colour; "" if it has none.
        embedding, centers: The rule: a pixel takes the colour of the centre (k, d) that is nearest
            to its vector.
        run_options: Options of the run that made it, such as `ignore`. They are no part of the
            rule; `segment` takes them as its defaults.
        look: How the colours are shown.
    """

    colors: Array
    names: tuple[str, ...]
    embedding: Embedding = field(repr=False)
    centers: Array = field(repr=False)
    run_options: Mapping[str, Any] = field(default_factory=dict)
    look: Look = field(default=Look(), repr=False)

    @classmethod
    def of(
        cls,
        colors: Sequence[Color] | Array,
        names: Sequence[str] | None = None,
        rule: Fitting | None = None,
        look: Look | None = None,
    ) -> Self:
        """From colours as "#rrggbb", names or 8-bit triples, or from an array (k, C).

        Colours alone do not repeat a result that was fitted in another space: its `model` does.
        """
        rule = rule or Fitting()
        colors = (
            colors if isinstance(colors, np.ndarray) and colors.ndim else as_list("colors", colors)
        )
        names = None if names is None else [str(name) for name in as_list("names", names)]
        if not 1 <= len(colors) <= MAX_LABELS:
            raise ImgquantError(f"a palette has 1 to {MAX_LABELS:,} colours, not {len(colors):,}")
        if names is not None and len(names) != len(colors):
            raise ImgquantError(f"there are {len(colors)} colours, but {len(names)} names")
        if not (isinstance(colors, np.ndarray) and colors.dtype.char in "BHfd"):
            colors = np.array([parse_color(color) for color in colors], np.uint8)
        if colors.ndim != 2 or not (0 < colors.shape[1] <= MAX_BANDS and np.isfinite(colors).all()):
            raise ImgquantError("a palette's colours must be finite, and of shape (k, channels)")
        if rule.spatial or rule.standardize or rule.metric == "mahalanobis":
            raise ImgquantError(
                "spatial, standardize and mahalanobis need a palette that was fitted with them"
            )
        channels = colors.shape[1]
        look = look or Look(() if channels in (1, 3) else numbered(channels))
        if look.is_bands and rule.space != "rgb":
            raise ImgquantError(f"{rule.space} is for colours, but this palette has bands")
        embedding = Embedding(
            colors.dtype.name, channels, rule.space, Metric.fitted(rule.metric, colors)
        )
        centers: Array = embedding.embed(colors).astype(embedding.precision)
        names = tuple([""] * len(colors) if names is None else names)
        return cls(colors.copy(), names, embedding, centers, look=look)

    def __len__(self) -> int:
        return len(self.colors)

    @property
    def hex(self) -> list[str]:
        return self.look.hex(self.colors)

    @property
    def options(self) -> SegmentOptions:
        """The options with which it is applied, unless others are given."""
        return SegmentOptions(**self.embedding.options, **self.run_options)

    def remembering(self, options: SegmentOptions) -> Self:
        """The same colours and rule, with the other `options` as its `run_options`."""
        dropped = {*self.embedding.options, "scale"}  # The next photo may have another scale.
        others = {name: value for name, value in options.changes().items() if name not in dropped}
        return replace(self, run_options=others)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """With other options. Those that change what is near keep only the colours."""
        options = self.options.updated(changes)
        if options.pin != self.options.pin:
            raise ImgquantError("pin is for fitting a palette, not for applying one")
        same_rule = self.embedding.options.items() <= vars(options).items()
        palette = self if same_rule else self.of(self.colors, self.names, options, self.look)
        return palette.remembering(options)

    def suited_to(self, look: Look) -> Self:
        """8-bit colours on the scale of 16-bit data whose white is lower than 65,535."""
        if not look.white or self.colors.dtype != np.uint8 or self.embedding.is_fitted:
            return self
        colors = look.values(self.colors, np.uint16)
        scaled = self.of(colors, self.names, self.options, replace(self.look, white=look.white))
        return replace(scaled, run_options=self.run_options)

    def _repr_png_(self) -> bytes:
        swatches = self.look.colors(self.colors).repeat(max(2, min(48, 960 // len(self))), axis=0)
        return encode_preview(np.broadcast_to(swatches, (48, *swatches.shape)))


class _RuledColors(np.ndarray[Any, Any]):
    """The memory behind a result's `palette`, which knows the rule that gave those colours out."""

    source: Palette


def with_rule(colors: Array, palette: Palette) -> Array:
    """A plain copy of `colors` (k, C), by which `rule_behind` finds `palette` again.

    A rule that was fitted to one image's places or spread is no property of colours, and is left.
    """
    if palette.embedding.is_fitted:
        return colors
    memory = colors.view(_RuledColors).copy()
    memory.source = replace(palette, run_options={})
    return memory.view(np.ndarray)


def rule_behind(colors: Any) -> Palette | None:
    """The palette of an array from `with_rule`, if that is still whole and unchanged."""
    if isinstance(colors, np.ndarray) and isinstance(colors.base, _RuledColors):
        source = colors.base.source
        if colors.dtype == source.colors.dtype and np.array_equal(colors, source.colors):
            return source
    return None
