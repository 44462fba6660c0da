"""Figures. None touches pyplot or its settings.

A `Figure` shows itself in a notebook. A function that takes `axes` returns them, to be drawn on
further; show their `.figure`.
"""

from imgquant.plot.canvas import COLORS, MARKERS, Figure, figure, to_png
from imgquant.plot.colorspace import color_space
from imgquant.plot.distances import distance_contours, distance_matrix, links, unit_balls
from imgquant.plot.images import codebook, compare, compressions, segmentations
from imgquant.plot.lines import curves, rate_distortion
from imgquant.plot.media import Media, as_gif, as_jpeg
from imgquant.plot.photos import as_grey, as_rgb
from imgquant.plot.points import boundaries, clusterings, clusters, sweep
from imgquant.plot.retrieval import keypoints, patch_rows, searches
from imgquant.plot.rivals import rival_crops
from imgquant.plot.steps import animation, objective, walkthrough
from imgquant.plot.trees import dendrogram

__all__ = [
    "COLORS",
    "MARKERS",
    "Figure",
    "Media",
    "animation",
    "as_gif",
    "as_grey",
    "as_jpeg",
    "as_rgb",
    "boundaries",
    "clusterings",
    "clusters",
    "codebook",
    "color_space",
    "compare",
    "compressions",
    "curves",
    "dendrogram",
    "distance_contours",
    "distance_matrix",
    "figure",
    "keypoints",
    "links",
    "objective",
    "patch_rows",
    "rate_distortion",
    "rival_crops",
    "searches",
    "segmentations",
    "sweep",
    "to_png",
    "unit_balls",
    "walkthrough",
]
