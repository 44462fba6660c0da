"""Label images in false colours, with a legend, to check a measurement by."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.patches import Patch

from imgquant._types import Array
from imgquant.color import parse_color, to_hex
from imgquant.labels.legend import LabelMap
from imgquant.plot.canvas import COLORS, Figure
from imgquant.plot.images import compare

_MAX_ENTRIES = 16
_MAX_NAME, _MAX_NAME_IN_TWO_COLUMNS = 34, 11  # Characters.
_ENTRY_INCHES = 0.19
_TONES = (0.9, 1.0), (0.4, 1.0), (0.9, 0.5)  # Saturation and value: vivid, pale and dark.
_GOLDEN_TURN = (5**0.5 - 1) / 2  # Hues that are this far apart never come round again.


def compare_labels(rows: Sequence[Sequence[tuple[str, Array | LabelMap]]]) -> Figure:
    """As `compare`, but a panel may be a `LabelMap`, which gets false colours and a legend."""
    canvas = compare([[(title, _image(panel)) for title, panel in row] for row in rows])
    grid = np.reshape(np.array(canvas.axes, object), (len(rows), -1))
    lines = 0
    for row, row_axes in zip(rows, grid, strict=True):
        pairs = zip((panel for _, panel in row), row_axes, strict=False)
        needed = [_add_legend(axes, panel) for panel, axes in pairs if isinstance(panel, LabelMap)]
        lines += max(needed, default=0)
    canvas.set_figheight(canvas.get_figheight() + _ENTRY_INCHES * lines)
    return canvas


def false_colors(count: int) -> Array:
    """(count, 3) uint8: a label has the same colour in every figure."""
    steps = range(count - len(COLORS))
    more = [colorsys.hsv_to_rgb(step * _GOLDEN_TURN % 1, *_TONES[step % 3]) for step in steps]
    colors = [*map(parse_color, COLORS), *(np.rint(255 * np.array(color)) for color in more)]
    return np.array(colors, np.uint8)[:count]


def _colors(panel: LabelMap) -> Array:
    own = [parse_color(color) for color in panel.colors]
    return np.array(own, np.uint8) if own else false_colors(len(panel.names))


def _image(panel: Array | LabelMap) -> Array:
    if not isinstance(panel, LabelMap):
        return panel
    colors = np.zeros((len(panel.names) + 1, 4), np.uint8)
    colors[1:, :3], colors[1:, 3] = _colors(panel), 255
    colors[1:][[name is None for name in panel.names]] = 0
    image = colors[panel.labels]
    # An array with no opaque pixel would be taken for four bands.
    return image if image.any() else np.ones(panel.labels.shape, bool)


def _add_legend(axes: Any, panel: LabelMap) -> int:
    """List the largest labels, in their own order, under `axes`. Returns the lines it takes."""
    rows = [row for row, name in enumerate(panel.names) if name is not None]
    count, colors = len(rows), _colors(panel)[rows]
    names, shares = [name for name in panel.names if name is not None], np.take(panel.shares, rows)
    room = count if count <= _MAX_ENTRIES else _MAX_ENTRIES - 1
    listed = np.sort(np.argsort(-shares, kind="stable")[:room])
    entries = [(to_hex(colors[row]), _shortened(names[row]), shares[row]) for row in listed]
    if room < count:
        entries.append(("none", f"{count - room:,} more", shares.sum() - shares[listed].sum()))
    is_narrow = all(len(name) <= _MAX_NAME_IN_TWO_COLUMNS for _, name, _ in entries)
    columns = 2 if is_narrow and len(entries) > 2 else 1
    legend = axes.legend(
        [Patch(facecolor=color) for color, _, _ in entries], ["-"] * len(entries), ncols=columns,
        loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize=9, borderaxespad=0,
        handlelength=1, handletextpad=0.4, columnspacing=1,
    )  # fmt: skip
    # Set afterwards, since Matplotlib reads "$" as mathematics and hides what starts with "_".
    for text, (_, name, share) in zip(legend.get_texts(), entries, strict=True):
        percent = "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
        text.set(text=f"{name}: {percent}", parse_math=False)
    return -(-len(entries) // columns) + 1


def _shortened(name: str) -> str:
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return name if len(name) <= _MAX_NAME else name[: _MAX_NAME - 1] + "…"
