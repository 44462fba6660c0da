"""Pixels of any depth as 8-bit colours, for showing."""

import numpy as np
from PIL import Image

from imgquant._types import Array
from imgquant.color import at_depth, to_hex
from imgquant.imagefile.picture import Picture


def to_display(pixels: Array, span: tuple[float, float] | None = None) -> Array:
    """`Picture.pixels` as uint8 RGB or RGBA, with the values in `span` from black to white."""
    picture = Picture(pixels)
    color, alpha = picture.color, picture.alpha
    low, high = span or display_span(color)
    if color.dtype != np.uint8:
        color = np.rint(np.nan_to_num((color - np.float64(low)) / (high - low)).clip(0, 1) * 255)
    if alpha is None and color.shape[2] == 3:
        return color.astype(np.uint8, copy=False)
    planes = [np.broadcast_to(color, (*color.shape[:2], 3))]
    if alpha is not None:
        opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
        planes.append(np.rint(np.nan_to_num(alpha / opaque).clip(0, 1) * 255))
    return np.dstack(planes).astype(np.uint8)


def display_span(color: Array) -> tuple[float, float]:
    """The values to show as black and white, so that the picture can be seen."""
    if color.dtype.kind != "f":
        # Cameras on microscopes often fill only 10 to 14 of the 16 bits.
        is_dim = color.dtype == np.uint16 and 0 < color.max() < 1 << 14
        return 0, int(color.max() if is_dim else np.iinfo(color.dtype).max)
    finite = np.isfinite(color)
    return float(color.min(initial=0, where=finite)), float(color.max(initial=1, where=finite))


def thumbnail(pixels: Array, span: tuple[float, float] | None = None, side: int = 1024) -> Array:
    """As `to_display`, but shrunk by a whole factor to at most `side` pixels each way."""
    factor = -(-max(pixels.shape[:2]) // side)
    return np.asarray(Image.fromarray(to_display(pixels, span)).reduce(factor))


def hex_colors(colors: Array) -> list[str]:
    """ "#rrggbb" for `colors` (k, C) of any depth. Floats beyond 0 to 1 are scaled to fit."""
    shown = colors if colors.dtype.kind == "f" else at_depth(colors, np.uint8)
    return [to_hex(color) for color in to_display(shown[None])[0]]
