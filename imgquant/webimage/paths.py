"""The cheapest way through each row of a PNG, in error and bits together.

Each row is a shortest path. A step is one literal index, or a match that copies earlier indices
whose colours are near enough. Matches are sought only from places on or near the best path so far,
and 32 neighbouring distances are tried at once.
"""

from typing import Any, NamedTuple

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._kernels.lanes import (
    LANES,
    bits,
    filled,
    lane_numbers,
    load,
    lowest_bit,
    multiply_add,
    smallest,
    store,
    where,
)
from imgquant._types import Array
from imgquant.imagefile.deflate import (
    MAX_MATCH,
    MIN_MATCH,
    WINDOW,
)
from imgquant.palettes.diffusion import Diffusion, no_errors
from imgquant.webimage.space import AXES
from imgquant.webimage.targets import (
    ALPHA_SHARE,
    ALPHA_WEIGHT,
    COLOR_SHARE,
    COLUMNS,
    HUE_WEIGHT,
    LIGHT_WEIGHT,
    Vector,
    aim,
    cost_at,
    error_at,
    left_of,
    record,
)

# A pixel is expected to cost what those above it did, within these bounds. Expecting more favours
# long matches and searches from fewer places.
_EXTRA_EXPECTED, _MOST_EXPECTED, _FIRST_EXPECTED = 0.3, 30.0, 4.0
_SLACK_BITS = 6.0  # A match is given up when its error is this far over what is expected.

_MARGIN = 64  # Of unusable places, on each side of a row.
FAR = 1e9  # The vector of an unusable place or palette entry.
_HASH_BITS, _HASHED_PIXELS, _HASHED_BITS = 15, 4, 0xF0F0F0F0
_NO_LINK = -WINDOW - 1


class Search(NamedTuple):
    """What stays the same for a whole image.

    Attributes:
        vectors: (k, AXES) of the palette; `planes` is the same by axis, flat and padded to LANES.
        groups: (g, 2) of LANES places to copy from: so many rows up, and so far to the right.
        group_bits: (g, LANES) the bits of each of those distances.
        periods, chain, lag: As in the effort that `parse` chooses.
    """

    vectors: Array
    planes: Array
    has_alpha: bool
    price: float
    diffusion: Diffusion
    groups: Array
    group_bits: Array
    literal_bits: float
    length_bits: Array
    distance_bits: Array
    periods: int
    chain: int
    lag: float


class _Stripe(NamedTuple):
    """What a run of rows has come to so far.

    Attributes:
        lines: Its indices, flat, with PNG's filter byte before each row.
        shown: (rows, AXES × stride) the vectors of the latest rows, as a ring.
        recent: (1 + W + 1,) the cost of each pixel in the rows just above.
        heads, links: Hash chains of places in `lines`, by the source's coarse colours there.
    """

    lines: Array
    shown: Array
    errors: Array
    recent: Array
    heads: Array
    links: Array


class _Row(NamedTuple):
    """The shortest paths through one row. Node x is the place before pixel x.

    Attributes:
        costs: (W + 1,) of the best path to each node, whose last step is the token in `steps`.
        expected: (W + 1,) what `recent` leads one to expect of `costs`.
        is_laid: (W + 1,) whether a node is on the path that the stripe holds at present.
        trail: (W + 1,) scratch space for the nodes of a path.
        by_length: (2, MAX_MATCH, LANES) for each length and lane, the least cost and its group.
    """

    targets: Array
    costs: Array
    steps: Array
    expected: Array
    is_laid: Array
    trail: Array
    by_length: Array


