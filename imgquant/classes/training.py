"""Fitting the experts, and judging them on strokes that are held back.

Three experts add their scores. One sees only the pixel's colour, one also the texture close by, and
one everything. Alone, the last would learn where the strokes happened to lie, and blur the edges.
The better that colour alone tells the classes apart, the less say the other two have.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.classes.algebra import Factor, untiled
from imgquant.classes.examples import evenly
from imgquant.classes.experts import Design, Expert
from imgquant.classes.features import feature_levels

_COLOR = Design(levels=0, spacing=1, axes=6, codewords=4, shrinkage=0.02, growth=1)
_NEAR = Design(levels=3, spacing=2, axes=33, codewords=12, shrinkage=0.2, growth=1)
_WIDE = Design(levels=6, spacing=4, axes=40, codewords=8, shrinkage=0.2, growth=1.5)
# The share of the worst class that colour gets wrong: from where context counts, and counts fully.
_COLOR_ERRORS = 0.005, 0.03
_LEAST_SHARE = 0.02  # Added to each class's share, so that a rare class can still be found.
# Context is needed where classes overlap, and there a full prior would count too few of the rarer.
_CONTEXT_PRIOR = 0.5
_FOLDS = 3
_MOST_PER_FOLD = 256  # Of each class, so that the three folds take about as long as the real fit.


class Training(NamedTuple):
    """The `experts`, `Report.confusion`, and how far colour alone is enough, from 0 to 1."""

    experts: tuple[Expert, ...]
    confusion: Array
    by_color: float


@dataclass(frozen=True)
class Trainer:
    """Examples, ready to be learnt from.

    Attributes:
        features: (n, d), of an image with so many `channels`.
        classes: (n,) from 0, with no gaps.
        folds: (n,) as `assign_folds` gives them.
        shares: (classes,) a rough guess at how much of the photos each class covers. Strokes say
            nothing of that, and without it doubtful pixels would swell the rare classes.
    """

    features: Array
    channels: int
    classes: Array
    folds: Array
    shares: Array
    seed: int

    def train(self) -> Training:
        color, color_scores = self._fit_and_test([_COLOR])[0]
        confusion = self._confusion(color_scores)
        errors = (confusion.sum(axis=1) - confusion.diagonal()) / confusion.sum(axis=1).clip(1)
        context = float(np.interp(errors.max(), _COLOR_ERRORS, (0, 1)))
        fitted = [(color, color_scores), *self._fit_and_test([_NEAR, _WIDE] if context else [])]
        weights = 4 - 3.5 * context, 2 * context, context
        experts, scores = [], np.zeros_like(color_scores)
        for (expert, own), weight in zip(fitted, weights, strict=False):
            experts.append(replace(expert, weights=expert.weights * weight))
            scores += weight * own
        return Training(tuple(experts), self._confusion(scores), 1 - context)

    def _fit_and_test(self, designs: list[Design]) -> list[tuple[Expert, Array]]:
        """Each expert, and each example's scores (classes, n) by one that did not see it."""
        scores = np.zeros((len(designs), len(self.shares), len(self.classes)), np.float32)

        def fit(task: int, _: int) -> Expert:
            turn, which = divmod(task, len(designs))
            if turn == 0:
                return self._fit(designs[which], np.arange(len(self.classes)))
            is_tested = self.folds == turn - 1
            taught = np.flatnonzero(~is_tested)
            expert = self._fit(designs[which], taught[evenly(self.classes[taught], _MOST_PER_FOLD)])
            tiles = Factor(self.features[is_tested, : len(expert.origin)].T).tiles
            scores[which][:, is_tested] = untiled(expert.scores(tiles), int(is_tested.sum()))
            return expert

        experts = map_chunks(fit, (self.folds.max() + 2) * len(designs), 1) if designs else []
        return list(zip(experts, scores, strict=False))

    def _fit(self, design: Design, taught: Array) -> Expert:
        levels = feature_levels(self.channels)
        levels = levels[: np.count_nonzero(levels < design.levels) or self.channels]
        features, priors = self.features[taught, : len(levels)], np.log(self.shares + _LEAST_SHARE)
        priors *= _CONTEXT_PRIOR if design.levels else 1
        return Expert.fit(features, levels, self.classes[taught], priors, design, self.seed)

    def _confusion(self, scores: Array) -> Array:
        count, pairs = len(scores), self.classes * len(scores) + scores.argmax(axis=0)
        return np.bincount(pairs[self.folds >= 0], minlength=count * count).reshape(count, count)


def assign_folds(classes: Array, strokes: Array, places: Array) -> Array:
    """The fold (n,) that holds back each example, or −1 if its class has too few to spare any.

    Neighbouring pixels are nearly copies, so `strokes` (n,) are held back whole. A class with
    little but one stroke is cut into lengths, by the examples' `places` (n, 2).
    """
    folds = np.full(len(classes), -1)
    for row in np.flatnonzero(np.bincount(classes) >= _FOLDS):
        own = np.flatnonzero(classes == row)
        _, stroke_of, sizes = np.unique(strokes[own], return_inverse=True, return_counts=True)
        if sizes.max() < 0.9 * len(own):
            folds[own] = (_ranks(-sizes) % _FOLDS)[stroke_of]
        else:
            along = places[own, np.ptp(places[own], axis=0).argmax()]
            folds[own] = _ranks(along) * _FOLDS // len(own)
    return folds


def _ranks(values: Array) -> Array:
    return np.argsort(np.argsort(values, kind="stable"))
