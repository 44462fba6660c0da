"""K-Means one step at a time, from `kmeans_steps`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from imgquant.errors import ImgquantError
from imgquant.plot.canvas import COLORS, DPI, MARKERS, Figure, given_or_new
from imgquant.plot.checks import listed
from imgquant.plot.media import Media, as_gif
from imgquant.plot.points import boundaries, clusters, plane, point_panels

if TYPE_CHECKING:
    from imgquant.cluster.kmeans import Step


def walkthrough(steps: Iterable["Step"], columns: int = 4, metric: str = "euclidean") -> Figure:
    """A panel for the starting centres, then one for each step on points (n, 2).

    The boundary, drawn under `metric`, is the one that gave the labels. Arrows show the updates,
    and J is the objective.
    """
    run = _listed(steps)
    canvas, grid = point_panels(len(run) + 1, columns, adjustable="box")
    for number, axes in enumerate(grid):
        _frame(run, number, axes, metric)
    return canvas


def animation(steps: Iterable["Step"], seconds: float = 0.8, metric: str = "euclidean") -> Media:
    """The panels of `walkthrough` as a GIF, each showing for `seconds`."""
    run = _listed(steps)

    def frame(number: int) -> Figure:
        canvas = Figure(figsize=(6, 4.4), dpi=DPI)  # Laid out by hand, so that nothing shifts.
        axes = canvas.add_axes((0.02, 0.02, 0.96, 0.9), xticks=[], yticks=[], aspect="equal")
        _frame(run, number, axes, metric)
        return canvas

    return as_gif(map(frame, range(len(run) + 1)), seconds)


def objective(steps: Iterable["Step"], axes: Any = None) -> Any:
    """Draw the objective after each step, numbered from 1 as in `walkthrough`."""
    run = _listed(steps)
    axes = given_or_new(axes, (6, 3.6))
    numbers, values = np.arange(1, len(run) + 1), np.array([step.objective for step in run])
    axes.plot(numbers, values, color="#555555")
    # The first two styles are those of the clusters in a walk through K = 2.
    for phase, color, marker in zip(("assign", "update"), COLORS[2:], MARKERS[2:], strict=False):
        chosen = np.array([step.phase == phase for step in run])
        axes.plot(numbers[chosen], values[chosen], marker, color=color, label=f"after {phase}")
    axes.set(xlabel="Step", ylabel="Objective, J", ylim=(0, None))
    axes.locator_params("x", integer=True)
    axes.legend()
    return axes


def _listed(steps: Iterable["Step"]) -> list["Step"]:
    from imgquant.cluster.kmeans import Step

    if not (run := listed("steps", steps, Step)):
        raise ImgquantError(
            "there are no steps: keep those of kmeans_steps in a list to reuse them"
        )
    return run


def _frame(run: list["Step"], number: int, axes: Any, metric: str) -> None:
    """Draw the state after `number` steps."""
    first = run[0]
    if first.points.shape[1] != 2:
        raise ImgquantError(f"steps are drawn in 2 dimensions, not {first.points.shape[1]}")
    everything = np.vstack([first.points, first.centers])
    low, high = everything.min(axis=0), everything.max(axis=0)
    margin = 0.07 * (high - low).max() or 1
    x_limits, y_limits = zip(low - margin, high + margin, strict=True)
    axes.set(xlim=x_limits, ylim=y_limits)
    if number == 0:
        clusters(first.points, None, first.centers, axes).set_title("Start")
        return

    step = run[number - 1]
    clusters(step.points, step.labels, step.centers, axes)
    axes.set_title(f"{number}. {step.phase.title()}: J = {step.objective:.4g}")
    before = run[max(number - 2, 0)] if step.phase == "update" else step
    boundaries(before.centers, axes, metric)
    if before is not step:
        axes.scatter(*plane(before.centers), s=50, c="white", edgecolors="black", zorder=2.5)
        arrow = {"arrowstyle": "->", "linewidth": 1.5, "shrinkA": 0, "shrinkB": 5}
        for old, new in zip(before.centers, step.centers, strict=False):
            if np.abs(new - old).max() > margin:  # A shorter arrow would only hide the centre.
                axes.annotate("", new, old, arrowprops=arrow)
