"""Lloyd's loop: assign each point to its nearest centre, move each centre to its points, repeat."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import LANES, as_float64, bits, load, lowest_bit, store, total
from imgquant._types import Array
from imgquant.cluster.nearest import Assignment
from imgquant.cluster.rules import Rules
from imgquant.cluster.seeding import add_centers
from imgquant.cluster.tiles import Tiles

# Rounding can make a few labels swap for ever without lowering the objective.
_MAX_IDLE_ROUNDS = 20


class Lloyd:
    """The state of one K-Means run. It starts with the points assigned.

    A caller may bring its own `assignment` of the points, in place of the nearest centre.

    Attributes:
        centers: (k, d) in the points' dtype. After an assignment, no free centre is without points.
        mass: (k,) the weight of each cluster.
        objective: The total cost at the latest assignment.
    """

    def __init__(
        self,
        points: Tiles,
        centers: Array,
        rules: Rules,
        rng: np.random.Generator,
        assignment: Assignment | None = None,
    ) -> None:
        self.points = points
        self.rules = rules
        self.rng = rng
        self.assignment = assignment or Assignment(points, rules.manhattan)
        self._counted = np.empty_like(self.assignment.labels)
        self.restart(centers)

    @property
    def labels(self) -> Array:
        """(n,) int32, overwritten by the next assignment."""
        return self.points.flat(self.assignment.labels)

    @property
    def means(self) -> Array:
        """(k, d) float64, the weighted mean of each cluster; its centre if it is empty."""
        mass = self.mass[:, None]
        return np.divide(self._sums, mass, out=self.centers.astype(float), where=mass > 0)

    def restart(self, centers: Array) -> Self:
        """Begin again from `centers` (k, d)."""
        self._set_centers(centers)
        self.assign()
        return self

    def switch_rules(self, rules: Rules) -> Self:
        """Go on under `rules`, which may differ from the present ones only in `integer`."""
        self.rules = rules
        if rules.integer:
            self.centers.round(out=self.centers)
            self.assign()
        return self

    def carry_over(self, points: Tiles, shift: Array | float) -> Self:
        """Go on with a finer copy of the `points`, which lies `shift` (d,) from the present one.

        The labels are kept, so the next step should be an update.
        """
        labels = self.assignment.labels
        self.points, self.assignment = points, Assignment(points, self.rules.manhattan)
        self.assignment.labels[:] = labels
        self._set_centers(self.centers + shift)
        self._regroup()
        return self

    def grow(self, k: int) -> Self:
        """Add centres until there are `k`, or every point sits on one."""
        if len(self.centers) < k and self.objective > 0:
            missing = k - len(self.centers)
            self.restart(add_centers(self.assignment, self.centers, missing, self.rng))
        return self

    def assign(self) -> bool:
        """Give each point to its nearest centre; return whether any point changed cluster."""
        self.objective = self.assignment.assign(self.centers)
        moved, drained = self._regroup()
        while drained:
            # Running totals cannot tell an empty cluster from a nearly empty one: count afresh.
            self._set_centers(self.centers)
            self._regroup()
            empty = self.mass == 0
            empty[: self.rules.pinned] = False
            if not empty.any():
                break
            kept = self.centers[~empty]
            self._set_centers(add_centers(self.assignment, kept, int(empty.sum()), self.rng))
            self.objective = self.assignment.assign(self.centers)
            moved, drained = self._regroup()
        return moved > 0

    def update(self, stride: float = 1.0) -> None:
        """Move each centre to the best place for its points, or `stride` times as far.

        Any stride under 2 lowers a sum of squares, and a long one gets there in fewer rounds.
        """
        rules = self.rules
        if rules.manhattan:
            self.centers[rules.pinned :] = self._medians()[rules.pinned :]
        else:
            _move_to_means(
                self.centers, self._sums, self.mass, stride, rules.pinned, rules.unit, rules.integer
            )

    def steps(self, tol: float, stride: float = 1.0) -> Iterator[Literal["update", "assign"]]:
        """Alternate the two steps, naming each when it is done, and end on an assignment.

        It ends when no point changes cluster, or a round lowers the objective by less than the
        fraction `tol`.
        """
        lowest, idle = self.objective, 0
        while self.objective > 0 and idle < _MAX_IDLE_ROUNDS:
            before = self.objective
            self.update(stride)
            yield "update"
            moved = self.assign()
            yield "assign"
            if not moved and stride != 1:
                stride = 1.0
            elif not moved or (tol > 0 and before - self.objective < tol * before):
                return
            idle = 0 if self.objective < lowest else idle + 1
            lowest = min(lowest, self.objective)

    def run(self, tol: float, stride: float = 1.0) -> Self:
        """Take all the `steps`."""
        for _ in self.steps(tol, stride):
            pass
        return self

    def _set_centers(self, centers: Array) -> None:
        self.centers = np.array(centers, self.points.values.dtype, order="C")
        self._sums = np.zeros(centers.shape)
        self.mass = np.zeros(len(centers))
        self._peak_mass = np.zeros(len(centers))
        self._counted.fill(-1)

    def _regroup(self) -> tuple[int, bool]:
        return _regroup(
            self.points.values, self.points.weights, self.assignment.labels, self._counted,
            self._sums, self.mass, self._peak_mass, self.rules.pinned,
        )  # fmt: skip

    def _medians(self) -> Array:
        medians = self.centers.T.copy()
        for row, sorted_axis in zip(medians, self.points.sorted_axes, strict=True):
            _weighted_medians(*sorted_axis, self.labels, self.mass / 2, row)
        return medians.T


@kernel
def _regroup(
    values: Array,
    weights: Array,
    labels: Array,
    counted: Array,
    sums: Array,
    mass: Array,
    peak_mass: Array,
    pinned: int,
) -> tuple[int, bool]:
    """Move the points whose label is not the `counted` one between the clusters' totals.

    Returns how many moved, and whether a free cluster has next to no weight left.
    """
    moved = 0
    for tile in range(len(values)):
        changed = bits(load(labels, tile) != load(counted, tile))
        if changed == 0:
            continue
        new = np.uint32(labels[tile, 0])
        if counted[tile, 0] < 0 and bits(load(labels, tile) != new) == 0:
            # The first count of a tile that lies within one cluster, as most do.
            tile_weights = as_float64(load(weights, tile))
            mass[new] += total(tile_weights)
            for axis in range(values.shape[1]):
                sums[new, axis] += total(as_float64(load(values, (tile, axis))) * tile_weights)
            moved, changed = moved + LANES, 0
        changed &= bits(load(weights, tile) != 0)
        while changed:
            lane = lowest_bit(changed)
            changed &= changed - 1
            moved += 1
            weight = np.float64(weights[tile, lane])
            old, new = counted[tile, lane], np.uint32(labels[tile, lane])
            mass[new] += weight
            for axis in range(values.shape[1]):
                sums[new, axis] += weight * values[tile, axis, lane]
            if old >= 0:
                mass[old] -= weight
                for axis in range(values.shape[1]):
                    sums[old, axis] -= weight * values[tile, axis, lane]
        store(counted, tile, load(labels, tile))
    drained = False
    for center in range(pinned, len(mass)):
        if mass[center] > peak_mass[center]:
            peak_mass[center] = mass[center]
        drained |= mass[center] <= 1e-6 * peak_mass[center]
    return moved, drained


@kernel
def _move_to_means(
    centers: Array, sums: Array, mass: Array, stride: float, pinned: int, unit: bool, integer: bool
) -> None:
    for center in range(pinned, len(centers)):
        divisor = mass[center]
        if unit:
            squares = 0.0
            for axis in range(centers.shape[1]):
                squares += sums[center, axis] * sums[center, axis]
            if squares == 0:
                continue  # The members cancel out, so every direction is as good.
            divisor, stride = np.sqrt(squares), 1.0
        for axis in range(centers.shape[1]):
            mean = sums[center, axis] / divisor
            place = mean + (stride - 1) * (mean - centers[center, axis])
            centers[center, axis] = np.rint(place) if integer else place


@kernel
def _weighted_medians(
    order: Array, coordinates: Array, weights: Array, labels: Array, to_go: Array, medians: Array
) -> None:
    """Walk along one axis; a cluster's median is where half its weight, `to_go`, is used up."""
    for position in range(len(order)):
        cluster = labels[order[position]]
        if to_go[cluster] > 0:
            to_go[cluster] -= weights[position]
            medians[cluster] = coordinates[position]
