"""Vector quantization of wavelet coefficients, 2×2 at a time.

A codeword is the four magnitudes of a block, and its index is four base-4 digits, one for each. A
digit 0 is exactly 0, and needs no sign. Whole steps beyond a digit 3 are added to it. So a block is
stored as four signed numbers, which the entropy coder can model one by one.
"""

from typing import Any

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._kernels.lanes import LANES, bits, load, lowest_bit, smallest
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to
from imgquant.codec.logistic import clamp, log_scale
from imgquant.codec.wavelet.layout import Stripe
from imgquant.codec.wavelet.tables import Tables

CLASSES = 24
_TOP_DIGIT = 3
_SURELY_ZERO = 0.5


def band_steps(tables: Tables, step: int) -> Array:
    """(levels, 4) the step of each band, in 256ths."""
    return np.maximum((tables.scales.astype(np.int64) * step) >> 16, 256)


def quantize(
    planes: Array, stripe: Stripe, step: int, tables: Tables, trace: Array | None = None
) -> Array:
    """The stripe's numbers (size,): for each block, the codeword with the least error + price.

    `trace` (blocks, 6), if given, receives each block's magnitudes, class and codeword.
    """
    values = np.zeros(stripe.size, np.int32)
    _quantize(
        planes, stripe.bands, band_steps(tables, step), Tiles.pack(tables.codebook / 256).values,
        (tables.prices / np.float32(256)).astype(np.float32).reshape(CLASSES, -1, LANES), values,
        np.zeros(stripe.size, np.uint8), np.zeros(stripe.size, np.float32),
        np.empty((1, 4), np.float32), np.empty((0, 6), np.float32) if trace is None else trace,
    )  # fmt: skip
    return values


def restore(values: Array, stripe: Stripe, step: int, tables: Tables, planes: Array) -> None:
    """Write the coefficients that a stripe's `values` stand for into the zeroed `planes`."""
    _restore(values, stripe.bands, band_steps(tables, step), tables.codebook, planes)


def codeword_counts(values: Array, stripe: Stripe) -> Array:
    """(3, 256) how often each channel of a stripe uses each codeword."""
    counts = np.zeros((3, 256), np.int64)
    _count(values, stripe.bands, counts)
    return counts


@inline
def _four(array: Array, at: int, across: int, down: int) -> int:
    """The sum over the corners of a rectangle."""
    upper = i64(array[u(at)]) + i64(array[u(at + across)])
    return upper + i64(array[u(at + down)]) + i64(array[u(at + down + across)])


@inline
def _surroundings(rough: Array, band: Any, y: int, x: int) -> int:
    """The class of a block: how busy it is all around, in bands that come later too.

    A block's price then includes what it does to the contexts of the blocks after it.
    """
    s, place = band.stride, y * band.stride + x
    at = band.start + place
    busy = 4 * (_four(rough, at - 1, 3, s) + _four(rough, at - s, 1, 3 * s))
    busy += 2 * _four(rough, at - s - 1, 3, 3 * s)
    busy += 2 * (_four(rough, at - 2, 5, s) + _four(rough, at - 2 * s, 1, 5 * s))
    for other in (band.sibling, band.other_sibling, band.twin, band.other_twin):
        if other != band.start:
            busy += 2 * _four(rough, other + place, 1, s)
    if band.parent != band.start:
        busy += 3 * i64(rough[u(band.parent + (y >> 1) * band.parent_stride + (x >> 1))])
    return clamp(log_scale(busy + 1), CLASSES - 1)


