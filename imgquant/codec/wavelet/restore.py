"""From a stripe's numbers back to wavelet coefficients."""

from typing import Any

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._types import Array
from imgquant.codec.wavelet.chroma import add_prediction, fit_gains, gain_scratch, is_predictable
from imgquant.codec.wavelet.layout import Stripe
from imgquant.codec.wavelet.steps import Steps, coarseness

TOP_DIGIT = 3
_RUN = 16  # Columns that are tested for zeros at once.


def restore(values: Array, stripe: Stripe, steps: Steps, planes: Array) -> None:
    """Write the coefficients that a stripe's `values` stand for into the zeroed `planes`."""
    _restore(
        values, stripe.bands, steps.by_band, steps.cells, steps.prediction,
        (steps.tables.transitions, steps.tables.codebook), gain_scratch(stripe), planes,
    )  # fmt: skip


@inline
def restore_block(
    values: Array, band: Any, y: int, x: int, state: int, steps: Array, cells: Array, book: Any,
    planes: Array, origin: int,
) -> tuple[int, int]:  # fmt: skip
    """Write a block's coefficients, unless all are zero. Returns its index and the next state."""
    at, below = band.start + y * band.stride + x, band.start + (y + 1) * band.stride + x
    block = values[u(at)], values[u(at + 1)], values[u(below)], values[u(below + 1)]
    (transitions, codebook), index, after = book, 0, 0
    if block[0] | block[1] | block[2] | block[3]:
        after = state
        for value in block:
            index = 4 * index + _digit(abs(i64(value)), len(codebook))
            after = i64(transitions[u(after), u(value & 1)])
        step = steps[u(coarseness(cells, band, y, x))]
        for i in range(4):
            row, column = y + (i >> 1), x + (i & 1)
            if row < band.height and column < band.width:
                size = abs(i64(block[i]))
                size = codebook[u(state), u(index), i] + 256 * (size - _digit(size, len(codebook)))
                size = (size * step + 32768) >> 16
                down = band.top - origin + (row << (band.level + 1))
                planes[u(band.channel), u(down), u(band.left + column)] = (
                    -size if block[i] < 0 else size
                )
    return index, after


@inline
def _digit(size: int, states: int) -> int:
    """With several states, a digit must be as odd or even as its number."""
    top = TOP_DIGIT if states == 1 else 2 + (size & 1)
    return size if size < top else top


@kernel
def _restore(
    values: Array, bands: Array, steps: Array, cells: Array, prediction: Any,
    book: Any, gains: Any, planes: Array,
) -> None:  # fmt: skip
    origin, (predicts, step, neutral) = i64(0), prediction
    for number in range(len(bands)):
        band = bands[number]
        own = steps[band.channel, band.level, band.orientation]
        for y in range(0, band.rows, 2):
            state = i64(0)
            for left in range(0, band.columns, _RUN):
                at, used = band.start + y * band.stride + left, left + _RUN > band.columns
                if not used:
                    for i in range(_RUN):
                        used |= (values[u(at + i)] | values[u(at + band.stride + i)]) != 0
                if not used:
                    state = i64(0)
                    continue
                for x in range(left, min(left + _RUN, band.columns), 2):
                    _, state = restore_block(
                        values, band, y, x, state, own, cells, book, planes, origin
                    )
        if predicts and is_predictable(band) and band.orientation == 3:
            fit_gains(planes, origin, bands, number - 2, step, neutral, gains)
            add_prediction(planes, origin, bands, number - 2, gains, i64(1))
