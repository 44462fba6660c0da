"""Finding good centres: several starts, then swap moves that Lloyd's loop cannot make."""

import numpy as np

from imgquant._types import Array
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.merging import merge_centers
from imgquant.cluster.rules import Rules
from imgquant.cluster.tiles import Tiles

STRIDE = 1.7  # Overshooting the mean about halves the number of rounds.
_CROWDED_TOL = 5e-2
_SETTLED_TOL = 1.5e-3
# In points × axes × centres. With thousands of centres, a swap takes seconds and gains little.
_SWAP_BUDGET = 1_000_000_000


def search(
    points: Tiles, k: int, rules: Rules, rng: np.random.Generator, pins: Array, effort: int
) -> Lloyd:
    """The best placing found for `k` centres, of which `pins` (rules.pinned, d) are the first."""

    def first_centers() -> Array:
        return pins if len(pins) else points.take(rng.integers(points.count, size=1))

    run = Lloyd(points, first_centers(), rules, rng)
    if k == rules.pinned:
        return run
    # With few centres, one in the wrong place costs much, and an attempt costs little.
    effort = effort if k <= 32 else 1
    starts = effort + (k <= 6)
    swaps = min(k, 8) if k <= 32 else 2 if points.dimensions <= 3 else 5
    swaps = min(swaps, _SWAP_BUDGET // (points.count * points.dimensions * k))
    best, lowest = run.centers, np.inf
    for attempt in range(starts + swaps):
        run.restart(first_centers() if attempt < starts else best)
        extra = (k if k <= 32 else k // 2) if attempt < starts else k // 7 + int(rng.integers(1, 4))
        _crowd_and_thin(run, k, extra)
        run.run(_SETTLED_TOL / effort**2, STRIDE)
        if run.objective < lowest:
            best, lowest = run.centers, run.objective
        if lowest == 0:
            break
    return run.restart(best)


def _crowd_and_thin(run: Lloyd, k: int, extra: int) -> None:
    """Settle with `extra` centres too many, then merge the least useful away."""
    if len(run.grow(k + extra).centers) > k:
        run.run(_CROWDED_TOL, STRIDE)
    if len(run.centers) > k:
        run.restart(merge_centers(run.centers, run.mass, k, run.rules.pinned))
