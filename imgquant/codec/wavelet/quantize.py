"""Vector quantization of wavelet coefficients, 2×2 at a time.

A codeword is the four magnitudes of a block, and its index is four base-4 digits, one for each. A
digit 0 is exactly 0, and needs no sign. Whole steps beyond a digit 3 are added to it. So a block is
stored as four signed numbers, which the entropy coder can model one by one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._kernels.lanes import LANES, bits, load, lowest_bit, smallest
from imgquant._types import Array
from imgquant.cluster.tiles import EUCLIDEAN, Tiles, cost_to
from imgquant.codec.logistic import clamp, log_scale
from imgquant.codec.wavelet.chroma import add_prediction, fit_gains, gain_scratch, is_predictable
from imgquant.codec.wavelet.layout import Stripe, band_row
from imgquant.codec.wavelet.restore import TOP_DIGIT, restore_block
from imgquant.codec.wavelet.steps import CELL_LEVEL, Steps, coarseness

CLASSES = 24
PATCH_LEVEL = 3  # Prices can differ between patches of 2³ pixels a side.
_SURELY_ZERO = 0.5


@dataclass(frozen=True)
class Quantizer:
    """Gives each block the codeword with the least error + price.

    Attributes:
        price_scales: float32 (levels, h, w), what prices are multiplied by in each patch.
            The last level, row and column stand for all beyond them.
    """

    steps: Steps
    price_scales: Array

    def quantize(
        self, planes: Array, stripe: Stripe, in_place: bool, trace: Array | None = None
    ) -> tuple[Array, Array]:
        """The stripe's numbers (size,), and how often (3, 256) each plane uses each codeword.

        `in_place`, the stripe's coefficients in `planes` become those that will be decoded.
        `trace` (blocks, 6), if given, receives each block's magnitudes, class and codeword.
        """
        tables, origin = self.steps.tables, 0
        if not in_place:
            planes, origin = planes[:, stripe.rows].copy(), stripe.rows.start
        values, counts = np.zeros(stripe.size, np.int32), np.zeros((3, 256), np.int64)
        book = (
            Tiles.pack(tables.codebook / 256).values,
            (tables.prices / 256).astype(np.float32).reshape(CLASSES, -1, LANES),
            self.price_scales,
            tables.codebook,
        )
        scratch = (
            np.zeros(stripe.size, np.uint8),
            np.empty((3, stripe.bands["stride"].max()), np.float32),
            np.empty((1, 4), np.float32),
        )
        _quantize(
            planes, origin, stripe.bands, self.steps.by_band, self.steps.cells,
            self.steps.prediction, book, scratch, gain_scratch(stripe), values, counts,
            np.empty((0, 6), np.float32) if trace is None else trace,
        )  # fmt: skip
        return values, counts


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


@inline
def _scale_rows(
    planes: Array, origin: int, band: Any, y: int, steps: Array, cells: Array, lines: Array
) -> None:
    """Put rows `y` and `y` + 1 of a band, in steps, in `lines`, whose third row keeps 1 / step."""
    per_step, run = lines[2], max((1 << CELL_LEVEL) >> (band.level + 1), 2)
    if (y & (run - 1)) == 0:
        for left in range(0, band.columns, run):
            inverse = np.float32(256 / steps[u(coarseness(cells, band, y, left))])
            for x in range(left, min(left + run, band.columns)):
                per_step[u(x)] = inverse
    for i in range(2):
        line, filled = lines[i], 0
        if y + i < band.height:
            source, filled = planes[band_row(origin, band, band.channel, y + i)], band.width
            for x in range(len(source)):
                line[x] = np.float32(source[x]) * per_step[x]
        for x in range(filled, band.columns):
            line[x] = 0


@inline
def _sketch(
    planes: Array, origin: int, band: Any, steps: Array, cells: Array, rough: Array, lines: Array
) -> None:
    """Guess at a band's magnitudes, for the classes of the blocks that are quantised before it."""
    for y in range(0, band.rows, 2):
        _scale_rows(planes, origin, band, y, steps, cells, lines)
        for i in range(2):
            line, guess = lines[i], rough[band.start + (y + i) * band.stride :]
            for x in range(band.columns):
                size = abs(line[x]) + np.float32(0.35)
                guess[x] = np.int32(size if size < np.float32(99) else np.float32(99))


