"""Cutting a border into stretches that are nearly straight.

The border's points are the middles of its steps. A stretch is a range of them, and running totals
of their moments give its best line, and the squared error about that line, in constant time.
"""

import math
from typing import TypeAlias

from imgquant._kernels.compile import kernel, u
from imgquant._types import Array
from imgquant.labels.outlines.borders import step_x, step_y

Line: TypeAlias = tuple[float, float, float, float]  # A point on it, and its unit direction.

# The squared error, in pixels, that is worth one stretch fewer: more is smaller and less exact.
_STRETCH_PRICE = 0.6
_PRICE_PER_POINT = 0.012  # A cut in a long staircase saves more by chance than one in a short.
_MAX_SMALL_LOOP = 24  # In steps. Such a loop keeps four stretches, and a larger one three.
_ROUNDS = 2
_SLIDE_PATIENCE = 4  # A staircase has false minima, so a cut looks so many points past its best.
_MIN_FLANK = 3  # Runs this long that go back along each other are the sides of a line.
_MAX_LINE_WIDTH = 3
# A stretch is exactly level or upright if one run has this share of its steps, and so many or more.
_RUN_SHARE, _MIN_RUN = 0.7, 8


@kernel
def cut_into_stretches(
    steps: Array, points: Array, is_closed: bool, totals: Array, cuts: Array
) -> int:
    """Fill `cuts` with where each stretch starts, and the last ends; return how many there are.

    Also fills `totals` (n + 1, 5) for the `points` (n, 2).
    """
    for moment in range(5):
        totals[0, moment] = 0
    for index in range(len(steps)):
        x, y = points[index, 0], points[index, 1]
        before, after = totals[index], totals[index + 1]
        after[0], after[1] = before[0] + x, before[1] + y
        after[2], after[3], after[4] = before[2] + x * x, before[3] + x * y, before[4] + y * y

    fewest, longest = 1, len(steps)
    if is_closed:  # It must not collapse into a line.
        fewest = 4 if len(steps) <= _MAX_SMALL_LOOP else 3
        longest = len(steps) // 4 if fewest == 4 else (len(steps) - 1) // 2
    count = cuts[0] = 0
    while cuts[count] < len(steps):
        start = cuts[count]
        stop = start + _line_end(steps, start, is_closed)
        if stop == start:
            stop = _straight_until(steps, start, min(start + longest, len(steps)))
            stop -= stop - 1 > start and _line_end(steps, stop - 1, is_closed) > 0
        cuts[count + 1] = stop
        count += 1
    for _ in range(_ROUNDS):
        _slide_cuts(totals, cuts, count)
        count = _drop_stretches(steps, totals, cuts, count, fewest)
    _slide_cuts(totals, cuts, count)
    return count


@kernel
def _scatter(totals: Array, start: int, stop: int) -> tuple[float, float, float, float, float]:
    """The mean x and y of a stretch, and its sums of xx, xy and yy about that."""
    first, last, share = totals[u(start)], totals[u(stop)], 1 / (stop - start)
    x, y = last[0] - first[0], last[1] - first[1]
    xx, xy, yy = last[2] - first[2], last[3] - first[3], last[4] - first[4]
    return x * share, y * share, xx - x * x * share, xy - x * y * share, yy - y * y * share


@kernel
def _error(totals: Array, start: int, stop: int) -> float:
    """The squared distances of a stretch's points from its best line."""
    _, _, xx, xy, yy = _scatter(totals, start, stop)
    return (xx + yy - math.sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)) / 2


@kernel
def _straight_until(steps: Array, start: int, stop: int) -> int:
    """The end of the longest run of steps that some straight line would be drawn with.

    This is the arithmetic test of Debled-Rennesson and Reveillès. With x counting the steps in the
    first direction and y those in the other, a·x − b·y must stay within a + b values from `low`.
    """
    along, across = steps[start], -1
    a, b, low, x, y = 0, 1, 0, 1, 0
    # The first and last points at which a·x − b·y is lowest, and highest.
    first_low, last_low, first_high, last_high = (0, 0), (1, 0), (0, 0), (1, 0)
    for index in range(start + 1, stop):
        if steps[index] == along:
            x += 1
        elif across < 0 or steps[index] == across:
            across, y = steps[index], y + 1
        else:
            return index
        rest = a * x - b * y - low
        if rest < -1 or rest > a + b:
            return index
        if rest == -1:
            a, b = y - first_low[1], x - first_low[0]
            last_low, first_high = (x, y), last_high
            low = a * x - b * y
        elif rest == a + b:
            a, b = y - first_high[1], x - first_high[0]
            last_high, first_low = (x, y), last_low
            low = a * x - b * y - (a + b) + 1
        else:
            last_low = (x, y) if rest == 0 else last_low
            last_high = (x, y) if rest == a + b - 1 else last_high
    return stop


