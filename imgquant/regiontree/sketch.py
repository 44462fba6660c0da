"""A small copy of an image, on which its regions are found."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._types import Array
from imgquant.imagefile.picture import strips
from imgquant.labels.cells import Cells, average_cells, unit_planes
from imgquant.regiontree.figures import find_figures

MAX_CELLS = 160_000  # About the size of the photos to which the merge score is fitted.

# Lightness, green to red and blue to yellow, on about the scale of CIELAB but linear in sRGB.
_OPPONENTS = np.array([[30, 59, 11], [40, -72, 32], [15, 52, -67]], np.float32)

# Bands are spread over about as much lightness as a photo is. A little bright debris must not dim
# the rest, but more stretching would only bring out noise.
_DARKEST, _LIGHTNESS_RANGE = 10, 80
_STRETCH_PERCENTILES, _MOST_STRETCH = (0.5, 99), 5
_COVARIANCE_PRODUCTS = 200_000_000  # Caps the sample from which very many bands are reduced.


@dataclass(frozen=True)
class Sketch(Cells):
    """Cells, in the three planes in which regions are compared.

    Attributes:
        planes: (3, h, w) float32 opponent colours, or the first principal components of bands.
        mixing: For bands, (3, C + 1): each component's weights, and then its offset.
        figures: (h, w) bool, the cells of distinct objects on a plain ground.
    """

    planes: Array
    mixing: Array | None
    figures: Array

    @classmethod
    def of(cls, color: Array, counted: Array | None, is_bands: bool = False) -> Self:
        """From an image (H, W, C) and its `counted` pixels (H, W)."""
        cells = average_cells(color, counted, MAX_CELLS)
        mixing = _principal_components(cells) if is_bands else None
        planes = _planes(cells.means, cells.span, mixing)
        figures = find_figures(planes, cells.counted)
        return cls(**vars(cells), planes=planes, mixing=mixing, figures=figures)

    def planes_of(self, color: Array) -> Array:
        """Part of the image (H, W, C), as (3, H, W) on the scale of `planes`."""
        return _planes(color, self.span, self.mixing)


def _planes(color: Array, span: tuple[float, float], mixing: Array | None) -> Array:
    if mixing is None:
        return _opponent_planes(color, span)
    planes = np.empty((3, *color.shape[:2]), np.float32)
    for rows in strips(len(color), color[0].size):
        planes[:, rows] = np.einsum("pc,cyx->pyx", mixing[:, :-1], unit_planes(color[rows], span))
    return planes + mixing[:, -1:, None]


def _principal_components(cells: Cells) -> Array:
    """The `Sketch.mixing` that keeps the most of the variation between cells."""
    bands, places = cells.means.shape[2], np.argwhere(cells.counted)
    places = places[:: len(places) * bands**2 // _COVARIANCE_PRODUCTS + 1]
    values = unit_planes(cells.means[tuple(places.T)][None], cells.span)[:, 0].astype(np.float64)
    middle = values.mean(axis=1)
    values -= middle[:, None]
    axes = np.zeros((3, bands))
    axes[:bands] = np.linalg.eigh(np.einsum("in,jn->ij", values, values))[1].T[:-4:-1]
    axes[axes.sum(axis=1) < 0] *= -1  # More signal is lighter.
    first = np.einsum("c,cn->n", axes[0], values)
    low, high = np.percentile(first, _STRETCH_PERCENTILES)
    gain = _LIGHTNESS_RANGE / max(high - low, np.ptp(first) / _MOST_STRETCH, 1 / _MOST_STRETCH)
    axes *= gain
    offsets = -np.einsum("pc,c->p", axes, middle)
    offsets[0] += _DARKEST - gain * low
    return np.column_stack([axes, offsets]).astype(np.float32)


def _opponent_planes(color: Array, span: tuple[float, float]) -> Array:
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
