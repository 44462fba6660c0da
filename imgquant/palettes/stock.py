"""Choosing the K colours of a stock, such as a box of paints, that serve an image best."""

from dataclasses import replace

import numpy as np

from imgquant._types import Array
from imgquant.cluster.kmeans import kmeans
from imgquant.errors import ImgquantError, whole_number
from imgquant.options.labelling import MAX_LABELS
from imgquant.palettes.features import Features
from imgquant.palettes.palette import Palette
from imgquant.palettes.samples import Samples

_MAX_SAMPLES = 1 << 18
_STAND_INS = 1024  # The image's colours are summed up in so many, each with its weight.
_STARTS = 8  # Searches from different first colours, shared out as K grows.
_STARTS_TIMES_K = 128


def best_of_stock(samples: Samples, stock: Palette, k: int, seed: int = 0) -> Palette:
    """At most `k` colours of `stock`, in its order and with their names. None is left unused."""
    k = whole_number("k", k, 1, MAX_LABELS)
    channels, given = samples.colors.shape[1], stock.colors.shape[1]
    if (len(samples.bands) > 1 or stock.look.is_bands) and channels != given:
        raise ImgquantError(f"the palette has {given} bands, but the image has {channels}")
    costs = _costs(samples, stock.suited_to(samples.look), seed)
    rows = np.unique(costs.argmin(axis=1))
    if len(rows) > k:
        firsts = np.random.default_rng(seed).permutation(rows)
        starts = min(_STARTS, _STARTS_TIMES_K // k)
        tries = [[int(costs.sum(axis=0).argmin())], *([int(row)] for row in firsts[:starts])]
        choices = [_swap(costs, _fill(costs, chosen, k)) for chosen in tries]
        rows = np.sort(min(choices, key=lambda chosen: costs[:, chosen].min(axis=1).sum()))
    names = tuple(stock.names[row] for row in rows)
    return replace(stock, colors=stock.colors[rows], names=names, centers=stock.centers[rows])


def _costs(samples: Samples, stock: Palette, seed: int) -> Array:
    """What it costs (n, m) to paint each of n groups of like pixels in each colour of `stock`."""
    features, weights = Features(samples, stock.embedding), samples.counts
    rows: Array = np.arange(len(features))
    if len(rows) > _MAX_SAMPLES:
        shares = None if weights is None else weights / weights.sum()
        rows, weights = np.random.default_rng(seed).choice(rows, _MAX_SAMPLES, p=shares), None
    groups = kmeans(features[rows], _STAND_INS, weights, seed=seed, tol=1e-2)
    power = 1 if stock.embedding.metric.name == "manhattan" else 2
    costs = np.zeros((len(groups.centers), len(stock)))
    for wanted, offered in zip(groups.centers.T, stock.centers.T, strict=True):
        costs += np.abs(wanted[:, None] - offered.astype(np.float64)) ** power
    return costs * np.bincount(groups.labels, weights, len(costs))[:, None]


def _fill(costs: Array, chosen: list[int], k: int) -> list[int]:
    """Add the column that saves most, until there are `k`."""
    least = costs[:, chosen].min(axis=1)
    totals = np.minimum(costs, least[:, None]).sum(axis=0)
    while len(chosen) < k:
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        moved = np.flatnonzero(costs[:, chosen[-1]] < least)
        totals -= np.minimum(costs[moved], least[moved, None]).sum(axis=0)
        least[moved] = costs[moved, chosen[-1]]
        totals += np.minimum(costs[moved], least[moved, None]).sum(axis=0)
    return chosen


def _swap(costs: Array, chosen: list[int]) -> list[int]:
    """Make the best exchange of one column for another, while any saves: the swap step of PAM."""
    while len(chosen) > 1:
        owners = costs[:, chosen].argmin(axis=1)
        least, second = np.sort(costs[:, chosen], axis=1)[:, :2].T
        kept = np.minimum(costs, least[:, None])
        # The rows of the column that leaves fall back on their second best, or on the new one.
        losses = np.minimum(costs, second[:, None]) - kept
        totals = kept.sum(axis=0) + [
            losses[owners == out].sum(axis=0) for out in range(len(chosen))
        ]
        out, column = np.unravel_index(totals.argmin(), totals.shape)
        if totals[out, column] >= least.sum() * (1 - 1e-9):
            break
        chosen[out] = int(column)
    return chosen
