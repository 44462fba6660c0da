"""Predicting the detail of colour from the detail of brightness.

Along an edge, colour and brightness change in much the same ratio at every scale. So the ratio that
a place had one level up, which the decoder already knows, predicts its colour at this level. That
costs no bytes, and gives sharp coloured edges even where no colour detail is stored at all.

Left alone, a ratio would spread from a coloured object to the black text beside it. So the file
marks the cells whose fine detail is neutral, and nothing is predicted there.
"""

from typing import Any

import numpy as np

from imgquant._kernels.compile import i32, i64, inline, u
from imgquant._types import Array
from imgquant.codec.logistic import clamp
from imgquant.codec.wavelet.layout import Stripe, band_row
from imgquant.codec.wavelet.steps import CELL_LEVEL

_GAIN_BITS = 8
_MAX_GAIN = 4 << _GAIN_BITS
_DROPPED_BITS = 6  # So that sums of products stay far inside 64 bits.


def gain_scratch(stripe: Stripe) -> tuple[Array, Array, Array]:
    """Room for a level's gains, for their sums along a row, and for a row of them."""
    rows, columns = int(stripe.bands["rows"].max()) + 4, int(stripe.bands["columns"].max()) + 8
    gains = np.empty(rows * columns // 16, np.int32)
    return gains, np.empty((2, columns), np.int64), np.empty(columns, np.int32)


@inline
def is_predictable(band: Any) -> bool:
    """Whether `band` is of colour, and has a level above it."""
    return band.channel > 0 and band.parent != band.start


@inline
def _meets(neutral: Array, band: Any, row: int, column: int) -> bool:
    """Whether a band's square of 4×4 coefficients meets a neutral cell."""
    side = band.level + 3
    top = (((band.top >> (band.level + 1)) << (band.level + 1)) + (row << side)) >> CELL_LEVEL
    left, span = (column << side) >> CELL_LEVEL, max((1 << side) >> CELL_LEVEL, 1)
    for y in range(top, min(top + span, neutral.shape[0])):
        for x in range(left, min(left + span, neutral.shape[1])):
            if neutral[y, x]:
                return True
    return False


@inline
def fit_gains(
    planes: Array, origin: int, bands: Array, first: int, step: int, neutral: Array, scratch: Any
) -> None:
    """Fit the gains of the three bands from `first` on: one for each square of 4×4 coefficients.

    Each is the least-squares ratio of colour to brightness over 4×4 places of the level above.
    """
    band, (gains, sums, _) = bands[first], scratch
    across = (band.columns + 3) >> 2
    # Brightness that is faint beside the step is mostly noise, and must not set the ratio.
    damping = ((step >> (8 + _DROPPED_BITS)) + 1) ** 2
    products, energies = sums[0], sums[1]
    for row in range((band.rows + 3) >> 2):
        for x in range(2 * across + 2):
            products[x] = energies[x] = 0
        for parent in bands[first - 3 : first]:
            for y in range(max(2 * row - 1, 0), min(2 * row + 3, parent.height)):
                luma = planes[band_row(origin, parent, i64(0), y)]
                color = planes[band_row(origin, parent, parent.channel, y)]
                for x in range(len(luma)):
                    brightness = i64(luma[x] >> _DROPPED_BITS)
                    products[u(x + 1)] += brightness * i64(color[x] >> _DROPPED_BITS)
                    energies[u(x + 1)] += brightness * brightness
        for column in range(across):
            product, energy = 0, damping
            for x in range(2 * column, 2 * column + 4):
                product += products[u(x)]
                energy += energies[u(x)]
            if product and _meets(neutral, band, row, column):
                product = 0
            gain = (product << _GAIN_BITS) // energy if product else 0
            gains[u(row * across + column)] = clamp(gain, _MAX_GAIN)


@inline
def add_prediction(
    planes: Array, origin: int, bands: Array, first: int, scratch: Any, sign: int
) -> None:
    """Add `sign` × the prediction to the three bands from `first` on."""
    gains, _, line = scratch
    across = (bands[first].columns + 3) >> 2
    for row in range((bands[first].rows + 3) >> 2):
        for column in range(across):
            gain = gains[u(row * across + column)]
            for i in range(4):
                line[u(4 * column + i)] = gain
        for band in bands[first : first + 3]:
            for y in range(4 * row, min(4 * row + 4, band.height)):
                luma = planes[band_row(origin, band, i64(0), y)]
                color = planes[band_row(origin, band, band.channel, y)]
                for x in range(len(luma)):
                    color[x] += i32(sign) * i32(line[x] * (luma[x] >> _GAIN_BITS))
