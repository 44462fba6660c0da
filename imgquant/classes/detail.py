"""Choosing how much to smooth: as much as leaves the strokes their own classes.

Broad classes gain from their neighbours' votes, but thin ones, such as cell walls, are outvoted.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from imgquant._types import Array
from imgquant.classes.features import Features
from imgquant.classes.labelling import Labeller
from imgquant.classes.training import Training

MOST_TRIAL_PHOTOS = 3
_DETAILS = 0.003, 0.02, 0.08, 0.3
# A pixel's own scores were fitted to these very strokes. So each detail must save some of them:
# this much of the share by which those scores do better here than on strokes that were held back.
_PRICES = np.array([0, 0.04, 0.2, 0.3])
_OPTIMISM = 0.02, 0.2  # Bounds that share, so that strokes which are plainly outvoted always win.
_COLOR_DETAIL = (
    0.03  # The least where colour alone is enough, so that small spots keep their class.
)
_WINDOW = 256
_MOST_PIXELS = 300_000  # That are labelled for the trial, in all. More is slower, and no surer.


class Trial(NamedTuple):
    """A photo's `features`, and the `places` (n, 2) and `classes` (n,) of its examples."""

    features: Features
    places: Array
    classes: Array


def choose_detail(trials: Sequence[Trial], training: Training) -> float:
    """The weight of a pixel's own scores against its neighbours' votes."""
    experts, confusion, by_color = training
    count = len(confusion)
    right, tested = np.zeros((len(_DETAILS), count)), np.zeros(count)
    for features, places, classes in trials:
        labeller, budget = Labeller(features, experts, 1), _MOST_PIXELS / len(trials)
        for inside in _windows(places, classes):
            first = (places[inside].min(axis=0) - labeller.margin).clip(0) // 8 * 8
            last = np.minimum(places[inside].max(axis=0) + labeller.margin, labeller.size)
            labels = labeller.label(range(first[0], last[0]), range(first[1], last[1]), _DETAILS)
            rows, columns = (places[inside] - first).T
            for tally, found in zip(right, labels[:, rows, columns], strict=True):
                tally += np.bincount(classes[inside], found == classes[inside], count)
            tested += np.bincount(classes[inside], minlength=count)
            if (budget := budget - labels[0].size) <= 0:
                break
    kept = (right[:, tested > 0] / tested[tested > 0]).mean(axis=1)
    held_back = (confusion.diagonal() / confusion.sum(axis=1).clip(1))[tested > 0].mean()
    prices = _PRICES * np.clip(kept.max() - held_back, *_OPTIMISM)
    return max(_DETAILS[int(np.argmax(kept - prices))], by_color * _COLOR_DETAIL)


def _windows(places: Array, classes: Array) -> Iterator[Array]:
    """Which examples (n,) lie in each window: the fullest window of each class in turn."""
    windows = (
        places[:, 0] // _WINDOW * (places[:, 1].max() // _WINDOW + 1) + places[:, 1] // _WINDOW
    )
    waiting = np.ones(len(places), bool)
    while waiting.any():
        for row in np.unique(classes):
            if len(own := windows[waiting & (classes == row)]):
                inside = windows == np.bincount(own).argmax()
                waiting &= ~inside
                yield inside
