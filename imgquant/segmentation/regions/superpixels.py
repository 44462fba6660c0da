"""Superpixels: K-Means in colour and position, with each centre's reach limited."""

import math
from itertools import islice

import numpy as np

from imgquant._compile import kernel
from imgquant._lanes import (
    LANES,
    bits,
    filled,
    load,
    lowest_bit,
    smallest,
    store,
    total,
    where,
)
from imgquant._threads import map_chunks
from imgquant._types import Array
from imgquant.cluster.lloyd import Lloyd, Rules
from imgquant.cluster.nearest import Assignment
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to
from imgquant.segmentation.regions.sketch import Sketch

_COMPACTNESS = 12.0  # The difference in colour that costs as much as the seeds' spacing.
_ROUNDS = 2
_TILE_ROWS = 4
_TILES_PER_TASK = 2560


def superpixels(sketch: Sketch, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """About `count` clusters of cells, which need not be connected.

    Returns their labels (h, w) uint16, from 1 with 0 for cells left out, and colours (k, 3).
    """
    height, width = sketch.counted.shape
    spacing = math.sqrt(sketch.counted.sum() / count)
    cells = _in_tile_order(sketch.counted)
    down = cells // width
    across = cells - down * width
    colors = sketch.planes.reshape(3, -1).take(cells, axis=1)
    labels = np.zeros((height, width), np.uint16)
    if spacing < 2:
        labels.ravel()[cells] = np.arange(1, len(cells) + 1)
        return labels, colors.T

    places = np.array([down, across], np.float32) * np.float32(_COMPACTNESS / spacing)
    points = Tiles.pack(np.vstack([places, colors]).T)
    # The first centres are the means of a grid's squares.
    squares = (places / np.float32(_COMPACTNESS)).astype(np.int32)
    square = (squares[0] * (squares[1].max() + 1) + squares[1]).astype(np.intp)
    sizes = np.bincount(square)
    sums = np.column_stack([np.bincount(square, axis) for axis in (*places, *colors)])
    seeded = sizes >= np.sort(sizes)[-min(2 * count, len(sizes))].clip(min=1)
    centers = (sums[seeded] / sizes[seeded, None])[: 4 * count]

    run = Lloyd(points, centers, Rules(), rng, WindowedAssignment(points, _COMPACTNESS))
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


def _in_tile_order(counted: Array) -> Array:
    """The flat indices (n,) of the `counted` (h, w) cells, so that each LANES lie close together."""
    height, width = counted.shape
    cells = np.full((-(-height // _TILE_ROWS) * _TILE_ROWS, width), -1)
    cells[:height] = np.where(counted, np.arange(counted.size).reshape(height, width), -1)
    strips = cells.reshape(-1, _TILE_ROWS, width)
    strips[1::2] = strips[1::2, :, ::-1]  # To and fro, so that no tile spans the image.
    order = strips.transpose(0, 2, 1).ravel()
    return order[order >= 0]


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
                label = where(cost < best, center, label)
                best = where(best < cost, best, cost)
        store(labels, tile, label)
        store(costs, tile, best)
        tile_costs[tile] = total(best * load(weights, tile))
        objective += tile_costs[tile]
    return objective
