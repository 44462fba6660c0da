"""One input's part of the figure of a run, small enough to send between processes."""

from typing import TypeAlias

import numpy as np

from imgquant._types import Array
from imgquant.imagefile.display import display_span, thumbnail
from imgquant.imagefile.picture import Picture
from imgquant.labels.legend import LabelMap
from imgquant.labels.result import LabelledImage

Panel: TypeAlias = tuple[str, Array | LabelMap]

_PANEL_PIXELS = 640


def figure_rows(name: str, picture: Picture, results: list[LabelledImage]) -> list[list[Panel]]:
    """The original, its results, and their labels in false colours: beside one, below several."""
    from imgquant.classes.result import Classification  # Most runs draw no figure.

    title = "".join(letter if letter.isprintable() else "?" for letter in name)
    original = thumbnail(picture, side=_PANEL_PIXELS)
    if isinstance(first := results[0], Classification):  # Its own colours are false ones already.
        return [[(title, original), (first.caption, _label_map(first, own_colors=True))]]
    span = None if picture.pixels.dtype.kind != "f" else display_span(picture.color)
    painted: list[Panel] = [(r.caption, _painted(r, span)) for r in results]
    maps: list[Panel] = [("Labels", _label_map(result)) for result in results]
    if len(results) == 1:
        return [[(title, original), *painted, *maps]]
    return [[(title, original), *painted], [("", np.full_like(original[..., 0], 255)), *maps]]


def _painted(result: LabelledImage, span: tuple[float, float] | None) -> Array:
    """Floats are shown on the original's scale, so that the two can be compared."""
    is_plain_float = result.palette.dtype.kind == "f" and not result.look.is_bands
    shown = result.picture if is_plain_float else result.shown
    return thumbnail(shown, span, _PANEL_PIXELS)


def _label_map(result: LabelledImage, own_colors: bool = False) -> LabelMap:
    rows = result.table()
    ranks = np.zeros(len(result.palette) + 1, result.labels.dtype)
    ranks[[row["label"] for row in rows]] = np.arange(1, len(rows) + 1)
    names = [row.get("name") or str(row["label"]) for row in rows]
    colors = [row["hex"] for row in rows] if own_colors else []
    return LabelMap.of(ranks[result.labels], [row["share"] for row in rows], names, colors)
