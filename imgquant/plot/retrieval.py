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
from imgquant.imagefile.display import thumbnail, to_display
from imgquant.imagefile.read import ImageLike, as_shown
from imgquant.plot.canvas import COLORS, Figure, given_or_new
from imgquant.plot.checks import instance, listed, named, numbers
from imgquant.plot.images import compare
from imgquant.plot.photos import visible_picture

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
    from imgquant.retrieval.features import PATCH_SPAN, Features

    height, width = instance("features", features, Features).shape
    try:
        chosen = np.arange(len(features))[chosen]
    except (IndexError, TypeError, ValueError) as error:
        raise ImgquantError(f"chosen must index the {len(features):,} keypoints") from error
    axes = given_or_new(axes, (6, 6 * min(max(height / width, 0.25), 1.6)))
    extent = -0.5, width - 0.5, height - 0.5, -0.5
    axes.imshow(thumbnail(visible_picture(image).in_srgb()), extent=extent)
    outline = np.array([0, 1, 1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1]) * PATCH_SPAN / 2
    frames = (features.sizes * np.exp(1j * features.angles))[chosen].reshape(-1, 1)
    corners = frames * outline
    lines = np.dstack([corners.real, corners.imag]) + features.positions[chosen].reshape(-1, 1, 2)
    # A dark edge keeps the light line visible on any background.
    edge = [patheffects.withStroke(linewidth=3.2, foreground="black")]
    axes.add_collection(LineCollection(list(lines), color=COLORS[6], lw=1.6, path_effects=edge))
    axes.set(xlim=extent[:2], ylim=extent[2:])
    axes.set_axis_off()
    return axes


def patch_rows(rows: Mapping[str, Array], axes: Any = None) -> Any:
    """Draw a labelled row for each stack of grey patches (n, side, side), of any depth."""
    rows = {name: numbers(f"row {name!r}", row, 3) for name, row in named("rows", rows).items()}
    columns, side = max(map(len, rows.values())), next(iter(rows.values())).shape[1]
    if any(stack.shape[1:] != (side, side) for stack in rows.values()):
        raise ImgquantError("patches must be square, and all of one size")
    axes = given_or_new(axes, (1 + 0.7 * columns, 0.2 + 0.7 * len(rows)))
    patches = np.concatenate(list(rows.values()))
    if patches.size:  # Together, so that all have the same black and white.
        patches = to_display(as_shown(patches.reshape(-1, side)))[..., 0].reshape(patches.shape)
    stacks = np.split(patches, np.cumsum([len(stack) for stack in rows.values()])[:-1])
    step = side + 2
    sheet = np.full((len(rows), step, max(columns, 1), step), 255, np.uint8)
    for line, stack in zip(sheet, stacks, strict=True):
        line[1:-1, : len(stack), 1:-1] = stack.swapaxes(0, 1)
    axes.imshow(sheet.reshape(len(rows) * step, -1), cmap="gray", vmin=0, vmax=255)
    axes.set_yticks((np.arange(len(rows)) + 0.5) * step, list(rows), parse_math=False)
    axes.set(xticks=[], frame_on=False)
    axes.tick_params(length=0)
    return axes


def searches(results: Sequence[tuple[ImageLike, Sequence["Match"]]]) -> Figure:
    """Each query beside its best matches, of which up to 20 are drawn."""
    from imgquant.retrieval.index import Match

    rows = []
    for pair in listed("results", results, least=1):
        query, found = listed("a (query, matches) pair", pair, least=2, most=2)
        matches = listed("matches", found, Match)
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
    return thumbnail(visible_picture(image).in_srgb(), side=600)


def _label(path: Path) -> str:
    """The end of a file's name, without the bytes and codes that no font can draw."""
    name = "".join(letter if letter.isprintable() else "?" for letter in path.name)
    return name if len(name) <= _NAME_LENGTH else "…" + name[1 - _NAME_LENGTH :]
