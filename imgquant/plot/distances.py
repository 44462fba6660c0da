"""Distance measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from imgquant._types import Array
from imgquant.plot.canvas import COLORS, figure

_MAX_NUMBERED = 20
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_NORMS = {"manhattan": "L1, Manhattan", "euclidean": "L2, Euclidean", "chebyshev": "L∞, Chebyshev"}


def distance_matrix(distances: Array, names: Sequence[str] | None = None, axes: Any = None) -> Any:
    """Draw `distances` (n, n), darker when farther, with their values if there is room."""
    if axes is None:
        _, axes = figure(size=(5.5, 5))
    picture = axes.imshow(distances, cmap="Blues", vmin=0, interpolation="nearest")
    if names is not None:
        axes.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 4))
        axes.set_yticks(range(len(names)), names)
    if len(distances) > _MAX_NUMBERED:
        axes.figure.colorbar(picture, ax=axes, label="Distance")
        return axes
    digits = 0 if (distances == distances.round()).all() else 1 if distances.max() > 2 else 2
    for (row, column), value in np.ndenumerate(distances):
        color = "white" if value > 0.6 * distances.max() else "black"
        axes.text(column, row, f"{value:.{digits}f}", color=color, ha="center", va="center")
    return axes


def unit_balls(axes: Any = None) -> Any:
    """Draw the points at distance 1 from the origin under L1, L2 and L∞."""
    from imgquant.cluster.distances import pairwise_distances  # SciPy is slow to import.

    if axes is None:
        _, axes = figure(size=(5.8, 3.8))
    angles = np.radians(np.arange(361))
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for (metric, name), color, dashes in zip(_NORMS.items(), COLORS, _DASHES, strict=False):
        ball = circle / pairwise_distances(circle, [0, 0], metric)
        axes.plot(*ball.T, color=color, linestyle=dashes, linewidth=2.5, label=name)
    axes.plot(0, 0, "k+")
    axes.set(aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return axes


def distance_contours(points: Array, metric: str = "euclidean", axes: Any = None) -> Any:
    """Draw `points` (n, 2) under lines of equal distance from their mean.

    Mahalanobis distance uses the covariance of `points`.
    """
    from imgquant.cluster.distances import pairwise_distances

    if axes is None:
        _, axes = figure()
    mean = points.mean(axis=0)
    reach = np.linspace(-1.1, 1.1, 150) * (np.abs(points - mean).max() or 1)
    x, y = np.meshgrid(mean[0] + reach, mean[1] + reach)
    covariance = np.cov(points.T) if metric == "mahalanobis" else None
    grid = np.column_stack([x.ravel(), y.ravel()])
    heights = pairwise_distances(grid, mean, metric, covariance=covariance).reshape(x.shape)
    farthest = pairwise_distances(points, mean, metric, covariance=covariance).max()
    levels = MaxNLocator(6, steps=[1, 2, 5]).tick_values(0, farthest or 1)[1:-1]
    axes.scatter(*points.T, c="#bbbbbb", s=10, linewidths=0)
    axes.clabel(axes.contour(x, y, heights, levels, colors=COLORS[0]), fmt="%g")
    axes.set(aspect="equal", title=metric.title())
    return axes


def links(
    points: Mapping[str, ArrayLike],
    paths: Mapping[str, Sequence[str]] | None = None,
    axes: Any = None,
) -> Any:
    """Draw named points and the lines between them.

    Args:
        points: Each (2,). One whose name starts with "_" is not marked, and serves as a corner.
        paths: For each entry of the legend, the names of the points that its line passes through.
    """
    if axes is None:
        _, axes = figure(size=(5, 4))
    places = {name: np.asarray(point) for name, point in points.items()}
    for number, (label, names) in enumerate((paths or {}).items()):
        path = np.array([places[name] for name in names])
        color, dashes = COLORS[number % len(COLORS)], _DASHES[number % len(_DASHES)]
        axes.plot(*path.T, color=color, linestyle=dashes, linewidth=2.5, label=label, zorder=0.5)
    for name, place in places.items():
        if not name.startswith("_"):
            axes.plot(*place, "ko")
            axes.annotate(name, place, (6, 6), textcoords="offset points", fontsize=12)
    axes.margins(0.15)
    axes.set_aspect("equal", adjustable="datalim")
    if paths:
        axes.legend()
    return axes
