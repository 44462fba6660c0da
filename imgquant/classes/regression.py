"""Multinomial logistic regression, by L-BFGS."""

from collections.abc import Callable

import numpy as np

from imgquant._types import Array
from imgquant.classes.algebra import Factor

_ROUNDS = 30
_MEMORY = 6


def fit_logistic(inputs: Array, classes: Array, penalty: float) -> Array:
    """Weights (classes, d) for `inputs` (d, n) of `classes` (n,), which all count the same.

    The `penalty` is on the squares of the weights.
    """
    counts = np.bincount(classes)
    shares = (1 / (len(counts) * counts[classes])).astype(np.float32)
    truth = shares * (classes == np.arange(len(counts))[:, None])
    forward, backward = Factor(inputs), Factor(inputs.T)

    def loss(flat: Array) -> tuple[float, Array]:
        scores = forward.after(flat.reshape(len(counts), -1))
        scores -= scores.max(axis=0)
        odds = np.exp(np.maximum(scores, -30))  # Lower still would give slow, subnormal numbers.
        totals = odds.sum(axis=0)
        surprise = _dot(np.log(totals), shares) - float((scores * truth).sum())
        gradient = backward.after(odds * (shares / totals) - truth).ravel()
        return surprise + penalty * _dot(flat, flat) / 2, gradient + penalty * flat

    return _minimize(loss, np.zeros(len(counts) * len(inputs))).reshape(len(counts), -1)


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
    return float(np.add.reduce(one * other))
