"""The assignment step: each point's nearest centre, exactly."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._kernels.lanes import (
    LANES,
    bits,
    filled,
    load,
    lowest_bit,
    multiply_add,
    smallest,
    store,
    total,
    where,
)
from imgquant._kernels.memory import aligned
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to

Result = TypeVar("Result")

# Boxes rule out too little to repay the test with few centres or many dimensions.
_PRUNE_FROM_CENTERS = 8
MAX_BOX_DIMENSIONS = 16
# Tile-centre-axis products in one task: about 0.3 ms, a few times the cost of waking a thread.
_WORK_PER_TASK = 250_000
_MAX_TASKS = 32
_ROWS_PER_TASK = 1 << 14
_VALUES_PER_TASK = 1 << 18  # With few dimensions, more rows fit in the cache.


class Rows(Protocol):
    """An (n, d) array, or anything that makes its rows on demand."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice | Array, /) -> Array: ...


class Assignment:
    """The nearest centres of a set of points. Of equally near centres, the first wins.

    Attributes:
        labels: (tiles, LANES) int32.
        costs: (tiles, LANES), each point's squared Euclidean or Manhattan distance to its centre.
        tile_costs: (tiles,) float64, the weighted sums of `costs`.
    """

    def __init__(self, points: Tiles, manhattan: bool = False) -> None:
        self.points = points
        self.manhattan = manhattan
        self.labels = aligned(points.weights.shape, np.int32)
        self.costs = aligned(points.weights.shape, points.weights.dtype)
        self.tile_costs = np.empty(len(points.weights))
        self._plans: dict[int, tuple[int, dict[int, tuple[Any, ...]]]] = {}

    def assign(self, centers: Array) -> float:
        """Assign the points to `centers` (k, d), in the points' dtype; return the total cost."""
        k = len(centers)
        size, tasks = self._plans.get(k) or self._plans.setdefault(k, self._plan(k))
        if len(tasks) == 1:
            return _assign(centers, *tasks[0])
        return sum(
            map_chunks(lambda start, _: _assign(centers, *tasks[start]), len(self.costs), size)
        )

    def _plan(self, k: int) -> tuple[int, dict[int, tuple[Any, ...]]]:
        """The tiles in a task, and the kernel's arguments for the task at each first tile."""
        points, dimensions, tiles = self.points, self.points.dimensions, len(self.costs)
        prune = k >= _PRUNE_FROM_CENTERS and dimensions <= MAX_BOX_DIMENSIONS and not self.manhattan
        boxes = points.boxes if prune else points.values  # Unread unless pruning.
        groups = -(-k // LANES)
        work = tiles * (dimensions + 2) * (3 * groups + 12 if prune else k + 4)
        size = -(-tiles // min(2 * (work // _WORK_PER_TASK // 2) or 1, _MAX_TASKS))
        return size, {
            start: (
                points.values, points.weights, boxes, self.manhattan, prune,
                start, min(start + size, tiles),
                aligned((groups, dimensions, LANES), boxes.dtype),
                aligned((groups, LANES), boxes.dtype), np.empty(k, np.int32),
                self.labels, self.costs, self.tile_costs,
            )
            for start in range(0, tiles, size)
        }  # fmt: skip


def nearest(points: Rows, centers: Array, manhattan: bool = False) -> tuple[Array, Array]:
    """Labels (n,) and costs (n,) of `points` (n, d), computed in the dtype of `centers` (k, d)."""
    labels, costs = np.empty(len(points), np.int32), np.empty(len(points), centers.dtype)

    def keep(start: int, own_labels: Array, own_costs: Array) -> None:
        labels[start : start + len(own_labels)] = own_labels
        costs[start : start + len(own_costs)] = own_costs

    _map_nearest(keep, points, centers, manhattan)
    return labels, costs


def label_all(
    points: Rows, centers: Array, manhattan: bool, bar: float = np.inf
) -> tuple[Array, Array, float]:
    """As `nearest`, in far less memory: the labels (n,) as the narrowest unsigned type.

    Of the costs, it returns which points (m,) exceed `bar`, and their total.
    """
    labels = np.empty(len(points), np.min_scalar_type(len(centers) - 1))

    def keep(start: int, own_labels: Array, own_costs: Array) -> tuple[Array, float]:
        labels[start : start + len(own_labels)] = own_labels
        over = np.flatnonzero(own_costs > bar)
        return start + over, float(own_costs[over].sum(dtype=float))

    over, totals = zip(*_map_nearest(keep, points, centers, manhattan), strict=True)
    return labels, np.concatenate(over), sum(totals)


def _map_nearest(
    use: Callable[[int, Array, Array], Result], points: Rows, centers: Array, manhattan: bool
) -> list[Result]:
    """Call `use(start, labels, costs)` on a few points at a time, so that they are never copied."""
    centers = np.array(centers, order="C")

    def work(start: int, stop: int) -> Result:
        tiles = Tiles.pack(points[start:stop], dtype=centers.dtype)
        assignment = Assignment(tiles, manhattan)
        assignment.assign(centers)
        return use(start, tiles.flat(assignment.labels), tiles.flat(assignment.costs))

    return map_chunks(work, len(points), max(_ROWS_PER_TASK, _VALUES_PER_TASK // centers.shape[1]))


@inline
def keep_nearer(label: Any, best: Any, center: int, cost: Any) -> tuple[Any, Any]:
    """Lanes: each point's label and cost once it has seen `center`. A tie keeps the old label."""
    return where(cost < best, center, label), where(best < cost, best, cost)


@inline
def store_tile(
    tile: int, label: Any, best: Any, weights: Array, labels: Array, costs: Array, tile_costs: Array
) -> float:
    """Record a tile's assignment in the arrays of an `Assignment`; return its weighted cost."""
    store(labels, tile, label)
    store(costs, tile, best)
    tile_costs[tile] = total(best * load(weights, tile))
    return tile_costs[tile]


@kernel
def _assign(
    centers: Array,
    values: Array,
    weights: Array,
    boxes: Array,
    manhattan: bool,
    prune: bool,
    start: int,
    stop: int,
    center_tiles: Array,
    to_middle: Array,
    shortlist: Array,
    labels: Array,
    costs: Array,
    tile_costs: Array,
) -> float:
    listed = len(centers)
    for center in range(listed):
        shortlist[center] = center
    if prune:
        for slot in range(len(center_tiles) * LANES):
            for axis in range(centers.shape[1]):
                value = centers[slot, axis] if slot < listed else np.inf
                center_tiles[slot // LANES, axis, slot % LANES] = value
    objective = 0.0
    for tile in range(start, stop):
        if prune:
            listed = _shortlist(boxes, tile, centers, center_tiles, to_middle, shortlist)
        best = filled(costs, np.inf)
        label = filled(labels, 0)
        for position in range(listed):
            center = i64(shortlist[position])
            cost = cost_to(values, tile, centers, center, manhattan)
            label, best = keep_nearer(label, best, center, cost)
        objective += store_tile(tile, label, best, weights, labels, costs, tile_costs)
    return objective


@inline
def _shortlist(
    boxes: Array, tile: int, centers: Array, center_tiles: Array, to_middle: Array, shortlist: Array
) -> int:
    """List the centres that may be nearest to some point in a tile's box; return how many.

    A centre is out if the one nearest to the box's middle beats it even at the corner most in its
    favour (the filter of Kanungo et al., 2002).
    """
    middles, half_widths = boxes[0], boxes[1]
    lowest = filled(to_middle, np.inf)
    for group in range(len(center_tiles)):
        cost = cost_to(center_tiles, group, middles, tile, EUCLIDEAN)
        store(to_middle, group, cost)
        lowest = where(lowest < cost, lowest, cost)
    bar = smallest(lowest)
    group = 0
    while group < len(center_tiles) - 1 and bits(load(to_middle, group) == bar) == 0:
        group += 1
    leader = group * LANES + lowest_bit(bits(load(to_middle, group) == bar))

    listed = 0
    for group in range(len(center_tiles)):
        reach = filled(to_middle, 0)
        for axis in range(centers.shape[1]):
            gap = abs(load(center_tiles, (group, axis)) - centers[u(leader), axis])
            reach = multiply_add(gap, half_widths[u(tile), axis], reach)
        # The margin keeps centres that only rounding would rule out.
        kept = bits(load(to_middle, group) * 0.9999 - (reach + reach) <= bar)
        while kept:
            shortlist[u(listed)] = group * LANES + lowest_bit(kept)
            listed += 1
            kept &= kept - 1
    return listed