@kernel
def _quantize(
    planes: Array, bands: Array, steps: Array, codewords: Array, prices: Array, values: Array,
    rough: Array, scaled: Array, block: Array, trace: Array,
) -> None:  # fmt: skip
    for band in bands:
        per_step = np.float32(256 / steps[band.level, band.orientation])
        for y in range(band.height):
            source = planes[band.channel, band.top + (y << (band.level + 1)), band.left :]
            row, guess = (
                scaled[band.start + y * band.stride :],
                rough[band.start + y * band.stride :],
            )
            for x in range(band.width):
                row[x] = value = np.float32(source[x]) * per_step
                size = abs(value) + np.float32(0.35)
                guess[x] = np.int32(size if size < np.float32(99) else np.float32(99))

    traced = 0
    for band in bands:
        for y in range(0, band.rows, 2):
            for x in range(0, band.columns, 2):
                at = band.start + y * band.stride + x
                places = u(at), u(at + 1), u(at + band.stride), u(at + band.stride + 1)
                is_small = len(trace) == 0
                for place in places:
                    is_small &= abs(scaled[place]) < _SURELY_ZERO
                if is_small:
                    rough[places[0]] = rough[places[1]] = rough[places[2]] = rough[places[3]] = 0
                    continue
                for i in range(4):
                    size = abs(scaled[places[i]])
                    values[places[i]] = extra = i64(size - 2.5) if size > _TOP_DIGIT else 0
                    block[0, i] = size - extra

                kind = _surroundings(rough, band, y, x)
                index, lowest = 0, np.float32(np.inf)
                # Two tiles hold the codewords of each first digit; far ones cannot win.
                nearest = clamp(i64(block[0, 0]), _TOP_DIGIT)
                for tile in range(2 * (nearest - (nearest > 0)), 2 * (clamp(nearest + 1, 3) + 1)):
                    costs = cost_to(codewords, tile, block, i64(0), EUCLIDEAN) + load(
                        prices, (kind, tile)
                    )
                    if smallest(costs) < lowest:
                        lowest = smallest(costs)
                        index = tile * LANES + lowest_bit(bits(costs == lowest))

                for i in range(4):
                    digit = (index >> (6 - 2 * i)) & 3
                    if values[places[i]]:
                        digit = _TOP_DIGIT + values[places[i]]
                    values[places[i]] = -digit if scaled[places[i]] < 0 else digit
                    rough[places[i]] = clamp(digit, 99)
                if len(trace):
                    for i in range(4):
                        trace[traced, i] = block[0, i]
                    trace[traced, 4], trace[traced, 5] = kind, index
                    traced += 1


@inline
def _block_at(values: Array, band: Any, y: int, x: int) -> tuple[Any, int]:
    """A block's four numbers, and the index of its codeword."""
    at, below = band.start + y * band.stride + x, band.start + (y + 1) * band.stride + x
    block = values[u(at)], values[u(at + 1)], values[u(below)], values[u(below + 1)]
    index = 0
    if block[0] | block[1] | block[2] | block[3]:
        for value in block:
            index = 4 * index + clamp(abs(i64(value)), _TOP_DIGIT)
    return block, index


@kernel
def _count(values: Array, bands: Array, counts: Array) -> None:
    for band in bands:
        zeros = 0
        for y in range(0, band.rows, 2):
            for x in range(0, band.columns, 2):
                _, index = _block_at(values, band, y, x)
                if index:
                    counts[band.channel, index] += 1
                else:
                    zeros += 1
        counts[band.channel, 0] += zeros


@kernel
def _restore(values: Array, bands: Array, steps: Array, codebook: Array, planes: Array) -> None:
    for band in bands:
        step = steps[band.level, band.orientation]
        for y in range(0, band.rows, 2):
            for x in range(0, band.columns, 2):
                block, index = _block_at(values, band, y, x)
                if index == 0:
                    continue
                for i in range(4):
                    row, column = y + (i >> 1), x + (i & 1)
                    if row < band.height and column < band.width:
                        size = abs(i64(block[i]))
                        size = codebook[u(index), i] + 256 * (size - clamp(size, _TOP_DIGIT))
                        size = (size * step + 32768) >> 16
                        place = (
                            u(band.channel),
                            u(band.top + (row << (band.level + 1))),
                            u(band.left + column),
                        )
                        planes[place] = -size if block[i] < 0 else size
