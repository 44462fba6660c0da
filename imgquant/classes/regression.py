"""Multinomial logistic regression, by L-BFGS."""

from collections.abc import Callable

import numpy as np

from imgquant._types import Array
from imgquant.classes.algebra import correlate, transform
from imgquant.cluster.tiles import Tiles

_ROUNDS = 40
_MEMORY = 6


def fit_logistic(inputs: Array, classes: Array, penalty: float) -> Array:
    """Weights (classes, d) for `inputs` (tiles, d, LANES), in which every class counts the same.

    The first len(`classes`) points count. The `penalty` is on the squares of the weights.
    """
    counts = np.bincount(classes)
    truth = Tiles.pack(np.eye(len(counts))[classes], 1 / (len(counts) * counts[classes]))
    shares = truth.weights[:, None]

    def loss(weights: Array) -> tuple[float, Array]:
        scores = transform(weights, inputs)
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores.clip(-30))  # Lower still would be slow, subnormal numbers.
        totals = odds.sum(axis=1, keepdims=True)
        surprise = np.log(totals) - (scores * truth.values).sum(axis=1, keepdims=True)
        value = (surprise * shares).sum(dtype=float) + penalty * _dot(weights, weights) / 2
        errors = (odds / totals - truth.values) * shares
        return value, correlate(errors, inputs) + penalty * weights

    return _minimize(loss, np.zeros((len(counts), inputs.shape[1])))


def _minimize(loss: Callable[[Array], tuple[float, Array]], point: Array) -> Array:
    """SciPy's would take longer to import than this takes to run, and sums with BLAS."""
    value, gradient = loss(point)
    history: list[tuple[Array, Array, float]] = []
    for _ in range(_ROUNDS):
        step = -_inverse_hessian_times(gradient, history)
        for _ in range(20):
            new_value, new_gradient = loss(point + step)
            if new_value <= value + 1e-4 * _dot(gradient, step):
                break
            step /= 3
        change = new_gradient - gradient
        if new_value >= value or (curvature := _dot(step, change)) <= 0:
            break
        history = [*history[1 - _MEMORY :], (step, change, curvature)]
        point, value, gradient = point + step, new_value, new_gradient
    return point


def _inverse_hessian_times(gradient: Array, history: list[tuple[Array, Array, float]]) -> Array:
    result, factors = gradient.copy(), []
    for step, change, curvature in reversed(history):
        factors.append(_dot(step, result) / curvature)
        result -= factors[-1] * change
    if history:
        _, change, curvature = history[-1]
        result *= curvature / _dot(change, change)
    for step, change, curvature in history:
        result += (factors.pop() - _dot(change, result) / curvature) * step
    return result


def _dot(one: Array, other: Array) -> float:
    return float(np.einsum("ij,ij->", one, other))
