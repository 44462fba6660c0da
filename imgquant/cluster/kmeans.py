"""K-Means for users: checked inputs, any metric, results in the points' own units."""

import importlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from imgquant._types import Array
from imgquant.cluster.fit import Problem
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.metrics import Metric, as_points
from imgquant.cluster.nearest import nearest
from imgquant.cluster.tiles import Tiles
from imgquant.errors import ImgquantError, real_number, whole_number

# The search runs in float32 unless clusters are this much smaller than the whole cloud.
_FLOAT32_RESOLUTION = 1e-4
_EFFORT = 3  # Points in general have more nearly equal optima than the colours of a photo have.


@dataclass(frozen=True, eq=False)
class NearestCenter:
    """Labels new points. `centers` are in the coordinates of `metric`, for points ÷ `unit`."""

    metric: Metric
    unit: float
    dimensions: int
    centers: Array

    def labels(self, points: ArrayLike) -> Array:
        return nearest(self._embed(points), self.centers, self.metric.name == "manhattan")[0]

    def distances(self, points: ArrayLike) -> Array:
        """(n, k) from `points` (n, d) to each centre, as `pairwise_distances` measures them."""
        from imgquant.cluster.distances import pairwise_distances  # SciPy is slow to import.

        name, embedded, centers = self.metric.name, self._embed(points), self.centers
        if name == "correlation":
            return pairwise_distances(embedded[:, :-1], centers[:, :-1], name)
        if name == "mahalanobis":
            return pairwise_distances(embedded, centers)
        return pairwise_distances(embedded, centers, name) * self.unit

    def _embed(self, points: ArrayLike) -> Array:
        rows = as_points("points", points, flat_is_one_point=self.dimensions > 1)
        if rows.shape[1] != self.dimensions:
            raise ImgquantError(f"points must have {self.dimensions} columns, not {rows.shape[1]}")
        return self.metric.embed(np.divide(rows, self.unit, dtype=np.float64))


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of K-Means.

    Attributes:
        centers: (k, d) float64. Under correlation they are standardised: mean 0, length 1.
        labels: (n,) the row of `centers` nearest to each point.
        inertia: The weighted sum over the points of squared Euclidean or Mahalanobis distance,
            of Manhattan distance, or of 1 − r.
        points: (n, d) a copy of those given.
    """

    centers: Array
    labels: Array
    inertia: float
    points: Array = field(repr=False)
    rule: NearestCenter = field(repr=False)

    def predict(self, points: ArrayLike) -> Array:
        """The row of `centers` (m,) that is nearest to each of other `points` (m, d)."""
        return self.rule.labels(points)

    def _repr_png_(self) -> bytes:
        plot = importlib.import_module("imgquant.plot")  # Only a notebook needs matplotlib.
        return bytes(plot.to_png(plot.clusters(self.points, self.labels, self.centers).figure))


@dataclass(frozen=True, eq=False)
class Step(Clustering):
    """K-Means just after one step. After an "update" the labels are still the earlier ones."""

    phase: Literal["assign", "update"]

    @property
    def objective(self) -> float:
        """The lecture's name for `inertia`."""
        return self.inertia