def new_stripe(lines: Array, ring: int) -> tuple[_Stripe, _Row]:
    """The state for filling `lines` (h, 1 + W), with matches from `ring` rows at once."""
    width = lines.shape[1] - 1
    stride = -(-width // LANES) * LANES + 2 * _MARGIN
    stripe = _Stripe(
        lines.reshape(-1), np.full((ring, AXES * stride), FAR, np.float32), no_errors(AXES, width),
        np.full(width + 2, _FIRST_EXPECTED, np.float32),
        np.full(1 << _HASH_BITS, _NO_LINK, np.int32), np.empty(WINDOW, np.int32),
    )  # fmt: skip
    row = _Row(
        np.empty((width, COLUMNS), np.float32), np.empty(width + 1),
        np.empty((width + 1, 2), np.int32), np.zeros(width + 1), np.empty(width + 1, bool),
        np.empty(width + 1, np.int32), np.empty((2, MAX_MATCH, LANES), np.float32),
    )  # fmt: skip
    return stripe, row


@kernel
def parse_band(
    search: Search, stripe: _Stripe, row: _Row, pixels: Array, vectors: Array, weights: Array,
    top: int, tokens: Array,
) -> int:  # fmt: skip
    """Parse a band that starts at row `top` of the stripe. Returns the number of `tokens`."""
    width, count = pixels.shape[1], 0
    for y in range(len(pixels)):
        aim(vectors, weights, y, search.price, search.diffusion, stripe.errors, row.targets)
        _find_path(search, stripe, row, pixels[y], top + y)
        tokens[count, 0], tokens[count, 1] = 1, 0  # The filter byte.
        count += 1
        steps, node = 0, width
        while node:
            steps, node = steps + 1, node - row.steps[node, 0]
        count, node = count + steps, width
        for step in range(steps):
            length = row.steps[node, 0]
            tokens[count - 1 - step, 0], tokens[count - 1 - step, 1] = length, row.steps[node, 1]
            each = min((row.costs[node] - row.costs[node - length]) / length, _MOST_EXPECTED)
            for x in range(node - length + 1, node + 1):
                stripe.recent[u(x)] += (each - stripe.recent[u(x)]) / 2
            node -= length
    return count


@inline
def _find_path(search: Search, stripe: _Stripe, row: _Row, pixels: Array, y: int) -> None:
    """Leave the best path through row `y` in `row`, and lay it in `stripe`."""
    width, costs, expected, recent = len(pixels), row.costs, row.expected, stripe.recent
    for x in range(width):
        above = (recent[u(x)] + recent[u(x + 1)] + recent[u(x + 2)]) * (1 / 3)
        expected[u(x + 1)] = expected[u(x)] + (_EXTRA_EXPECTED + above)
        costs[u(x + 1)], row.is_laid[u(x + 1)] = np.inf, False
    costs[0], row.is_laid[0] = 0, True
    origin = y * (width + 1) + 1
    x = reach = hashed = i64(0)
    is_leader = True
    while x < width:
        _try_literal(search, stripe, row, x)
        reach = max(reach, x + 1)
        if x + MIN_MATCH <= width:
            periods, depth = (search.periods, search.chain) if is_leader else (1, 0)
            link = _NO_LINK
            if depth and x + _HASHED_PIXELS <= width:
                link = stripe.heads[_hash(pixels, x)]
            for attempt in range(periods + depth):
                distance = attempt + 1
                if attempt >= periods:
                    distance, link = origin + x - link, stripe.links[u(link % WINDOW)]
                if distance > min(origin + x, WINDOW):
                    break
                reach = max(reach, _try_match(search, stripe, row, x, origin + x, distance))
            if is_leader:
                reach = max(reach, _try_groups(search, stripe, row, x, y))
        tip = x
        x, is_leader = _next_node(row, x, reach, search.lag)
        _lay(search, stripe, row, y, tip, x)
        while search.chain and hashed < min(x, width - _HASHED_PIXELS + 1):
            slot = _hash(pixels, hashed)
            stripe.links[u((origin + hashed) % WINDOW)] = stripe.heads[slot]
            stripe.heads[slot], hashed = origin + hashed, hashed + 1


@inline
def _next_node(row: _Row, x: int, reach: int, lag: float) -> tuple[int, bool]:
    """The next node after `x` that is worth a search, and whether it leads.

    The leader is the node up to `reach` whose cost is furthest below what is expected of it.
    """
    lowest, leader = np.inf, reach
    for node in range(x + 1, reach + 1):
        level = row.costs[u(node)] - row.expected[u(node)]
        leader = node if level < lowest else leader
        lowest = level if level < lowest else lowest
    is_literal = row.steps[u(x + 1), 0] == 1
    if is_literal and row.costs[u(x + 1)] - row.expected[u(x + 1)] < lowest + lag:
        return x + 1, leader == x + 1
    return leader, True


@inline
def _lay(search: Search, stripe: _Stripe, row: _Row, y: int, tip: int, goal: int) -> None:
    """Make the stripe hold the path to node `goal`, in place of that to node `tip`."""
    steps, lines, vectors = row.steps, stripe.lines, search.vectors
    origin, shown = y * len(steps) + 1, stripe.shown[y % len(stripe.shown)]
    stride = len(shown) // AXES
    node, depth = goal, 0
    while not row.is_laid[u(node)]:
        row.trail[u(depth)] = node
        node, depth = node - steps[u(node), 0], depth + 1
    while tip != node:
        row.is_laid[u(tip)] = False
        tip -= steps[u(tip), 0]
    error = left_of(stripe.errors, node)
    for back in range(depth - 1, -1, -1):
        end = u(row.trail[u(back)])
        length, value = steps[end, 0], steps[end, 1]
        row.is_laid[end] = True
        for x in range(node, node + length):
            entry = value if length == 1 else lines[u(origin + x - value)]
            lines[u(origin + x)] = entry
            error = error_at(row.targets, x, error, vectors, entry)
            record(search.diffusion, stripe.errors, x, error)
            for axis in range(AXES):
                shown[u(axis * stride + _MARGIN + x)] = vectors[u(entry), axis]
        node += length


@inline
def _hash(pixels: Array, x: int) -> int:
    mixed = u(0)
    for ahead in range(_HASHED_PIXELS):
        mixed = (mixed + u(pixels[u(x + ahead)] & _HASHED_BITS)) * u(0x9E3779B97F4A7C15)
    return mixed >> u(64 - _HASH_BITS)


@inline
def _offer(row: _Row, x: int, length: int, value: int, cost: float) -> bool:
    """Take a step from node `x` if that is the best way yet to where it ends."""
    end, total = u(x + length), row.costs[u(x)] + cost
    if total >= row.costs[end]:
        return False
    row.costs[end], row.steps[end, 0], row.steps[end, 1] = total, length, value
    return True


@inline
def _allowance(row: _Row, x: int) -> float:
    """A match from `x` is given up once its error exceeds `expected` at its end, plus this."""
    here = row.expected[u(x)]
    return _SLACK_BITS + (row.expected[u(x + 1)] - here) / 2 - here


@inline
def _spread(like: Array, vector: Vector) -> Vector:
    return (
        filled(like, vector[0]), filled(like, vector[1]),
        filled(like, vector[2]), filled(like, vector[3]),
    )  # fmt: skip


@inline
def _extend(
    targets: Array, x: int, left: Vector, cost: Any, planes: Array, stride: int, has_alpha: bool
) -> tuple[Vector, Any]:
    """`error_at` and `cost_at` for the LANES vectors that start `planes`, `stride` rows apart."""
    at = u(x)
    share = targets[at, COLOR_SHARE]
    light = multiply_add(left[0], share, filled(planes, targets[at, 0]) - load(planes, 0))
    red = multiply_add(left[1], share, filled(planes, targets[at, 1]) - load(planes, stride))
    blue = multiply_add(left[2], share, filled(planes, targets[at, 2]) - load(planes, 2 * stride))
    cost = multiply_add(multiply_add(red, red, blue * blue), targets[at, HUE_WEIGHT], cost)
    cost = multiply_add(light * light, targets[at, LIGHT_WEIGHT], cost)
    alpha = left[3]
    if has_alpha:
        gap = filled(planes, targets[at, 3]) - load(planes, 3 * stride)
        alpha = multiply_add(alpha, targets[at, ALPHA_SHARE], gap)
        cost = multiply_add(alpha * alpha, targets[at, ALPHA_WEIGHT], cost)
    return (light, red, blue, alpha), cost


@inline
def _try_literal(search: Search, stripe: _Stripe, row: _Row, x: int) -> None:
    planes = search.planes
    tiles, left = len(planes) // (AXES * LANES), _spread(planes, left_of(stripe.errors, x))
    lowest, chosen, zero = filled(planes, np.inf), filled(planes, 0), filled(planes, 0)
    for tile in range(tiles):
        colors = planes[u(tile * LANES) :]
        cost = _extend(row.targets, x, left, zero, colors, tiles, search.has_alpha)[1]
        chosen, lowest = where(cost < lowest, tile, chosen), where(cost < lowest, cost, lowest)
    least = smallest(lowest)
    lane = lowest_bit(bits(lowest == least))
    store(row.by_length, (1, 0), chosen)
    _offer(row, x, 1, i64(row.by_length[1, 0, u(lane)]) * LANES + lane, least + search.literal_bits)


@inline
def _try_match(search: Search, stripe: _Stripe, row: _Row, x: int, at: int, distance: int) -> int:
    """Offer each length of one match, which may overlap itself. Returns the last node it won."""
    error, cost = left_of(stripe.errors, x), np.float32(0)
    allowance, place, reach = _allowance(row, x), at - distance, x
    for length in range(1, min(MAX_MATCH, len(row.targets) - x) + 1):
        error = error_at(row.targets, x + length - 1, error, search.vectors, stripe.lines[u(place)])
        cost += cost_at(row.targets, x + length - 1, error)
        if cost > row.expected[u(x + length)] + allowance:
            break
        size = search.distance_bits[u(distance)] + search.length_bits[u(length)]
        if _offer(row, x, length, distance, cost + size):
            reach = x + length
        place = place + 1 if place + 1 < at else at - distance
    return reach


@inline
def _try_groups(search: Search, stripe: _Stripe, row: _Row, x: int, y: int) -> int:
    """Offer the best match of each length from all the groups. Returns the last node won."""
    best, ring, width = row.by_length, len(stripe.shown), len(row.targets)
    stride = stripe.shown.shape[1] // (AXES * LANES)
    allowance, left = _allowance(row, x), left_of(stripe.errors, x)
    longest, slot = MIN_MATCH - 1, y % ring
    for group in range(len(search.groups)):
        up, across = search.groups[group, 0], search.groups[group, 1]
        shown = stripe.shown[u(slot - up if slot >= up else slot - up + ring)]
        error, cost = _spread(best, left), filled(best, 0)
        for i in range(min(MAX_MATCH, width - x)):
            colors = shown[u(_MARGIN + x + across + i) :]
            error, cost = _extend(row.targets, x + i, error, cost, colors, stride, search.has_alpha)
            if up == 0:  # In this row, only what lies before x is known.
                cost = where(lane_numbers() < -across - i, cost, filled(best, np.inf))
            if bits(cost <= np.float32(row.expected[u(x + i + 1)] + allowance)) == 0:
                break
            if i >= MIN_MATCH - 1:
                total = cost + load(search.group_bits, group)
                if i == longest:
                    store(best, (0, i), filled(best, np.inf))
                    longest += 1
                is_better = total < load(best, (0, i))
                store(best, (0, i), where(is_better, total, load(best, (0, i))))
                store(best, (1, i), where(is_better, group, load(best, (1, i))))
    reach = x
    for i in range(MIN_MATCH - 1, longest):
        least = smallest(load(best, (0, i)))
        lane = lowest_bit(bits(load(best, (0, i)) == least))
        winner = u(best[1, u(i), u(lane)]) if least < np.inf else u(0)
        distance = search.groups[winner, 0] * (width + 1) - search.groups[winner, 1] - lane
        if _offer(row, x, i + 1, distance, least + search.length_bits[u(i + 1)]):
            reach = x + i + 1
    return reach
