"""Clustered points."""

from typing import TYPE_CHECKING, Any

import numpy as np

from imgquant._types import Array
from imgquant.plot.canvas import COLORS, Figure, figure

if TYPE_CHECKING:
    from imgquant.cluster.choosing import Sweep

_MAX_DRAWN = 5000


def clusters(points: Array, labels: Array, centers: Array | None = None, axes: Any = None) -> Any:
    """Draw `points` (n, d) on their first two axes, coloured by `labels` (n,), with `centers`."""
    if axes is None:
        _, axes = figure()
    step = len(points) // _MAX_DRAWN + 1
    colors = np.take(COLORS, labels[::step], mode="wrap")
    axes.scatter(*_plane(points[::step]), c=colors, s=12, linewidths=0)
    if centers is not None:
        colors = np.take(COLORS, range(len(centers)), mode="wrap")
        axes.scatter(*_plane(centers), c=colors, s=140, marker="X", edgecolors="black")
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


def _plane(points: Array) -> tuple[Array, Array]:
    return points[:, 0], points[:, 1] if points.shape[1] > 1 else np.zeros(len(points))
