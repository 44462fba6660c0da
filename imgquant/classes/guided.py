"""Letting neighbours of like colour vote: He, Sun and Tang's guided filter, fitted on cells.

Around each cell, each class's probability is fitted by a linear function of the guide, which is the
image's first channels. A pixel's class is the best by that function and by its own score together.
Arrays of pixels here are (rows, runs, values, LANES), and a cell is a square of them.
"""

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._kernels.lanes import LANES, filled, load, multiply_add, store, where
from imgquant._types import Array

MAX_GUIDES = 3
_FLATNESS = 0.02  # A variance of the guide. Edges that are fainter are smoothed across.


def cell_moments(scores: Array, guide: Array, present: Array, cell: int) -> Array:
    """(1 + guides + classes, 1 + guides, rows / cell, runs × LANES / cell).

    They are each cell's sums of (1, guide, probabilities) × (1, guide), over the pixels that are
    `present` (rows, runs, LANES), which holds 0 or 1.
    """
    rows, runs, classes, _ = scores.shape
    terms = 1 + guide.shape[2]
    moments = np.zeros((terms + classes, terms, -(-rows // cell), runs * LANES // cell), np.float32)
    values = np.empty((terms + classes, LANES), np.float32)
    sums = np.empty((terms + classes, terms, LANES), np.float32)
    _sum_moments(scores, guide, present, cell, values, sums, moments)
    return moments


def fit_cells(moments: Array, radius: int) -> Array:
    """The functions (classes × (1 + guides), h + 2, w + 2), with a margin of one cell.

    Each is fitted within `radius` cells, and then averaged with those within `radius` cells.
    """
    terms = moments.shape[1]
    sums = _box(moments, radius)
    counts = sums[0, 0].copy()
    sums /= counts.clip(1)
    # Gaussian elimination of each cell's normal equations, for all the classes at once.
    matrix, sides = sums[:terms], sums[terms:]
    matrix[0, 0] = 1
    for pivot in range(terms):
        matrix[pivot, pivot] += _FLATNESS * (pivot > 0)
        for other in range(pivot + 1, terms):
            factor = matrix[other, pivot] / matrix[pivot, pivot]
            matrix[other, other:] -= factor * matrix[pivot, other:]
            matrix[other + 1 :, other] = matrix[other, other + 1 :]
            sides[:, other] -= factor * sides[:, pivot]
    for pivot in reversed(range(terms)):
        for other in range(pivot + 1, terms):
            sides[:, pivot] -= matrix[pivot, other] * sides[:, other]
        sides[:, pivot] /= matrix[pivot, pivot]
    functions = _box(sides * counts, radius) / _box(counts, radius).clip(1)
    return np.pad(functions.reshape(-1, *counts.shape), ((0, 0), (1, 1), (1, 1)), "edge")


def choose(scores: Array, guide: Array, functions: Array, detail: float) -> Array:
    """Each pixel's class (rows, runs × LANES), from the `functions` interpolated to it.

    `detail` is the weight of its own scores: more keeps thinner shapes, and more specks.
    """
    chosen = np.empty((*scores.shape[:2], LANES), np.float32)
    _choose(scores, guide, functions, detail, chosen)
    return chosen.reshape(len(chosen), -1).astype(np.uint8)


def _box(planes: Array, radius: int) -> Array:
    """The sums over squares of `planes` (…, h, w), which are 0 beyond their edges."""
    result = np.zeros(planes.shape, np.float32)
    stack = -1, *planes.shape[-2:]
    row = np.empty(planes.shape[-1] + 2 * radius, np.float32)
    _sum_boxes(planes.reshape(stack), radius, row, result.reshape(stack))
    return result


@kernel
def _sum_boxes(planes: Array, radius: int, row: Array, result: Array) -> None:
    count, height, width = planes.shape
    for plane in range(count):
        for y in range(height):
            for x in range(len(row)):
                row[x] = 0
            for near in range(max(0, y - radius), min(height, y + radius + 1)):
                for x in range(width):
                    row[u(x + radius)] += planes[plane, u(near), x]
            for shift in range(2 * radius + 1):
                for x in range(width):
                    result[plane, y, x] += row[u(x + shift)]


@inline
def _softmax(scores: Array, result: Array) -> None:
    best = load(scores, 0)
    for row in range(1, len(scores)):
        best = where(best < load(scores, row), load(scores, row), best)
    odds_sum = filled(scores, 0)
    for row in range(len(scores)):
        # (1 + x / 64)^64 is near enough to exp(x), and rounds alike on every processor.
        odds = (load(scores, row) - best) * (1 / 64) + 1
        odds = where(odds < 0.75, 0.75, odds)
        for _ in range(6):
            odds = odds * odds
        store(result, row, odds)
        odds_sum = odds_sum + odds
    for row in range(len(scores)):
        store(result, row, load(result, row) / odds_sum)


@kernel
def _sum_moments(
    scores: Array, guide: Array, present: Array, cell: int, values: Array,
    sums: Array, moments: Array,
) -> None:  # fmt: skip
    terms, cells_per_run = sums.shape[1], LANES // cell
    store(values, 0, filled(values, 1))
    for cell_row in range(moments.shape[2]):
        for run in range(scores.shape[1]):
            for value in range(len(values)):
                for term in range(terms):
                    store(sums, (value, term), filled(sums, 0))
            for y in range(cell_row * cell, min((cell_row + 1) * cell, len(scores))):
                for term in range(1, terms):
                    store(values, term, load(guide, (y, run, term - 1)))
                _softmax(scores[y, run], values[terms:])
                for term in range(terms):
                    factor = load(values, term) * load(present, (y, run))
                    for value in range(len(values)):
                        before = load(sums, (value, term))
                        store(
                            sums, (value, term), multiply_add(load(values, value), factor, before)
                        )
            for value in range(len(values)):
                for term in range(terms):
                    for part in range(cells_per_run):
                        amount = np.float32(0)
                        for lane in range(part * cell, (part + 1) * cell):
                            amount += sums[value, term, u(lane)]
                        moments[value, term, cell_row, u(run * cells_per_run + part)] = amount


@kernel
def _choose(scores: Array, guide: Array, functions: Array, detail: float, chosen: Array) -> None:
    terms = 1 + guide.shape[2]
    for y in range(len(scores)):
        for run in range(scores.shape[1]):
            best, winner = filled(scores, -np.inf), filled(scores, 0)
            for row in range(scores.shape[2]):
                vote = load(functions, (y, run, row * terms))
                for term in range(1, terms):
                    slope = load(functions, (y, run, row * terms + term))
                    vote = multiply_add(slope, load(guide, (y, run, term - 1)), vote)
                vote = multiply_add(load(scores, (y, run, row)), detail, vote)
                winner = where(best < vote, row, winner)
                best = where(best < vote, vote, best)
            store(chosen, (y, run), winner)
