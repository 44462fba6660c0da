"""The best centres for points on a line, by dynamic programming.

On a line every cluster is a run of neighbours. The best way to cut the first j values into m runs
follows from the best ways to cut fewer into m − 1, and its last cut never moves left as j grows.
"""

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._types import Array
from imgquant.cluster.rules import Rules
from imgquant.cluster.tiles import Tiles

_CUTS_PER_CENTER = 8  # With fewer places to cut at, a general search does better.
_MAX_TABLE = 1 << 22  # Centres × places. Time and memory grow with it.
_MAX_ROUNDING = 1e-6  # Of the cost. Running sums lose more than this beside far-off points.
_EXACT_INTEGERS = 2.0**52


def centers_on_line(points: Tiles, k: int, rules: Rules, budget: int) -> Array | None:
    """Up to `k` centres (k, 1) in rising order, or None if this method does not suit the points.

    They are optimal if there are at most `budget` / `k`, or 8 `k`, distinct values. Otherwise they
    are the best that cuts at so many places can give, and make a good start.
    """
    _, values, weights = points.sorted_axes[0]
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    if len(firsts) <= k:
        return values[firsts, None]
    places = min(len(firsts), max(budget // k, _CUTS_PER_CENTER * k))
    if places * k > _MAX_TABLE:
        return None
    origin = float(values[len(values) // 2])
    values = values[firsts] - np.float64(origin)
    weights = np.add.reduceat(weights, firsts, dtype=np.float64)
    sums = np.zeros((3, len(values) + 1))
    with np.errstate(over="ignore", invalid="ignore"):
        np.cumsum([weights, weights * values, weights * values * values], axis=1, out=sums[:, 1:])
    if not np.isfinite(sums[:, -1]).all():
        return None

    cuts = _places_to_cut(values, sums[0], places)
    starts, costs = np.zeros((k, len(cuts)), np.int32), np.full((2, len(cuts)), np.inf)
    centers = np.empty(k)
    cost = _solve(values, sums, cuts, rules.manhattan, rules.integer, starts, costs, centers)
    largest_sum = np.abs(sums[1 if rules.manhattan else 2]).max()
    is_exact = rules.integer and largest_sum < _EXACT_INTEGERS
    if not (is_exact or largest_sum * np.finfo(float).eps < _MAX_ROUNDING * cost):
        return None
    return (centers + origin)[:, None]


def _places_to_cut(values: Array, masses: Array, places: int) -> Array:
    """Rising positions among `values`, with both ends: all of them, or about so many `places`."""
    count = len(values)
    if count <= places:
        return np.arange(count + 1)
    # The best cells are as dense as the cube root of the points are, and wide gaps are sure cuts.
    gaps, weights = np.diff(values), np.diff(masses)
    spread = np.cumsum(np.cbrt(weights[1:] * gaps * gaps))
    by_density = 1 + spread.searchsorted(np.linspace(0, spread[-1], places // 2, endpoint=False))
    widest = 1 + np.argpartition(-gaps, places // 4)[: places // 4]
    evenly = np.linspace(0, count, places // 4).round().astype(np.int64)
    return np.unique(np.concatenate([by_density, widest, evenly, [0, count]]))


@inline
def _run(
    values: Array, sums: Array, start: int, stop: int, manhattan: bool, integer: bool
) -> tuple[float, float]:
    """The centre and the cost of `values[start:stop]`, from the running `sums` of 1, x and x²."""
    mass, total = sums[0, stop] - sums[0, start], sums[1, stop] - sums[1, start]
    if not manhattan:
        center = total / mass if mass > 0 else values[start]
        center = np.rint(center) if integer else center
        return center, sums[2, stop] - sums[2, start] - center * (2 * total - center * mass)
    low, high = start, stop - 1
    while low < high:
        middle = (low + high) >> 1
        if sums[0, middle + 1] - sums[0, start] < mass / 2:
            low = middle + 1
        else:
            high = middle
    mass_below, total_below = sums[0, low] - sums[0, start], sums[1, low] - sums[1, start]
    return values[low], total - 2 * total_below - values[low] * (mass - 2 * mass_below)


@kernel
def _solve(
    values: Array, sums: Array, cuts: Array, manhattan: bool, integer: bool, starts: Array,
    costs: Array, centers: Array,
) -> float:  # fmt: skip
    """Fill `centers` (k,), and return their cost.

    `starts[m, j]` is where the last of m + 1 runs begins, when together they end at cut j.
    """
    k, last = len(centers), len(cuts) - 1
    for end in range(1, last + 1):
        costs[0, end] = _run(values, sums, cuts[0], cuts[end], manhattan, integer)[1]
    for m in range(1, k):
        before, after = costs[(m - 1) & 1], costs[m & 1]
        first_end, last_end = last if m == k - 1 else m + 1, last - (k - 1 - m)
        # Ends are solved at ever finer strides, so that each lies between two that bound it.
        stride = 1
        while 2 * stride <= last_end - first_end + 1:
            stride *= 2
        while stride:
            for end in range(first_end + stride - 1, last_end + 1, 2 * stride):
                low = starts[m, end - stride] if end - stride >= first_end else m
                high = (
                    min(starts[m, end + stride], end - 1) if end + stride <= last_end else end - 1
                )
                best, lowest = low, np.inf
                for start in range(low, high + 1):
                    cost = _run(values, sums, cuts[start], cuts[end], manhattan, integer)[1]
                    if before[start] + cost < lowest:
                        best, lowest = start, before[start] + cost
                starts[m, end], after[end] = best, lowest
            stride >>= 1
    end = last
    for m in range(k - 1, -1, -1):
        centers[m] = _run(values, sums, cuts[starts[m, end]], cuts[end], manhattan, integer)[0]
        end = starts[m, end]
    return costs[(k - 1) & 1, last]
