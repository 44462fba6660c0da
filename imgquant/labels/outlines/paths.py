"""Curves as the text of SVG paths, in relative whole numbers."""

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._types import Array
from imgquant.labels.outlines.curves import Curves

_MOVE, _LINE, _ACROSS, _DOWN, _CURVE, _CURVE_ON, _CLOSE, _SPACE, _MINUS, _ZERO = b"mlhvqtz -0"
_MAX_BYTES_PER_CONTROL = 48  # Four numbers of ten digits, with their signs and a command.


def path_text(curves: Curves, sides: Array, bounds: Array, runs: Array, close: bool) -> bytes:
    """The `d` of a path, with a subpath for each of `runs` (n,).

    Run i is `sides[bounds[i] : bounds[i + 1]]`, where side 2j is curve j, and 2j + 1 its reverse.
    """
    controls = _count_controls(curves.bounds, sides, bounds, runs)
    text = np.empty(_MAX_BYTES_PER_CONTROL * controls, np.uint8)
    size = _write_path(curves.controls, curves.bounds, sides, bounds, runs, close, text)
    return text[:size].tobytes()


@kernel
def _count_controls(starts: Array, sides: Array, bounds: Array, runs: Array) -> int:
    count = 0
    for run in runs:
        for side in sides[bounds[run] : bounds[run + 1]]:
            count += starts[(side >> 1) + 1] - starts[side >> 1]
    return count


@kernel
def _write_path(
    controls: Array, starts: Array, sides: Array, bounds: Array, runs: Array, close: bool,
    text: Array,
) -> int:  # fmt: skip
    size = x = y = 0
    for run in runs:
        command = _MOVE
        for position in range(bounds[run], bounds[run + 1]):
            first, last = starts[sides[position] >> 1], starts[(sides[position] >> 1) + 1] - 1
            way = 1
            if sides[position] & 1:
                first, last, way = last, first, -1
            if position == bounds[run]:
                size = _put(text, size, 0, _MOVE, controls[first, 0] - x, controls[first, 1] - y)
                x, y = controls[first, 0], controls[first, 1]
                command = _LINE  # What numbers after a move mean.
            for index in range(first + way, last + way, way):
                before, here = controls[index - way], controls[index]
                if here[2] and not before[2]:
                    continue  # The last curve ended here.
                to_x, to_y, previous = here[0], here[1], command
                if here[2]:
                    command = _ACROSS if to_y == y else _DOWN if to_x == x else _LINE
                else:
                    after = controls[index + way]
                    to_x = after[0] if after[2] else (here[0] + after[0]) // 2
                    to_y = after[1] if after[2] else (here[1] + after[1]) // 2
                    command = _CURVE if before[2] else _CURVE_ON
                if command == _CURVE:
                    size = _put(text, size, previous, command, here[0] - x, here[1] - y)
                    previous = command
                size = _put(text, size, previous, command, to_x - x, to_y - y)
                x, y = to_x, to_y
        if close:
            text[size] = _CLOSE
            size += 1
    return size


@kernel
def _put(text: Array, size: int, previous: int, command: int, x: int, y: int) -> int:
    """Append a pair of numbers, after their `command` if that is new; return the new size."""
    needs_gap = command == previous
    if not needs_gap:
        text[u(size)] = command
        size += 1
    if command != _DOWN:
        size, needs_gap = _put_number(text, size, x, needs_gap), True
    return size if command == _ACROSS else _put_number(text, size, y, needs_gap)


@inline
def _put_number(text: Array, size: int, number: int, needs_gap: bool) -> int:
    if number < 0 or needs_gap:
        text[u(size)] = _MINUS if number < 0 else _SPACE
        size += 1
    number, digits, power = abs(number), 1, 10
    while power <= number:
        digits, power = digits + 1, power * 10
    for place in range(digits):
        text[u(size + digits - 1 - place)] = _ZERO + number % 10
        number //= 10
    return size + digits
