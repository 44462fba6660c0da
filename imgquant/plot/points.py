"""Clustered points."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.patheffects import withStroke

from imgquant._types import Array
from imgquant.errors import whole_number
from imgquant.plot.canvas import COLORS, MARKERS, Figure, figure

if TYPE_CHECKING:
    from imgquant.cluster.choosing import Sweep

_MAX_DRAWN = 5000


def clusters(
    points: Array, labels: Array | None = None, centers: Array | None = None, axes: Any = None
) -> Any:
    """Draw `points` (n, d) on their first two axes, and return the Matplotlib axes.

    Each of `labels` (n,) has a colour and a marker; without them the points are grey.
    `centers` (k, d) are crosses, in the colours of the labels 0 to k − 1.
    """
    if axes is None:
        _, axes = figure()
    stride = len(points) // _MAX_DRAWN + 1
    drawn = np.asarray(points)[::stride]
    size = 45 if len(drawn) < 60 else 20 if len(drawn) < 1000 else 12
    style = {"s": size, "edgecolors": "#00000066", "linewidths": 0.3}  # So that yellow shows.
    if labels is None:
        axes.scatter(*plane(drawn), c="#aaaaaa", **style)
    else:
        numbers = np.asarray(labels, np.intp)[::stride]
        for shape in np.unique(numbers % len(MARKERS)):
            chosen = numbers % len(MARKERS) == shape
            colors = np.take(COLORS, numbers[chosen], mode="wrap")
            axes.scatter(*plane(drawn[chosen]), c=colors, marker=MARKERS[shape], **style)
    if centers is not None:
        colors = np.take(COLORS, range(len(centers)), mode="wrap")
        cross = {"marker": "X", "s": 150, "edgecolors": "black", "linewidths": 1.5, "zorder": 3}
        halo = withStroke(linewidth=4, foreground="white")
        axes.scatter(*plane(centers), c=colors, path_effects=[halo], **cross)
    return axes


def clusterings(panels: Mapping[str, tuple[Array | None, ...]], columns: int = 3) -> Figure:
    """A grid of `clusters`, each with equal scales on its two axes.

    Args:
        panels: For each title, `(points,)`, `(points, labels)` or `(points, labels, centers)`.
        columns: The most panels in a row.
    """
    canvas, grid = point_panels(len(panels), columns)
    for axes, (title, parts) in zip(grid, panels.items(), strict=True):
        points, labels, centers = (*parts, None, None)[:3]
        clusters(np.asarray(points), labels, centers, axes).set_title(title, fontsize=11)
    return canvas


def boundaries(centers: Array, axes: Any, metric: str = "euclidean") -> Any:
    """Draw the lines at which the nearest of `centers` (k, 2) changes, across the present view."""
    from imgquant.cluster.distances import pairwise_distances  # SciPy is slow to import.

    if len(centers) < 2:
        return axes
    left, right, bottom, top = axes.axis()
    x, y = np.meshgrid(np.linspace(left, right, 200), np.linspace(bottom, top, 200))
    distances = pairwise_distances(np.column_stack([x.ravel(), y.ravel()]), centers, metric)
    for own in range(len(centers)):
        lead = np.delete(distances, own, axis=1).min(axis=1) - distances[:, own]
        if lead.min() < 0 < lead.max():
            axes.contour(x, y, lead.reshape(x.shape), [0], colors="black", linewidths=1)
    return axes


def sweep(result: "Sweep") -> Figure:
    """The objective and the silhouette against K."""
    canvas, panels = figure(1, 2)
    curves = {"Objective": result.inertia, "Silhouette": result.silhouette}
    for axes, (name, values) in zip(panels, curves.items(), strict=True):
        axes.plot(result.ks, values, "o-", color=COLORS[0])
        axes.axvline(result.best_k, color=COLORS[1], linestyle="--", label=f"K = {result.best_k}")
        axes.set(xlabel="K", ylabel=name)
        axes.locator_params("x", integer=True)
        axes.legend()
    return canvas


def point_panels(count: int, columns: int, adjustable: str = "datalim") -> tuple[Figure, list[Any]]:
    """A figure with `count` axes that have equal scales and no ticks, in reading order."""
    columns = min(whole_number("columns", columns, 1), whole_number("the panels' count", count, 1))
    width = min(3.6, 11 / columns)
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
