"""The figure that every plot is drawn on, and the colours that they share."""

import io
from typing import Any

import matplotlib.figure

from imgquant.imagefile.notes import signature

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
# One fewer than the colours, so that a colour comes round again with another marker.
MARKERS = ("o", "^", "s", "D", "v", "P", "p")


class Figure(matplotlib.figure.Figure):
    """A Matplotlib figure that a notebook can show without pyplot."""

    def _repr_png_(self) -> bytes:
        return to_png(self)


def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (4.0, 3.4), **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, as from `pyplot.subplots`; `size` is that of one panel, in inches."""
    canvas = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    return canvas, canvas.subplots(rows, columns, **options)


def to_png(canvas: Any) -> bytes:
    return encode(canvas, ".png")


def encode(canvas: Any, suffix: str, note: str = "") -> bytes:
    """The bytes of a .png, .pdf or .svg file, marked as ours with `note`."""
    stream, kind, mark = io.BytesIO(), suffix.lower().lstrip("."), signature(note)
    # With no date, the same figure is the same bytes.
    metadata: dict[str, dict[str, Any]] = {
        "png": {"Software": mark},
        "pdf": {"Creator": mark, "CreationDate": None},
        "svg": {"Creator": mark, "Date": None},
    }
    canvas.savefig(stream, format=kind, metadata=metadata[kind])
    return stream.getvalue()
