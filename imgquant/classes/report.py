"""How well the classes are told apart, on strokes that were held back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.classes.algebra import Factor
from imgquant.classes.examples import evenly
from imgquant.classes.experts import Expert

_FOLDS = 3
_MOST_PER_CLASS = 256  # In each trial, so that the three take about as long as the real fit.
_WORTH_NAMING = 0.05  # The share of a class that must be mistaken for another.


@dataclass(frozen=True, eq=False)
class Report:
    """Each stroke was labelled by classes that were learnt without it.

    Attributes:
        names: The classes' names.
        marked: (k,) how many pixels of each class were marked.
        confusion: (k, k) of the pixels tested in class i, how many were taken for class j.
    """

    names: tuple[str, ...]
    marked: Array
    confusion: Array

    def table(self) -> list[dict[str, Any]]:
        """A row for each class: `name`, `marked`, `correct`, `confused_with` and `confused`.

        `correct` and `confused` are shares of its pixels, and None if it had too few to test.
        """
        rows = []
        for own, (name, counts) in enumerate(zip(self.names, self.confusion, strict=True)):
            mistakes, tested = np.where(np.arange(len(counts)) == own, 0, counts), int(counts.sum())
            rows.append(
                {
                    "name": name,
                    "marked": int(self.marked[own]),
                    "correct": int(counts[own]) / tested if tested else None,
                    "confused_with": self.names[mistakes.argmax()] if mistakes.any() else None,
                    "confused": int(mistakes.max()) / tested if tested else None,
                }
            )
        return rows

    def __str__(self) -> str:
        width, lines = max(map(len, self.names)), []
        for row in self.table():
            verdict = "too few to hold any back"
            if row["correct"] is not None:
                verdict = f"{row['correct']:4.0%} right on held-back strokes"
                if row["confused"] >= _WORTH_NAMING:
                    verdict += f"; {row['confused']:.0%} taken for {row['confused_with']}"
            lines.append(f"{row['name']:{width}}  {row['marked']:>9,} pixels marked, {verdict}")
        return "\n".join(lines)


def held_back_confusion(
    fit: Callable[[Array, Array], tuple[Expert, ...]],
    features: Array,
    classes: Array,
    strokes: Array,
    places: Array,
) -> Array:
    """`Report.confusion`, from examples' `features` (n, d), `classes`, `strokes` and `places`."""
    count, folds = classes.max() + 1, np.empty(len(classes), int)
    for row in range(count):
        members = classes == row
        folds[members] = _folds(strokes[members], places[members])

    def trial(fold: int, _: int) -> Array:
        taught, tested = np.flatnonzero(folds != fold), folds == fold
        if not tested.any():
            return np.zeros(count * count, np.int64)
        taught = taught[evenly(classes[taught], _MOST_PER_CLASS)]
        experts = fit(features[taught], classes[taught])
        tiles = Factor(features[tested].T).tiles
        scores = np.sum([expert.scores(tiles) for expert in experts], axis=0)
        guesses = scores.argmax(axis=0).ravel()[: np.count_nonzero(tested)]
        return np.bincount(classes[tested] * count + guesses, minlength=count * count)

    return np.sum(map_chunks(trial, _FOLDS, 1), axis=0).reshape(count, count)


def _folds(strokes: Array, places: Array) -> Array:
    """The trial (n,) that holds back each example of one class, from their `places` (n, 2).

    Neighbouring pixels are nearly copies, so strokes are held back whole. A class with a single
    stroke has it cut into lengths.
    """
    if len(strokes) < _FOLDS:
        return np.full(len(strokes), -1)
    _, stroke_of, sizes = np.unique(strokes, return_inverse=True, return_counts=True)
    if sizes.max() < 0.9 * len(strokes):
        return (np.argsort(np.argsort(-sizes, kind="stable")) % _FOLDS)[stroke_of]
    along = places[:, np.ptp(places, axis=0).argmax()]
    return np.argsort(np.argsort(along, kind="stable")) * _FOLDS // len(strokes)
