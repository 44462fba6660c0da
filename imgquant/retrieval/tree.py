"""Finding a descriptor's nearest words among many thousands."""

import numpy as np

from imgquant._kernels.compile import i64, kernel
from imgquant._kernels.lanes import LANES, bits, load, lowest_bit, smallest, store
from imgquant._kernels.threads import map_chunks, thread_count
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to

# The nearest word is often in a neighbouring branch, so several are searched.
PROBES = 6
_MIN_ROWS, _MAX_ROWS = 200, 4096


class Groups:
    """Centres (k, d), in consecutive groups of `sizes` (g,), laid out for the kernel."""

    def __init__(self, centers: Array, sizes: Array) -> None:
        self._first_center = np.append(0, np.cumsum(sizes))
        self._first_tile = np.append(0, np.cumsum(-(-sizes // LANES)))
        shifts = np.repeat(self._first_tile[:-1] * LANES - self._first_center[:-1], sizes)
        slots = np.arange(len(centers)) + shifts
        padded = np.zeros((self._first_tile[-1] * LANES, centers.shape[1]), centers.dtype)
        padded[slots] = centers
        self._tiles = Tiles.pack(padded).values
        self._penalties = np.full((len(self._tiles), LANES), np.inf, np.float32)
        self._penalties.ravel()[slots] = 0

    def nearest(self, points: Array, groups: Array, count: int) -> tuple[Array, Array]:
        """The `count` centres nearest to each of `points` (n, d) within its `groups` (n, p).

        Returns their rows (n, count) and squared distances, nearest first; -1 and inf fill up.
        """
        labels = np.full((len(points), count), -1, np.int32)
        costs = np.full((len(points), count), np.inf, np.float32)
        # Group by group, so that the centres stay in the cache.
        visits = np.argsort(groups.astype(np.uint16), axis=None, kind="stable")
        _visit(
            points, visits // groups.shape[1], groups.ravel()[visits], self._tiles,
            self._penalties, self._first_tile, self._first_center,
            np.empty((1, LANES), np.float32), labels, costs,
        )  # fmt: skip
        return labels, costs


class Tree:
    """Two levels of centres: `branches` (b, d), each over the next `sizes` (b,) `words` (k, d)."""

    def __init__(self, branches: Array, sizes: Array, words: Array) -> None:
        self._branches = Groups(branches, np.array([len(branches)]))
        self._words = Groups(words, sizes)
        self._probes = min(PROBES, len(branches))

    def nearest(self, points: Array, count: int = 1) -> tuple[Array, Array]:
        """As `Groups.nearest`, within the branches nearest to each of `points` (n, d)."""

        def work(start: int, stop: int) -> tuple[Array, Array]:
            rows = np.array(points[start:stop], np.float32, order="C")
            root = np.zeros((len(rows), 1), np.int32)
            branches, _ = self._branches.nearest(rows, root, self._probes)
            return self._words.nearest(rows, branches, count)

        # Each task reads the whole tree, so the fewer the better. The answers are the same.
        size = min(max(-(-len(points) // thread_count()), _MIN_ROWS), _MAX_ROWS)
        labels, costs = zip(*map_chunks(work, len(points), size), strict=True)
        return np.concatenate(labels), np.concatenate(costs)


@kernel
def _visit(
    points: Array,
    visitors: Array,
    groups: Array,
    tiles: Array,
    penalties: Array,
    first_tile: Array,
    first_center: Array,
    scratch: Array,
    labels: Array,
    costs: Array,
) -> None:
    """Merge the centres of each of `groups` into its visitor's sorted list of the nearest."""
    last = labels.shape[1] - 1
    for visit in range(len(visitors)):
        point, group = visitors[visit], i64(groups[visit])
        for tile in range(first_tile[group], first_tile[group + 1]):
            lanes = cost_to(tiles, tile, points, point, EUCLIDEAN) + load(penalties, tile)
            cost = smallest(lanes)
            while cost < costs[point, last]:
                lane, place = lowest_bit(bits(lanes == cost)), last
                while place > 0 and cost < costs[point, place - 1]:
                    costs[point, place] = costs[point, place - 1]
                    labels[point, place] = labels[point, place - 1]
                    place -= 1
                costs[point, place] = cost
                labels[point, place] = (
                    first_center[group] + (tile - first_tile[group]) * LANES + lane
                )
                store(scratch, 0, lanes)
                scratch[0, lane] = np.inf
                lanes = load(scratch, 0)
                cost = smallest(lanes)
