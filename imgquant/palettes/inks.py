"""Telling flat art, such as a logo, by its colours, and finding the inks that it was drawn with.

Anti-aliasing and resizing blend two inks at each edge, so the other colours of flat art lie on the
lines between its inks. They are no clusters, though the silhouette would count them.
"""

import numpy as np

from imgquant._types import Array
from imgquant.color import white_level
from imgquant.palettes.samples import Samples

# Distances are in RGB, as shares of the way from black to white.
_SAME = 0.02  # The noise of a JPEG stays within this of an ink.
_BLEND = 0.1  # And that of its edges within this of the line between two.
_FOREIGN = 0.2  # A colour so far from every line needs an ink of its own.
_MIN_PURE = 0.6  # The share of all pixels that must have an ink itself.
_MIN_COMMONEST = 0.1  # And that which must have the commonest exactly, as in no noisy image.
_MIN_EVEN_GROUND = 0.5  # The same, of the pixels near it: even a plain backdrop is shaded.
# These are shares of the figure: the pixels that do not have the commonest ink.
_SMALL_INK = 0.003  # The least that one exact colour must have to be an ink.
_LARGE_INK = 0.08  # So common a colour is an ink even if it lies between two others, as grey may.
_MAX_STRAY = 0.2  # What may be neither ink nor blend, as in a JPEG or where three inks meet.
_MAX_FOREIGN = 0.002
# What must have an ink itself. Small type is nearly all edges, but then its blends are exact.
_MIN_PURE_FIGURE, _MIN_PURE_TYPE, _MIN_EXACT_BLENDS = 0.15, 0.04, 0.95
_MIN_EVEN = 0.02  # What must have an ink to the last bit.
_MIN_INK_PIXELS = 4
_MAX_COLORS = 1 << 18


def find_inks(samples: Samples, most: int) -> Array | None:
    """The exact colours (k, C) of flat art with 2 to `most` inks; None for any other image."""
    colors, counts = samples.colors, samples.counts
    if colors.dtype.kind == "f" or len(samples.bands) > 1:
        return None
    if counts is None or samples.positions is not None:
        step = len(colors) // _MAX_COLORS + 1
        colors, counts = np.unique(colors[::step], axis=0, return_counts=True)
    if len(colors) > _MAX_COLORS:
        return None
    shares = counts / counts.sum()
    points = colors / (white_level(colors.dtype) * colors.shape[1] ** 0.5)
    if shares.max() < _MIN_COMMONEST:
        return None

    inks = [int(shares.argmax())]
    to_ink = to_blend = _distances(points, points[inks[0]], points[inks[0]])
    figure = shares[to_ink > _SAME].sum()
    if shares[inks[0]] < _MIN_EVEN_GROUND * (1 - figure):
        return None
    could_be_ink = (shares >= _SMALL_INK * figure) & (counts >= _MIN_INK_PIXELS)
    while len(inks) <= 2 * most:  # A blend may be taken before its inks, and is dropped below.
        is_open = (to_ink > _SAME) & (shares >= _LARGE_INK * figure)
        is_open |= (to_blend > _BLEND) & could_be_ink
        if shares[to_blend > _FOREIGN].sum() > _MAX_FOREIGN * figure:
            is_open |= to_blend > _FOREIGN
        if not is_open.any():
            break
        inks.append(int((shares * is_open).argmax()))
        lines = [_distances(points, points[inks[-1]], points[ink]) for ink in inks]
        to_ink, to_blend = np.minimum(to_ink, lines[-1]), np.min([to_blend, *lines], axis=0)

    for ink in inks[:0:-1]:
        others = [other for other in inks if other != ink]
        if shares[ink] < _LARGE_INK * figure and _is_blend(points[ink], points[others]):
            inks.remove(ink)
    to_ink = np.min([_distances(points, points[ink], points[ink]) for ink in inks], axis=0)
    # A specimen on a white ground has peaks too, but hardly two pixels alike.
    is_even = counts[inks].min() >= _MIN_INK_PIXELS and shares[inks[1:]].sum() >= _MIN_EVEN * figure
    if not (is_even and 2 <= len(inks) <= most) or shares[to_ink <= _SAME].sum() < _MIN_PURE:
        return None

    def of_figure(is_near: Array) -> float:
        return 1 - shares[~is_near].sum() / figure

    pure, is_exact = of_figure(to_ink <= _SAME), of_figure(to_blend <= _SAME) >= _MIN_EXACT_BLENDS
    is_flat = (
        pure >= (_MIN_PURE_TYPE if is_exact else _MIN_PURE_FIGURE)
        and of_figure(to_blend <= _BLEND) >= 1 - _MAX_STRAY
    )
    return colors[inks] if is_flat else None


def _is_blend(point: Array, inks: Array) -> bool:
    pairs = ((one, other) for index, one in enumerate(inks) for other in inks[: index + 1])
    return any(_distances(point[None], one, other)[0] <= _BLEND for one, other in pairs)


def _distances(points: Array, start: Array, end: Array) -> Array:
    """From each of `points` (n, C) to the line from `start` to `end`."""
    way, gaps = end - start, points - start
    along = ((gaps * way).sum(axis=1) / max(np.square(way).sum(), 1e-12)).clip(0, 1)
    return np.sqrt(np.square(gaps - along[:, None] * way).sum(axis=1))