@inline
def _best_codeword(codewords: Array, prices: Array, kind: int, scale: float, block: Array) -> int:
    index, lowest = 0, np.float32(np.inf)
    # Two tiles hold the codewords of each first digit; far ones cannot win.
    nearest = clamp(i64(block[0, 0]), TOP_DIGIT)
    for tile in range(2 * (nearest - (nearest > 0)), 2 * (clamp(nearest + 1, 3) + 1)):
        errors = cost_to(codewords, tile, block, i64(0), EUCLIDEAN)
        costs = errors + load(prices, (kind, tile)) * scale
        if smallest(costs) < lowest:
            lowest = smallest(costs)
            index = tile * LANES + lowest_bit(bits(costs == lowest))
    return index


@inline
def _quantize_band(
    planes: Array, origin: int, band: Any, steps: Array, cells: Array, book: Any, scratch: Any,
    values: Array, counts: Array, trace: Array,
) -> None:  # fmt: skip
    codewords, prices, price_scales, codebook = book
    rough, lines, block = scratch
    scales = price_scales[min(band.level, len(price_scales) - 1)]
    upper, lower, coded = lines[0], lines[1], 0
    for y in range(0, band.rows, 2):
        _scale_rows(planes, origin, band, y, steps, cells, lines)
        for row in range(y, min(y + 2, band.height)):
            source = planes[band_row(origin, band, band.channel, row)]
            for x in range(len(source)):
                source[x] = 0
        patch_row = min((band.top + (y << (band.level + 1))) >> PATCH_LEVEL, len(scales) - 1)
        for x in range(0, band.columns, 2):
            at = band.start + y * band.stride + x
            places = u(at), u(at + 1), u(at + band.stride), u(at + band.stride + 1)
            scaled = upper[u(x)], upper[u(x + 1)], lower[u(x)], lower[u(x + 1)]
            is_small = len(trace) == 0
            for value in scaled:
                is_small &= abs(value) < np.float32(_SURELY_ZERO)
            if is_small:  # And so its guesses are zeros already.
                continue
            for i in range(4):
                size = abs(scaled[i])
                values[places[i]] = extra = i64(size - 2.5) if size > TOP_DIGIT else 0
                block[0, i] = size - extra

            kind = _surroundings(rough, band, y, x)
            patch = min((x << (band.level + 1)) >> PATCH_LEVEL, scales.shape[1] - 1)
            index = _best_codeword(codewords, prices, kind, scales[u(patch_row), u(patch)], block)
            for i in range(4):
                digit = (index >> (6 - 2 * i)) & 3
                if values[places[i]]:
                    digit = TOP_DIGIT + values[places[i]]
                values[places[i]] = -digit if scaled[i] < 0 else digit
                rough[places[i]] = clamp(digit, 99)
            if len(trace):
                traced = (y * band.columns + 2 * x) >> 2
                for i in range(4):
                    trace[traced, i] = block[0, i]
                trace[traced, 4], trace[traced, 5] = kind, index
            stored = restore_block(values, band, y, x, steps, cells, codebook, planes, origin)
            if stored:
                counts[band.channel, u(stored)] += 1
                coded += 1
    counts[band.channel, 0] += ((band.rows * band.columns) >> 2) - coded


@kernel
def _quantize(
    planes: Array, origin: int, bands: Array, steps: Array, cells: Array, prediction: Any,
    book: Any, scratch: Any, gains: Any, values: Array, counts: Array, trace: Array,
) -> None:  # fmt: skip
    predicts, step, neutral = prediction
    sketched = traced = 0
    for number in range(len(bands)):
        band = bands[number]
        is_predicted = predicts and is_predictable(band)
        if is_predicted and band.orientation == 1:
            fit_gains(planes, origin, bands, number, step, neutral, gains)
            add_prediction(planes, origin, bands, number, gains, i64(-1))
        # Sketch as far ahead as can be: up to the next level that awaits its prediction.
        while sketched < len(bands):
            ahead = bands[sketched]
            if sketched > number and predicts and is_predictable(ahead) and ahead.orientation == 1:
                break
            own = steps[ahead.channel, ahead.level, ahead.orientation]
            _sketch(planes, origin, ahead, own, cells, scratch[0], scratch[1])
            sketched += 1
        own = steps[band.channel, band.level, band.orientation]
        _quantize_band(
            planes, origin, band, own, cells, book, scratch, values, counts, trace[traced:]
        )
        traced += (band.rows * band.columns) >> 2
        if is_predicted and band.orientation == 3:
            add_prediction(planes, origin, bands, number - 2, gains, i64(1))
