"""From colours to the vectors that K-Means sees."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from imgquant._types import Array
from imgquant.cluster.metrics import Metric
from imgquant.color import LIGHTNESS_RANGE, brightness, check_unit_range, to_space, white_level
from imgquant.errors import ImgquantError
from imgquant.options.labelling import Fitting

if TYPE_CHECKING:  # Reading a palette must not import Numba.
    from imgquant.palettes.samples import Samples

_COVARIANCE_VALUES = 3 << 20
_WHITENED_RANGE = 4.0  # Most whitened colours lie within two deviations of the mean.


@dataclass(frozen=True)
class Embedding:
    """How a palette turns a colour into a vector, the same for every image that it is applied to.

    Attributes:
        dtype, channels: Of the colours that it was made for. Others are converted to these.
        spatial: How much position counts, as the user gave it.
        position_scale: The length of an image's longer side; 0 if position does not count.
        gains: With `standardize`, what each channel is multiplied by.
    """

    dtype: str
    channels: int
    space: str
    metric: Metric
    spatial: float = 0.0
    position_scale: float = 0.0
    gains: tuple[float, ...] = ()

    @classmethod
    def fitted(cls, samples: "Samples", options: Fitting) -> Self:
        colors, space = samples.colors, options.space
        is_float = colors.dtype.kind == "f"
        if is_float and float(np.abs(samples.extremes).max()) > 1e140:
            raise ImgquantError("values beyond 1e140 cannot be squared: scale them down")
        if space != "rgb":
            if len(samples.bands) > 1:
                raise ImgquantError(f"{space} is for colours, but this image has bands")
            check_unit_range(samples.extremes)
        metric, gains = Metric.fitted(options.metric, colors[:1]), []
        black_to_white = LIGHTNESS_RANGE.get(space, samples.look.white or white_level(colors.dtype))
        step = colors.size // _COVARIANCE_VALUES + 1
        few, counts = colors[::step], None if samples.counts is None else samples.counts[::step]
        if metric.whitening is not None:
            metric = Metric.fitted(options.metric, to_space(few, space), counts)
            black_to_white = _WHITENED_RANGE
        elif options.standardize:
            gains, black_to_white = _gains(few, counts), _WHITENED_RANGE
        elif is_float and space == "rgb":
            black_to_white = float(samples.extremes[1]) - float(samples.extremes[0])
        position = options.spatial, options.spatial * black_to_white
        return cls(colors.dtype.name, colors.shape[1], space, metric, *position, tuple(gains))

    @property
    def options(self) -> dict[str, Any]:
        """The options that decide what is near."""
        rule = {"space": self.space, "metric": self.metric.name, "spatial": self.spatial}
        return rule | {"standardize": bool(self.gains)}

    @property
    def is_fitted(self) -> bool:
        """Whether it holds something of the image that it was made for."""
        return bool(self.spatial or self.gains or self.metric.whitening is not None)

    @property
    def is_identity(self) -> bool:
        """Whether vectors are the colours themselves."""
        plain_metric = self.metric.name in ("euclidean", "manhattan")
        return plain_metric and self.space == "rgb" and not (self.position_scale or self.gains)

    @property
    def precision(self) -> type:
        """float32 is exact for 8-bit colours, but cannot square every float32."""
        is_deep = self.dtype.startswith("float") or (self.dtype, self.channels) == ("uint16", 3)
        return np.float64 if is_deep else np.float32

    def colors_only(self) -> Self:
        return replace(self, spatial=0.0, position_scale=0.0, metric=Metric("euclidean"))

    def embed(self, colors: Array, positions: Array | None = None) -> Array:
        """The vectors (n, d) of `colors` (n, C) at `positions` (n, 2)."""
        scale = white_level(self.dtype) / white_level(colors.dtype)
        if colors.shape[1] > self.channels:
            colors = brightness(colors)[:, None] / white_level(colors.dtype)
            scale = white_level(self.dtype)
        vectors = to_space(np.broadcast_to(colors, (len(colors), self.channels)), self.space)
        if self.space == "rgb" and scale != 1:
            vectors = vectors * scale
        if self.gains:
            vectors = vectors * np.array(self.gains, self.precision)
        vectors = self.metric.embed(vectors)
        if positions is None or not self.position_scale:
            return vectors
        return np.vstack([vectors.T, positions.T * self.precision(self.position_scale)]).T


def _gains(few: Array, counts: Array | None) -> list[float]:
    """One over each channel's standard deviation among a `few` colours (n, C)."""
    offsets = few - few[0].astype(np.float64)  # So that a constant channel is exactly 0.
    offsets -= np.average(offsets, axis=0, weights=counts)
    deviations = np.sqrt(np.average(offsets**2, axis=0, weights=counts))
    return (1 / np.where(deviations > 0, deviations, 1)).tolist()
