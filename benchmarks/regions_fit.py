"""Fit the scores by which `iq.regions` merges, and write them to the package's weights.json.

Give it the training photos of BSDS500. Each score is a logistic regression on products of cues.
The merge score is fitted to the pairs that merging itself meets, over several rounds.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from bsds import agreement, human_labels, merit, overlaps
from common import parser, photo_paths, read_photo
from scipy.special import expit

from imgquant.regiontree import score
from imgquant.regiontree.borders import border_cues, context_cues
from imgquant.regiontree.graph import Graph
from imgquant.regiontree.merging import ODDS_CUE, SIZE_CUES, merge_all
from imgquant.regiontree.pieces import cut_into_pieces
from imgquant.regiontree.score import CUES, log_odds
from imgquant.regiontree.sketch import Sketch
from imgquant.regiontree.tree import groups_after, merges_to_make

# These were chosen with the help of two-fold cross-validation within the training photos.
BORDER_RIDGE, MERGE_RIDGE = 1e-4, 1e-2
SIZE_POWERS = 0.5, -0.15  # A pair's weight is the product of its regions' shares to these powers.
SMALL_FIRST = 0.15  # Log-odds added for each factor of e in the smaller region's size.

VIEWS = [("RGB", False), ("RGB", True), ("L", False)]  # The mode, and whether it is mirrored.
ROUNDS = 3
ROWS_PER_VIEW = 400
THRESHOLDS = np.arange(-1.5, 1, 0.05)

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]  # Cues (n, CUES), targets (n,) and weights (n,).


@dataclass
class View:
    """A photo's graph, and its pieces' `overlaps` (pieces, people, labels) with human regions."""

    graph: Graph
    overlaps: np.ndarray
    in_color: bool


def views_of(path: Path, rng: np.random.Generator) -> Iterator[View]:
    humans = human_labels(path)
    labels = max(int(human.max()) for human in humans) + 1
    for mode, mirrored in VIEWS:
        turn = np.fliplr if mirrored else np.asarray
        color = np.atleast_3d(turn(read_photo(path, mode)))
        sketch = Sketch.of(color, None)
        pieces, count = cut_into_pieces(color, None, sketch, 1, rng)
        tables = np.zeros((count, len(humans), labels), np.float32)
        for person, human in enumerate(humans):
            table = overlaps(pieces, turn(human))[1:]
            tables[:, person, : table.shape[1]] = table
        yield View(Graph.of(pieces, count, sketch, rng), tables, mode == "RGB")


def share_apart(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The share of people who put the most of two regions in different ones of their own."""
    return (one.argmax(axis=-1) != other.argmax(axis=-1)).mean(axis=-1)


