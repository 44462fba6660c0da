"""Figures. None touches pyplot or its settings; each shows itself in a notebook."""

from imgquant.plot.canvas import COLORS, Figure, figure, to_png
from imgquant.plot.images import codebook, compare, compressions, segmentations
from imgquant.plot.points import clusters, sweep

__all__ = [
    "COLORS",
    "Figure",
    "clusters",
    "codebook",
    "compare",
    "compressions",
    "figure",
    "segmentations",
    "sweep",
    "to_png",
]
