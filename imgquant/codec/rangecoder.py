"""A binary arithmetic coder, in integers alone.

One function both writes and reads, so each model is written once and its two directions cannot
disagree. A coder's state is the tuple (low, high, code, position). Bytes beyond the end of the
buffer are neither read nor written: the caller finds the position past the end.
"""

from typing import TypeAlias

from imgquant._kernels.compile import i64, inline, u
from imgquant._types import Array

Coder: TypeAlias = tuple[int, int, int, int]

PROBABILITY_BITS = 16
_WORD = 0xFFFFFFFF


@inline
def start(buffer: Array, decoding: bool) -> Coder:
    code = position = i64(0)
    while decoding and position < 4:
        code = (code << 8) | (buffer[position] if position < len(buffer) else 0)
        position += 1
    return i64(0), i64(_WORD), code, position


@inline
def code_bit(
    coder: Coder, buffer: Array, decoding: bool, probability: int, bit: int
) -> tuple[Coder, int]:
    """Write `bit`, or read one. `probability`, from 1 to 65,535, is that of a 1."""
    low, high, code, position = coder
    middle = low + (((high - low) * probability) >> PROBABILITY_BITS)
    bit = i64(code <= middle) if decoding else bit
    ones = -bit  # A mask, not a branch: the bit is by design hard to predict.
    high += (middle - high) & ones
    low += (middle + 1 - low) & ~ones
    while (low ^ high) >> 24 == 0:
        code = (code << 8) & _WORD
        if position < len(buffer):
            if decoding:
                code |= buffer[u(position)]
            else:
                buffer[u(position)] = low >> 24
        position += 1
        low, high = (low << 8) & _WORD, ((high << 8) & _WORD) | 255
    return (low, high, code, position), bit


@inline
def finish(coder: Coder, buffer: Array, decoding: bool) -> int:
    """Close the stream, and return its length. A decoder must have used exactly its bytes."""
    low, _, _, position = coder
    if not decoding:
        for shift in range(24, -8, -8):
            if position < len(buffer):
                buffer[position] = (low >> shift) & 255
            position += 1
    return position
