"""Fitting a smooth curve, with corners, to each border.

A curve is a quadratic B-spline: it leaves each corner for the next control point, and goes through
the middle between one smooth control point and the next. SVG stores that in two numbers a point,
and it is exactly the same curve backwards, so neighbours meet. The control points start where the
border's straight stretches cross, and are then moved to fit the border by least squares.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.labels.outlines.borders import (
    FIRST_STEP,
    IS_LOOP,
    STEP_COUNT,
    Borders,
    X,
    Y,
    step_x,
    step_y,
)
from imgquant.labels.outlines.polygons import Line, best_line, cut_into_stretches

UNITS = 8  # To a pixel. Control points have even coordinates, so their middles are whole too.

# On a smooth curve of any radius, a turn times the shorter stretch beside it stays below this.
_CORNER_BEND = 13.0
# From this bend up to that, a corner must fit the points so many times better than a parabola.
_DOUBTFUL_BEND = 7.0
_CORNER_EVIDENCE = 1.85
_MIN_CORNER_TURN = 0.45  # Turns are chords of the unit circle: about radians.
_SQUARE_CORNER_STEPS = 4  # So many steps straight in and straight out make a corner too.
# A bend reaches at most so many times as far into one stretch as into the other.
_MAX_LOPSIDEDNESS = 4.0
_MAX_LEVEL_LOPSIDEDNESS = 2.5  # Into a level or upright one, where a bulge is plain to see.
_MIN_STRAIGHT = 6.0
_MAX_CROSSING_GAP = 2.0  # Lines that cross farther than this from their cut are too near parallel.
_MAX_CHORD_GAP = 0.55  # A stretch between corners is a straight line if its points are this near.
_EVENING_ROUNDS = 2
_GENTLE_CHORD = 0.93  # Of the way along two stretches: a turn of about 40°.
_FITTING_ROUNDS = 4
_DAMPING = 0.3  # In points: holds back a control point that few of them bear on.
_BORDERS_PER_TASK = 4096

# The columns of a control point while it is fitted: its place, whether it is a corner, whether it
# stays put, the index of the point beside it, and the sums of one round of least squares.
_X, _Y, _IS_CORNER, _IS_FIXED, _INDEX, _PULL_X, _PULL_Y, _WEIGHT = range(8)


@dataclass(frozen=True)
class Curves:
    """A curve for each border.

    Attributes:
        controls: (m, 3) int32: x and y in `UNITS`, and 1 at a corner. Both ends are corners.
        bounds: (n + 1,) where each border's control points start.
    """

    controls: Array
    bounds: Array

    @classmethod
    def fitted(cls, borders: Borders, height: int, width: int) -> Self:
        def work(start: int, stop: int) -> tuple[Array, Array]:
            table = borders.table[start:stop]
            lengths = table[:, STEP_COUNT]
            most = int(lengths.max()) + 4
            scratch = (
                np.empty(most, np.uint8), np.empty((most, 2)), np.empty((most, 5)),
                np.empty(most, np.int64), np.empty((most, 8)), np.empty((2 * most, 8)),
            )  # fmt: skip
            controls = np.empty((2 * int(lengths.sum()) + 4 * len(table), 3), np.int32)
            counts = np.empty(len(table), np.int64)
            _fit_all(table, borders.steps, height, width, *scratch, controls, counts)
            return controls[: counts.sum()].copy(), counts

        controls, counts = zip(
            *map_chunks(work, len(borders.table), _BORDERS_PER_TASK), strict=True
        )
        return cls(np.concatenate(controls), np.append(0, np.concatenate(counts).cumsum()))


@kernel
def _fit_all(
    table: Array, all_steps: Array, height: int, width: int, own_steps: Array, points: Array,
    totals: Array, cuts: Array, vertices: Array, knots: Array, controls: Array, counts: Array,
) -> None:  # fmt: skip
    used = 0
    for border in range(len(table)):
        row = table[border]
        length, is_loop = row[STEP_COUNT], row[IS_LOOP] == 1
        given, steps = all_steps[row[FIRST_STEP] : row[FIRST_STEP] + length], own_steps[:length]
        shift, left, top = _farthest_corner(given) if is_loop else (0, 0, 0)
        x = y = 0
        for index in range(length):
            steps[index] = step = given[index + shift - (length if index + shift >= length else 0)]
            points[index, 0], points[index, 1] = x + step_x(step) / 2, y + step_y(step) / 2
            x, y = x + step_x(step), y + step_y(step)

        count = cut_into_stretches(steps, points, x == 0 and y == 0, totals, cuts)
        _place_vertices(steps, points, totals, cuts, count, is_loop, vertices)
        _even_out(vertices, count)
        count = _place_knots(points, vertices, count, is_loop, knots)
        for _ in range(_FITTING_ROUNDS if count > 1 else 0):
            _pull_knots(points[:length], knots, count, is_loop)
        origin = row[X] + left, row[Y] + top
        counts[border] = _store(knots, count, origin, height, width, controls[used:])
        used += counts[border]


@inline
def _farthest_corner(steps: Array) -> tuple[int, int, int]:
    """The index and place of a loop's point farthest from its middle: a corner, if it has any."""
    x = y = sum_x = sum_y = 0
    for index in range(len(steps)):
        x, y = x + step_x(steps[index]), y + step_y(steps[index])
        sum_x, sum_y = sum_x + x, sum_y + y
    best, farthest = (0, 0, 0), 0.0
    for index in range(len(steps)):
        distance = _length(x - sum_x / len(steps), y - sum_y / len(steps))
        if distance > farthest:
            best, farthest = (index, x, y), distance
        x, y = x + step_x(steps[index]), y + step_y(steps[index])
    return best