def kmeans(
    points: ArrayLike,
    k: int,
    weights: ArrayLike | None = None,
    metric: str = "euclidean",
    seed: int = 0,
    *,
    tol: float = 1e-4,
) -> Clustering:
    """Divide points into `k` clusters, or one for each distinct point if those are fewer.

    Args:
        points: (n, d), or (n,) for numbers on a line.
        k: The number of clusters.
        weights: (n,) how many times each point counts. One of weight 0 is only labelled.
        metric: "euclidean", "manhattan", "correlation" or "mahalanobis".
        seed: The same input and seed give the same result, on any number of threads.
        tol: Stop when a round lowers the inertia by less than this fraction; at 0, when no point
            changes cluster.
    """
    task = _Task(points, weights, metric, seed)
    problem, tol = task.problem(whole_number("k", k, 1)), real_number("tol", tol)
    embedded, shares = task.embedded[task.counted], task.shares

    # float32 would lose the detail of a small cloud far from zero.
    few = embedded[:: len(embedded) // 64 + 1].astype(np.float64)
    is_far = np.abs(few).max() > 16 * np.ptp(few, axis=0).max() and not problem.rules.unit
    origin = few.mean(axis=0) if is_far else 0
    rough, order = problem.fit(embedded - origin if is_far else embedded, shares)
    rough.run(tol)
    power = 1 if problem.rules.manhattan else 2
    too_fine = (_FLOAT32_RESOLUTION * np.abs(rough.centers).max()) ** power * rough.mass.sum()
    if rough.objective <= too_fine:
        run, order = replace(problem, dtype=np.float64).fit(embedded, shares)
    else:
        tiles = Tiles.pack(embedded, shares, np.float64, order)
        run = rough.carry_over(tiles, origin)
    result = Clustering(*task.describe(run.run(tol), order))
    if len(result.centers) < problem.k and metric != "correlation":
        _check_only_copies(task.points[task.counted], result.labels[task.counted])
    return result


def _check_only_copies(points: Array, labels: Array) -> None:
    """Too few clusters are right only if each holds nothing but copies of one point."""
    examples = np.empty_like(points[: labels.max() + 1])
    examples[labels] = points
    if (points != examples[labels]).any():
        raise ImgquantError(
            "the points differ too little, for their magnitude, to be told apart in float64: "
            "subtract their offset, or remove huge no-data values"
        )


def kmeans_steps(
    points: ArrayLike,
    start: int | ArrayLike,
    weights: ArrayLike | None = None,
    metric: str = "euclidean",
    seed: int = 0,
) -> Iterator[Step]:
    """Plain K-Means, one assignment or update at a time, until no point changes cluster.

    These are the steps of `kmeans` itself, without its search for a good start.

    Args:
        points, weights, metric, seed: As for `kmeans`.
        start: The first centres (k, d), or a number of them to pick at random from the points.
            A centre that attracts no point is moved onto one that is badly served.
    """
    task = _Task(points, weights, metric, seed)
    embedded = task.embedded[task.counted]
    if np.ndim(start) == 0:
        problem = task.problem(whole_number("start", start, 1))
        centers = problem.rng.permutation(np.unique(embedded, axis=0))
    else:
        centers = as_points("start", start)
        if centers.shape[1] != task.points.shape[1]:
            raise ImgquantError(f"start must have {task.points.shape[1]} columns, as points has")
        problem, centers = task.problem(len(centers)), task.embed(centers)
    if problem.pins is not None and len(problem.pins):
        centers = np.vstack([problem.pins, centers[centers[:, -1] == 0]])
    tiles = Tiles.pack(embedded, task.shares, np.float64)
    run = Lloyd(tiles, centers[: problem.k], problem.rules, problem.rng)

    def steps() -> Iterator[Step]:
        order = np.arange(len(embedded))
        yield Step(*task.describe(run, order), "assign")
        for phase in run.steps(tol=0):
            yield Step(*task.describe(run, order, phase == "update"), phase)

    return steps()


class _Task:
    """Checked points in the metric's coordinates, scaled by a power of two against overflow."""

    def __init__(
        self, points: ArrayLike, weights: ArrayLike | None, metric: str, seed: int
    ) -> None:
        self.points = as_points("points", points).copy()  # The caller may change its own.
        self.rng = np.random.default_rng(whole_number("seed", seed, 0))
        weights = checked_weights(weights, len(self.points))
        self.counted: slice | Array = slice(None) if weights.all() else np.flatnonzero(weights)
        self.weight_unit = _power_of_two(weights)
        self.shares = np.maximum(weights[self.counted] / self.weight_unit, 1e-30)

        magnitude = _power_of_two(self.points)
        self.unit = 1.0 if 1e-6 < magnitude < 1e6 else magnitude
        scaled = self.points if self.unit == 1 else np.divide(self.points, self.unit, dtype=float)
        self.metric = Metric.fitted(metric, scaled[self.counted], weights[self.counted])
        self.embedded = self.metric.embed(scaled)

    def embed(self, points: Array) -> Array:
        return self.metric.embed(np.divide(points, self.unit, dtype=np.float64))

    def problem(self, k: int) -> Problem:
        embedded = self.embedded[self.counted]
        pins = embedded[:0]
        if self.metric.name == "correlation":  # Constant vectors get a centre of their own.
            pins = embedded[np.flatnonzero(embedded[:, -1])[:1]]
        if k == 1 and len(pins) and not embedded[:, -1].all():
            # One cluster must take everything. Constant vectors then count as uncorrelated.
            self.embedded[:, -1], pins = 0, pins[:0]
        return Problem(
            min(k, len(self.shares)), self.metric.rules(len(pins)), self.rng, pins, effort=_EFFORT
        )

    def describe(
        self, run: Lloyd, order: Array, stale: bool = False
    ) -> tuple[Array, Array, float, Array, NearestCenter]:
        """The fields of a `Clustering` for a run, whose objective is `stale` after an update."""
        labels = np.empty(len(self.points), np.int32)
        if isinstance(self.counted, slice):
            labels[order] = run.labels
        else:
            labels = nearest(self.embedded, run.centers, run.rules.manhattan)[0]
            labels[self.counted[order]] = run.labels

        cost, name = run.objective, self.metric.name
        if stale or name == "correlation":
            points, centers = self.embedded[self.counted], run.centers[labels[self.counted]]
            costs = (np.abs(points - centers) ** (1 if name == "manhattan" else 2)).sum(axis=1)
            if name == "correlation":
                costs = np.where(points.any(axis=1), costs / 2, 1)
            cost = float((costs * self.shares).sum())
        cost *= self.weight_unit
        for _ in range({"euclidean": 2, "manhattan": 1}.get(name, 0)):
            cost *= self.unit
        centers = self.metric.restore(run.centers) * (1 if name == "correlation" else self.unit)
        rule = NearestCenter(self.metric, self.unit, self.points.shape[1], run.centers.copy())
        return centers, labels, cost, self.points, rule


def checked_weights(weights: ArrayLike | None, count: int) -> Array:
    if weights is None:
        return np.ones(count)
    column = as_points("weights", weights).astype(np.float64)
    if column.shape != (count, 1):
        raise ImgquantError(f"weights must have one entry for each of the {count:,} points")
    if column.min() < 0 or not column.any():
        raise ImgquantError("weights must not be negative, nor all zero")
    return column[:, 0]


def _power_of_two(values: Array) -> float:
    """A power of two near the largest magnitude. Dividing by it rounds nothing."""
    return math.ldexp(0.5, math.frexp(max(float(values.max()), -float(values.min())))[1])
