"""Distance measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from imgquant._types import Array
from imgquant.errors import ImgquantError, whole_number
from imgquant.plot.canvas import COLORS, given_or_new
from imgquant.plot.checks import listed, named, numbers, plane_points

_MAX_NUMBERED = 20
_DASHES = ("solid", "dashed", "dotted", "dashdot")
_NORMS = {"manhattan": "L1, Manhattan", "euclidean": "L2, Euclidean", "chebyshev": "L∞, Chebyshev"}
_NORM_COLORS = dict(zip(_NORMS, COLORS, strict=False))
_OTHER_METRIC_COLOR = COLORS[8]


def distance_matrix(distances: Array, names: Sequence[str] | None = None, axes: Any = None) -> Any:
    """Draw `distances` (n, n), darker when farther, with their values if there is room."""
    distances = numbers("distances", distances, 2)
    if not distances.size or len(distances) != distances.shape[1]:
        raise ImgquantError(f"distances must have the shape (n, n), not {distances.shape}")
    if names is not None:
        names = list(map(str, listed("names", names, least=len(distances), most=len(distances))))
    axes = given_or_new(axes, (6, 5.6))
    picture = axes.imshow(distances, cmap="Blues", vmin=0, interpolation="nearest")
    if names is not None:
        rotation = 90 * (max(map(len, names)) > 4)
        axes.set_xticks(range(len(names)), names, rotation=rotation, parse_math=False)
        axes.set_yticks(range(len(names)), names, parse_math=False)
    if len(distances) > _MAX_NUMBERED:
        axes.figure.colorbar(picture, ax=axes, label="Distance")
        return axes
    digits = 0 if (distances == distances.round()).all() else 1 if distances.max() > 2 else 2
    for (row, column), value in np.ndenumerate(distances):
        color = "white" if value > 0.65 * distances.max() else "black"
        axes.text(column, row, f"{value:.{digits}f}", color=color, ha="center", va="center")
    return axes


def unit_balls(axes: Any = None) -> Any:
    """Draw the points at distance 1 from the origin under L1, L2 and L∞."""
    from imgquant.cluster.distances import pairwise_distances  # SciPy is slow to import.

    axes = given_or_new(axes, (6, 3.8))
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

    Mahalanobis distance uses the covariance of `points`. A norm has its colour from `unit_balls`.
    """
    from imgquant.cluster.distances import pairwise_distances

    points, axes = plane_points("points", points), given_or_new(axes)
    mean = points.mean(axis=0)
    reach = np.linspace(-1.1, 1.1, 150) * (np.abs(points - mean).max() or 1)
    x, y = np.meshgrid(mean[0] + reach, mean[1] + reach)
    covariance = np.cov(points.T) if metric == "mahalanobis" else None
    grid = np.column_stack([x.ravel(), y.ravel()])
    heights = pairwise_distances(grid, mean, metric, covariance=covariance).reshape(x.shape)
    farthest = pairwise_distances(points, mean, metric, covariance=covariance).max()
    levels = MaxNLocator(6, steps=[1, 2, 5]).tick_values(0, farthest or 1)[1:-1]
    axes.scatter(*points.T, c="#808080", s=10, linewidths=0)
    color = _NORM_COLORS.get(metric, _OTHER_METRIC_COLOR)
    contours = axes.contour(x, y, heights, levels, colors=color, linewidths=2)
    for label in axes.clabel(contours, fmt="%g", colors="black", fontsize=11):
        label.set(rotation=0, bbox={"facecolor": "white", "linewidth": 0, "pad": 1})
    axes.set(aspect="equal", title=metric.title())
    return axes


def links(
    points: Mapping[str, ArrayLike],
    paths: Mapping[str, Sequence[str]] | None = None,
    axes: Any = None,
    *,
    first_style: int = 0,
) -> Any:
    """Draw named points and the lines between them.

    Args:
        points: Each (2,). One whose name starts with "_" is not marked, and serves as a corner.
        paths: For each entry of the legend, the names of the points that its line passes through.
        first_style: Where in `COLORS` the lines start. 0, 1 and 2 are as L1, L2 and L∞ are in
            `unit_balls`.
    """
    axes, first_style = given_or_new(axes), whole_number("first_style", first_style, 0)
    places = {
        name: plane_points(f"point {name!r}", [point])[0]
        for name, point in named("points", points).items()
    }
    paths = named("paths", {} if paths is None else paths, least=0)
    for number, (label, names) in enumerate(paths.items(), first_style):
        stops = list(map(str, listed(f"path {label!r}", names, least=1)))
        if unknown := [name for name in stops if name not in places]:
            raise ImgquantError(f"path {label!r} passes through {unknown[0]!r}, which is no point")
        path = np.array([places[name] for name in stops])
        color, dashes = COLORS[number % len(COLORS)], _DASHES[number % len(_DASHES)]
        axes.plot(*path.T, color=color, linestyle=dashes, linewidth=3, label=label, zorder=0.5)
    for name, place in places.items():
        if not name.startswith("_"):
            axes.plot(*place, "ko")
            axes.annotate(name, place, (6, 6), textcoords="offset points", fontsize=12)
    axes.margins(0.15)
    axes.set_aspect("equal", adjustable="datalim")
    if paths:
        axes.legend()
    return axes
