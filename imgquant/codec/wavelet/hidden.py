"""Giving hidden pixels the colours that cost least to code."""

import numpy as np

from imgquant._types import Array


def fill_hidden(color: Array, visible: Array) -> Array:
    """`color` (H, W, C), with a smooth spread of the `visible` (H, W) pixels over the rest."""
    weights = [visible]
    while not weights[-1].all():
        weights.append(_halved(weights[-1]))
    filled = np.empty(color.shape, color.dtype)
    for channel in range(color.shape[2]):
        filled[..., channel] = np.rint(_spread(color[..., channel] * visible, weights))
    return filled


def _spread(sums: Array, weights: list[Array]) -> Array:
    """The means (H, W), taken from a coarser image where there is no weight."""
    if len(weights) == 1:
        return np.divide(sums, weights[0], dtype=np.float32)
    coarse = _spread(_halved(sums), weights[1:])
    means = _doubled(_doubled(coarse.T).T)[: sums.shape[0], : sums.shape[1]]
    return np.divide(sums, weights[0], out=means, where=weights[0] > 0)


def _halved(plane: Array) -> Array:
    """The sums over 2×2 blocks of `plane` (H, W)."""
    rows = plane[::2].astype(np.float32)
    rows[: len(plane) // 2] += plane[1::2]
    blocks = rows[:, ::2].copy()
    blocks[:, : rows.shape[1] // 2] += rows[:, 1::2]
    return blocks


def _doubled(plane: Array) -> Array:
    """Twice the rows of `plane` (H, W), interpolated."""
    rows, slopes = plane.repeat(2, axis=0), np.diff(plane, axis=0) / 4
    rows[1:-1:2] += slopes
    rows[2::2] -= slopes
    return rows