def draw(weights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Some rows, drawn by weight, and the weights that they then stand for."""
    chances = np.minimum(1, weights / weights.sum() * ROWS_PER_VIEW)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return rows, weights[rows] / chances[rows]


def fit(parts: Iterable[Rows], ridge: float) -> np.ndarray:
    """A model, by Newton's method."""
    cues, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    low, high = np.quantile(cues, [0.002, 0.998], axis=0)
    model = np.zeros((2 + CUES, CUES), np.float32)
    model[0, 1:] = (low + high)[1:] / 2
    model[1] = np.divide(2, high - low, out=np.ones(CUES), where=high > low)
    scaled = ((cues - model[0]) * model[1]).clip(-1, 1)
    first, second = np.triu_indices(CUES)
    terms = scaled[:, first] * scaled[:, second]
    penalties = ridge * np.where(first == 0, 0.1, 1) * (second > 0)
    weights, found = weights / weights.sum(), np.zeros(len(first))
    for _ in range(7):
        chances = expit(terms @ found.astype(np.float32))
        slope = (weights * (chances - targets)).astype(np.float32) @ terms + penalties * found
        rooted = terms * np.sqrt(weights * chances * (1 - chances), dtype=np.float32)[:, None]
        found -= np.linalg.solve(rooted.T @ rooted + np.diag(penalties), slope)
    model[2:][first, second] = found
    return model


def fit_borders(views: list[View], cues: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    def rows_of(view: View, cues: np.ndarray) -> Rows:
        rows, weights = draw(view.graph.lengths, rng)
        return cues[rows], share_apart(*view.overlaps[view.graph.ends[rows].T]), weights

    return fit(map(rows_of, views, cues), BORDER_RIDGE)


def pairs_met(view: View, odds: np.ndarray, model: np.ndarray, rng: np.random.Generator) -> Rows:
    merges = merge_all(view.graph, odds, model, keep_cues=60_000)
    rows, weights = draw(np.exp(merges.cues[:, SIZE_CUES] @ SIZE_POWERS), rng)
    tables, made, targets = view.overlaps.copy(), 0, []
    for before, one, other in merges.compared[rows]:
        for keeper, joiner in merges.pairs[made:before]:
            tables[keeper] += tables[joiner]
        made = before
        targets.append(share_apart(tables[one], tables[other]))
    return merges.cues[rows], np.array(targets), weights


def add_term(model: np.ndarray, cue: int, weight: float) -> np.ndarray:
    """Add `weight` times a cue to the score."""
    model[2, cue] += weight / model[1, cue]
    model[2, 0] += weight * model[0, cue]
    return model


def scores_by_threshold(view: View, odds: np.ndarray, model: np.ndarray) -> np.ndarray:
    """The three measures (THRESHOLDS, 3) of the regions at each threshold."""
    merges = merge_all(view.graph, odds, model)
    counts = [merges_to_make(merges.scores, threshold) for threshold in THRESHOLDS]
    found = {}
    for count in set(counts):
        groups = groups_after(merges.pairs[:count], len(view.overlaps))
        members = np.equal.outer(np.arange(groups.max() + 1), groups).astype(np.float32)
        found[count] = np.mean([agreement(members @ t) for t in view.overlaps.swapaxes(0, 1)], 0)
    return np.array([found[count] for count in counts])


def fit_merging(views: list[View], odds: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    # The first round merges by border and size alone.
    model = np.zeros((2 + CUES, CUES), np.float32)
    model[1] = 0.1
    add_term(add_term(model, ODDS_CUE, 1), SIZE_CUES[0], 0.5)
    met: list[Rows] = []
    for _ in range(ROUNDS):
        met += [pairs_met(*pair, model, rng) for pair in zip(views, odds, strict=True)]
        model = add_term(fit(met, MERGE_RIDGE), SIZE_CUES[0], SMALL_FIRST)

    colored = [pair for pair in zip(views, odds, strict=True) if pair[0].in_color]
    scores = np.mean([scores_by_threshold(*pair, model) for pair in colored], axis=0)
    best = merit(scores).argmax()
    print(f"Threshold {THRESHOLDS[best]:.2f}; on these photos, {scores[best].round(3)}")
    return add_term(model, 0, -THRESHOLDS[best])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("-o", type=Path, default=Path(score.__file__).with_name("weights.json"))
    options, rng = arguments.parse_args(), np.random.default_rng(0)
    views = [view for path in photo_paths(options.folder) for view in views_of(path, rng)]

    cues = [border_cues(view.graph) for view in views]
    models = {"border": fit_borders(views, cues, rng)}
    odds = [log_odds(models["border"], rows) for rows in cues]
    cues = [context_cues(view.graph, alone) for view, alone in zip(views, odds, strict=True)]
    models["context"] = fit_borders(views, cues, rng)
    models["merge"] = fit_merging(views, [log_odds(models["context"], rows) for rows in cues], rng)

    rounded = {
        name: [[float(f"{value:.5g}") for value in row] for row in model]
        for name, model in models.items()
    }
    options.o.write_text(json.dumps(rounded, separators=(",", ":")).replace("],", "],\n") + "\n")


if __name__ == "__main__":
    main()
