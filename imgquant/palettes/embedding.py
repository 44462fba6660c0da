"""From colours to the vectors that K-Means sees."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from imgquant._types import Array
from imgquant.cluster.metrics import Metric
from imgquant.color import LIGHTNESS_RANGE, brightness, check_unit_range, to_space, white_level
from imgquant.errors import ImgquantError
from imgquant.options.labelling import Fitting

_COVARIANCE_ROWS = 1 << 20
_WHITENED_RANGE = 4.0  # Most whitened colours lie within two deviations of the mean.


@dataclass(frozen=True)
class Embedding:
    """How a palette turns a colour into a vector, the same for every image that it is applied to.

    Attributes:
        dtype, channels: Of the colours that it was made for. Others are converted to these.
        spatial: How much position counts, as the user gave it.
        position_scale: The length of an image's longer side; 0 if position does not count.
    """

    dtype: str
    channels: int
    space: str
    metric: Metric
    spatial: float = 0.0
    position_scale: float = 0.0

    @classmethod
    def fitted(cls, colors: Array, counts: Array | None, options: Fitting) -> Self:
        space = options.space
        is_float = colors.dtype.kind == "f"
        if is_float and max(float(colors.max()), -float(colors.min())) > 1e140:
            raise ImgquantError("values beyond 1e140 cannot be squared: scale them down")
        if space != "rgb":
            check_unit_range(colors)
        metric = Metric.fitted(options.metric, colors[:1])
        black_to_white = LIGHTNESS_RANGE.get(space, white_level(colors.dtype))
        if metric.whitening is not None:
            step = len(colors) // _COVARIANCE_ROWS + 1
            counts = None if counts is None else counts[::step]
            metric = Metric.fitted(options.metric, to_space(colors[::step], space), counts)
            black_to_white = _WHITENED_RANGE
        elif is_float and space == "rgb":
            black_to_white = float(colors.max()) - float(colors.min())
        position = options.spatial, options.spatial * black_to_white
        return cls(colors.dtype.name, colors.shape[1], space, metric, *position)

    @property
    def options(self) -> dict[str, Any]:
        """The options that decide what is near."""
        return {"space": self.space, "metric": self.metric.name, "spatial": self.spatial}

    @property
    def is_identity(self) -> bool:
        """Whether vectors are the colours themselves."""
        plain_metric = self.metric.name in ("euclidean", "manhattan")
        return plain_metric and self.space == "rgb" and not self.position_scale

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
        vectors = self.metric.embed(vectors)
        if positions is None or not self.position_scale:
            return vectors
        return np.vstack([vectors.T, positions.T * self.precision(self.position_scale)]).T
