"""Distance measures, each as a change of coordinates after which it is Euclidean or Manhattan."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from imgquant._types import Array
from imgquant.cluster.rules import Rules
from imgquant.errors import ImgquantError, one_of

KMEANS_METRICS = ("euclidean", "manhattan", "correlation", "mahalanobis")

# Standardised vectors are at most 2 apart, so none strays to a centre this far along another axis.
_CONSTANT_OFFSET = 3.0


@dataclass(frozen=True)
class Metric:
    """A metric by name. `origin` (d,) and `whitening` (d, d) serve Mahalanobis distance alone."""

    name: str
    origin: Array | None = None
    whitening: Array | None = None

    @classmethod
    def fitted(cls, name: str, points: Array, weights: Array | None = None) -> Self:
        """The metric for K-Means on `points` (n, d)."""
        if name == "chebyshev":
            raise ImgquantError(
                "K-Means has no centre update for chebyshev distance; "
                "use k-medoids on pairwise_distances"
            )
        if one_of("metric", name, KMEANS_METRICS) != "mahalanobis":
            return cls(name)
        origin, covariance = mean_and_covariance(points, weights)
        return cls(name, origin, whitening(covariance))

    def embed(self, points: Array) -> Array:
        """`points` (n, d) in the metric's coordinates: (n, d), or (n, d + 1) for correlation."""
        if self.whitening is not None:
            # Not a matrix product: BLAS may round differently with another number of threads.
            return np.einsum("ni,ij->nj", points - self.origin, self.whitening)
        if self.name == "correlation":
            vectors = standardize(points)
            return np.column_stack([vectors, _CONSTANT_OFFSET * ~vectors.any(axis=1)])
        return points

    def restore(self, centers: Array) -> Array:
        """Centres in the points' own coordinates. Under correlation they stay standardised."""
        if self.whitening is not None:
            scale = np.abs(self.whitening).max(axis=1).clip(np.finfo(float).tiny)
            undo = np.linalg.pinv(self.whitening / scale[:, None]) / scale
            return centers @ (undo * self.whitening.any(axis=1)) + self.origin
        return centers[:, :-1] if self.name == "correlation" else centers

    def rules(self, pinned: int = 0, integer: bool = False) -> Rules:
        return Rules(self.name == "manhattan", self.name == "correlation", integer, pinned)


def standardize(points: Array) -> Array:
    """Rows (n, d) shifted to mean 0 and scaled to length 1; a constant row becomes zeros."""
    low = points.min(axis=1, keepdims=True).astype(np.float64)
    span = points.max(axis=1, keepdims=True) - low
    vectors = (points - low) / np.where(span > 0, span, 1)
    vectors -= vectors.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("ni,ni->n", vectors, vectors))[:, None]
    return vectors / np.where(span > 0, lengths, 1)


def mean_and_covariance(points: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The mean (d,) and sample covariance (d, d) of `points` (n, d). Weights count as repeats."""
    weights = np.ones(len(points)) if weights is None else weights.astype(np.float64)
    offsets = points - points[0].astype(np.float64)  # So that a constant column is exactly 0.
    mean = np.einsum("n,ni->i", weights, offsets) / weights.sum()
    offsets -= mean
    scatter = np.einsum("ni,nj->ij", offsets * weights[:, None], offsets)
    one_point = min(1, weights.mean(), weights.sum() / 2)  # Weights may also be shares.
    return mean + points[0], scatter / (weights.sum() - one_point)


def whitening(covariance: Array) -> Array:
    """W (d, d) with W Wᵀ the inverse of `covariance`. Directions with no variance count for 0."""
    deviations = np.sqrt(np.abs(np.diag(covariance)))
    # Judge rank on correlations, so that a column in small units is not taken for a constant.
    scale = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
    variances, axes = np.linalg.eigh(covariance * scale * scale[:, None])
    if variances.min() < -1e-6 or not np.allclose(covariance, covariance.T, atol=0, rtol=1e-6):
        raise ImgquantError("covariance must be symmetric and positive semi-definite")
    gains = np.where(variances > 1e-11, variances, np.inf) ** -0.5
    return scale[:, None] * axes * gains


def as_points(name: str, values: ArrayLike, *, flat_is_one_point: bool = False) -> Array:
    """`values` as a real, finite, non-empty (n, d) array."""
    if np.ma.is_masked(values):
        raise ImgquantError(f"{name} is a masked array: take out its masked rows first")
    try:
        points = np.asarray(values)
        points = points.astype(np.float64) if points.dtype.kind in "Ob" else points
    except (TypeError, ValueError) as error:
        raise ImgquantError(f"{name} must be a rectangular array of numbers") from error
    if points.dtype.kind not in "iuf":
        raise ImgquantError(f"{name} must be real numbers, not {points.dtype}")
    if points.size == 0:
        raise ImgquantError(f"{name} is empty: there are no points")
    if points.ndim == 1:
        points = points[None] if flat_is_one_point else points[:, None]
    if points.ndim != 2:
        raise ImgquantError(f"{name} must have the shape (n, d), not {points.shape}")
    if not (np.isfinite(points.min()) and np.isfinite(points.max())):
        raise ImgquantError(f"{name} must be finite, but holds NaN or infinity")
    return points
