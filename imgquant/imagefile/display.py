"""Pixels of any depth, and any number of bands, as 8-bit colours for showing."""

import colorsys
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image

from imgquant._types import Array
from imgquant.color import as_dtype, to_hex, white_level
from imgquant.imagefile.picture import Picture, bands_in, strips
from imgquant.quality import peak_value

_STRETCH_PERCENTILES = (0.5, 99.5)  # A few hot pixels must not darken a whole band.
_STRETCH_PIXELS = 1 << 16
# False colours nearer than this in RGB are hard to tell apart. More colours must stand closer.
_CLEAR_DISTANCE = 90
_MAX_SEPARATED = 256


@dataclass(frozen=True)
class Look:
    """What is needed, besides a few colours from an image, to show them.

    Attributes:
        bands: As `Picture.bands`. Several are shown in false colours.
        white: The 16-bit value that is shown as white, if the image leaves its top bits unused.
    """

    bands: tuple[int, ...] = ()
    white: int | None = None

    @classmethod
    def of(cls, picture: Picture) -> Self:
        return cls.of_values(picture.color, picture.bands)

    @classmethod
    def of_values(cls, values: Array, bands: tuple[int, ...] = ()) -> Self:
        peak = int(peak_value(values)) if values.dtype == np.uint16 else None
        return cls(bands, None if peak == white_level(np.uint16) else peak)

    @property
    def is_bands(self) -> bool:
        return len(self.bands) > 1

    def colors(self, palette: Array) -> Array:
        """`palette` (k, C) as (k, 3) uint8. Floats beyond 0 to 1 are scaled to fit."""
        if self.is_bands:
            return _separated(_Composite(palette, (0, 100)).colors(palette))
        is_float = palette.dtype.kind == "f"
        span = None if is_float else (0, self.white or white_level(palette.dtype))
        return to_display(palette[None], span)[0]

    def values(self, colors: Array, dtype: DTypeLike) -> Array:
        """The values in `dtype` that are shown as these uint8 `colors`."""
        return as_dtype(colors * ((self.white or white_level(dtype)) / 255), dtype)

    def hex(self, palette: Array) -> list[str]:
        return [to_hex(color) for color in self.colors(palette)]


def to_display(image: Picture | Array, span: tuple[float, float] | None = None) -> Array:
    """A picture, or its pixels, as uint8 RGB or RGBA.

    Values in `span` run from black to white. Bands are each stretched, and given a hue.
    """
    picture = image if isinstance(image, Picture) else Picture(image, bands=bands_in(image))
    color, alpha = picture.color, picture.alpha
    if color.dtype.kind == "f" and not np.isfinite(color).all():  # No data is a gap, and not black.
        alpha = np.where(np.isfinite(color).all(axis=2), 1.0 if alpha is None else alpha, 0)
    if picture.is_bands:
        color = _false_colors(picture)
    elif color.dtype != np.uint8:
        low, high = span or display_span(color)
        color = np.rint(np.nan_to_num((color - np.float64(low)) / (high - low)).clip(0, 1) * 255)
    if alpha is None and color.shape[2] == 3:
        return color.astype(np.uint8, copy=False)
    planes = [np.broadcast_to(color, (*color.shape[:2], 3))]
    if alpha is not None:
        planes.append(np.rint(np.nan_to_num(alpha / white_level(alpha.dtype)).clip(0, 1) * 255))
    return np.dstack(planes).astype(np.uint8)


def display_span(color: Array) -> tuple[float, float]:
    """The values to show as black and white, so that the picture can be seen."""
    if color.dtype.kind != "f":
        return 0, peak_value(color)
    finite = np.isfinite(color)
    return float(color.min(initial=0, where=finite)), float(color.max(initial=1, where=finite))


def thumbnail(
    image: Picture | Array, span: tuple[float, float] | None = None, side: int = 1024
) -> Array:
    """As `to_display`, but shrunk by a whole factor to at most `side` pixels each way."""
    shown = to_display(image, span)
    return np.asarray(Image.fromarray(shown).reduce(-(-max(shown.shape[:2]) // side)))


def _false_colors(picture: Picture) -> Array:
    color, alpha = picture.color, picture.alpha
    height, width, bands = color.shape
    step = int((height * width / _STRETCH_PIXELS) ** 0.5) + 1
    few = color[::step, ::step]
    is_data = np.isfinite(few).all(axis=2) & (alpha is None or alpha[::step, ::step] > 0)
    composite = _Composite(few[is_data] if is_data.any() else np.zeros((1, bands)))
    shown = np.empty((height, width, 3), np.uint8)
    for rows in strips(height, width * bands):
        shown[rows] = composite.colors(color[rows])
    return shown


class _Composite:
    """Gives each band a hue and adds them up, with the contrast that suits `values` (n, C)."""

    def __init__(
        self, values: Array, percentiles: tuple[float, float] = _STRETCH_PERCENTILES
    ) -> None:
        bands = values.shape[1]
        hues = [colorsys.hsv_to_rgb(band / bands, 1, 1) for band in range(bands)]
        # Magenta and green suit colour-blind eyes. Three bands are red, green and blue.
        self._hues = np.array([(1, 0, 1), (0, 1, 0)] if bands == 2 else hues, float)
        self._band_range = np.percentile(values.astype(float), percentiles, axis=0)
        self._mixed_range = np.percentile(self._mix(values), percentiles, axis=0)

    def colors(self, values: Array) -> Array:
        """`values` (..., C) as uint8 (..., 3)."""
        return np.rint(255 * _stretch(self._mix(values), *self._mixed_range)).astype(np.uint8)

    def _mix(self, values: Array) -> Array:
        return np.einsum("...b,bc->...c", _stretch(values, *self._band_range), self._hues)


def _stretch(values: Array, low: Array, high: Array) -> Array:
    return np.nan_to_num((values - low) / np.where(high > low, high - low, 1)).clip(0, 1)


def _separated(colors: Array) -> Array:
    """`colors` (k, 3), each moved as little as will set it clearly apart from those before it."""
    if len(colors) > _MAX_SEPARATED:
        return colors
    wanted = (_CLEAR_DISTANCE * min(1, (8 / len(colors)) ** (1 / 3))) ** 2
    spare = np.indices((16, 16, 16)).reshape(3, -1).T * 17
    room = np.full(len(spare), wanted)  # From each spare colour to the nearest that is taken.
    placed = colors.astype(int)
    for row, color in enumerate(placed):
        if (((placed[:row] - color) ** 2).sum(axis=1) < wanted).any():
            free = spare[room == room.max()]
            placed[row] = free[((free - color) ** 2).sum(axis=1).argmin()]
        room = np.minimum(room, ((spare - placed[row]) ** 2).sum(axis=1))
    return placed.astype(np.uint8)
