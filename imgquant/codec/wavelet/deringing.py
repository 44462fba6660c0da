"""A small filter that mends ringing in a plane after decoding."""

import numpy as np

from imgquant._kernels.compile import i32, i64, inline, kernel, u
from imgquant._types import Array
from imgquant.codec.wavelet.parameters import FILTER_WEIGHTS
from imgquant.codec.wavelet.steps import CELL_LEVEL, Steps

# The filter looks at pairs of pixels on opposite sides, (down, across) from each pixel.
_TAPS = ((0, 1), (1, 0), (1, 1), (1, -1), (0, 2), (2, 0))
_REACH = 2
_WEIGHT_BITS = 8
_FITTED_PIXELS = 14_000


def fit_filter(decoded: Array, original_rows: Array, steps: Steps, taps: int) -> Array:
    """The weights (FILTER_WEIGHTS,) that bring a plane (H, W) nearest to the original.

    `original_rows` are that plane's `fitted_rows` before they were coded. Only the first
    `taps` are used.
    """
    rows = fitted_rows(*decoded.shape)
    terms = np.zeros((2 * taps + 1, len(rows), decoded.shape[1]), np.int32)
    _filter_terms(
        decoded, rows, limits(steps), steps.cells, np.empty((2, decoded.shape[1]), np.int32), terms
    )
    terms[-1] = original_rows - decoded[rows]
    # Whole numbers this small add up exactly, in whatever order BLAS takes them.
    flat = (terms.reshape(len(terms), -1) >> max(0, steps.step.bit_length() - 18)).astype(
        np.float64
    )
    products = flat @ flat.T
    gram, wanted = products[:-1, :-1], products[:-1, -1]
    gram += np.eye(len(gram)) * (1e-4 * gram.diagonal().mean() + 1)
    weights = np.zeros(len(gram))
    for i in range(len(gram)):  # Each weight makes up for the rounding of those before it.
        free = np.linalg.solve(gram[i:, i:], wanted[i:] - gram[i:, :i] @ weights[:i])
        weights[i] = np.rint(free[0] * (1 << _WEIGHT_BITS)).clip(-127, 127) / (1 << _WEIGHT_BITS)
    return np.pad(weights * (1 << _WEIGHT_BITS), (0, FILTER_WEIGHTS - 2 * taps)).astype(np.int8)


def fitted_rows(height: int, width: int) -> Array:
    """The rows on which a filter is fitted. Their spacing is odd, so they meet every phase."""
    return np.arange(_REACH, height - _REACH, (height * width // _FITTED_PIXELS) | 1)


def limits(steps: Steps) -> Array:
    """(2, coarsenesses): differences count only up to these, so that edges stay sharp."""
    step = np.minimum(steps.by_coarseness[0] >> 8, 1 << 17)
    return np.array([(3 * step) >> 3, (7 * step) >> 2], np.int32)


@inline
def fill_bounds(limits: Array, cells: Array, y: int, bounds: Array) -> None:
    """Put the two `limits` of each sample of row `y` in `bounds` (2, W)."""
    for x in range(bounds.shape[1]):
        cell = cells[u(y >> CELL_LEVEL), u(x >> CELL_LEVEL)]
        bounds[0, x], bounds[1, x] = limits[0, cell], limits[1, cell]


@inline
def filter_row(plane: Array, y: int, weights: Array, bounds: Array, line: Array) -> None:
    """Put row `y` of `plane` (H, W), filtered, in `line`."""
    for x in range(len(line)):
        line[x] = 0
    for tap in range(len(_TAPS) if _REACH <= y < len(plane) - _REACH else 0):
        for_low, for_high = i64(weights[2 * tap]), i64(weights[2 * tap + 1])
        if for_low or for_high:
            _add_tap(plane, y, tap, bounds, for_low, for_high, line)
    row = plane[y]
    for x in range(len(line)):
        line[x] = row[x] + (line[x] >> _WEIGHT_BITS)


@inline
def _add_tap(
    plane: Array, y: int, tap: int, bounds: Array, for_low: int, for_high: int, sums: Array
) -> None:
    down, across = _TAPS[tap]
    one, other = plane[y + down, _REACH + across :], plane[y - down, _REACH - across :]
    row, inner = plane[y, _REACH:], sums[_REACH:]
    low, high = bounds[0, _REACH:], bounds[1, _REACH:]
    for x in range(len(sums) - 2 * _REACH):
        a, b = i32(one[x] - row[x]), i32(other[x] - row[x])
        inner[x] += for_low * (_within(a, low[x]) + _within(b, low[x]))
        inner[x] += for_high * (_within(a, high[x]) + _within(b, high[x]))


@inline
def _within(value: int, limit: int) -> int:
    """`clamp`, kept to 32 bits so that it vectorises."""
    floor = i32(-limit)
    value = value if value < limit else limit
    return value if value > floor else floor


@kernel
def _filter_terms(
    plane: Array, rows: Array, limits: Array, cells: Array, bounds: Array, terms: Array
) -> None:
    for i in range(len(rows)):
        fill_bounds(limits, cells, rows[i], bounds)
        for term in range(len(terms) - 1):
            is_high = term & 1
            _add_tap(plane, rows[i], term >> 1, bounds, 1 - is_high, is_high, terms[term, i])
