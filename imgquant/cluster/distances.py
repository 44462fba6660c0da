"""Distances between points, and between sets of points."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from imgquant._types import Array
from imgquant.cluster.metrics import (
    KMEANS_METRICS,
    as_points,
    mean_and_covariance,
    standardize,
    whitening,
)
from imgquant.errors import ImgquantError, one_of

METRICS = (*KMEANS_METRICS, "chebyshev")
_LINKAGES: dict[str, Callable[..., Any]] = {"min": np.min, "max": np.max, "average": np.mean}


def pairwise_distances(
    a: ArrayLike,
    b: ArrayLike | None = None,
    metric: str = "euclidean",
    *,
    covariance: ArrayLike | None = None,
) -> Array:
    """The distances (len(a), len(b)) from each point of `a` to each of `b`.

    Args:
        a, b: (n, d) points, or (d,) for one. Without `b`, the distances within `a`.
        metric: "euclidean", "manhattan", "chebyshev", "correlation" or "mahalanobis".
            Correlation distance is 1 − r. A constant vector has no r: it is at 0 from other
            constant vectors, and at 1 from the rest.
        covariance: (d, d) for Mahalanobis distance; by default the sample covariance of all the
            points given. Directions in which it has no variance do not count.
    """
    one_of("metric", metric, METRICS)
    first = as_points("a", a, flat_is_one_point=True)
    second = first if b is None else as_points("b", b, flat_is_one_point=True)
    dimensions = first.shape[1]
    if second.shape[1] != dimensions:
        raise ImgquantError(f"a has {dimensions} columns, but b has {second.shape[1]}")
    if covariance is not None and metric != "mahalanobis":
        raise ImgquantError(f"covariance is for mahalanobis distance, not {metric}")

    if metric == "correlation":
        first, second = standardize(first), standardize(second)
        distances = np.minimum(cdist(first, second, "sqeuclidean") / 2, 2)
        return np.where(np.equal.outer(first.any(axis=1), second.any(axis=1)), distances, 1.0)
    if metric == "mahalanobis":
        origin, matrix = mean_and_covariance(first if b is None else np.vstack([first, second]))
        if covariance is not None:
            matrix = as_points("covariance", covariance).astype(np.float64)
            if matrix.shape != (dimensions, dimensions):
                raise ImgquantError(f"covariance must be {dimensions} × {dimensions}")
        transform = whitening(matrix)
        return cdist((first - origin) @ transform, (second - origin) @ transform)
    return cdist(first, second, "cityblock" if metric == "manhattan" else metric)


def point_set_distances(
    points: ArrayLike,
    members: ArrayLike,
    linkage: str = "min",
    metric: str = "euclidean",
    *,
    covariance: ArrayLike | None = None,
) -> Array:
    """For each of `points` (n, d), the "min", "max" or "average" distance (n,) to `members`."""
    combine = _LINKAGES[one_of("linkage", linkage, _LINKAGES)]
    return np.asarray(
        combine(pairwise_distances(points, members, metric, covariance=covariance), 1)
    )


def set_distance(
    a: ArrayLike,
    b: ArrayLike,
    linkage: str = "min",
    metric: str = "euclidean",
    *,
    covariance: ArrayLike | None = None,
) -> float:
    """The "min", "max" or "average" distance between any point of `a` and any of `b`."""
    each = point_set_distances(a, b, linkage, metric, covariance=covariance)
    return float(_LINKAGES[linkage](each))
