"""Probabilities as integer log-odds, in which a model adds up its evidence."""

import numpy as np

from imgquant._kernels.compile import i64, inline, u
from imgquant._kernels.lanes import bit_length
from imgquant._types import Array

LIMIT = 2559  # Log-odds are in units of 1/256, so this is about 22,000 to 1.
_GROWTH = 4_311_777_323  # e^(1/256) × 2³²


def _squash_table() -> Array:
    odds, upper = 1 << 32, []
    for _ in range(LIMIT + 1):
        upper.append((odds << 16) // (odds + (1 << 32)))
        odds = (odds * _GROWTH) >> 32
    return np.array([65536 - p for p in upper[:0:-1]] + upper, np.uint16)


_SQUASH = _squash_table()
_RATES = np.array([900 // (uses + 4) + 24 for uses in range(64)], np.int32)


@inline
def clamp(value: int, limit: int) -> int:
    value = value if value < limit else limit
    return value if value > -limit else -limit


@inline
def log_scale(amount: int) -> int:
    """0, 1, 2, 3, 4, and from there four steps to each doubling of `amount` + 4."""
    length = bit_length(amount + 4)
    return 4 * length - 16 + ((amount + 4) >> (length - 3))


@inline
def squash(log_odds: int) -> int:
    """The probability, out of 65,536."""
    return i64(_SQUASH[u(clamp(log_odds, LIMIT) + LIMIT)])


@inline
def evidence(cell: int) -> int:
    """The log-odds that a context has learnt. Its cell, at first 0, also counts its uses."""
    return cell >> 14


@inline
def learn(cell: int, miss: int) -> int:
    """The cell after a bit was `miss` / 65,536 above its probability. New cells move most."""
    uses = cell & 63
    return cell + (((miss * _RATES[u(uses)]) >> 8) << 6) + (uses < 63)
