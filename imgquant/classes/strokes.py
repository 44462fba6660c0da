"""Telling the colours of painted strokes from the blends at their soft edges."""

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.options.classes import MAX_CLASSES

SAME_COLOR = 20  # In 8-bit levels: editors that store colour times alpha round it by less.
_FAINTEST = 0.2  # Of the layer's greatest opacity. Fainter pixels' colours are mostly rounding.
_MOST_TRIED = 1000
_LEAST_EXPLAINED = 0.6  # Of the painted pixels. Below this, the layer is a photo.


def split_strokes(color: Array, alpha: Array) -> tuple[Array, Array, Array]:
    """From uint8 `color` (H, W, 3) and `alpha` (H, W): the brushes' colours (k, 3), the flat
    positions (n,) of the pixels that are clearly of one of them, and which (n,) that is.
    """
    places = np.flatnonzero(alpha > _FAINTEST * alpha.max())
    rows, columns = np.divmod(places, alpha.shape[1])
    codes = _codes(color[rows, columns])
    shades, shade_of, counts = np.unique(codes, return_inverse=True, return_counts=True)
    shades = np.column_stack([shades >> 16, (shades >> 8) & 255, shades & 255])

    # A blend lies beside other shades, while a brush's colour lies beside itself or nothing.
    is_pure = np.ones(len(places), bool)
    for down, across in (-1, 0), (1, 0), (0, -1), (0, 1):
        near = (rows + down).clip(0, len(alpha) - 1), (columns + across).clip(0, alpha.shape[1] - 1)
        is_pure &= (_codes(color[near]) == codes) | (alpha[near] == 0)
    purity = np.bincount(shade_of, is_pure, len(shades)) / counts

    brushes, owners = _brushes(shades, counts, purity)
    if counts[owners >= 0].sum() < _LEAST_EXPLAINED * counts.sum():
        raise ImgquantError(_too_many())
    owner, opacity = owners[shade_of], alpha[rows, columns]
    fullest = np.array([opacity[owner == brush].max() for brush in range(len(brushes))] + [0])
    is_clear = (owner >= 0) & (opacity >= fullest[owner] / 2)
    return brushes, places[is_clear], owner[is_clear]


def _codes(colors: Array) -> Array:
    red, green, blue = colors.astype(np.int32).T
    return (red << 16) | (green << 8) | blue


def _too_many() -> str:
    return (
        f"it has more colours than the {MAX_CLASSES} classes allowed: save the strokes alone, "
        "on a transparent layer, as PNG or TIFF"
    )


def _brushes(shades: Array, counts: Array, purity: Array) -> tuple[Array, Array]:
    """The brushes' colours (k, 3), and the brush (shades,) of each shade, or −1 for a blend."""
    brushes: list[Array] = []
    owners = np.full(len(shades), -1)
    for shade in np.argsort(-counts, kind="stable")[:_MOST_TRIED]:
        if owners[shade] >= 0 or (purity[shade] < 0.5 and _is_blend(shades[shade], brushes)):
            continue
        if len(brushes) == MAX_CLASSES:
            raise ImgquantError(_too_many())
        is_near = np.abs(shades - shades[shade]).max(axis=1) <= SAME_COLOR
        owners[is_near & (owners < 0)] = len(brushes)
        brushes.append(shades[shade])
    return np.array(brushes, int).reshape(-1, 3), owners


def _is_blend(shade: Array, brushes: list[Array]) -> bool:
    """Whether `shade` lies between a brush's colour and another's, or black, or white."""
    if not brushes:
        return False
    starts = np.array(brushes, float)[:, None]
    spans = np.array([*brushes, (0, 0, 0), (255, 255, 255)]) - starts
    along = ((shade - starts) * spans).sum(axis=2) / np.square(spans).sum(axis=2).clip(1)
    nearest = starts + along.clip(0, 1)[..., None] * spans
    # Editors that blend in linear light stray from the line, but keep between its ends.
    low, high = np.minimum(starts, starts + spans), np.maximum(starts, starts + spans)
    is_between = ((shade >= low - SAME_COLOR) & (shade <= high + SAME_COLOR)).all(axis=2)
    return bool((is_between & (np.abs(nearest - shade).max(axis=2) <= 4 * SAME_COLOR)).any())
