"""Merging neighbours, always the two that are least likely to have a boundary between them."""

from dataclasses import dataclass

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel
from imgquant._kernels.lanes import LANES, bits, filled, load, lowest_bit, smallest, store, where
from imgquant._types import Array
from imgquant.regiontree.borders import chance, colorfulness, contrasts
from imgquant.regiontree.graph import (
    ACROSS,
    AREA,
    CHROMA_SQUARED,
    DOWN,
    FIGURE,
    FLAT,
    FRAME,
    GRAIN,
    LIGHT,
    LIGHT_SQUARED,
    RED,
    SUMS,
    YELLOW,
    Graph,
)
from imgquant.regiontree.score import CUES, chi_squared, score_row

SIZE_CUES = [1, 2]  # The logarithms of the smaller and the larger region's shares of the image.
ODDS_CUE = 4  # The mean log-odds along the border.

# Totals along a border. Each region also sums the first two around its rim, and over its inside.
_LENGTH, _CHANCE, _ODDS, _LIGHT_STEP, _CHROMA_STEP, _CHORD = range(6)
_RIM, _INSIDE = SUMS, SUMS + 2
_BULK = SUMS + 4  # A region's size, in units of the least that is allowed.

_Whole = tuple[float, float, float]  # The image's area, mean chance of a boundary, colourfulness.

_CERTAIN = 50.0  # Log-odds beyond any that a model gives.
_SPECK_DISCOUNT = 4 * _CERTAIN  # So that specks merge before all else, the likeliest first.

# Photos have no flat fills, so the model has seen none. The parts of one fill merge first, and two
# fills of some size stay apart if there is a visible step between them.
_FILL_VARIANCE, _FILL_FLATNESS, _FILL_GAP, _FILL_STEP = 1e-3, 0.8, 0.5, 3.0
_FILL_CELLS, _FILL_SHARE = 16.0, 0.002


@dataclass(frozen=True)
class Merges:
    """The merges that leave one region for each island, in order.

    Attributes:
        pairs: (merges, 2) the piece that goes on to name the merged region, and the one that
            named the other part. Pieces are counted from 0.
        scores: (merges,) the log-odds of a boundary between the two.
        cues, compared: If asked for, the cues (n, CUES) of each pair that was scored on the way,
            and (n, 3) the number of merges made by then and the pair.
    """

    pairs: Array
    scores: Array
    cues: Array
    compared: Array

    @property
    def forced(self) -> int:
        """How many merges, which are the first, take in a speck."""
        return int(np.count_nonzero(self.scores < -_SPECK_DISCOUNT / 2))


