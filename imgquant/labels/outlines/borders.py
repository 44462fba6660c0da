"""The borders between patches, as walks along the edges of pixels.

A border runs from one junction, where three or four edges meet, to the next, or else is a loop.
It is found once, for both of its sides. Corner (x, y) is the top left one of pixel (x, y).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._types import Array

EAST, SOUTH, WEST, NORTH = range(4)
# The columns of `Borders.table`.
X, Y, END_X, END_Y, FIRST_STEP, STEP_COUNT, RIGHT, LEFT, IS_LOOP = range(9)
_OUTSIDE = -1  # Unlike patch 0, so that a border ends where it meets the frame.


@dataclass(frozen=True)
class Borders:
    """All the borders of an image.

    Attributes:
        table: (n, 9) int64. RIGHT and LEFT are the patches beside one who walks the border.
        steps: The direction of every step of every border, from EAST to NORTH.
    """

    table: Array
    steps: Array

    @classmethod
    def of(cls, patches: Array) -> Self:
        """From `patches` (H, W) int32, in which 0 is left out."""
        padded = np.pad(patches, 1, constant_values=_OUTSIDE)
        exits = np.empty((len(patches) + 1, patches.shape[1] + 1), np.uint8)
        edges = _mark_exits(padded, exits)
        table, steps = np.empty((edges, 9), np.int64), np.empty(edges, np.uint8)
        return cls(table[: _walk_all(padded, exits, table, steps)], steps)

    def rings(self) -> tuple[Array, Array, Array]:
        """The closed outlines of the patches, each walked with its patch on the right.

        Side 2i is border i as it was found, and side 2i + 1 is the same backwards. Returns the
        sides in the order of their rings, where in that each ring starts (r + 1,), and its patch.
        """
        table = self.table
        first = self.steps[table[:, FIRST_STEP]]
        last = self.steps[table[:, FIRST_STEP] + table[:, STEP_COUNT] - 1]
        x, y = table[:, [X, END_X]].ravel(), table[:, [Y, END_Y]].ravel()
        corners = y * (x.max() + 1) + x
        order = np.argsort(4 * corners + np.column_stack([first, last ^ 2]).ravel())
        # At a corner, the way on is the next exit anticlockwise from the way back.
        starts = np.flatnonzero(np.diff(corners[order], prepend=-1))
        before = np.arange(len(order)) - 1
        before[starts] = np.append(starts[1:], len(order)) - 1
        successors = np.empty_like(order)
        successors[order ^ 1] = order[before]

        patches = table[:, [RIGHT, LEFT]].ravel()
        wanted = np.flatnonzero(patches > 0)
        sides, bounds = np.empty_like(wanted), np.empty(len(wanted) + 1, np.int64)
        bounds = bounds[: _follow(wanted, successors, sides, bounds) + 1]
        return sides, bounds, patches[sides[bounds[:-1]]]


@inline
def step_x(direction: int) -> int:
    return i64(direction == EAST) - i64(direction == WEST)


@inline
def step_y(direction: int) -> int:
    return i64(direction == SOUTH) - i64(direction == NORTH)


_JUNCTION = 16  # In `exits`, above a bit for each direction that is still to be walked.


@kernel
def _mark_exits(padded: Array, exits: Array) -> int:
    """Mark the directions in which a border leaves each corner; return the number of edges."""
    height, width = exits.shape
    ends = 0
    for y in range(height):
        above, below = padded[y], padded[y + 1]
        for x in range(width):
            east, south = i64(above[x + 1] != below[x + 1]), i64(below[x] != below[x + 1])
            west, north = i64(above[x] != below[x]), i64(above[x] != above[x + 1])
            count = east + south + west + north
            exits[y, x] = east + 2 * south + 4 * west + 8 * north + _JUNCTION * (count > 2)
            ends += count
    for y in (0, height - 1):
        for x in (0, width - 1):
            exits[y, x] |= _JUNCTION
    return ends // 2


@inline
def _first_exit(exits: int) -> int:
    return EAST if exits & 1 else SOUTH if exits & 2 else WEST if exits & 4 else NORTH


@kernel
def _walk_all(padded: Array, exits: Array, table: Array, steps: Array) -> int:
    """Walk the borders that leave junctions, and then the loops; return how many there are."""
    count = used = 0
    for is_loop in range(2):
        wanted = 0 if is_loop else _JUNCTION
        for top in range(exits.shape[0]):
            for left in range(exits.shape[1]):
                while wanted < exits[top, left] < wanted + _JUNCTION:
                    row, x, y = table[count], left, top
                    direction = _first_exit(exits[y, x])
                    # The pixels around a corner, clockwise from the one ahead and to the right.
                    for column, turn in ((RIGHT, direction), (LEFT, (direction + 3) & 3)):
                        row[column] = padded[y + (turn < WEST), x + (turn in (EAST, NORTH))]
                    row[X], row[Y], row[FIRST_STEP], row[IS_LOOP] = x, y, used, is_loop
                    while True:
                        steps[u(used)] = direction
                        used += 1
                        exits[u(y), u(x)] ^= 1 << direction
                        x, y = x + step_x(direction), y + step_y(direction)
                        exits[u(y), u(x)] ^= 1 << (direction ^ 2)
                        if not 0 < exits[u(y), u(x)] < _JUNCTION:
                            break
                        direction = _first_exit(exits[u(y), u(x)])
                    row[END_X], row[END_Y], row[STEP_COUNT] = x, y, used - row[FIRST_STEP]
                    count += 1
    return count


@kernel
def _follow(wanted: Array, successors: Array, sides: Array, bounds: Array) -> int:
    """List the cycles of `successors` through the `wanted` sides; return how many there are."""
    rings = used = bounds[0] = 0
    for index in range(len(wanted)):
        side = wanted[index]
        if successors[side] >= 0:
            while successors[side] >= 0:
                sides[used] = side
                side = successors[side]
                successors[sides[used]] = -1
                used += 1
            rings += 1
            bounds[rings] = used
    return rings
