"""Fitted scores: the log-odds that people would draw a boundary, as a quadratic in a few cues.

A model is a float32 array (2 + CUES, CUES): each cue's usual middle, one over its usual reach,
and then the weight of each product of two cues. Cue 0 is always 1.
"""

import json
from functools import cache
from importlib.resources import files

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._kernels.lanes import LANES, filled, load, multiply_add, store, total, where
from imgquant._types import Array

CUES = LANES


@cache
def fitted_models() -> dict[str, Array]:
    """The models that `benchmarks/regions_fit.py` wrote."""
    stored = json.loads(files(__package__).joinpath("weights.json").read_text())
    return {name: np.array(rows, np.float32) for name, rows in stored.items()}


def as_cues(columns: list[Array]) -> Array:
    """Up to CUES − 1 `columns` (n,) as the rows (n, CUES) that a model takes."""
    cues = np.zeros((len(columns[0]), CUES), np.float32)
    cues[:, 0], cues[:, 1 : 1 + len(columns)] = 1, np.transpose(columns)
    return cues


def log_odds(model: Array, cues: Array) -> Array:
    """The score (n,) of each row of `cues` (n, CUES)."""
    scores = np.empty(len(cues), np.float32)
    _score_rows(model, cues.copy(), scores)
    return scores


@inline
def score_row(model: Array, cues: Array, row: int) -> float:
    """The score of `cues[row]`, which is overwritten by the cues on the model's own scale."""
    scaled = (load(cues, row) - load(model, 0)) * load(model, 1)
    # Beyond the range that it was fitted on, a quadratic may turn around.
    scaled = where(scaled < -1, -1, where(scaled < 1, scaled, filled(scaled, 1)))
    store(cues, row, scaled)
    products = filled(scaled, 0)
    for cue in range(CUES):
        products = multiply_add(load(model, 2 + cue), cues[row, cue], products)
    return total(products * scaled)


@inline
def chi_squared(histograms: Array, kind: int, one: int, other: int) -> float:
    """From 0, for two rows of `histograms` (n, kinds, LANES) in the same proportions, to 1."""
    first, second = load(histograms, (one, kind)), load(histograms, (other, kind))
    first, second = first / (total(first) + 1e-6), second / (total(second) + 1e-6)
    return total((first - second) * (first - second) / (first + second + 1e-6)) / 2


def histogram_gaps(histograms: Array, ends: Array) -> Array:
    """`chi_squared` (kinds, n) of `histograms` (pieces, kinds, LANES) for each of `ends` (n, 2)."""
    gaps = np.empty((histograms.shape[1], len(ends)), np.float32)
    _compare_rows(np.ascontiguousarray(histograms, np.float32), ends, gaps)
    return gaps


@kernel
def _score_rows(model: Array, cues: Array, scores: Array) -> None:
    for row in range(len(cues)):
        scores[row] = score_row(model, cues, row)


@kernel
def _compare_rows(histograms: Array, ends: Array, gaps: Array) -> None:
    for kind in range(len(gaps)):
        for pair in range(len(ends)):
            gaps[kind, pair] = chi_squared(histograms, kind, ends[pair, 0], ends[pair, 1])