@inline
def _length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@inline
def _distance(one: Array, other: Array) -> float:
    return _length(one[_X] - other[_X], one[_Y] - other[_Y])


@inline
def _set(knot: Array, x: float, y: float, is_corner: float, index: float) -> None:
    knot[_X], knot[_Y], knot[_IS_CORNER], knot[_INDEX] = x, y, is_corner, index
    knot[_IS_FIXED] = is_corner


@kernel
def _place_vertices(
    steps: Array, points: Array, totals: Array, cuts: Array, count: int, is_loop: bool,
    vertices: Array,
) -> None:  # fmt: skip
    """Put `count` + 1 vertices where the stretches meet, and say which are corners."""
    length = len(steps)
    end_x = points[length - 1, 0] + step_x(steps[length - 1]) / 2
    end_y = points[length - 1, 1] + step_y(steps[length - 1]) / 2
    _set(vertices[0], 0.0, 0.0, 1.0, 0.0)
    _set(vertices[count], end_x, end_y, 1.0, float(length))
    after = best_line(steps, totals, cuts[0], cuts[1])
    for vertex in range(1, count + is_loop):
        following = vertex if vertex < count else 0
        cut, stop = cuts[following], cuts[following + 1]
        before, after = after, best_line(steps, totals, cut, stop)
        cut_x, cut_y = (
            points[cut, 0] - step_x(steps[cut]) / 2,
            points[cut, 1] - step_y(steps[cut]) / 2,
        )
        turn = _length(after[2] - before[2], after[3] - before[3])
        x, y = _crossing(before, after, cut_x, cut_y, _MAX_CROSSING_GAP * max(turn, 1.0))
        shorter = min(
            (cuts[vertex] - cuts[vertex - 1]) / (abs(before[2]) + abs(before[3])),
            (stop - cut) / (abs(after[2]) + abs(after[3])),
        )
        is_corner = turn > _MIN_CORNER_TURN and turn * shorter > _DOUBTFUL_BEND
        if is_corner and turn * shorter < _CORNER_BEND:
            reach = min(cuts[vertex] - cuts[vertex - 1], stop - cut)
            is_corner = _is_pointed(points[:length], cut, reach, x, y, before, after)
        if shorter >= _SQUARE_CORNER_STEPS - 1 and turn > 1 and _is_square(steps, cut, is_loop):
            x, y, is_corner = cut_x, cut_y, True
        _set(vertices[vertex], x, y, 1.0 * is_corner, float(cuts[vertex]))
    if is_loop:
        _set(
            vertices[0], vertices[count, _X], vertices[count, _Y], vertices[count, _IS_CORNER], 0.0
        )


@inline
def _crossing(one: Line, other: Line, x: float, y: float, reach: float) -> tuple[float, float]:
    """Where two lines cross if that is within `reach` of (x, y), or else between them there."""
    sine = one[2] * other[3] - one[3] * other[2]
    if sine != 0:
        along = ((other[0] - one[0]) * other[3] - (other[1] - one[1]) * other[2]) / sine
        cross_x, cross_y = one[0] + along * one[2], one[1] + along * one[3]
        if _length(cross_x - x, cross_y - y) <= reach:
            return cross_x, cross_y
    sum_x = sum_y = 0.0
    for line in (one, other):
        along = (x - line[0]) * line[2] + (y - line[1]) * line[3]
        sum_x, sum_y = sum_x + line[0] + along * line[2], sum_y + line[1] + along * line[3]
    x, y = sum_x / 2, sum_y / 2
    for line in (one, other):  # A level or upright line stays so.
        x, y = line[0] if line[2] == 0 else x, line[1] if line[3] == 0 else y
    return (x, y) if sine != 0 else (sum_x / 2, sum_y / 2)


