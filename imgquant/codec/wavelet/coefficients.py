"""Entropy coding of a stripe's quantised coefficients.

The magnitudes around a coefficient, in its own band and in those coded before, foretell its own.
Each decision sums the log-odds of a few contexts, which start at fitted priors and keep learning.
"""

from typing import Any

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._kernels.lanes import bit_length
from imgquant._types import Array
from imgquant.codec.logistic import clamp, log_scale, squash
from imgquant.codec.rangecoder import Coder, code_bit, finish, start
from imgquant.codec.wavelet.layout import Stripe
from imgquant.codec.wavelet.tables import Tables

FEATURES = 12
RATE = 24
CELL_BITS = 14  # Cells hold log-odds more finely than they are used, so that small changes add up.

_EVEN_ODDS = 32768
_MAX_KNOWN = 1023
_MAX_EXPONENT = 27
_BUSY_BLOCK = 20  # From this level on, a block is seldom empty, and has no flag to say so.
_SPAN = 16  # Columns. One flag can say that so many are empty, which saves time more than bits.
_BUSY_SPAN = 9
_LEVELS = 64
_COARSE = 8
_MIXES = 9 * _COARSE * _COARSE

# The first cell of each table of contexts. Cell 0 stands in where a decision has only two.
_SPAN_FLAG = 1
_SPAN_BAND = _SPAN_FLAG + 9 * _BUSY_SPAN
_FLAG = _SPAN_BAND + 12
_FLAG_MIX = _FLAG + 3 * _BUSY_BLOCK
_DIGIT = _FLAG_MIX + _MIXES
_DIGIT_MIX = _DIGIT + 2 * 8 * _LEVELS * 3
_BAND = _DIGIT_MIX + _MIXES * 3
_EXPONENT = _BAND + 12 * 3
_EXPONENT_ALONE = _EXPONENT + 16 * _LEVELS
_MANTISSA = _EXPONENT_ALONE + 32
_SIGN_NEAR = _MANTISSA + 32
_SIGN_FAR = _SIGN_NEAR + 8 * 81
_SIGN_GUIDED = _SIGN_FAR + 8 * 81
# Version 2 has these too: for odd states, whose codewords lie half a step lower, and for flags.
_ODD_DIGIT = _SIGN_GUIDED + 12 * 27
_FLAG_STATE = _ODD_DIGIT + _DIGIT_MIX - _DIGIT
CELLS = _FLAG_STATE + 8 * _BUSY_BLOCK


