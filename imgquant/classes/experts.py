"""An expert: from some of a pixel's features to a score for each class."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.lanes import LANES, filled, load, multiply_add, store, where
from imgquant._kernels.memory import aligned
from imgquant._kernels.threads import lazy
from imgquant._types import Array
from imgquant.classes.algebra import (
    Factor,
    class_means,
    covariance,
    discriminants,
    multiply,
    product,
    untiled,
)
from imgquant.classes.codebook import codebooks
from imgquant.classes.regression import fit_logistic


class Design(NamedTuple):
    """How an expert is made.

    Attributes:
        levels: How many levels of features it sees; with none, it sees only the colour.
        spacing: As for `Expert`.
        axes: How many whitened axes it keeps, and `codewords` the least that each class gets.
        shrinkage: What is added to a standardised feature's variance within the classes. It is
            multiplied by `growth` at each level, as strokes hold fewer independent coarse samples.
    """

    levels: int
    spacing: int
    axes: int
    codewords: int
    shrinkage: float
    growth: float


MAX_SPACING = 4
_CODEBOOK_CLASSES = 6  # Fewer classes than this share as many codewords, at the same cost.
_PENALTY = 1e-3
_LEAST_SPREAD = 0.01  # Of a feature. A flatter one would be all noise if it were standardised.


@dataclass(frozen=True)
class Expert:
    """Codebooks under Mahalanobis distance, and a logistic regression on the nearness to them.

    Attributes:
        spacing: 1, 2 or 4: it scores every so many pixels, and the rest are interpolated.
            The first of several sees only the channels, and scores every pixel.
        origin: (d,), and `whitening` (axes, d): they turn the first d features into a point.
        codewords: (m, axes).
        weights: (classes, axes + 1 + m): of the point, of 1, and of how much nearer than their
            mean distance each codeword is.
    """

    spacing: int
    origin: Array
    whitening: Array
    codewords: Array
    weights: Array

    @classmethod
    def fit(
        cls,
        features: Array,
        levels: Array,
        classes: Array,
        priors: Array,
        design: Design,
        seed: int,
    ) -> Self:
        """From `features` (n, d), of `levels` (d,). The `priors` (classes,) add to the log odds."""
        shrinkage = design.shrinkage * design.growth**levels
        origin, spreads = features.mean(axis=0), features.std(axis=0).clip(_LEAST_SPREAD)
        standard = (features - origin) / spreads
        within = covariance(standard - class_means(standard, classes)[classes])
        axes = discriminants(within + np.diag(shrinkage), covariance(standard))[: design.axes]
        whitening = (axes / spreads).astype(np.float32)
        points = Factor((features - origin).T).after(whitening).T
        size = max(design.codewords, _CODEBOOK_CLASSES * design.codewords // len(priors))
        codewords, _ = codebooks(points, classes, size, seed)

        tiles = Factor(features.T).tiles
        codes = aligned((len(tiles), len(axes) + 1 + len(codewords), LANES))
        encoder = _make_encoder(origin, whitening, codewords)
        _encode_all(tiles, *encoder, codes, codes.reshape(len(codes), -1))
        inputs = untiled(codes, len(classes))
        means = inputs.mean(axis=1)  # Centred inputs take far fewer rounds.
        means[len(axes)] = 0
        weights = fit_logistic(inputs - means[:, None], classes, _PENALTY)
        weights[:, len(axes)] += priors - product(weights, means[:, None])[:, 0]
        return cls(design.spacing, origin, whitening, codewords, weights.astype(np.float32))

    def scores(self, features: Array) -> Array:
        """The log odds (tiles, classes, LANES), for `features` (tiles, d or more, LANES)."""
        scores = aligned((len(features), len(self.weights), LANES))
        code = aligned((self.weights.shape[1], LANES))
        _score(features, *self._encoder, self.weights, code, code.ravel(), scores)
        return scores

    @lazy
    def _encoder(self) -> tuple[Array, Array, Array]:
        return _make_encoder(self.origin, self.whitening, self.codewords)


def _make_encoder(origin: Array, whitening: Array, codewords: Array) -> tuple[Array, Array, Array]:
    """The whitening, its offset, and the matrix that gives |x − c|² − |x|² from a point x and 1."""
    lengths = np.square(codewords).sum(axis=1)
    offset = product(whitening, origin[:, None])[:, 0]
    return np.ascontiguousarray(whitening), offset, np.column_stack([-2 * codewords, lengths])


@kernel
def _encode(
    features: Array, whitening: Array, offset: Array, expanded: Array, code: Array, flat: Array
) -> None:
    """Fill `code` (axes + 1 + m, LANES) with the inputs of the regression. `flat` views it."""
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
    for i in range((axes + 1) * LANES, len(flat)):  # Only a long, plain loop becomes SIMD.
        flat[u(i)] = np.sqrt(flat[u(i)])
    mean = filled(code, 0)
    for word in range(len(nearness)):
        mean = mean + load(nearness, word)
    mean = mean / len(nearness)
    for word in range(len(nearness)):
        margin = mean - load(nearness, word)
        store(nearness, word, where(margin < 0, 0, margin))


@kernel
def _encode_all(
    features: Array, whitening: Array, offset: Array, expanded: Array, codes: Array, flat: Array
) -> None:
    for tile in range(len(features)):
        _encode(features[tile], whitening, offset, expanded, codes[tile], flat[tile])


@kernel
def _score(
    features: Array, whitening: Array, offset: Array, expanded: Array, weights: Array, code: Array,
    flat: Array, scores: Array,
) -> None:  # fmt: skip
    for tile in range(len(features)):
        _encode(features[tile], whitening, offset, expanded, code, flat)
        multiply(weights, code, scores[tile])
