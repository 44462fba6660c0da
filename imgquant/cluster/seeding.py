"""Placing new centres by greedy k-means++."""

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._kernels.lanes import LANES, filled, load, multiply_add, store, total, where
from imgquant._types import Array
from imgquant.cluster.nearest import Assignment
from imgquant.cluster.tiles import cost_to

_TRIALS = 3
_MAX_GREEDY_WORK = 3_000_000_000  # In points × axes × centres added.


def add_centers(
    assignment: Assignment, centers: Array, count: int, rng: np.random.Generator
) -> Array:
    """`centers` (k, d), followed by up to `count` of the points.

    Each is drawn in proportion to its cost, and is the best of a few unless that would take long.
    Fewer are added only when every point sits on a centre. `assignment` must be that of
    `centers`, and is out of date afterwards.
    """
    points = assignment.points
    added = np.empty((count, points.dimensions), centers.dtype)
    trials = _TRIALS if points.count * added.size <= _MAX_GREEDY_WORK else 1
    found = _add_centers(
        points.values, points.weights, assignment.costs, assignment.tile_costs,
        assignment.manhattan, rng.random((count, trials)), added,
    )  # fmt: skip
    return np.concatenate([centers, added[:found]])


@kernel
def _add_centers(
    values: Array,
    weights: Array,
    costs: Array,
    tile_costs: Array,
    manhattan: bool,
    draws: Array,
    added: Array,
) -> int:
    for new in range(len(added)):
        objective = 0.0
        for tile in range(len(values)):
            objective += tile_costs[tile]
        if objective == 0:
            return new

        winner, best_gain = 0, -1.0
        for trial in range(draws.shape[1]):
            candidate = _draw(weights, costs, tile_costs, draws[new, trial] * objective)
            if draws.shape[1] == 1:
                winner = candidate
                break
            _copy_point(values, candidate, added, new)
            gains = filled(costs, 0)
            for tile in range(len(values)):
                saved = load(costs, tile) - cost_to(values, tile, added, new, manhattan)
                gains = multiply_add(where(saved < 0, 0, saved), load(weights, tile), gains)
            if total(gains) > best_gain:
                winner, best_gain = candidate, total(gains)

        _copy_point(values, winner, added, new)
        for tile in range(len(values)):
            old, cost = load(costs, tile), cost_to(values, tile, added, new, manhattan)
            cost = where(old < cost, old, cost)
            store(costs, tile, cost)
            tile_costs[tile] = total(cost * load(weights, tile))
    return len(added)


@inline
def _draw(weights: Array, costs: Array, tile_costs: Array, target: float) -> int:
    """The point at which the running cost passes `target`: never one that costs nothing."""
    found = 0
    for tile in range(len(tile_costs)):
        if tile_costs[tile] > 0:
            found = tile
            if target < tile_costs[tile]:
                break
            target -= tile_costs[tile]
    point = 0
    for lane in range(LANES):
        share = costs[found, lane] * weights[found, lane]
        if share > 0:
            point = found * LANES + lane
            if target < share:
                break
            target -= share
    return point


@inline
def _copy_point(values: Array, point: int, rows: Array, row: int) -> None:
    for axis in range(values.shape[1]):
        rows[row, axis] = values[point // LANES, axis, point % LANES]