@inline
def _is_pointed(
    points: Array, cut: int, reach: int, x: float, y: float, before: Line, after: Line
) -> bool:
    """Whether the points within `reach` of a cut lie more like a V at (x, y) than like a U."""
    way_x, way_y = before[2] + after[2], before[3] + after[3]
    # The depth of each point is regressed on its distance from the axis, and on the square of that.
    depths = vs = us = depth_squares = v_squares = u_squares = v_products = u_products = 0.0
    for index in range(cut - reach, cut + reach):
        gap_x, gap_y = points[index, 0] - x, points[index, 1] - y  # A loop wraps below 0.
        depth, v = gap_x * way_y - gap_y * way_x, abs(gap_x * way_x + gap_y * way_y)
        depths, vs, us = depths + depth, vs + v, us + v * v
        depth_squares += depth * depth
        v_squares, u_squares = v_squares + v * v, u_squares + (v * v) ** 2
        v_products, u_products = v_products + depth * v, u_products + depth * v * v
    count = 2 * reach
    spread = depth_squares - depths * depths / count
    v_error = spread - (v_products - depths * vs / count) ** 2 / (v_squares - vs * vs / count)
    u_error = spread - (u_products - depths * us / count) ** 2 / (u_squares - us * us / count)
    return u_error > _CORNER_EVIDENCE * v_error


@inline
def _is_square(steps: Array, cut: int, is_loop: bool) -> bool:
    """Whether the border goes straight in to a right angle before step `cut`, and straight out."""
    length = len(steps)
    if not (is_loop or _SQUARE_CORNER_STEPS <= cut <= length - _SQUARE_CORNER_STEPS):
        return False
    way_in, way_out = steps[(cut - 1) % length], steps[cut]
    for away in range(1, _SQUARE_CORNER_STEPS):
        if steps[(cut - 1 - away) % length] != way_in or steps[(cut + away) % length] != way_out:
            return False
    return way_in != way_out


@kernel
def _even_out(vertices: Array, count: int) -> None:
    """Slide the vertices of gentle curves towards even spacing, without which they look lumpy."""
    for step in range(_EVENING_ROUNDS * (count - 1)):
        index = 1 + step % (count - 1)
        before, here, after = vertices[index - 1], vertices[index], vertices[index + 1]
        if before[_IS_CORNER] or here[_IS_CORNER] or after[_IS_CORNER]:
            continue
        back, ahead = _distance(before, here), _distance(here, after)
        chord = _distance(before, after)
        is_gentle = chord > _GENTLE_CHORD * (back + ahead)
        if is_gentle and max(back, ahead) < _MAX_LEVEL_LOPSIDEDNESS * min(back, ahead):
            share = (ahead - back) / (back + ahead) / 4
            for column in (_X, _Y, _INDEX):
                here[column] += share * (after[column] - before[column])


@kernel
def _place_knots(points: Array, vertices: Array, count: int, is_loop: bool, knots: Array) -> int:
    """Copy the `count` + 1 vertices to `knots`, with more between; return the last one's index.

    A knot near the end of a long stretch keeps it straight up to a tight bend. One in the middle of
    a stretch between corners lets it bow.
    """
    used = 0
    for side in range(count):
        start, end = vertices[side], vertices[side + 1]
        length, span = _distance(start, end), end[_INDEX] - start[_INDEX]
        _set(knots[used], start[_X], start[_Y], start[_IS_CORNER], start[_INDEX])
        used += 1
        if start[_IS_CORNER] and end[_IS_CORNER]:
            if _is_bowed(points, start, end, length):
                x, y = (start[_X] + end[_X]) / 2, (start[_Y] + end[_Y]) / 2
                _set(knots[used], x, y, 0.0, start[_INDEX] + span / 2)
                used += 1
            continue
        is_level = min(abs(end[_X] - start[_X]), abs(end[_Y] - start[_Y])) < 1e-6
        for is_far in range(2):
            if vertices[side + is_far, _IS_CORNER] or min(length, span) < _MIN_STRAIGHT:
                continue
            beside = (side + (1 if is_far else count - 1)) % count
            short = max(_distance(vertices[beside], vertices[beside + 1]), 1.0)
            # A bend takes half of a stretch that it shares with another, or else all of it.
            reach = length * (1 + vertices[side + 1 - is_far, _IS_CORNER])
            if reach > (_MAX_LEVEL_LOPSIDEDNESS if is_level else _MAX_LOPSIDEDNESS) * short:
                short = min(short, length / 2)
                share = 1 - short / length if is_far else short / length
                x = start[_X] + share * (end[_X] - start[_X])
                y = start[_Y] + share * (end[_Y] - start[_Y])
                _set(knots[used], x, y, 0.0, start[_INDEX] + share * span)
                knots[used, _IS_FIXED] = is_level
                used += 1
    last = vertices[count]
    _set(knots[used], last[_X], last[_Y], last[_IS_CORNER], last[_INDEX])
    return used


