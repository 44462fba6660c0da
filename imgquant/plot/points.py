"""Clustered points."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from imgquant._types import Array
from imgquant.cluster.metrics import as_points
from imgquant.errors import ImgquantError, whole_number
from imgquant.plot.canvas import COLORS, MARKERS, Figure, figure, given_or_new
from imgquant.plot.checks import instance, listed, named, numbers, plane_points

if TYPE_CHECKING:
    from imgquant.cluster.choosing import Sweep

_MAX_DRAWN = 5000
_GRID_INCHES, _MAX_PANEL_INCHES = 8.6, 3.6  # Wider, and the titles are small on a screen.
_LONE_PANEL_INCHES, _SMALL_PANEL_INCHES = 6, 2.2


def clusters(
    points: Array, labels: Array | None = None, centers: Array | None = None, axes: Any = None
) -> Any:
    """Draw `points` (n, d) on their first two axes, and return the Matplotlib axes.

    Each of `labels` (n,) has a colour and a marker; without them the points are grey.
    `centers` (k, d) are crosses, in the colours of the labels 0 to k − 1.
    """
    points, axes = as_points("points", points), given_or_new(axes)
    stride = len(points) // _MAX_DRAWN + 1
    drawn = points[::stride]
    inches = axes.bbox.width / axes.figure.dpi
    zoom = np.clip(inches / _SMALL_PANEL_INCHES, 1, 2)  # Of the markers' areas.
    size = zoom * (45 if len(drawn) < 60 else 16 if len(drawn) < 1000 else 8)
    style = {"s": size, "edgecolors": "#00000099", "linewidths": 0.4}  # So that yellow shows.
    if labels is None:
        axes.scatter(*plane(drawn), c="#999999", **style)
    else:
        labels = numbers("labels", labels, 1)
        if len(labels) != len(points) or (labels % 1 != 0).any():
            raise ImgquantError(f"labels must be {len(points):,} whole numbers, one for each point")
        labels = labels[::stride].astype(np.intp)
        for shape in np.unique(labels % len(MARKERS)):
            chosen = labels % len(MARKERS) == shape
            colors = np.take(COLORS, labels[chosen] % len(COLORS))
            axes.scatter(*plane(drawn[chosen]), c=colors, marker=MARKERS[shape], **style)
    if centers is not None:
        centers = as_points("centers", centers, flat_is_one_point=points.shape[1] > 1)
        colors = np.take(COLORS, range(len(centers)), mode="wrap")
        cross = {"marker": "X", "edgecolors": "black", "linewidths": 1.2, "zorder": 3}
        halo = withStroke(linewidth=3.2, foreground="white")
        axes.scatter(*plane(centers), s=110 * zoom, c=colors, path_effects=[halo], **cross)
    return axes


def clusterings(
    panels: Mapping[str, tuple[Array | None, ...]], columns: int = 3, title: str = ""
) -> Figure:
    """A grid of `clusters`, each with equal scales on its two axes.

    Args:
        panels: For each title, `(points,)`, `(points, labels)` or `(points, labels, centers)`.
        columns: The most panels in a row.
        title: For the whole figure, such as the name of the method.
    """
    panels = named("panels", panels)
    canvas, grid = point_panels(len(panels), columns)
    for axes, (name, given) in zip(grid, panels.items(), strict=True):
        if isinstance(given, np.ndarray):  # Its rows would be taken for the parts.
            raise ImgquantError(f"panel {name!r} must be a tuple, such as (points,)")
        parts = listed(f"panel {name!r}", given, least=1, most=3)
        labels, centers = (*parts[1:], None, None)[:2]
        clusters(parts[0], labels, centers, axes).set_title(name)
    if instance("title", title, str):
        canvas.suptitle(title, fontsize=14, fontweight="bold")
        canvas.set_figheight(canvas.get_figheight() + 0.3)
    return canvas


def boundaries(centers: Array, axes: Any, metric: str = "euclidean") -> Any:
    """Draw the lines at which the nearest of `centers` (k, 2) changes, across the present view."""
    from imgquant.cluster.distances import pairwise_distances  # SciPy is slow to import.

    centers, axes = plane_points("centers", centers), instance("axes", axes, Axes)
    if len(centers) < 2:
        return axes
    left, right, bottom, top = axes.axis()
    x, y = np.meshgrid(np.linspace(left, right, 200), np.linspace(bottom, top, 200))
    distances = pairwise_distances(np.column_stack([x.ravel(), y.ravel()]), centers, metric)
    for own in range(len(centers)):
        lead = np.delete(distances, own, axis=1).min(axis=1) - distances[:, own]
        if lead.min() < 0 < lead.max():
            axes.contour(x, y, lead.reshape(x.shape), [0], colors="black", linewidths=1.5)
    return axes


def sweep(result: "Sweep") -> Figure:
    """The objective and the silhouette against K."""
    from imgquant.cluster.choosing import Sweep

    instance("result", result, Sweep)
    canvas, panels = figure(1, 2, (4, 3))
    curves = {"Objective": result.inertia, "Silhouette": result.silhouette}
    for axes, (name, values) in zip(panels, curves.items(), strict=True):
        axes.plot(result.ks, values, "o-", color=COLORS[0], linewidth=2)
        axes.axvline(result.best_k, color="black", linestyle="--", label=f"K = {result.best_k}")
        axes.set(xlabel="K", ylabel=name)
        axes.locator_params("x", integer=True)
        axes.legend()
    return canvas


def point_panels(count: int, columns: int, adjustable: str = "datalim") -> tuple[Figure, list[Any]]:
    """A figure with `count` axes that have equal scales and no ticks, in reading order."""
    columns = min(whole_number("columns", columns, 1), count)
    width = _LONE_PANEL_INCHES if count == 1 else min(_MAX_PANEL_INCHES, _GRID_INCHES / columns)
    canvas, grid = figure(-(-count // columns), columns, (width, 0.8 * width + 0.3), squeeze=False)
    for axes in grid.flat[count:]:
        axes.remove()
    for axes in grid.flat[:count]:
        axes.set(xticks=[], yticks=[], aspect="equal", adjustable=adjustable)
    return canvas, list(grid.flat[:count])


def plane(points: Array) -> tuple[Array, Array]:
    """The x (n,) and y (n,) at which to draw `points` (n, d)."""
    points = np.reshape(points, (len(points), -1))
    return points[:, 0], points[:, 1] if points.shape[1] > 1 else np.zeros(len(points))
