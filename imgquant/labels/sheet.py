"""A paint-by-number sheet, as SVG: outlines, a number inside each shape, and a legend."""

import math
from collections.abc import Sequence

import numpy as np

from imgquant._types import Array
from imgquant.labels.depths import depths_in
from imgquant.labels.outlines.borders import LEFT, RIGHT, Borders
from imgquant.labels.outlines.curves import UNITS, Curves
from imgquant.labels.outlines.paths import path_text
from imgquant.labels.patches import connected_patches, patch_labels
from imgquant.labels.svg import as_text, document, layer, path_element

# Lengths are in millimetres on A4, and are scaled for a picture that has a size of its own.
_PAGE = (210.0, 297.0)
_MARGIN = 10.0
_LINE_WIDTH = 0.15
_NUMBER_SIZE = 2.8  # About 8 points. Numbers shrink from this until they fit.
_REPEAT_SPACING = 40.0  # A large shape has its number again in each square of this side.
_LEGEND_ROW = 8.0
_LEGEND_SIZE = 3.2
_MAX_LEGEND_SHARE = 0.4  # Of the page. A longer legend makes the page longer.
_MAX_NAME = 40
_INK = "#555555"  # Grey is easier than black to cover with paint.

# The box of a digit in ems, wide enough for the usual sans-serif fonts.
_DIGIT_WIDTH, _DIGIT_HEIGHT = 0.64, 0.73
_CURVE_SLACK = 0.7  # How far, in pixels, a curve may lie inside the edges of its pixels.
_MIN_ROOM = 0.25
_BORDERS_PER_PATH = 2000


def encode_sheet(
    labels: Array,
    colors: Sequence[str],
    names: Sequence[str] | None = None,
    pixel_mm: tuple[float, float] | None = None,
    note: str = "",
) -> bytes:
    """The sheet for `labels` (H, W), which fills an A4 page unless `pixel_mm` gives it a size.

    The arguments are those of `encode_svg`, and the outlines are those of its shapes.
    """
    height, width = labels.shape
    patches, count = connected_patches(labels)
    owners = patch_labels(patches, count, labels)
    captions = {
        label: f"{names[label - 1][:_MAX_NAME] if names else ''} {colors[label - 1]}".strip()
        for label in np.unique(owners[1:]).tolist()
    }

    stretch = 1.0 if pixel_mm is None else pixel_mm[1] / pixel_mm[0]
    page_width, page_height = _PAGE if height * stretch >= width else _PAGE[::-1]
    room = page_width - 2 * _MARGIN
    legend, legend_height = _legend(captions, colors, room)
    below = min(legend_height, _MAX_LEGEND_SHARE * page_height)
    across = min(room / width, (page_height - 2 * _MARGIN - below) / (height * stretch))
    down, left = across * stretch, (page_width - across * width) / 2
    legend_top = _MARGIN + down * height
    page_height = round(max(page_height, legend_top + legend_height + _MARGIN), 3)

    pen = f'stroke="{_INK}" stroke-width="{UNITS * _LINE_WIDTH / across:.4g}"'
    placed = f'transform="matrix({across:.6g} 0 0 {down:.6g} {left:.6g} {_MARGIN:g})"'
    font = 'font-family="Arial,Helvetica,sans-serif"'
    digits = f'fill="{_INK}" text-anchor="middle"'
    body = (
        f'<rect width="{page_width:g}" height="{page_height:g}" fill="#ffffff"/>\n'
        + layer(
            "outlines", "Outlines", f'{placed} fill="none" {pen} stroke-linejoin="round"',
            _outlines(patches),
        )
        + layer(
            "numbers", "Numbers",
            f'transform="translate({left:.6g} {_MARGIN:g})" {font} {digits}',
            _numbers(patches, owners, across, down),
        )
        + layer(
            "legend", "Legend",
            f'transform="translate({_MARGIN:g} {legend_top:.6g})" {font} '
            f'font-size="{_LEGEND_SIZE}"',
            legend,
        )
    )  # fmt: skip
    scale = 1.0 if pixel_mm is None else pixel_mm[0] / across
    return document(body, page_width, page_height, (scale * page_width, scale * page_height), note)


def _outlines(patches: Array) -> str:
    """Each border once, so that a plotter does not draw it twice."""
    borders = Borders.of(patches)
    curves = Curves.fitted(borders, *patches.shape)
    sides = 2 * np.flatnonzero(borders.table[:, [RIGHT, LEFT]].max(axis=1) > 0)
    bounds = np.arange(len(sides) + 1)
    parts = (bounds[:-1][at : at + _BORDERS_PER_PATH] for at in bounds[:-1:_BORDERS_PER_PATH])
    return "".join(path_element(path_text(curves, sides, bounds, part, False)) for part in parts)


