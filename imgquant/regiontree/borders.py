"""How much each border between two pieces looks like part of a boundary."""

from collections.abc import Mapping

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import LANES, load, multiply_add, store
from imgquant._types import Array
from imgquant.regiontree.graph import ACROSS, AREA, DOWN, GRAIN, LIGHT, RED, YELLOW, Graph
from imgquant.regiontree.score import as_cues, histogram_gaps, log_odds


def border_odds(graph: Graph, models: Mapping[str, Array]) -> Array:
    """The log-odds (borders,) of a boundary, judged first on its own and then in its context."""
    alone = log_odds(models["border"], border_cues(graph))
    return log_odds(models["context"], context_cues(graph, alone))


def chance(odds: Array) -> Array:
    return 1 / (1 + np.exp(-odds.clip(-30, 30)))


def contrasts(graph: Graph) -> tuple[Array, Array, Array]:
    """The mean step (SCALES, borders) in lightness, in chroma and in grain across each border."""
    scales = graph.steps.shape[1]
    gain = 2.0 ** np.arange(scales)[:, None]  # Blur flattens a step.
    light, red, yellow, grain = graph.steps.T * gain / graph.lengths.clip(min=1)
    return abs(light), np.sqrt(red**2 + yellow**2), abs(grain)


def colorfulness(graph: Graph) -> float:
    """How much chroma varies. In a grey image, equal chroma is no sign of belonging together."""
    chroma = contrasts(graph)[1][2]
    return float(np.log(chroma @ graph.lengths / max(1, graph.lengths.sum()) + 0.1))


def border_cues(graph: Graph) -> Array:
    """(borders, CUES), from the border itself and the two pieces beside it."""
    lengths = graph.lengths.clip(min=1)
    light, chroma, grain = contrasts(graph)
    means = _means(graph)
    one, other = means[graph.ends.T]
    gap, middle = abs(one - other).T, (one + other).T / 2
    hues = means[:, [RED, YELLOW]] / (means[:, [LIGHT]].clip(min=0) + 10)
    wider = _spread(graph, graph.histograms, graph.lengths, 2)
    return as_cues([
        *np.log(light + 0.5), *np.log(chroma[[0, 2, 3, 4]] + 0.3), *np.log(grain[[2, 3, 4]] + 0.3),
        np.log(graph.roughness / lengths + 0.5), np.arcsinh(graph.ridges / lengths),
        np.log(lengths / _spacing(graph)), graph.chords / lengths,
        *np.sqrt(histogram_gaps(graph.histograms, graph.ends)),
        *np.sqrt(histogram_gaps(wider, graph.ends)),
        np.log(gap[LIGHT] + 1), np.log(np.hypot(gap[RED], gap[YELLOW]) + 0.5),
        np.log(np.linalg.norm(np.subtract(*hues[graph.ends.T]), axis=1) + 0.01),
        middle[GRAIN] - gap[GRAIN] / 2, middle[GRAIN] + gap[GRAIN] / 2, middle[LIGHT],
        np.sqrt(np.hypot(middle[RED], middle[YELLOW])),
        np.hypot(middle[DOWN] - 0.5, middle[ACROSS] - 0.5),
        gap[DOWN] / (gap[DOWN] + gap[ACROSS] + 1e-6),
        middle[DOWN],
        np.full(len(lengths), graph.sums[:, GRAIN].sum() / max(1, graph.sums[:, AREA].sum())),
    ])  # fmt: skip


def context_cues(graph: Graph, odds: Array) -> Array:
    """(borders, CUES), given the log-odds (borders,) of each border on its own.

    Appearance is spread between pieces, but hardly across likely boundaries. What still differs
    after many rounds is divided by a long, closed contour rather than by a mark in a texture.
    """
    ends, strength = graph.ends, chance(odds)
    flow = graph.lengths * np.exp(-odds.clip(-4, 8))
    looks = np.zeros((len(graph.sums), 3, LANES), np.float32)
    looks[:, :2], looks[:, 2, : graph.sums.shape[1]] = graph.histograms, _means(graph)
    looks[:, :2] /= graph.sums[:, AREA, None, None].clip(min=1)
    columns = [odds]
    for rounds in (2, 5, 14):
        looks = _spread(graph, looks, flow, rounds)
        gap = abs(looks[ends[:, 0], 2] - looks[ends[:, 1], 2]).T
        columns += [
            *np.log(histogram_gaps(looks[:, :2], ends) + 1e-4),
            np.log(gap[LIGHT] + 0.1), np.log(np.hypot(gap[RED], gap[YELLOW]) + 0.05),
            np.log(gap[GRAIN] + 0.05), np.log(np.hypot(gap[DOWN], gap[ACROSS]) + 1e-3),
        ]  # fmt: skip

    def around(values: Array) -> Array:
        return np.bincount(ends.ravel(), values.repeat(2), len(graph.sums))

    rims = around(graph.lengths * odds) / around(graph.lengths).clip(min=1)
    ease = np.log(around(flow) / _spacing(graph) + 1e-3)
    return as_cues([
        *columns, *np.sort(rims[ends]).T, *np.sort(ease[ends]).T,
        np.log(graph.lengths.clip(min=1) / _spacing(graph)),
        np.full(len(odds), strength @ graph.lengths / max(1, graph.lengths.sum())),
        np.full(len(odds), colorfulness(graph)),
    ])  # fmt: skip


def _means(graph: Graph) -> Array:
    return graph.sums / graph.sums[:, [AREA]].clip(min=1)


def _spacing(graph: Graph) -> float:
    return float(np.sqrt(graph.sums[:, AREA].mean().clip(min=1)))


def _spread(graph: Graph, values: Array, flow: Array, rounds: int) -> Array:
    """Average `values` (pieces, n, LANES) with their neighbours', weighted by `flow` (borders,)."""
    pieces = len(values)
    totals = np.bincount(graph.ends.ravel(), flow.repeat(2), pieces)
    own = totals / 4 + _spacing(graph) / 2
    shares = (flow[:, None] / (totals + own)[graph.ends]).astype(np.float32)
    kept = (own / (totals + own)).astype(np.float32)
    values, spare = values.copy(), np.empty_like(values)
    for _ in range(rounds):
        _spread_once(values, graph.ends, shares, kept, spare)
        values, spare = spare, values
    return values


@kernel
def _spread_once(values: Array, ends: Array, shares: Array, kept: Array, spread: Array) -> None:
    for kind in range(values.shape[1]):
        for piece in range(len(values)):
            store(spread, (piece, kind), load(values, (piece, kind)) * kept[piece])
        for border in range(len(ends)):
            for side in range(2):
                taker, giver = (ends[border, side], kind), (ends[border, 1 - side], kind)
                taken = multiply_add(load(values, giver), shares[border, side], load(spread, taker))
                store(spread, taker, taken)
