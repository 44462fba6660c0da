"""Entropy coding of a grid of codeword indices, each in the context of its decoded neighbours.

An index is a path down a binary tree over the codebook, in which similar codewords are neighbours.
The blocks to the left and above suggest what this block looks like, and at each fork a small
logistic model, learnt as it goes, turns that guess into the probability of each branch.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._kernels.lanes import bit_length
from imgquant._types import Array
from imgquant.codec.logistic import clamp, evidence, learn, squash
from imgquant.codec.rangecoder import code_bit, finish, start

_LEVELS = 1023  # The model sees codewords stretched over this range, whatever their depth.
_BANDS = 8  # Of doubt: how wrong the guesses at the neighbours were.
_STEPS = 32  # Of lean: how far the guess lies to one side of a fork.
_SIDES = 27  # The branches that three neighbours took.
# Far from a fork's plane, the odds grow more slowly than the distance: errors have heavy tails.
_SOFTEN = np.array([d * 2048 // (256 + abs(d)) for d in range(-511, 512)], np.int16)


def tree_order(codewords: Array) -> Array:
    """The order (k,) in which halving the list again and again parts unlike `codewords` (k, d)."""
    order = np.arange(len(codewords))
    starts = np.zeros(1, np.intp)
    while len(starts) < len(order):
        sizes = np.diff(starts, append=len(order))
        group = np.repeat(np.arange(len(starts)), sizes)
        offsets = codewords[order].astype(np.float64)
        offsets -= (np.add.reduceat(offsets, starts) / sizes[:, None])[group]
        along = offsets.sum(axis=1) + offsets[:, 0]
        for _ in range(4):  # Power iteration, towards each group's principal axis.
            axes = np.add.reduceat(offsets * along[:, None], starts)
            along = (offsets * axes[group]).sum(axis=1)
        order = order[np.lexsort((along, group))]
        starts = np.union1d(starts, starts + sizes // 2)
    return order


@dataclass(frozen=True)
class IndexModel:
    """What the coder knows from the codebook alone.

    Attributes:
        levels: (k, d) the codewords, from 0 to _LEVELS.
        hints: (4, k, d) what a codeword to the left, above, above left or above right adds to the
            guess at a block.
        forks: (k, d + 1) the plane between the branches of the fork before each codeword.
    """

    levels: Array
    hints: Array
    forks: Array

    @classmethod
    def of(cls, codebook: Array) -> Self:
        """From `codebook` (k, h, w, C)."""
        wide = codebook.astype(np.int64) - int(codebook.min())
        levels = wide * _LEVELS // max(1, int(wide.max()))
        flat = levels.reshape(len(levels), -1)
        return cls(flat.astype(np.int32), _hints(levels), _forks(flat))

    def encode(self, indices: Array) -> bytes:
        """Code `indices` (rows, columns)."""
        grid = indices.astype(np.uint16)
        buffer = np.empty(grid.size + 64, np.uint8)
        while (length := _encode(grid, buffer, *self._arguments(grid))) > len(buffer):
            buffer = np.empty(length, np.uint8)
        return buffer[:length].tobytes()

    def decode(self, data: bytes, indices: Array) -> bool:
        """Fill the uint16 `indices` (rows, columns); return whether `data` was just enough."""
        buffer = np.frombuffer(data, np.uint8).copy()
        return _decode(indices, buffer, *self._arguments(indices)) == len(data)

    def _arguments(self, indices: Array) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        k, dimensions = self.levels.shape
        sizes = (k * _BANDS, k * _BANDS * _STEPS, k * _SIDES, indices.shape[1] + 2, dimensions)
        state = tuple(np.zeros(size, np.int32) for size in sizes)
        return (self.levels, self.hints, self.forks), state


def _hints(levels: Array) -> Array:
    """Each pixel is guessed from the edges to its left and above, the nearer counting for more."""
    k, height, width, _ = levels.shape
    down, across = np.ogrid[1 : height + 1, 1 : width + 1]
    slope = 12 // np.maximum(down, across)
    left, above = 64 * down // (down + across) + slope, 64 * across // (down + across) + slope
    right = 8 * across * down // (height * width)
    shares = left, above, 64 - left - above - right, right
    edges = levels[:, :, -1:], levels[:, -1:], levels[:, -1:, -1:], levels[:, -1:, :1]
    hints = [edge * share[..., None] for edge, share in zip(edges, shares, strict=True)]
    return np.reshape(hints, (4, k, -1)).astype(np.int32)


def _forks(levels: Array) -> Array:
    k, dimensions = levels.shape
    running = np.cumsum(np.vstack([np.zeros(dimensions, np.int64), levels]), axis=0)
    forks = np.zeros((k, dimensions + 1), np.int64)
    low, high = np.array([0]), np.array([k])
    while (open_ := high - low > 1).any():
        low, high = low[open_], high[open_]
        middle = (low + high) // 2
        first = (running[middle] - running[low]) // (middle - low)[:, None]
        second = (running[high] - running[middle]) // (high - middle)[:, None]
        normal = second - first
        normal = normal * 4096 // np.abs(normal).sum(axis=1, keepdims=True).clip(1)
        forks[middle, :-1] = normal
        forks[middle, -1] = -((first + second) * normal).sum(axis=1) // 2
        low, high = np.append(low, middle), np.append(middle, high)
    return forks.astype(np.int32)


@inline
def _side(index: int, low: int, middle: int, high: int) -> int:
    """0 if a neighbour's index is not under this fork, or else its branch, 1 or 2."""
    return i64((low <= index) & (index < high)) * (1 + i64(index >= middle))


