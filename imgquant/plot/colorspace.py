"""An image's pixels as points in the RGB cube."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile.display import display_span, to_display
from imgquant.imagefile.read import ImageLike
from imgquant.plot.canvas import Figure, figure
from imgquant.plot.images import labelled_images, source_of

if TYPE_CHECKING:
    from imgquant.labels.result import LabelledImage

_MAX_DRAWN = 3000


def color_space(image: ImageLike, results: Sequence["LabelledImage"] = ()) -> Figure:
    """A sample of the pixels in their own colours, then in those of each of its segmentations.

    Crosses mark the centres. Pixels that are transparent, or that a result leaves out, are omitted.
    Bands are placed by their false colours.
    """
    results = labelled_images(results)
    picture = source_of(image, results)
    counted = np.isfinite(picture.color).all(axis=2)
    if picture.alpha is not None:
        counted &= picture.alpha > 0
    for result in results:
        if result.labels.shape != counted.shape:
            raise ImgquantError("a segmentation is not of this image: their sizes differ")
        counted &= result.labels > 0
    places = np.flatnonzero(counted)
    places = np.random.default_rng(0).choice(places, min(len(places), _MAX_DRAWN), replace=False)
    chosen, span = np.unravel_index(places, counted.shape), display_span(picture.color)
    is_bands = picture.is_bands
    pixels = to_display(picture)[chosen][:, :3] if is_bands else _rgb(picture.color[chosen], span)

    canvas, grid = figure(
        1,
        len(results) + 1,
        (max(2.9, 6 / (len(results) + 1)), 3),
        squeeze=False,
        subplot_kw={"projection": "3d"},
    )
    _cloud(pixels, pixels, "Pixels", grid[0, 0])
    for result, axes in zip(results, grid[0, 1:], strict=True):
        rows, centers = (
            result.labels[chosen] - 1,
            result.colors if is_bands else _rgb(result.palette, span),
        )
        _cloud(pixels, centers[rows], f"K = {len(centers)}", axes)
        if is_bands:  # A cluster's false colour is chosen to stand out, and is not where it lies.
            centers = np.array([pixels[rows == row].mean(axis=0) for row in np.unique(rows)])
        axes.scatter(*centers.T, c="white", edgecolors="black", s=90, marker="X", depthshade=False)
    return canvas


def _rgb(colors: Array, span: tuple[float, float]) -> Array:
    """Grey or RGB `colors` (n, C) as (n, 3) uint8."""
    return to_display(colors[None], span)[0]


def _cloud(points: Array, colors: Array, title: str, axes: Any) -> None:
    axes.computed_zorder = False  # What is drawn later stays in front.
    axes.scatter(*points.T, c=colors / 255, s=5, linewidths=0, depthshade=False)
    for axis, name in ((axes.xaxis, "Red"), (axes.yaxis, "Green"), (axes.zaxis, "Blue")):
        axis.set_pane_color("#b4c3ce")
        axis.set_ticks([0, 255] if name == "Red" else [255])  # Two at a corner would collide.
        axis.set_tick_params(pad=-2)
        axis.set_label_text(name)
        axis.labelpad = -10
    axes.set(xlim=(0, 255), ylim=(0, 255), zlim=(0, 255))
    axes.set_title(title, y=0.97)
    axes.set_box_aspect((1, 1, 1), zoom=0.92)
    axes.view_init(elev=20, azim=-65)
