"""The one K-Means: search widely on a summary of the points, then refine on all of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from imgquant._types import Array
from imgquant.cluster.line import centers_on_line
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.nearest import MAX_BOX_DIMENSIONS, Rows, label_all
from imgquant.cluster.rules import Rules
from imgquant.cluster.search import STRIDE, search
from imgquant.cluster.summary import Grid, sample, summarize
from imgquant.cluster.tiles import Tiles
from imgquant.cluster.zorder import PrincipalAxes, z_order

_REFINED_TOL = 3e-4
_FEW_CENTERS = 16
_LINE_BUDGET = 1 << 15  # Enough for the exact answer to 256 grey levels at every K.
_MAX_MISSED = 1 << 14


@dataclass(frozen=True)
class Problem:
    """What to fit. Each method returns a run near to convergence, for the caller to finish.

    The run has `k` centres, or one for each distinct point if those are fewer.

    Attributes:
        pins: (rules.pinned, d) the first centres, which do not move.
        dtype: The precision to work in.
        rank: Gives the keys (k,) by which the caller will order the centres (k, d). Starting in
            that order saves a pass over the points.
        effort: How many times the usual effort goes into the search for a few centres.
    """

    k: int
    rules: Rules
    rng: np.random.Generator
    pins: Array | None = None
    dtype: type = np.float32
    rank: Callable[[Array], Array] | None = None
    effort: int = 1

    def fit_tiles(self, points: Tiles, grid: Grid | None) -> Lloyd:
        """Fit to points that are in Z-order already, or that have no `grid`."""
        k, free = self.k, replace(self.rules, integer=False)
        if points.dimensions == 1 and not (self.rules.pinned or self.rules.unit):
            best = centers_on_line(points, k, self.rules, _LINE_BUDGET * self.effort**3)
            if best is not None:
                return Lloyd(points, best, self.rules, self.rng).grow(k)
        # A cell's centroid says more about the points than one of them drawn at random does.
        size = _summary_cells(k, points.dimensions) if grid else _sample_size(k)
        sizes = [size] if points.count > 2 * size else []
        if k > _FEW_CENTERS and points.count > 24 * size:
            sizes.append(8 * size)
        run = None
        for size in sizes:
            summary = summarize(points, grid, size) if grid else sample(points, size, self.rng)
            if summary is None:
                break
            run = self._refine(summary, run, free)
        if run and grid and self.rules.integer and k <= _FEW_CENTERS:
            # The summary has placed so few centres to within their rounding.
            centers = run.centers.round()
            if self.rank and not self.rules.pinned:
                centers = centers[np.argsort(self.rank(centers), kind="stable")]
            return Lloyd(points, centers, self.rules, self.rng).grow(k)
        return self._refine(points, run, free).switch_rules(self.rules)

    def fit(self, points: Array, weights: Array | None = None) -> tuple[Lloyd, Array]:
        """Fit to `points` (n, d). Also returns the row (n,) of `points` for each of the run's."""
        rules, dimensions = self.rules, points.shape[1]
        tiles = Tiles.pack(points, weights, self.dtype)
        if dimensions > MAX_BOX_DIMENSIONS:
            return self.fit_tiles(tiles, None), np.arange(len(points))

        frame = PrincipalAxes.of(points)
        order, grid = z_order(frame.rotate(tiles))
        tiles = Tiles.pack(points, weights, self.dtype, order)
        if rules.manhattan or rules.unit or rules.pinned or dimensions == 1:
            return self.fit_tiles(tiles, grid), order
        rough = replace(self, rules=Rules()).fit_tiles(frame.rotate(tiles), grid)
        centers = frame.restore(rough.centers)
        run = Lloyd(tiles, centers.round() if rules.integer else centers, rules, self.rng)
        return run.grow(self.k), order

    def fit_sampled(
        self, points: Rows, limit: int, tol: float, weights: Array | None = None
    ) -> tuple[Lloyd, Array]:
        """Fit and finish, on a sample if there are over `limit` points and no weights.

        Also returns the labels (n,) of all the points. What the sample misses is added to it,
        so a rare but distinct point still gets its centre.
        """
        count = len(points)
        if count <= limit or weights is not None:
            run, order = self.fit(points[:], weights)
            labels = np.empty(count, np.int32)
            labels[order] = run.run(tol).labels
            return run, labels

        size = limit // 2
        edges = np.arange(size + 1) * count // size
        chosen, weights = self.rng.integers(edges[:-1], edges[1:]), np.diff(edges).astype(float)
        first_try = True
        while True:
            run = self.fit(points[chosen], weights)[0].run(tol)
            if self.rank and not self.rules.pinned:
                run.restart(run.centers[np.argsort(self.rank(run.centers), kind="stable")])
            worst = float(run.assignment.costs.max())
            labels, missed, cost = label_all(points, run.centers, self.rules.manhattan, worst)
            worth_a_center = cost > run.objective / self.k / 2
            if not worth_a_center or not (first_try or run.objective == 0):
                return run, labels
            added = self.rng.permutation(missed)[:_MAX_MISSED]
            chosen, first_try = np.append(chosen, added), False
            weights = np.append(weights, np.full(len(added), len(missed) / len(added)))

    def _refine(self, points: Tiles, coarse: Lloyd | None, rules: Rules) -> Lloyd:
        if coarse:
            run = Lloyd(points, coarse.centers, rules, self.rng)
        else:
            pins = np.empty((0, points.dimensions)) if self.pins is None else self.pins
            run = search(points, self.k, rules, self.rng, pins, self.effort)
        return run.grow(self.k).run(_REFINED_TOL, STRIDE)


def _summary_cells(k: int, dimensions: int) -> int:
    """More cells place the centres better, and fewer make the search quicker."""
    cells_per_center = 18 + 8 * (min(max(dimensions, 3), 6) - 3)
    return 768 + k * cells_per_center


def _sample_size(k: int) -> int:
    return 4096 + 96 * k
