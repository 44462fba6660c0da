"""Vector quantization of wavelet coefficients, 2×2 at a time.

A codeword is the four magnitudes of a block, and its index is four base-4 digits, one for each. A
digit 0 is exactly 0, and needs no sign. Whole steps beyond the top digits are added. So a block is
stored as four signed numbers, which the entropy coder can model one by one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._types import Array
from imgquant.codec.logistic import clamp, log_scale
from imgquant.codec.wavelet.chroma import add_prediction, fit_gains, gain_scratch, is_predictable
from imgquant.codec.wavelet.layout import Stripe, band_row
from imgquant.codec.wavelet.restore import restore_block
from imgquant.codec.wavelet.steps import CELL_LEVEL, Steps, coarseness
from imgquant.codec.wavelet.trellis import branches, extend, new_run, way_into

CLASSES = 24
PATCH_LEVEL = 3  # Prices can differ between patches of 2³ pixels a side.
# No codeword but zeros is tried on a block below these: by itself, and after others in a run.
_SURELY_ZERO = (0.45, 0.3)
# Large numbers cost nearly alike, whatever the prices of their digits say.
_EXCESS_DISCOUNT = 0.35
_REACH = 2.9  # The largest magnitude for which the codewords leave a choice.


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
        `trace` (blocks, 6), if given, receives each block's magnitudes, class, and
        256 × its state + its index.
        """
        tables, origin = self.steps.tables, 0
        if not in_place:
            planes, origin = planes[:, stripe.rows].copy(), stripe.rows.start
        values, counts = np.zeros(stripe.size, np.int32), np.zeros((3, 256), np.int64)
        book = tuple(branches(tables)), self.price_scales, (tables.transitions, tables.codebook)
        width, states = int(stripe.bands["stride"].max()), len(tables.codebook)
        scratch = (
            np.zeros(stripe.size, np.uint8),
            np.zeros((3, width), np.float32),
            new_run(width // 2, states),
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
def _excess(size: float, states: int) -> int:
    """The whole steps that are taken off a magnitude, to bring it among the codewords."""
    if size <= _REACH:
        return i64(0)
    return i64(size - 2.5) if states == 1 else 2 * i64((size - _REACH) / 2 + 1)


@inline
def _add_block(
    run: Any, n: int, scale: float, values: Array, rough: Array, lines: Array, band: Any, y: int,
    x: int,
) -> None:  # fmt: skip
    """Make a block the `n`th of a run. Its excesses wait in `values`."""
    blocks, kinds, scales, zero_errors, costs = run
    excess, energy = 0, np.float32(0)
    for i in range(4):
        size = abs(lines[i >> 1, u(x + (i & 1))])
        whole = _excess(size, costs.shape[1])
        values[u(band.start + (y + (i >> 1)) * band.stride + x + (i & 1))] = whole
        blocks[u(n), i], excess, energy = size - whole, excess | whole, energy + size * size
    kinds[u(n)] = _surroundings(rough, band, y, x)
    scales[u(n)] = scale * np.float32(_EXCESS_DISCOUNT) if excess else scale
    zero_errors[u(n)] = np.inf if excess else energy


@inline
def _quantize_band(
    planes: Array, origin: int, band: Any, steps: Array, cells: Array, book: Any, scratch: Any,
    values: Array, counts: Array, trace: Array,
) -> None:  # fmt: skip
    sorted_book, price_scales, stored_book = book
    rough, lines, run = scratch
    scales = price_scales[min(band.level, len(price_scales) - 1)]
    upper, lower, coded, has_states = lines[0], lines[1], 0, len(stored_book[0]) > 1
    for y in range(0, band.rows, 2):
        _scale_rows(planes, origin, band, y, steps, cells, lines)
        for row in range(y, min(y + 2, band.height)):
            source = planes[band_row(origin, band, band.channel, row)]
            for x in range(len(source)):
                source[x] = 0
        patch_row = min((band.top + (y << (band.level + 1))) >> PATCH_LEVEL, len(scales) - 1)
        # A run's first column, its blocks, and the state after it.
        first = length = state = i64(0)
        for x in range(0, band.columns + 2, 2):
            # A block that is surely zeros ends a run, as the row's end does.
            is_small, small = len(trace) == 0, np.float32(_SURELY_ZERO[1 if length else 0])
            for value in (upper[u(x)], upper[u(x + 1)], lower[u(x)], lower[u(x + 1)]):
                is_small &= abs(value) < small
            if not is_small and x < band.columns:
                patch = min((x << (band.level + 1)) >> PATCH_LEVEL, scales.shape[1] - 1)
                scale = scales[u(patch_row), u(patch)]
                _add_block(run, length, scale, values, rough, lines, band, y, x)
                first, length = first if length else x, length + 1
                if has_states:
                    state = extend(sorted_book, run, length - 1)
                    continue
            while length:
                length, coded = length - 1, coded + 1
                left = first + 2 * length
                state, index = way_into(sorted_book, run, length, state)
                _settle(values, rough, lines, band, y, left, index)
                stored, _ = restore_block(
                    values, band, y, left, state, steps, cells, stored_book, planes, origin
                )
                counts[band.channel, u(stored)] += 1
                if len(trace):
                    traced = trace[(y * band.columns + 2 * left) >> 2]
                    for i in range(4):
                        traced[i] = run[0][length, i]
                    traced[4], traced[5] = run[1][length], 256 * state + index
    counts[band.channel, 0] += ((band.rows * band.columns) >> 2) - coded


@inline
def _settle(
    values: Array, rough: Array, lines: Array, band: Any, y: int, x: int, index: int
) -> None:
    """Turn a block's excesses in `values` into its numbers, given the `index` of its codeword."""
    for i in range(4):
        at = u(band.start + (y + (i >> 1)) * band.stride + x + (i & 1))
        size = values[at] + ((index >> (6 - 2 * i)) & 3)
        values[at] = -size if lines[i >> 1, u(x + (i & 1))] < 0 else size
        rough[at] = clamp(size, 99)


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
