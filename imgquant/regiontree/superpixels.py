"""Superpixels: K-Means in colour and position, with each centre's reach limited."""

import math
from itertools import islice

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.lanes import (
    LANES,
    bits,
    filled,
    load,
    lowest_bit,
    smallest,
    store,
    where,
)
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.nearest import Assignment, keep_nearer, store_tile
from imgquant.cluster.rules import Rules
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to
from imgquant.regiontree.sketch import Sketch

_LEAST_COMPACTNESS, _COMPACTNESS_PER_NOISE = 1.5, 4.0
_MAX_NOISE = 8  # A larger step between neighbouring cells is an edge.
_ROUNDS = 2
_TILE_ROWS = 4
_TILES_PER_TASK = 2560


def superpixels(sketch: Sketch, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """About `count` clusters of cells, which need not be connected.

    Returns their labels (h, w) uint16, from 1 with 0 for cells left out, and colours (k, 3).
    """
    counted, planes = np.ascontiguousarray(sketch.counted), sketch.planes
    area = int(np.count_nonzero(counted))
    labels = np.zeros(counted.shape, np.uint16)
    if area < 4 * count:
        labels[counted] = np.arange(1, area + 1)
        return labels, planes[:, counted].T

    spacing = max(math.sqrt(area / count), area / count / min(counted.shape))
    # The difference in colour that costs as much as the seeds' spacing. It holds superpixels
    # together against noise, and lets them follow faint edges where there is none.
    noise = float(abs(np.diff(planes[0, ::4].ravel())).clip(max=_MAX_NOISE).mean())
    compactness = _LEAST_COMPACTNESS + _COMPACTNESS_PER_NOISE * noise

    tiles = -(-area // LANES)
    values, cells = np.empty((tiles, 5, LANES), np.float32), np.empty(area, np.intp)
    weights = np.ones((tiles, LANES), np.float32)
    weights.ravel()[area:] = 0
    squares = np.zeros((*(int(side / spacing) + 2 for side in counted.shape), 6))
    _lay_out(planes, counted, 1 / spacing, compactness, values, cells, squares)
    points = Tiles(values, weights, area)
    seeded = squares[squares[..., 5] > 0]
    seeded = seeded[:: -(-len(seeded) // (2 * count))]  # A thin shape crosses too many squares.

    assignment = WindowedAssignment(points, compactness)
    run = Lloyd(points, seeded[:, :5] / seeded[:, 5:], Rules(), rng, assignment)
    for _ in islice(run.steps(tol=0), 2 * _ROUNDS):
        pass
    labels.ravel()[cells] = run.labels + 1
    return labels, run.centers[:, 2:]


class WindowedAssignment(Assignment):
    """The nearest of the centres that lie close by in the first two axes, the position.

    A tile considers the centres within `reach` of its box, or of the closest centre's distance.
    """

    def __init__(self, points: Tiles, reach: float) -> None:
        super().__init__(points)
        self.reach = reach

    def assign(self, centers: Array) -> float:
        points = self.points
        boxes = points.boxes
        places = Tiles.pack(centers[:, :2], dtype=centers.dtype).values

        def work(start: int, stop: int) -> float:
            return _assign_nearby(
                centers, places, points.values, points.weights, boxes, self.reach, start, stop,
                np.empty_like(places[:, 0]), self.labels, self.costs, self.tile_costs,
            )  # fmt: skip

        return sum(map_chunks(work, len(self.costs), _TILES_PER_TASK))


@kernel
def _lay_out(
    planes: Array, counted: Array, per_cell: float, compactness: float, values: Array, cells: Array,
    squares: Array,
) -> None:  # fmt: skip
    """Fill the tiles' `values` with neighbouring cells, whose flat indices go in `cells`.

    Also adds up their vectors, and counts them, in a grid of `squares` (rows, columns, 6).
    """
    height, width = counted.shape
    point = 0
    for strip in range((height + _TILE_ROWS - 1) // _TILE_ROWS):
        for step in range(width):
            x = width - 1 - step if strip % 2 else step  # To and fro: no tile spans the image.
            for y in range(strip * _TILE_ROWS, min((strip + 1) * _TILE_ROWS, height)):
                if not counted[u(y), u(x)]:
                    continue
                tile, lane = u(point // LANES), u(point % LANES)
                values[tile, 0, lane] = y * per_cell * compactness
                values[tile, 1, lane] = x * per_cell * compactness
                for plane in range(3):
                    values[tile, 2 + plane, lane] = planes[plane, u(y), u(x)]
                row, column = u(y * per_cell), u(x * per_cell)
                for axis in range(5):
                    squares[row, column, axis] += values[tile, axis, lane]
                squares[row, column, 5] += 1
                cells[u(point)] = y * width + x
                point += 1
    for spare in range(point, len(values) * LANES):
        for axis in range(5):
            values[-1, axis, spare % LANES] = values[-1, axis, (point - 1) % LANES]


@kernel
def _assign_nearby(
    centers: Array, places: Array, values: Array, weights: Array, boxes: Array, reach: float,
    start: int, stop: int, gaps: Array, labels: Array, costs: Array, tile_costs: Array,
) -> float:  # fmt: skip
    objective = 0.0
    for tile in range(start, stop):
        closest = filled(costs, np.inf)
        for group in range(len(places)):
            down = abs(load(places, (group, 0)) - boxes[0, tile, 0]) - boxes[1, tile, 0]
            across = abs(load(places, (group, 1)) - boxes[0, tile, 1]) - boxes[1, tile, 1]
            gap = where(down < across, across, down)
            store(gaps, group, gap)
            closest = where(closest < gap, closest, gap)
        limit = max(smallest(closest), 0) + reach

        best, label = filled(costs, np.inf), filled(labels, 0)
        for group in range(len(places)):
            nearby = bits(load(gaps, group) <= limit)
            while nearby:
                center = min(group * LANES + lowest_bit(nearby), len(centers) - 1)
                nearby &= nearby - 1
                cost = cost_to(values, tile, centers, center, EUCLIDEAN)
                label, best = keep_nearer(label, best, center, cost)
        objective += store_tile(tile, label, best, weights, labels, costs, tile_costs)
    return objective
