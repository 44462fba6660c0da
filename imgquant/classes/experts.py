"""From a pixel's features to a score for each class.

Three experts add their scores. One sees only the pixel's colour, one also the texture close by, and
one everything. Alone, the last would learn where the strokes happened to lie, and blur the edges.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import LANES, filled, load, multiply_add, store, where
from imgquant._kernels.threads import lazy
from imgquant._types import Array
from imgquant.classes.algebra import (
    class_means,
    covariance,
    discriminants,
    multiply,
    product,
    transform,
)
from imgquant.classes.codebook import codebooks
from imgquant.classes.features import feature_levels
from imgquant.classes.regression import fit_logistic
from imgquant.cluster.tiles import Tiles


class _Design(NamedTuple):
    """How an expert is made.

    Attributes:
        levels: How many levels of features it sees; with none, it sees only the colour.
        axes: How many whitened axes it keeps, and `codewords` how many each class gets.
        shrinkage: What is added to a standardised feature's variance within the classes. It is
            multiplied by `growth` at each level, as strokes hold fewer independent coarse samples.
    """

    levels: int
    axes: int
    codewords: int
    shrinkage: float
    growth: float


_DESIGNS = _Design(0, 6, 8, 0.02, 1), _Design(3, 12, 12, 0.05, 2), _Design(6, 24, 16, 0.1, 1.5)
_PENALTY = 1e-3
_LEAST_SPREAD = 0.01  # Of a feature. A flatter one would be all noise if it were standardised.


@dataclass(frozen=True)
class Expert:
    """Codebooks under Mahalanobis distance, and a logistic regression on the nearness to them.

    Attributes:
        origin: (d,), and `whitening` (axes, d): they turn the first d features into a point.
        codewords: (m, axes).
        weights: (classes, axes + 1 + m): of the point, of 1, and of how much nearer than their
            mean distance each codeword is.
    """

    origin: Array
    whitening: Array
    codewords: Array
    weights: Array

    @classmethod
    def fit(
        cls, features: Array, classes: Array, shrinkage: Array, design: _Design, seed: int
    ) -> Self:
        origin, spreads = features.mean(axis=0), features.std(axis=0).clip(_LEAST_SPREAD)
        standard = (features - origin) / spreads
        within = covariance(standard - class_means(standard, classes)[classes])
        axes = discriminants(within + np.diag(shrinkage), covariance(standard))[: design.axes]
        whitening = (axes / spreads).astype(np.float32)
        points = transform(whitening, Tiles.pack(features - origin).values)
        rows = points.transpose(0, 2, 1).reshape(-1, len(axes))[: len(classes)]
        codewords, _ = codebooks(rows, classes, design.codewords, seed)

        inputs = np.empty((len(points), len(axes) + 1 + len(codewords), LANES), np.float32)
        _encode_all(Tiles.pack(features).values, *_encoder(origin, whitening, codewords), inputs)
        means = inputs.mean(axis=(0, 2))  # Centred inputs take far fewer rounds.
        means[len(axes)] = 0
        inputs -= means[:, None]
        weights = fit_logistic(inputs, classes, _PENALTY)
        weights[:, len(axes)] -= product(weights, means[:, None])[:, 0]
        return cls(origin, whitening, codewords, weights.astype(np.float32))

    @lazy
    def encoder(self) -> tuple[Array, Array, Array]:
        return _encoder(self.origin, self.whitening, self.codewords)


def fit_experts(features: Array, channels: int, classes: Array, seed: int) -> tuple[Expert, ...]:
    """From the `features` (n, d) of examples of `classes` (n,), which run from 0 with no gaps."""
    levels, experts = feature_levels(channels), []
    for design in _DESIGNS:
        seen = np.count_nonzero(levels < design.levels) or channels
        shrinkage = design.shrinkage * design.growth ** levels[:seen]
        experts.append(Expert.fit(features[:, :seen], classes, shrinkage, design, seed))
    return tuple(experts)


def class_scores(experts: tuple[Expert, ...], features: Array) -> Array:
    """(tiles, classes, LANES): the sum of the experts' log odds, for (tiles, d, LANES)."""
    scores = np.zeros((len(features), len(experts[0].weights), LANES), np.float32)
    for expert in experts:
        own, code = (np.empty((rows, LANES), np.float32) for rows in expert.weights.shape)
        _add_scores(features, *expert.encoder, expert.weights, code, own, scores)
    return scores


def _encoder(origin: Array, whitening: Array, codewords: Array) -> tuple[Array, Array, Array]:
    """The whitening, its offset, and the matrix that gives |x − c|² − |x|² from a point x and 1."""
    lengths = np.square(codewords).sum(axis=1)
    offset = product(whitening, origin[:, None])[:, 0]
    return np.ascontiguousarray(whitening), offset, np.column_stack([-2 * codewords, lengths])


@kernel
def _encode(features: Array, whitening: Array, offset: Array, expanded: Array, code: Array) -> None:
    """Fill `code` (axes + 1 + m, LANES) with the inputs of the regression."""
    axes = len(whitening)
    multiply(whitening, features, code)
    length = filled(code, 0)
    for axis in range(axes):
        value = load(code, axis) - offset[axis]
        store(code, axis, value)
        length = multiply_add(value, value, length)
    store(code, axes, filled(code, 1))
    nearness = code[axes + 1 :]
    multiply(expanded, code, nearness)
    for word in range(len(nearness)):
        store(nearness, word, abs(load(nearness, word) + length))
    for word in range(len(nearness)):
        for lane in range(LANES):
            nearness[word, lane] = np.sqrt(nearness[word, lane])
    mean = filled(code, 0)
    for word in range(len(nearness)):
        mean = mean + load(nearness, word)
    mean = mean / len(nearness)
    for word in range(len(nearness)):
        margin = mean - load(nearness, word)
        store(nearness, word, where(margin < 0, 0, margin))


@kernel
def _encode_all(
    features: Array, whitening: Array, offset: Array, expanded: Array, codes: Array
) -> None:
    for tile in range(len(features)):
        _encode(features[tile], whitening, offset, expanded, codes[tile])


@kernel
def _add_scores(
    features: Array, whitening: Array, offset: Array, expanded: Array, weights: Array, code: Array,
    own: Array, scores: Array,
) -> None:  # fmt: skip
    for tile in range(len(features)):
        _encode(features[tile], whitening, offset, expanded, code)
        multiply(weights, code, own)
        for row in range(len(own)):
            store(scores, (tile, row), load(scores, (tile, row)) + load(own, row))
