"""The 9/7 wavelet transform, in place and in integers, so that it inverts exactly.

At level l, counted from 0, the low-pass image is every 2^l-th row of the leftmost columns. Its even
rows and left half become the next level's.
"""

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array

_LIFTS = (-103949, -3472, 57862, 29066)  # Out of 65,536. They change odd and even samples in turn.
_SAMPLES_PER_TASK = 1 << 19


def shrunk(length: int, level: int) -> int:
    """The length of a side in the low-pass image at `level`."""
    return -(-length >> level)


def forward(planes: Array, levels: int) -> None:
    """Transform int32 `planes` (C, H, W)."""
    for level in range(levels):
        _across(planes, level, 1)
        _down(planes, level, 1)


def inverse(planes: Array, levels: int) -> None:
    for level in reversed(range(levels)):
        _down(planes, level, -1)
        _across(planes, level, -1)


def _down(planes: Array, level: int, direction: int) -> None:
    height, width = (shrunk(length, level) for length in planes.shape[1:])
    size = max(_SAMPLES_PER_TASK // (len(planes) * height), min(-(-width // 2), 1024))
    map_chunks(lambda a, b: _lift_columns(planes, 1 << level, height, a, b, direction), width, size)


def _across(planes: Array, level: int, direction: int) -> None:
    height, width = (shrunk(length, level) for length in planes.shape[1:])

    def work(start: int, stop: int) -> None:
        _lift_rows(planes, 1 << level, start, stop, np.empty(width, np.int32), direction)

    map_chunks(work, height, _SAMPLES_PER_TASK // (len(planes) * width) + 1)


@inline
def _lift(target: Array, before: Array, after: Array, lift: int, direction: int) -> None:
    factor = i64(np.int32(_LIFTS[lift]))
    if direction > 0:
        for i in range(len(target)):
            target[i] += (i64(np.int32(before[i] + after[i])) * factor + 32768) >> 16
    else:
        for i in range(len(target)):
            target[i] -= (i64(np.int32(before[i] + after[i])) * factor + 32768) >> 16


@kernel
def _lift_columns(
    planes: Array, step: int, height: int, start: int, stop: int, direction: int
) -> None:
    """All four lifts in one sweep down the image, each a row behind the one before."""
    for channel in range(len(planes) if height > 1 else 0):
        for front in range(1 if direction > 0 else 0, height + 3, 2):
            for lag in range(4):
                row = front - lag
                if 0 <= row < height:
                    above, below = row - 1 if row else 1, row + 1 if row + 1 < height else row - 1
                    _lift(
                        planes[channel, row * step, start:stop],
                        planes[channel, above * step, start:stop],
                        planes[channel, below * step, start:stop],
                        lag if direction > 0 else 3 - lag,
                        direction,
                    )


@kernel
def _lift_rows(
    planes: Array, step: int, start: int, stop: int, line: Array, direction: int
) -> None:
    width = len(line)
    odds = width // 2
    evens = width - odds
    for channel in range(len(planes) if width > 1 else 0):
        for y in range(start, stop):
            row = planes[channel, y * step]
            even, odd = row[:evens], row[evens:width]
            if direction > 0:
                _copy(row, line)
                for i in range(evens):
                    even[i] = line[2 * i]
                for i in range(odds):
                    odd[i] = line[2 * i + 1]
            for turn in range(4):
                lift = turn if direction > 0 else 3 - turn
                # A sample at either end is mirrored, and so has the same neighbour twice.
                if lift & 1:
                    _lift(even[1:odds], odd, odd[1:], lift, direction)
                    _lift(even[:1], odd, odd, lift, direction)
                    _lift(even[odds:], odd[odds - 1 :], odd[odds - 1 :], lift, direction)
                else:
                    _lift(odd[: evens - 1], even, even[1:], lift, direction)
                    _lift(odd[evens - 1 :], even[evens - 1 :], even[evens - 1 :], lift, direction)
            if direction < 0:
                for i in range(odds):
                    line[2 * i], line[2 * i + 1] = even[i], odd[i]
                if evens > odds:
                    line[width - 1] = even[odds]
                _copy(line, row[:width])


@inline
def _copy(source: Array, target: Array) -> None:
    for i in range(len(target)):
        target[i] = source[i]
