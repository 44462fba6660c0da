"""From a stripe's numbers back to wavelet coefficients."""

from typing import Any

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._types import Array
from imgquant.codec.logistic import clamp
from imgquant.codec.wavelet.chroma import add_prediction, fit_gains, gain_scratch, is_predictable
from imgquant.codec.wavelet.layout import Stripe
from imgquant.codec.wavelet.steps import Steps, coarseness

TOP_DIGIT = 3
_RUN = 16  # Columns that are tested for zeros at once.


def restore(values: Array, stripe: Stripe, steps: Steps, planes: Array) -> None:
    """Write the coefficients that a stripe's `values` stand for into the zeroed `planes`."""
    _restore(
        values, stripe.bands, steps.by_band, steps.cells, steps.prediction,
        steps.tables.codebook, gain_scratch(stripe), planes,
    )  # fmt: skip


@inline
def restore_block(
    values: Array, band: Any, y: int, x: int, steps: Array, cells: Array, codebook: Array,
    planes: Array, origin: int,
) -> int:  # fmt: skip
    """Write a block's coefficients, unless they are all zero; return the index of its codeword."""
    at, below = band.start + y * band.stride + x, band.start + (y + 1) * band.stride + x
    block = values[u(at)], values[u(at + 1)], values[u(below)], values[u(below + 1)]
    index = 0
    if block[0] | block[1] | block[2] | block[3]:
        for value in block:
            index = 4 * index + clamp(abs(i64(value)), TOP_DIGIT)
        step = steps[u(coarseness(cells, band, y, x))]
        for i in range(4):
            row, column = y + (i >> 1), x + (i & 1)
            if row < band.height and column < band.width:
                size = abs(i64(block[i]))
                size = codebook[u(index), i] + 256 * (size - clamp(size, TOP_DIGIT))
                size = (size * step + 32768) >> 16
                down = band.top - origin + (row << (band.level + 1))
                planes[u(band.channel), u(down), u(band.left + column)] = (
                    -size if block[i] < 0 else size
                )
    return index


@kernel
def _restore(
    values: Array, bands: Array, steps: Array, cells: Array, prediction: Any,
    codebook: Array, gains: Any, planes: Array,
) -> None:  # fmt: skip
    origin, (predicts, step, neutral) = i64(0), prediction
    for number in range(len(bands)):
        band = bands[number]
        own = steps[band.channel, band.level, band.orientation]
        for y in range(0, band.rows, 2):
            for left in range(0, band.columns, _RUN):
                at, used = band.start + y * band.stride + left, left + _RUN > band.columns
                if not used:
                    for i in range(_RUN):
                        used |= (values[u(at + i)] | values[u(at + band.stride + i)]) != 0
                for x in range(left, min(left + _RUN, band.columns) if used else left, 2):
                    restore_block(values, band, y, x, own, cells, codebook, planes, origin)
        if predicts and is_predictable(band) and band.orientation == 3:
            fit_gains(planes, origin, bands, number - 2, step, neutral, gains)
            add_prediction(planes, origin, bands, number - 2, gains, i64(1))
