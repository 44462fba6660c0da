"""Choosing K: the objective and the silhouette over a range of values."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from imgquant._types import Array
from imgquant.cluster.kmeans import kmeans
from imgquant.cluster.metrics import as_points, mean_and_covariance
from imgquant.errors import ImgquantError, as_list, whole_number

SAMPLE_SIZE = 1500


@dataclass(frozen=True, eq=False)
class Sweep:
    """K-Means at several K.

    Attributes:
        ks: (m,) the values tried, ascending; none exceeds the number of distinct points.
        inertia: (m,) the objective at each.
        silhouette: (m,) from −1 to 1, higher when clusters are tight and far apart; 0 at K=1.
    """

    ks: Array
    inertia: Array
    silhouette: Array

    @property
    def best_k(self) -> int:
        """The K with the highest silhouette."""
        return int(self.ks[self.silhouette.argmax()])

    def _repr_png_(self) -> bytes:
        plot = importlib.import_module("imgquant.plot")  # Only a notebook needs matplotlib.
        return bytes(plot.to_png(plot.sweep(self)))


def sweep_k(
    points: ArrayLike,
    ks: Iterable[int] = range(2, 13),
    weights: ArrayLike | None = None,
    metric: str = "euclidean",
    seed: int = 0,
) -> Sweep:
    """Run `kmeans` at each of `ks`, and score each result by its silhouette on 1,500 points."""
    from imgquant.cluster.distances import pairwise_distances  # SciPy is slow to import.

    wanted = sorted({whole_number("k", k, 1) for k in as_list("ks", ks)})
    if not wanted:
        raise ImgquantError("ks is empty: there is no K to try")
    points = as_points("points", points)
    fits = (kmeans(points, k, weights, metric, seed) for k in wanted)
    results = {len(result.centers): result for result in fits}

    counts = np.ones(len(points)) if weights is None else np.ravel(weights).astype(np.float64)
    chosen = np.arange(len(points))
    if weights is not None or len(points) > SAMPLE_SIZE:
        rng = np.random.default_rng(seed)
        chosen = rng.choice(len(points), SAMPLE_SIZE, p=counts / counts.sum())
    covariance = mean_and_covariance(points, counts)[1] if metric == "mahalanobis" else None
    distances = pairwise_distances(points[chosen], metric=metric, covariance=covariance)
    return Sweep(
        np.array(list(results)),
        np.array([result.inertia for result in results.values()]),
        np.array([silhouette(distances, result.labels[chosen]) for result in results.values()]),
    )


def silhouette(distances: Array, labels: Array) -> float:
    """The mean silhouette of points with these `distances` (n, n) and `labels` (n,)."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return 0.0
    rows = np.arange(len(labels))
    totals = np.column_stack([distances[labels == own].sum(axis=0) for own in range(len(sizes))])
    within = totals[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    totals[rows, labels] = np.inf
    between = (totals / sizes).min(axis=1)
    scores = (between - within) / np.maximum(within, between).clip(np.finfo(float).tiny)
    return float(np.where(sizes[labels] > 1, scores, 0).mean())