def encode(values: Array, stripe: Stripe, tables: Tables) -> bytes:
    buffer = np.empty(stripe.size // 2 + 64, np.uint8)
    while (length := write(values, stripe, tables, buffer, first_cells(tables))) > len(buffer):
        buffer = np.empty(length, np.uint8)
    return buffer[:length].tobytes()


def write(
    values: Array, stripe: Stripe, tables: Tables, buffer: Array, cells: Array, rate: int = RATE
) -> int:
    """Code into `buffer`, while `cells` learn at `rate`; return the length that is needed."""
    return _encode(
        values,
        buffer,
        stripe.bands,
        (tables.weights, tables.transitions),
        cells,
        rate,
        _scratch(stripe),
    )


def decode(data: bytes, stripe: Stripe, tables: Tables) -> Array | None:
    """The stripe's numbers (size,); None unless `data` was just enough."""
    values, buffer = np.zeros(stripe.size, np.int32), np.frombuffer(data, np.uint8).copy()
    cells = first_cells(tables)
    used = _decode(
        values,
        buffer,
        stripe.bands,
        (tables.weights, tables.transitions),
        cells,
        RATE,
        _scratch(stripe),
    )
    return values if used == len(data) else None


def first_cells(tables: Tables) -> Array:
    return tables.priors << CELL_BITS


def _scratch(stripe: Stripe) -> tuple[Array, ...]:
    flat = np.zeros((3, stripe.size), np.int16)
    return *flat, np.zeros(2 * int(stripe.bands["stride"].max()), np.int32)


@inline
def _decide(
    coder: Coder, model: Any, first: int, second: int, third: int, bit: int
) -> tuple[Coder, int]:
    """Code one bit with the evidence of three cells, and let them learn from it."""
    buffer, decoding, cells, rate = model
    a, b, c = cells[u(first)], cells[u(second)], cells[u(third)]
    probability = squash((a + b + c) >> CELL_BITS)
    coder, bit = code_bit(coder, buffer, decoding, probability, bit)
    change = (((bit << 16) - probability) * rate) >> 4
    cells[u(first)], cells[u(second)], cells[u(third)] = a + change, b + change, c + change
    return coder, bit


@inline
def _coarse(expected: int) -> int:
    return clamp(bit_length(expected >> 1), _COARSE - 1)


@inline
def _code_excess(coder: Coder, model: Any, level: int, number: int) -> tuple[Coder, int]:
    """A number from 1 up: its length in unary, then its bits."""
    length, exponent, more = bit_length(number), 0, 1
    while more and exponent < _MAX_EXPONENT:
        cell = _EXPONENT + clamp(exponent, 15) * _LEVELS + level
        longer = i64(length > exponent + 1)
        coder, more = _decide(coder, model, cell, _EXPONENT_ALONE + exponent, i64(0), longer)
        exponent += more
    found = 1
    for shift in range(exponent - 1, -1, -1):
        bit = (number >> shift) & 1
        if found == 1:
            coder, bit = _decide(coder, model, _MANTISSA + exponent, _MANTISSA, i64(0), bit)
        else:
            coder, bit = code_bit(coder, model[0], model[1], i64(_EVEN_ODDS), bit)
        found = 2 * found + bit
    return coder, found


@inline
def _code_sign(
    coder: Coder, model: Any, signs: Array, band: Any, at: int, negative: int
) -> tuple[Coder, int]:
    s, guide = band.stride, band.guide - band.start
    left, above = signs[u(at - 1)], signs[u(at - s)]
    corner, right = signs[u(at - s - 1)], signs[u(at - s + 1)]
    base = 81 * (4 * (band.level > 0) + band.orientation) + 40 + 27 * left + 9 * above
    # Do the signs nearby agree with those of the guiding band, or oppose them?
    accord = left * signs[u(at + guide - 1)] + above * signs[u(at + guide - s)]
    accord += corner * signs[u(at + guide - s - 1)] + right * signs[u(at + guide - s + 1)]
    guided = 27 * (4 * band.channel + band.orientation) + 13 + 9 * signs[u(at + guide)] + accord
    far = 3 * signs[u(at - 2)] + signs[u(at - 2 * s)]
    near = _SIGN_NEAR + base + 3 * corner + right
    return _decide(coder, model, near, _SIGN_FAR + base + far, _SIGN_GUIDED + guided, negative)


@inline
def _code_span(
    coder: Coder, model: Any, values: Array, known: Array, hints: Array, band: Any, first: int
) -> tuple[Coder, int]:
    """Whether a row of blocks may hold anything. It is only said where all is quiet."""
    s, expected, used = band.stride, 0, 0
    for i in range(_SPAN):
        expected += hints[i] + hints[u(s + i)] + 32 * known[u(first - s + i)]
    expected += 32 * (known[u(first - 1)] + known[u(first + s - 1)])
    level = log_scale(expected >> 2)
    if level >= _BUSY_SPAN:
        return coder, i64(1)
    if not model[1]:
        for i in range(_SPAN):
            used |= values[u(first + i)] | values[u(first + s + i)]
    cell = _SPAN_FLAG + (3 * band.channel + clamp(band.level, 2)) * _BUSY_SPAN + level
    return _decide(
        coder, model, cell, _SPAN_BAND + 4 * band.channel + band.orientation, i64(0), i64(used != 0)
    )


@inline
def _foretell(blurred: Array, band: Any, weights: Array, y: int, hints: Array) -> None:
    """What other bands say about row `y`. Those that are missing or not yet coded hold zeros."""
    place = y * band.stride
    parent = blurred[band.parent + (y >> 1) * band.parent_stride :]
    sibling, other_sibling = blurred[band.sibling + place :], blurred[band.other_sibling + place :]
    twin, other_twin = blurred[band.twin + place :], blurred[band.other_twin + place :]
    a, b, c, d, e = weights[7], weights[8], weights[9], weights[10], weights[11]
    for half in range(band.columns >> 1):
        hints[2 * half] = hints[2 * half + 1] = a * parent[half]
    for x in range(band.columns):
        said = hints[x] + b * sibling[x] + c * other_sibling[x] + d * twin[x] + e * other_twin[x]
        hints[x] = np.int32(said) >> 4


@inline
def _blur(known: Array, band: Any, blurred: Array) -> None:
    for y in range(band.rows):
        at = band.start + y * band.stride
        above, row, below = (
            known[at - band.stride - 1 :],
            known[at - 1 :],
            known[at + band.stride - 1 :],
        )
        target = blurred[at:]
        for x in range(band.columns):
            corners = above[x] + above[x + 2] + below[x] + below[x + 2]
            edges = above[x + 1] + below[x + 1] + row[x] + row[x + 2]
            target[x] = corners + 2 * edges + 8 * row[x + 1]


@inline
def _code(
    values: Array, buffer: Array, decoding: bool, bands: Array, tables: Any, cells: Array,
    rate: int, scratch: Any,
) -> int:  # fmt: skip
    known, signs, blurred, hints = scratch
    all_weights, transitions = tables
    model = buffer, decoding, cells, rate
    coder = start(buffer, decoding)
    for band in bands:
        s, used = band.stride, 0
        if not decoding:
            for value in values[band.start : band.start + band.rows * s]:
                used |= value
        coder, used = code_bit(coder, buffer, decoding, i64(_EVEN_ODDS), i64(used != 0))
        if not used:
            continue
        weights = all_weights[band.channel, band.orientation]
        w0, w1, w2, w3, w4 = weights[0], weights[1], weights[2], weights[3], weights[4]
        w5, w6 = weights[5], weights[6]
        group = (3 * band.channel + clamp(band.level, 2)) * _COARSE * _COARSE
        own = _BAND + 3 * (4 * band.channel + band.orientation)
        for y in range(0, band.rows, 2):
            _foretell(blurred, band, weights, y, hints)
            _foretell(blurred, band, weights, y + 1, hints[s:])
            resume = state = 0
            for x in range(0, band.columns, 2):
                first = band.start + y * s + x
                if x < resume:
                    continue
                if x % _SPAN == 0 and x + _SPAN <= band.columns:
                    coder, used = _code_span(coder, model, values, known, hints[x:], band, first)
                    if not used:
                        resume, state = x + _SPAN, 0
                        continue
                near = w0 * (known[u(first - 1)] + known[u(first + s - 1)])
                near += w1 * (known[u(first - s)] + known[u(first - s + 1)])
                near += w2 * known[u(first - s - 1)] + w3 * known[u(first - s + 2)]
                near += w4 * (known[u(first - 2)] + known[u(first + s - 2)])
                near += w5 * (known[u(first - 2 * s)] + known[u(first - 2 * s + 1)])
                far = hints[u(x)] + hints[u(x + 1)] + hints[u(s + x)] + hints[u(s + x + 1)]
                level = log_scale((near + far) >> 1)
                pending = 0  # Whether the block is known to hold a number that has not come yet.
                if level < _BUSY_BLOCK:
                    pending = values[u(first)] | values[u(first + 1)]
                    pending |= values[u(first + s)] | values[u(first + s + 1)]
                    mix = _FLAG_MIX + group + _COARSE * _coarse(near) + _coarse(far)
                    cell = _FLAG + band.channel * _BUSY_BLOCK + level
                    by_state = _FLAG_STATE + state * _BUSY_BLOCK + level if state else 0
                    coder, pending = _decide(coder, model, cell, mix, by_state, i64(pending != 0))
                    if not pending:
                        state = 0
                        continue

                is_empty = True
                for i in range(4):
                    offset = (i >> 1) * s + (i & 1)
                    at = first + offset
                    near = w0 * known[u(at - 1)] + w1 * known[u(at - s)] + w2 * known[u(at - s - 1)]
                    near += w3 * known[u(at - s + 1)] + w4 * known[u(at - 2)]
                    near += w5 * known[u(at - 2 * s)] + w6 * known[u(at + s - 1)]
                    far = i64(hints[u(x + offset)])
                    level = clamp(log_scale(near + far), _LEVELS - 1)
                    cell = (_ODD_DIGIT if state & 1 else _DIGIT) + 3 * (
                        ((band.channel > 0) * 8 + 4 * pending + i) * _LEVELS + level
                    )
                    mix = _DIGIT_MIX + 3 * (group + _COARSE * _coarse(near) + _coarse(far))
                    value = i64(values[u(at)])
                    size, more = i64(pending and i == 3), 1
                    while more and size < 3:
                        larger = i64(abs(value) > size)
                        coder, more = _decide(
                            coder, model, cell + size, mix + size, own + size, larger
                        )
                        size += more
                    if size == 3:
                        coder, size = _code_excess(coder, model, level, abs(value) - 2)
                        size += 2
                    # In version 2, contexts see magnitudes in half steps.
                    seen = size if len(transitions) == 1 else 2 * size - (state & 1)
                    state = i64(transitions[u(state), u(size & 1)])
                    if size == 0:
                        continue
                    coder, negative = _code_sign(coder, model, signs, band, at, i64(value < 0))
                    known[u(at)], signs[u(at)] = clamp(seen, _MAX_KNOWN), 1 - 2 * negative
                    values[u(at)], pending, is_empty = size * (1 - 2 * negative), 0, False
                state = 0 if is_empty else state
            if decoding and coder[3] > len(buffer):
                return -1
        _blur(known, band, blurred)
    return finish(coder, buffer, decoding)


# Two kernels, so that the writer need not wait for each bit as the reader must.
@kernel
def _encode(
    values: Array,
    buffer: Array,
    bands: Array,
    tables: Any,
    cells: Array,
    rate: int,
    scratch: Any,
) -> int:
    return _code(values, buffer, False, bands, tables, cells, rate, scratch)


@kernel
def _decode(
    values: Array,
    buffer: Array,
    bands: Array,
    tables: Any,
    cells: Array,
    rate: int,
    scratch: Any,
) -> int:
    return _code(values, buffer, True, bands, tables, cells, rate, scratch)