@inline
def _is_bowed(points: Array, start: Array, end: Array, length: float) -> bool:
    """Whether the points between two corners lie to one side of the line that joins them."""
    first, stop = int(start[_INDEX]), int(end[_INDEX])
    total = 0.0
    for index in range(first, stop):
        x, y = points[index, 0] - start[_X], points[index, 1] - start[_Y]
        total += x * (end[_Y] - start[_Y]) - y * (end[_X] - start[_X])
    return abs(total) > 0.6 * _MAX_CHORD_GAP * length * (stop - first)


@kernel
def _pull_knots(points: Array, knots: Array, count: int, is_loop: bool) -> None:
    """One round of least squares, in which each point pulls on the three knots that it is near."""
    for index in range(count + 1):
        knots[index, _PULL_X] = knots[index, _PULL_Y] = knots[index, _WEIGHT] = 0
    length = len(points)
    for index in range(count):
        if knots[index, _IS_CORNER]:
            continue
        before, knot, after = (
            knots[index - 1 if index else count - 1],
            knots[index],
            knots[index + 1],
        )
        # The piece starts and ends at these shares of the way to the knots beside it.
        back, ahead = 0.5 + before[_IS_CORNER] / 2, 0.5 + after[_IS_CORNER] / 2
        first = knot[_INDEX] + back * (before[_INDEX] - (0 if index else length) - knot[_INDEX])
        stop = knot[_INDEX] + ahead * (after[_INDEX] - knot[_INDEX])
        back_x, back_y = back * (before[_X] - knot[_X]), back * (before[_Y] - knot[_Y])
        ahead_x, ahead_y = ahead * (after[_X] - knot[_X]), ahead * (after[_Y] - knot[_Y])
        for point in range(math.ceil(first - 0.5), math.ceil(stop - 0.5)):
            at = u(point + length if point < 0 else point)
            x, y = points[at, 0] - knot[_X], points[at, 1] - knot[_Y]
            t = (point + 0.5 - first) / (stop - first)
            for _ in range(2):  # Towards the nearest place on the piece.
                gap_x = x - (1 - t) * (1 - t) * back_x - t * t * ahead_x
                gap_y = y - (1 - t) * (1 - t) * back_y - t * t * ahead_y
                way_x, way_y = t * ahead_x - (1 - t) * back_x, t * ahead_y - (1 - t) * back_y
                along = (gap_x * way_x + gap_y * way_y) / (way_x * way_x + way_y * way_y + 1e-9)
                t = min(max(t + along / 2, 0.0), 1.0)
            gap_x, gap_y = gap_x - along * way_x, gap_y - along * way_y
            early, late = back * (1 - t) * (1 - t), ahead * t * t
            _pull(before, early, gap_x, gap_y)
            _pull(knot, 1 - early - late, gap_x, gap_y)
            _pull(after, late, gap_x, gap_y)
    if is_loop:
        for column in (_PULL_X, _PULL_Y, _WEIGHT):
            knots[0, column] = knots[count, column] = knots[0, column] + knots[count, column]
    for index in range(count + 1):
        knot = knots[index]
        if not knot[_IS_FIXED]:
            knot[_X] += knot[_PULL_X] / (knot[_WEIGHT] + _DAMPING)
            knot[_Y] += knot[_PULL_Y] / (knot[_WEIGHT] + _DAMPING)


@inline
def _pull(knot: Array, weight: float, x: float, y: float) -> None:
    knot[_PULL_X] += weight * x
    knot[_PULL_Y] += weight * y
    knot[_WEIGHT] += weight


@kernel
def _store(
    knots: Array, count: int, origin: tuple[int, int], height: int, width: int, controls: Array
) -> int:
    """Round the knots to `controls` that start and end at a corner; return how many those are."""
    first = 0
    while first < count and not knots[first, _IS_CORNER]:
        first += 1
    is_round = not knots[first, _IS_CORNER]
    for index in range(count + 1):
        knot = knots[(first + index) % count if first else index]
        control = controls[index + is_round]
        for axis, limit in ((_X, width), (_Y, height)):
            place = min(max(knot[axis] + origin[axis], 0.0), limit)
            control[axis] = 2 * math.floor(place * (UNITS // 2) + 0.5)
        control[2] = knot[_IS_CORNER]
    if not is_round:
        return count + 1
    # A loop with no corner starts and ends between two knots, where it passes anyway.
    for axis in (_X, _Y):
        controls[0, axis] = controls[count + 1, axis] = (
            controls[1, axis] + controls[count, axis]
        ) // 2
    controls[0, 2] = controls[count + 1, 2] = 1
    return count + 2