@inline
def _code(indices: Array, buffer: Array, decoding: bool, book: Any, state: Any) -> int:
    levels, hints, forks = book
    gains, by_step, by_sides, surprises, guess = state
    rows, columns = indices.shape
    dimensions = len(guess)
    coder = start(buffer, decoding)
    for row in range(rows):
        left = i64(indices[row - 1, 0]) if row else 0
        for column in range(columns):
            above = corner = right = left
            if row:
                above = i64(indices[row - 1, column])
                corner = i64(indices[row - 1, column - 1]) if column else above
                right = i64(indices[row - 1, column + 1]) if column + 1 < columns else above
            for axis in range(dimensions):
                guess[axis] = (
                    hints[0, u(left), axis] + hints[1, u(above), axis]
                    + hints[2, u(corner), axis] + hints[3, u(right), axis]
                ) >> 6  # fmt: skip
            nearby = 3 * surprises[column] + 3 * surprises[column + 1] + 2 * surprises[column + 2]
            doubt = (nearby >> 3) + 32
            band = clamp(bit_length(doubt >> 5) - 1, _BANDS - 1)
            scale = (1536 << 12) // doubt

            low, high, index = 0, len(levels), i64(indices[row, column])
            while high - low > 1:
                fork = (low + high) >> 1
                offset = i64(forks[u(fork), u(dimensions)])
                for axis in range(dimensions):
                    offset += forks[u(fork), axis] * guess[axis]
                lean = i64(_SOFTEN[u(clamp((offset * scale) >> 27, 511) + 511)])
                gain = u(fork * _BANDS + band)
                step = u(i64(gain) * _STEPS + ((lean + 2048) >> 7))
                sides = u(
                    fork * _SIDES + 9 * _side(left, low, fork, high)
                    + 3 * _side(above, low, fork, high) + _side(right, low, fork, high)
                )  # fmt: skip
                learnt = evidence(by_step[step]) + evidence(by_sides[sides])
                probability = squash(((lean * (65536 + gains[gain])) >> 16) + learnt)
                coder, bit = code_bit(coder, buffer, decoding, probability, i64(index >= fork))
                miss = (bit << 16) - probability
                gains[gain] += (miss * lean * 3) >> 14
                by_step[step] = learn(by_step[step], miss)
                by_sides[sides] = learn(by_sides[sides], miss)
                low += (fork - low) & -bit
                high += (fork - high) & (bit - 1)

            indices[row, column] = left = low
            surprise = 0
            for axis in range(dimensions):
                surprise += abs(levels[u(low), axis] - guess[axis])
            surprises[column + 1] = 4 * surprise // dimensions
        if decoding and coder[3] > len(buffer):
            break
    return finish(coder, buffer, decoding)


# Two kernels, so that the writer need not wait for each bit as the reader must.
@kernel
def _encode(indices: Array, buffer: Array, book: Any, state: Any) -> int:
    return _code(indices, buffer, False, book, state)


@kernel
def _decode(indices: Array, buffer: Array, book: Any, state: Any) -> int:
    return _code(indices, buffer, True, book, state)
