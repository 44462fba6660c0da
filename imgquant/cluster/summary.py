"""Small weighted stand-ins for a large set of points, on which a thorough search is cheap."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._kernels.lanes import (
    LANES,
    bit_length,
    bits,
    filled,
    lane_numbers,
    load,
    multiply_add,
    total,
    where,
)
from imgquant._types import Array
from imgquant.cluster.tiles import Tiles


def sample(points: Tiles, size: int, rng: np.random.Generator) -> Tiles:
    """About `size` of the points, drawn in proportion to their weights."""
    running = np.cumsum(points.flat(points.weights), dtype=np.float64)
    targets = (np.arange(size) + rng.random(size)) * (running[-1] / size)
    drawn = np.searchsorted(running, targets).clip(max=points.count - 1)
    chosen, repeats = np.unique(drawn, return_counts=True)
    return Tiles.pack(points.take(chosen), repeats, points.values.dtype)


@dataclass(frozen=True)
class Grid:
    """Where points in Z-order lie.

    Attributes:
        keys: (n,) uint32, ascending. Each bit, from the top, halves a cell along one axis.
        widths: (32,) the width of the side that each bit halves, lowest bit first.
    """

    keys: Array
    widths: Array


def summarize(points: Tiles, grid: Grid, size: int) -> Tiles | None:
    """The centroids and weights of `size` grid cells, which are smaller where points are heavier.

    None if the grid is too coarse to tell the points apart.
    """
    cells = np.empty((size, 2), np.int64)
    running, errors = np.empty(len(points.weights) + 1), np.empty(size)
    count = _split(points.weights, grid.keys, grid.widths, running, cells, errors)
    edges = np.append(np.sort(cells[:count, 0]), points.count)
    centroids, mass = np.empty((count, points.dimensions)), np.empty(count)
    spread = _centroids(points.values, points.weights, edges, centroids, mass)
    return None if spread and count < size else Tiles.pack(centroids, mass, points.values.dtype)


@inline
def _weights_between(weights: Array, tile: int, start: int, stop: int) -> Any:
    """Lanes: a tile's weights, but 0 for the points outside `range(start, stop)`."""
    inside = where(lane_numbers() < start - tile * LANES, 0, load(weights, tile))
    return where(lane_numbers() < stop - tile * LANES, inside, filled(weights, 0))


@inline
def _free_bit(keys: Array, start: int, stop: int) -> int:
    """The highest bit in which a cell's keys differ, or -1."""
    return bit_length(keys[start] ^ keys[stop - 1]) - 1


@kernel
def _split(
    weights: Array, keys: Array, widths: Array, running: Array, cells: Array, errors: Array
) -> int:
    """Halve the cells with the most weight × width² until `cells` is full; return their number."""
    running[0] = 0
    for tile in range(len(weights)):
        running[tile + 1] = running[tile] + total(load(weights, tile))
    cells[0, 0], cells[0, 1] = 0, len(keys)
    errors[0] = worst = 1e300 if keys[0] != keys[-1] else 0.0
    count = 1
    while worst > 0:
        limit, worst = worst / 2, 0.0
        for cell in range(count):
            if errors[cell] > limit:
                if count == len(cells):
                    return count
                below, above = cells[cell, 0], cells[cell, 1] - 1
                bit = _free_bit(keys, below, above + 1)
                while above - below > 1:
                    middle = (below + above) >> 1
                    is_above = np.int64(keys[middle]) >> bit & 1
                    below, above = (below, middle) if is_above else (middle, above)
                cells[count, 0], cells[count, 1], cells[cell, 1] = above, cells[cell, 1], above
                for half in (np.int64(cell), np.int64(count)):
                    start, stop = cells[half, 0], cells[half, 1]
                    first, last = start // LANES, (stop - 1) // LANES
                    weight = total(_weights_between(weights, first, start, stop))
                    if last > first:
                        weight += running[last] - running[first + 1]
                        weight += total(_weights_between(weights, last, start, stop))
                    bit = _free_bit(keys, start, stop)
                    errors[half] = weight * widths[bit] * widths[bit] if bit >= 0 else 0.0
                    worst = errors[half] if errors[half] > worst else worst
                count += 1
            worst = errors[cell] if errors[cell] > worst else worst
    return count


@kernel
def _centroids(values: Array, weights: Array, edges: Array, centroids: Array, mass: Array) -> bool:
    """Returns whether the points of any cell differ."""
    spread = 0
    for cell in range(len(mass)):
        start, stop = edges[cell], edges[cell + 1]
        for axis in range(values.shape[1]):
            # Offsets from the first point, so that the centroid of copies is exact.
            origin = values[start // LANES, axis, start % LANES]
            offsets = cell_weights = filled(weights, 0)
            for tile in range(start // LANES, (stop - 1) // LANES + 1):
                weight = _weights_between(weights, tile, start, stop)
                offsets = multiply_add(load(values, (tile, axis)) - origin, weight, offsets)
                cell_weights = cell_weights + weight
            spread |= bits(offsets != 0)
            mass[cell] = total(cell_weights)
            centroids[cell, axis] = origin + total(offsets) / mass[cell]
    return spread != 0
