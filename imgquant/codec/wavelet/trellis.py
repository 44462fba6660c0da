"""Choosing the codewords of a run of blocks together, by Viterbi's algorithm.

In version 2 there are eight codebooks, whose codewords lie between each other's. A block's
codeword decides the state, and so the codebook, of the block after it. The best path through the
states comes nearer to the coefficients than one codebook could in the same bits. This is
trellis-coded quantization. Version 1 is the case of a single state.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from imgquant._kernels.compile import i64, inline, u
from imgquant._kernels.lanes import (
    LANES,
    bits,
    filled,
    load,
    lowest_bit,
    multiply_add,
    smallest,
    where,
)
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to
from imgquant.codec.wavelet.tables import Tables

DIGITS = np.array(list(np.ndindex(4, 4, 4, 4)))
_NEVER: Any = np.float32(np.inf)
_TILES_PER_STATE = len(DIGITS) // LANES
# A path that costs so much more than the best, in squared steps, is given up to save time.
_BEAM = 0.3


class Branches(NamedTuple):
    """Each state's codewords, sorted by the state that they lead to.

    Attributes:
        indices: (states × 256,) their indices.
        codewords: Their magnitudes, in steps, as tiles.
        prices: (classes, tiles, LANES), in squared steps; infinite for the codeword of zeros.
        zero_prices: (classes, states) the price of that one, which always leads to state 0.
    """

    indices: Array
    codewords: Array
    prices: Array
    zero_prices: Array


def walk(transitions: Array) -> Array:
    """(states, 256, 5) the state before each digit of each codeword, and after the last."""
    states = [np.arange(len(transitions))[:, None].repeat(len(DIGITS), axis=1)]
    for digits in DIGITS.T:
        states.append(transitions[states[-1], digits & 1])
    return np.stack(states, axis=2)


@lru_cache(maxsize=4)
def branches(tables: Tables) -> Branches:
    order = np.argsort(walk(tables.transitions)[..., -1], axis=1, kind="stable")
    codewords = np.take_along_axis(tables.codebook, order[..., None], axis=1) / 256
    prices = (tables.prices / 256).astype(np.float32)
    in_order = np.where(order == 0, _NEVER, np.take_along_axis(prices, order[None], 2))
    return Branches(
        order.ravel(),
        Tiles.pack(codewords.reshape(-1, 4)).values,
        np.ascontiguousarray(in_order.reshape(len(prices), -1, LANES)),
        prices[..., 0].copy(),
    )


def new_run(length: int, states: int) -> tuple[Array, ...]:
    """Room for a run of blocks.

    For each: its magnitudes (4,); its class; what its prices are multiplied by; the error of coding
    it as zeros; and the cost (states,) of the best path into each state before it.
    """
    costs = np.full((length + 1, states), np.inf, np.float32)
    costs[0, 0] = 0
    blocks, kinds = np.empty((length, 4), np.float32), np.empty(length, np.int64)
    return blocks, kinds, np.empty(length, np.float32), np.empty(length, np.float32), costs


@inline
def _tile_costs(book: Any, run: Any, n: int, state: int, tile: int) -> Any:
    """Lanes: the costs of the paths that give block `n` each codeword of a tile."""
    blocks, kinds, scales, _, costs = run
    errors = cost_to(book[1], tile, blocks, n, EUCLIDEAN) + costs[u(n), u(state)]
    return multiply_add(load(book[2], (kinds[u(n)], tile)), scales[u(n)], errors)


@inline
def _zero_cost(book: Any, run: Any, n: int, state: int) -> float:
    _, kinds, scales, zero_errors, costs = run
    price = book[3][u(kinds[u(n)]), u(state)] * scales[u(n)]
    return costs[u(n), u(state)] + zero_errors[u(n)] + price


@inline
def _live_states(costs: Array, n: int) -> int:
    """A bit for each state that is worth going on from."""
    live = 0
    for state in range(costs.shape[1]):
        live |= i64(costs[u(n), state] <= _BEAM) << state
    return live


@inline
def extend(book: Any, run: Any, n: int) -> int:
    """Extend the paths by block `n`, and return the best state to end in.

    This keeps costs alone. `way_into` finds codewords later, for the one path that wins. There
    must be eight states, so that one tile leads from each to each.
    """
    costs = run[4]
    states, after, live = costs.shape[1], costs[n + 1], _live_states(costs, n)
    best, least = 0, _NEVER
    for target in range(states):
        totals, rest, zero = filled(book[1], np.inf), live, _NEVER
        while rest:
            state, rest = lowest_bit(rest), rest & (rest - 1)
            through = _tile_costs(book, run, n, state, state * _TILES_PER_STATE + target)
            totals = where(through < totals, through, totals)
            if target == 0:
                zero = min(zero, _zero_cost(book, run, n, state))
        after[target] = cost = min(smallest(totals), zero)
        best, least = target if cost < least else best, min(cost, least)
    for target in range(states):
        after[target] -= least
    return best


@inline
def way_into(book: Any, run: Any, n: int, target: int) -> tuple[int, int]:
    """The state before block `n`, and its codeword, on the best path into `target` after it."""
    tiles, rest = _TILES_PER_STATE // run[4].shape[1], _live_states(run[4], n)
    before, index, least = 0, 0, _NEVER
    while rest:
        state, rest = lowest_bit(rest), rest & (rest - 1)
        if target == 0 and _zero_cost(book, run, n, state) < least:
            before, index, least = state, 0, _zero_cost(book, run, n, state)
        first = state * _TILES_PER_STATE + target * tiles
        for tile in range(first, first + tiles):
            totals = _tile_costs(book, run, n, state, tile)
            if smallest(totals) < least:
                before, least = state, smallest(totals)
                index = book[0][u(tile * LANES + lowest_bit(bits(totals == least)))]
    return before, index