@kernel
def _line_end(steps: Array, start: int, is_closed: bool) -> int:
    """The number of steps across the end of a thin line, if one begins at `start`; else 0.

    It needs a stretch of its own, or the line would taper to nothing.
    """
    if not is_closed and start in (0, len(steps) - 1) and len(steps) > _MIN_RUN:
        # Such a line may lie along a border, so that it ends in a junction.
        run = steps[1 : _MIN_RUN + 1] if start == 0 else steps[start - _MIN_RUN : start]
        for step in run:
            if step != run[0] or step == steps[start]:
                return 0
        return 1
    if len(steps) <= 2 * _MIN_FLANK or steps[start] == steps[start - 1]:
        return 0
    end = start + 1
    while end < min(start + _MAX_LINE_WIDTH, len(steps)) and steps[end] == steps[start]:
        end += 1
    for away in range(_MIN_FLANK):
        if steps[(end + away) % len(steps)] != steps[start - 1] ^ 2:
            return 0
        if steps[start - 1 - away] != steps[start - 1]:
            return 0
    return end - start


@kernel
def _slide_cuts(totals: Array, cuts: Array, count: int) -> None:
    """Move each cut for as long as that lowers the error on its two sides."""
    for index in range(1, count):
        start, stop = cuts[index - 1], cuts[index + 1]
        least = _error(totals, start, cuts[index]) + _error(totals, cuts[index], stop)
        for way in (-1, 1):
            for cut in range(cuts[index] + way, stop if way > 0 else start, way):
                error = _error(totals, start, cut) + _error(totals, cut, stop)
                if error < least - 1e-6:
                    cuts[index], least = cut, error
                elif abs(cut - cuts[index]) >= _SLIDE_PATIENCE:
                    break


@kernel
def _drop_stretches(steps: Array, totals: Array, cuts: Array, count: int, fewest: int) -> int:
    """Share out the stretches that do not pay between their neighbours; return how many stay."""
    kept = 0  # The stretch at hand starts at cuts[kept].
    for index in range(count):
        start, stop = cuts[kept], cuts[index + 1]
        has_before, has_after = kept > 0, index + 1 < count
        before, after = cuts[max(kept - 1, 0)], cuts[min(index + 2, count)]
        best, least = -1, _error(totals, start, stop) + _STRETCH_PRICE
        least += _PRICE_PER_POINT * (stop - start)
        least += _error(totals, before, start) if has_before else 0.0
        least += _error(totals, stop, after) if has_after else 0.0
        for cut in (start, (start + stop) // 2, stop):
            if (has_before or cut == start) and (has_after or cut == stop):
                error = _error(totals, before, cut) if has_before else 0.0
                error += _error(totals, cut, after) if has_after else 0.0
                if error < least:
                    best, least = cut, error
        for cut in (before, start, stop):
            if best >= 0 and cut < len(steps) and _line_end(steps, cut, fewest > 1):
                best = -1
        if best >= 0 and kept + count - index > fewest:
            cuts[kept] = best
        else:
            kept += 1
            cuts[kept] = stop
    return kept


@kernel
def best_line(steps: Array, totals: Array, start: int, stop: int) -> Line:
    """A point on a stretch's best line, and the line's unit direction, the way the border goes."""
    first = last = (start + stop) // 2
    while first > start and steps[first - 1] == steps[last]:
        first -= 1
    while last + 1 < stop and steps[last + 1] == steps[first]:
        last += 1
    if last + 1 - first >= min(max(_RUN_SHARE * (stop - start), _MIN_RUN), stop - start):
        x, y, _, _, _ = _scatter(totals, first, last + 1)
        return x, y, float(step_x(steps[first])), float(step_y(steps[first]))

    x, y, xx, xy, yy = _scatter(totals, start, stop)
    spread = math.sqrt((xx - yy) * (xx - yy) + 4 * xy * xy)
    dx, dy = (xx - yy + spread, 2 * xy) if xx >= yy else (2 * xy, yy - xx + spread)
    length = math.sqrt(dx * dx + dy * dy)
    if length == 0:
        return x, y, 1.0, 0.0
    start_x, start_y, _, _, _ = _scatter(totals, start, start + 1)
    length = math.copysign(length, dx * (x - start_x) + dy * (y - start_y))
    return x, y, dx / length, dy / length
