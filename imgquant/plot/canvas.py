"""The figure that every plot is drawn on, and the colours that they share."""

import io
from typing import Any

import matplotlib.figure
from matplotlib.axes import Axes

from imgquant.color import DISTINCT_COLORS
from imgquant.errors import real_number, whole_number
from imgquant.imagefile.notes import signature
from imgquant.plot.checks import instance, listed

COLORS = DISTINCT_COLORS
# Seven against twelve, so that a colour comes round again with another marker.
MARKERS = ("o", "^", "s", "D", "v", "P", "p")
# Text has its size in points, so a figure of few inches at many dots an inch has large text. One
# from 6 to 9 inches wide fills a notebook's page, and can be read from the back of a hall.
DPI = 135


class Figure(matplotlib.figure.Figure):
    """A Matplotlib figure that a notebook can show without pyplot."""

    def _repr_png_(self) -> bytes:
        return to_png(self)


def figure(
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] = (4.0, 3.4),
    *,
    dpi: float = DPI,
    **options: Any,
) -> tuple[Figure, Any]:
    """A figure and its axes, as from `pyplot.subplots`; `size` is that of one panel, in inches."""
    rows, columns = whole_number("rows", rows, 1), whole_number("columns", columns, 1)
    width, height = (real_number("size", x, 0.01) for x in listed("size", size, least=2, most=2))
    dpi = real_number("dpi", dpi, 10)
    canvas = Figure(figsize=(width * columns, height * rows), dpi=dpi, layout="constrained")
    return canvas, canvas.subplots(rows, columns, **options)


def given_or_new(axes: Any, size: tuple[float, float] = (6.0, 4.0)) -> Any:
    """`axes`, or if they are None, those of a new figure of `size` inches."""
    return figure(size=size)[1] if axes is None else instance("axes", axes, Axes)


def to_png(canvas: Any) -> bytes:
    return encode(canvas, ".png")


def encode(canvas: Any, suffix: str, note: str = "") -> bytes:
    """The bytes of a .png, .pdf or .svg file, marked as ours with `note`."""
    instance("the figure", canvas, matplotlib.figure.Figure)
    stream, kind, mark = io.BytesIO(), suffix.lower().lstrip("."), signature(note)
    # With no date, the same figure is the same bytes.
    metadata: dict[str, dict[str, Any]] = {
        "png": {"Software": mark},
        "pdf": {"Creator": mark, "CreationDate": None},
        "svg": {"Creator": mark, "Date": None},
    }
    canvas.savefig(stream, format=kind, metadata=metadata[kind])
    return stream.getvalue()
