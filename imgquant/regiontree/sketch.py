"""A small copy of an image, on which its regions are found."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._types import Array
from imgquant.labels.cells import Cells, average_cells

MAX_CELLS = 160_000  # About the size of the photos to which the merge score is fitted.

# Lightness, green to red and blue to yellow, on about the scale of CIELAB but linear in sRGB.
_OPPONENTS = np.array([[30, 59, 11], [40, -72, 32], [15, 52, -67]], np.float32)


@dataclass(frozen=True)
class Sketch(Cells):
    """Cells, with their opponent colours as `planes` (3, h, w) float32."""

    planes: Array

    @classmethod
    def of(cls, color: Array, counted: Array | None) -> Self:
        """From an image (H, W, C) and its `counted` pixels (H, W)."""
        cells = average_cells(color, counted, MAX_CELLS)
        return cls(**vars(cells), planes=opponent_planes(cells.means, cells.span))


def opponent_planes(color: Array, span: tuple[float, float]) -> Array:
    """`color` (H, W, 1 or 3), whose values in `span` run from black to white, as (3, H, W)."""
    black, white = span
    if color.dtype.kind == "f":  # Its own range may be beyond that of float32.
        with np.errstate(over="ignore", invalid="ignore"):
            color, black, white = (color - np.float64(black)) / (white - black), 0, 1
        color = color.clip(-1, 2)
    planes = np.zeros((3, *color.shape[:2]), np.float32)
    channels = color.astype(np.float32, order="C").reshape(-1, color.shape[2])
    _to_opponents(channels, np.array([black, white - black], np.float32), planes.reshape(3, -1))
    return planes


@kernel
def _to_opponents(colors: Array, levels: Array, planes: Array) -> None:
    black, extent = levels[0], levels[1]
    if colors.shape[1] == 1:
        for pixel in range(len(colors)):
            planes[0, pixel] = (colors[pixel, 0] - black) / extent * np.float32(100)
        return
    for pixel in range(len(colors)):
        # Measured from green, so that grey has exactly no chroma.
        green = (colors[pixel, 1] - black) / extent
        red = (colors[pixel, 0] - black) / extent - green
        blue = (colors[pixel, 2] - black) / extent - green
        for axis in range(3):
            planes[axis, pixel] = _OPPONENTS[axis, 0] * red + _OPPONENTS[axis, 2] * blue
        planes[0, pixel] += green * np.float32(100)
