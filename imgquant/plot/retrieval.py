"""Visual words: keypoints, patches, and a query beside its matches."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import patheffects
from matplotlib.collections import LineCollection

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile.display import thumbnail
from imgquant.imagefile.read import ImageLike, as_shown
from imgquant.plot.canvas import COLORS, Figure, figure
from imgquant.plot.images import compare

if TYPE_CHECKING:
    from imgquant.retrieval.features import Features
    from imgquant.retrieval.index import Match

_MATCHES_PER_ROW = 5
_DRAWN_MATCHES = 20
_NAME_LENGTH = 28
_BLANK = np.full((3, 4, 3), 255, np.uint8)
_MISSING = np.full((3, 4, 3), 220, np.uint8)


def keypoints(
    image: ImageLike, features: "Features", chosen: Any = slice(60), axes: Any = None
) -> Any:
    """Draw the square that each `chosen` keypoint describes, with a line for its direction."""
    from imgquant.retrieval.features import PATCH_SPAN

    if axes is None:
        _, axes = figure()
    height, width = features.shape
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    axes.imshow(thumbnail(as_shown(image).in_srgb()), extent=extent)
    outline = np.array([0, 1, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1]) * PATCH_SPAN / 2
    frames = (features.sizes * np.exp(1j * features.angles))[chosen].reshape(-1, 1)
    corners = frames * outline
    lines = np.dstack([corners.real, corners.imag]) + features.positions[chosen].reshape(-1, 1, 2)
    # A dark edge keeps the light line visible on any background.
    edge = [patheffects.withStroke(linewidth=2.4, foreground="black")]
    axes.add_collection(LineCollection(list(lines), color=COLORS[6], lw=1.1, path_effects=edge))
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.set_axis_off()
    return axes


def patch_rows(rows: Mapping[str, Array], axes: Any = None) -> Any:
    """Draw a labelled row for each stack of patches (n, side, side)."""
    columns, side = max(map(len, rows.values())), next(iter(rows.values())).shape[1]
    if axes is None:
        _, axes = figure(size=(1.2 + 0.5 * columns, 0.2 + 0.5 * len(rows)))
    step = side + 2
    sheet = np.full((len(rows), step, max(columns, 1), step), 255, np.uint8)
    for line, stack in zip(sheet, rows.values(), strict=True):
        line[1:-1, : len(stack), 1:-1] = stack.swapaxes(0, 1)
    axes.imshow(sheet.reshape(len(rows) * step, -1), cmap="gray", vmin=0, vmax=255)
    axes.set_yticks((np.arange(len(rows)) + 0.5) * step, list(rows), parse_math=False)
    axes.set(xticks=[], frame_on=False)
    axes.tick_params(length=0)
    return axes


def searches(results: Sequence[tuple[ImageLike, Sequence["Match"]]]) -> Figure:
    """Each query beside its best matches, of which up to 20 are drawn."""
    rows = []
    for query, matches in results:
        name = _label(Path(query)) if isinstance(query, str | os.PathLike) else ""
        lead = (f"Query{'' if matches else ': no matches'}\n{name}", _preview(query))
        panels = [_panel(place, match) for place, match in enumerate(matches[:_DRAWN_MATCHES], 1)]
        for start in range(0, max(len(panels), 1), _MATCHES_PER_ROW):
            first = ("", _BLANK) if start else lead
            rows.append([first, *panels[start : start + _MATCHES_PER_ROW]])
    return compare(rows)


def _panel(place: int, match: "Match") -> tuple[str, Array]:
    title = f"{place}. {_label(match.path)}\n"
    evidence = f"{match.inliers} points line up" if match.inliers else "unconfirmed"
    try:
        return f"{title}{match.score:.3f}, {evidence}", _preview(match.path)
    except ImgquantError:
        return f"{title}cannot be read now", _MISSING


def _preview(image: ImageLike) -> Array:
    return thumbnail(as_shown(image).in_srgb(), side=600)


def _label(path: Path) -> str:
    """The end of a file's name, without the bytes and codes that no font can draw."""
    name = "".join(letter if letter.isprintable() else "?" for letter in path.name)
    return name if len(name) <= _NAME_LENGTH else "…" + name[1 - _NAME_LENGTH :]
