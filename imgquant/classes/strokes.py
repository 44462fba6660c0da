"""Telling the colours of painted strokes from the blends at their soft edges."""

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.options.classes import MAX_CLASSES

SAME_COLOR = 20  # In 8-bit levels: editors that store colour times alpha round it by less.
_FAINTEST = 0.2  # Of the layer's greatest opacity. Fainter pixels' colours are mostly rounding.
_ROUNDING = 4  # How far the shades of one brush stray where it is more opaque than that.
_MOST_TRIED = 1000
# Below these shares of the painted pixels in the brushes' colours, the layer must be a photo.
_LEAST_EXPLAINED, _LEAST_EXPLAINED_IF_FULL = 0.25, 0.9
_FEWEST_EVEN = 8
_TOO_MANY = (
    f"it has more colours than the {MAX_CLASSES} classes allowed: save the strokes alone, "
    "on a transparent layer, as PNG or TIFF"
)


def split_strokes(color: Array, alpha: Array) -> tuple[Array, Array, Array]:
    """Find the brushes in a layer of uint8 `color` (H, W, 3) and `alpha` (H, W).

    Returns their colours (k, 3), the flat positions (n,) of the pixels that are clearly of one of
    them, and which (n,) that is.
    """
    is_painted = alpha > _FAINTEST * alpha.max()
    places = np.flatnonzero(is_painted)
    rows, columns = np.divmod(places, alpha.shape[1])
    own = color[rows, columns].astype(np.int16)
    shades, shade_of, counts = np.unique(_codes(own), return_inverse=True, return_counts=True)
    shades = np.column_stack([shades >> 16, (shades >> 8) & 255, shades & 255])

    is_even = np.ones(len(places), bool)
    for down, across in (-1, 0), (1, 0), (0, -1), (0, 1):
        y, x = (rows + down).clip(0, len(alpha) - 1), (columns + across).clip(0, alpha.shape[1] - 1)
        is_even &= (_gaps(color[y, x], own) <= _ROUNDING) | ~is_painted[y, x]

    brushes, owners = _brushes(shades, counts, np.bincount(shade_of, is_even, len(shades)))
    least = _LEAST_EXPLAINED_IF_FULL if is_painted.mean() > 0.7 else _LEAST_EXPLAINED
    if counts[owners >= 0].sum() < least * counts.sum():
        raise ImgquantError(_TOO_MANY)
    owner, opacity = owners[shade_of], alpha[rows, columns]
    fullest = np.array([opacity[owner == brush].max() for brush in range(len(brushes))] + [0])
    is_clear = (owner >= 0) & (opacity >= fullest[owner] / 2)
    return brushes, places[is_clear], owner[is_clear]


def _gaps(one: Array, other: Array) -> Array:
    """The largest difference (n,) in any channel, between signed colours (n, 3)."""
    red, green, blue = np.abs(one - other).T
    return np.maximum(np.maximum(red, green), blue)


def _codes(colors: Array) -> Array:
    red, green, blue = colors.astype(np.int32).T
    return (red << 16) | (green << 8) | blue


def _brushes(shades: Array, counts: Array, even_counts: Array) -> tuple[Array, Array]:
    """The brushes' colours (k, 3), and the brush (shades,) of each shade, or −1 for a blend.

    Orange between red and yellow may be a brush too. Then its pixels lie beside their like, as
    `even_counts` of each shade do, and have one shade, where a blend runs through many.
    """
    brushes: list[Array] = []
    owners = np.full(len(shades), -1)
    for shade in np.argsort(-counts, kind="stable")[:_MOST_TRIED]:
        if owners[shade] >= 0:
            continue
        gaps = _gaps(shades, shades[shade])
        is_near = (gaps <= SAME_COLOR) & (owners < 0)
        even = even_counts[gaps <= _ROUNDING].sum()
        is_solid = even >= max(_FEWEST_EVEN, counts[is_near].sum() / 2)
        if not is_solid and _is_blend(shades[shade], brushes):
            continue
        if len(brushes) == MAX_CLASSES:
            raise ImgquantError(_TOO_MANY)
        owners[is_near] = len(brushes)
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