def _numbers(patches: Array, owners: Array, across: float, down: float) -> str:
    """The label of each patch, where it has most room, for pixels of `across` by `down`."""
    depth = _depths(patches)
    spacing = _REPEAT_SPACING / across
    rows, columns = _number_places(patches, depth, spacing, 2 * _NUMBER_SIZE / across)
    radii = np.maximum(depth[rows, columns] - _CURVE_SLACK, _MIN_ROOM) * min(across, down)
    texts = []
    for label, row, column, radius in zip(
        owners[patches[rows, columns]].tolist(), rows, columns, radii, strict=True
    ):
        diagonal = math.hypot(_DIGIT_WIDTH * len(str(label)), _DIGIT_HEIGHT)
        size = min(2 * radius / diagonal, _NUMBER_SIZE)
        x, y = (column + 0.5) * across, (row + 0.5) * down + _DIGIT_HEIGHT * size / 2
        texts.append(f'<text x="{x:.5g}" y="{y:.5g}" font-size="{size:.3g}">{label}</text>\n')
    return "".join(texts)


def _depths(patches: Array) -> Array:
    """About how far (H, W) the middle of each pixel is from the edge of its patch."""
    height, width = patches.shape
    padded = np.pad(patches, 1)
    is_inner = patches > 0
    for y, x in np.ndindex(3, 3):
        is_inner &= padded[y : y + height, x : x + width] == patches
    return depths_in(is_inner) + np.float32(0.5)


def _number_places(patches: Array, depth: Array, spacing: float, ample: float) -> tuple[Array, ...]:
    """The rows and columns of each patch's deepest pixel, and of more with `ample` depth."""
    deepest = np.zeros(patches.max() + 1, np.float32)
    np.maximum.at(deepest, patches.ravel(), depth.ravel())
    ties = np.flatnonzero((depth == deepest[patches]) & (patches > 0))
    ties = ties[np.argsort(patches.ravel()[ties], kind="stable")]
    counts = np.bincount(patches.ravel()[ties])[1:]
    rows, columns = np.unravel_index(ties[counts.cumsum() - (counts + 1) // 2], patches.shape)

    # Only the middle of each square is searched, which keeps the repeats apart.
    step, repeats = max(round(spacing), 4), []
    for top in range(step // 4, patches.shape[0], step):
        for left in range(step // 4, patches.shape[1], step):
            square = depth[top : top + step // 2, left : left + step // 2]
            y, x = np.add(np.unravel_index(square.argmax(), square.shape), (top, left))
            own = patches[y, x] - 1
            is_roomy = own >= 0 and depth[y, x] > ample
            if is_roomy and math.hypot(y - rows[own], x - columns[own]) > spacing / 2:
                repeats.append((y, x))
    more = np.array(repeats, np.intp).reshape(-1, 2)
    return np.append(rows, more[:, 0]), np.append(columns, more[:, 1])


def _legend(captions: dict[int, str], colors: Sequence[str], room: float) -> tuple[str, float]:
    """A number, a swatch and a caption for each label, in rows `room` wide; and their height."""
    swatch, letter = 0.75 * _LEGEND_ROW, _DIGIT_WIDTH * _LEGEND_SIZE
    indent = letter * (len(str(max(captions, default=0))) + 0.5)
    longest = max(map(len, captions.values()), default=0)
    columns = max(1, int(room // (indent + swatch + letter * (longest + 2))))
    entries = []
    for index, (label, caption) in enumerate(captions.items()):
        x, y = index % columns * room / columns + indent, (index // columns + 0.5) * _LEGEND_ROW
        baseline = y + (swatch + _DIGIT_HEIGHT * _LEGEND_SIZE) / 2
        entries.append(
            f'<text x="{x - letter / 2:.2f}" y="{baseline:.2f}" text-anchor="end" '
            f'font-weight="bold">{label}</text>'
            f'<rect x="{x:.2f}" y="{y:.2f}" width="{swatch:g}" height="{swatch:g}" '
            f'fill="{colors[label - 1]}" stroke="{_INK}" stroke-width="{_LINE_WIDTH}"/>'
            f'<text x="{x + swatch + letter / 2:.2f}" y="{baseline:.2f}">'
            f"{as_text(caption)}</text>\n"
        )
    return "".join(entries), (math.ceil(len(captions) / columns) + 0.5) * _LEGEND_ROW