def merge_all(
    graph: Graph, odds: Array, model: Array, keep_cues: int = 0, bulk: Array | float = 1.0
) -> Merges:
    """Merge by `model`, given each border's `odds` (borders,). `keep_cues` is for fitting one.

    A region whose pieces' `bulk` (pieces,) adds up to less than 1 is a speck.
    """
    pieces, count = len(graph.sums), len(graph.ends)
    light, chroma, _ = contrasts(graph)
    means = [np.ones(count), chance(odds), odds, light[1], chroma[2]]
    borders = np.column_stack([*(graph.lengths * mean for mean in means), graph.chords])
    sums = np.zeros((pieces, _BULK + 1))
    sums[:, :SUMS], sums[:, _BULK] = graph.sums, bulk
    np.add.at(sums[:, _RIM:_INSIDE], graph.ends, borders[:, None, :2])
    area = max(1.0, float(sums[:, AREA].sum()))
    clutter = float(borders[:, _CHANCE].sum() / max(1, borders[:, _LENGTH].sum()))
    whole = area, clutter, colorfulness(graph)

    tiles = -(-count // LANES)
    ends = np.full((2, tiles * LANES), -1, np.int32)
    ends[:, :count] = graph.ends.T
    pairs, scores = np.empty((pieces, 2), np.int32), np.empty(pieces, np.float32)
    cues, compared = np.zeros((keep_cues + 1, CUES), np.float32), np.empty((keep_cues, 3), np.int32)
    merges, kept = _merge_all(
        model, whole, sums, graph.histograms.copy(), borders, ends.reshape(2, tiles, LANES),
        np.full((tiles, LANES), np.inf, np.float32), np.full(pieces, -1, np.int32),
        np.arange(count, dtype=np.int32), pairs, scores, cues, compared,
    )  # fmt: skip
    return Merges(pairs[:merges], scores[:merges], cues[:kept], compared[:kept])


@kernel
def _merge_all(
    model: Array, whole: _Whole, sums: Array, histograms: Array, borders: Array,
    ends: Array, prices: Array, border_to: Array, stale: Array, pairs: Array, scores: Array,
    cues: Array, compared: Array,
) -> tuple[int, int]:  # fmt: skip
    """Returns the number of merges, and of rows kept in `cues`, whose last row is scratch space.

    There are few enough borders that scanning them all, LANES at a time, beats keeping a heap.
    """
    merges, kept, waiting = 0, 0, len(stale)
    while True:
        for border in stale[:waiting]:
            tile, lane = border // LANES, border % LANES
            one, other = i64(ends[0, tile, lane]), i64(ends[1, tile, lane])
            border_to[one] = border_to[other] = -1
            if sums[one, AREA] > sums[other, AREA]:
                one, other = other, one
            if sums[one, AREA] == 0 or _are_one_fill(sums[one], sums[other]):
                price = -_CERTAIN + (sums[one, AREA] + sums[other, AREA]) / whole[0]
            elif borders[border, _LENGTH] == 0:
                price = _CERTAIN
            else:
                scratch = len(compared)
                _describe(sums, histograms, one, other, borders[border], whole, cues[scratch])
                if kept < scratch:
                    store(cues, kept, load(cues, scratch))
                    compared[kept, 0], compared[kept, 1], compared[kept, 2] = merges, one, other
                    kept += 1
                price = score_row(model, cues, scratch)
                if price < 1 and (
                    _is_figure(sums[one]) != _is_figure(sums[other])
                    or _are_two_fills(sums[one], sums[other], borders[border], whole[0])
                ):
                    price = 1 / (2 - price)
            is_speck = min(sums[one, _BULK], sums[other, _BULK]) < 1
            prices[tile, lane] = price - _SPECK_DISCOUNT * is_speck

        border = _cheapest(prices)
        if border < 0:
            return merges, kept
        tile, lane = border // LANES, border % LANES
        keeper, joiner = i64(ends[0, tile, lane]), i64(ends[1, tile, lane])
        pairs[merges, 0], pairs[merges, 1], scores[merges] = keeper, joiner, prices[tile, lane]
        merges += 1
        ends[0, tile, lane], ends[1, tile, lane], prices[tile, lane] = -1, -1, np.inf
        for column in range(sums.shape[1]):
            sums[keeper, column] += sums[joiner, column]
        for column in (_LENGTH, _CHANCE):
            sums[keeper, _RIM + column] -= 2 * borders[border, column]
            sums[keeper, _INSIDE + column] += borders[border, column]
        for kind in range(2):
            both = load(histograms, (keeper, kind)) + load(histograms, (joiner, kind))
            store(histograms, (keeper, kind), both)
        waiting = _join_borders(keeper, joiner, borders, ends, prices, border_to, stale)


@inline
def _cheapest(prices: Array) -> int:
    """The first border with the lowest price; −1 if none is left."""
    lowest = filled(prices, np.inf)
    for tile in range(len(prices)):
        lowest = where(load(prices, tile) < lowest, load(prices, tile), lowest)
    price = smallest(lowest)
    if price < np.inf:
        for tile in range(len(prices)):
            found = bits(load(prices, tile) == price)
            if found != 0:
                return tile * LANES + lowest_bit(found)
    return -1


@inline
def _join_borders(
    keeper: int, joiner: int, borders: Array, ends: Array, prices: Array, border_to: Array,
    stale: Array,
) -> int:  # fmt: skip
    """Leave `keeper` one border with each neighbour of the two. Lists those; returns how many."""
    count = 0
    for tile in range(len(prices)):
        first, second = load(ends, (0, tile)), load(ends, (1, tile))
        found = bits(first == keeper) | bits(first == joiner)
        found |= bits(second == keeper) | bits(second == joiner)
        while found:
            lane = lowest_bit(found)
            found &= found - 1
            border, neighbor = tile * LANES + lane, ends[0, tile, lane]
            if neighbor == keeper or neighbor == joiner:  # noqa: SIM109
                neighbor = ends[1, tile, lane]
            if border_to[neighbor] < 0:
                border_to[neighbor] = stale[count] = border
                ends[0, tile, lane], ends[1, tile, lane] = keeper, neighbor
                count += 1
            else:
                for column in range(borders.shape[1]):
                    borders[border_to[neighbor], column] += borders[border, column]
                ends[0, tile, lane], ends[1, tile, lane], prices[tile, lane] = -1, -1, np.inf
    return count


@inline
def _is_figure(region: Array) -> bool:
    return 2 * region[FIGURE] > region[AREA]


@inline
def _are_one_fill(a: Array, b: Array) -> bool:
    """Of one colour throughout, or flat and alike but for a blended rim."""
    area, gap = a[AREA] + b[AREA], 0.0
    variance = (a[LIGHT_SQUARED] + b[LIGHT_SQUARED] + a[CHROMA_SQUARED] + b[CHROMA_SQUARED]) / area
    for column in (LIGHT, RED, YELLOW):
        variance -= ((a[column] + b[column]) / area) ** 2
        gap += abs(a[column] / a[AREA] - b[column] / b[AREA])
    return variance < _FILL_VARIANCE or (gap < _FILL_GAP and _are_flat(a, b))


@inline
def _are_flat(a: Array, b: Array) -> bool:
    return min(a[FLAT] / a[AREA], b[FLAT] / b[AREA]) > _FILL_FLATNESS


@inline
def _are_two_fills(small: Array, large: Array, border: Array, area: float) -> bool:
    return (
        small[AREA] >= max(_FILL_CELLS, _FILL_SHARE * area)
        and _are_flat(small, large)
        and border[_LIGHT_STEP] + border[_CHROMA_STEP] > _FILL_STEP * border[_LENGTH]
    )


@inline
def _describe(
    sums: Array, histograms: Array, small: int, large: int, border: Array, whole: _Whole,
    cues: Array,
) -> None:  # fmt: skip
    """Fill in the `cues` (CUES,) for a pair of regions."""
    area, clutter, vividness = whole
    a, b, length = sums[small], sums[large], border[_LENGTH]
    per_a, per_b = 1 / a[AREA], 1 / b[AREA]
    light_a, red_a, yellow_a = a[LIGHT] * per_a, a[RED] * per_a, a[YELLOW] * per_a
    light_b, red_b, yellow_b = b[LIGHT] * per_b, b[RED] * per_b, b[YELLOW] * per_b
    # Shade scales a colour, and leaves its hue.
    shade_a, shade_b = 1 / (max(light_a, 0) + 10), 1 / (max(light_b, 0) + 10)
    hue_gap = (red_a * shade_a - red_b * shade_b) ** 2
    hue_gap += (yellow_a * shade_a - yellow_b * shade_b) ** 2
    values = (
        1.0,
        _log(a[AREA] / area),
        _log(b[AREA] / area),
        # The border.
        border[_CHANCE] / length,
        border[_ODDS] / length,
        _log(border[_LIGHT_STEP] / length + 0.5),
        _log(border[_CHROMA_STEP] / length + 0.3),
        border[_CHORD] / length,
        _log(length * length * per_a),
        length / (a[_RIM] + a[FRAME]),
        # Differences in appearance.
        np.sqrt(np.float64(chi_squared(histograms, 0, small, large))),
        np.sqrt(np.float64(chi_squared(histograms, 1, small, large))),
        _log(abs(light_a - light_b) + 1),
        _log((red_a - red_b) ** 2 + (yellow_a - yellow_b) ** 2 + 0.25),
        _log(hue_gap + 1e-4),
        np.sqrt(abs(a[GRAIN] * per_a - b[GRAIN] * per_b)),
        # Each region on its own.
        a[GRAIN] * per_a,
        b[GRAIN] * per_b,
        _log(abs(a[LIGHT_SQUARED] * per_a - light_a**2) + 1),
        _log(abs(b[LIGHT_SQUARED] * per_b - light_b**2) + 1),
        np.sqrt((a[_INSIDE + _CHANCE] + 1) / (a[_INSIDE] + 10)),
        np.sqrt((b[_INSIDE + _CHANCE] + 1) / (b[_INSIDE] + 10)),
        (a[_RIM + _CHANCE] - border[_CHANCE] + 1) / (a[_RIM] - length + 4),
        (b[_RIM + _CHANCE] - border[_CHANCE] + 1) / (b[_RIM] - length + 4),
        (light_a + light_b) / 2,
        # Where they lie.
        a[FRAME] / (a[_RIM] + a[FRAME]),
        b[FRAME] / (b[_RIM] + b[FRAME]),
        abs(a[DOWN] * per_a - b[DOWN] * per_b),
        abs(a[ACROSS] * per_a - b[ACROSS] * per_b),
        a[DOWN] * per_a,
        # The image as a whole.
        clutter,
        vividness,
    )
    for cue in range(CUES):
        cues[cue] = values[cue]


@inline
def _log(value: float) -> float:
    return np.float64(np.log(np.float32(value)))  # Single precision is quicker, and is enough.
