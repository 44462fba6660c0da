"""K-Means as a scikit-learn estimator."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from imgquant._types import Array
from imgquant.cluster.kmeans import checked_weights, kmeans
from imgquant.errors import ImgquantError

try:
    from sklearn import base
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

    _BASES: tuple[Any, ...] = (
        base.ClassNamePrefixFeaturesOutMixin,
        base.TransformerMixin,
        base.ClusterMixin,
        base.BaseEstimator,
    )
except ImportError:
    _BASES = ()  # The name still exists, so that `from imgquant import *` works.


class KMeans(*_BASES):  # type: ignore[misc]
    """`kmeans` with scikit-learn's interface, for pipelines and searches.

    Args:
        n_clusters: There are fewer if the data has fewer distinct points.
        metric, tol: As for `kmeans`.
        random_state: A seed or a `RandomState`. None stands for 0, so fits always repeat.

    Attributes:
        cluster_centers_, labels_, inertia_: The `centers`, `labels` and `inertia` of `kmeans`.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        metric: str = "euclidean",
        tol: float = 1e-4,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        if not _BASES:
            raise ImgquantError("KMeans needs scikit-learn 1.6 or newer; without it, use kmeans")
        self.n_clusters = n_clusters
        self.metric = metric
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X` (n, d). `y` is ignored."""
        seed = self.random_state or 0
        if not isinstance(seed, Integral | int):
            seed = check_random_state(seed).randint(1 << 31)
        points = self._checked(X, is_fitting=True)
        result = kmeans(points, self.n_clusters, sample_weight, self.metric, seed, tol=self.tol)
        self.cluster_centers_, self.labels_ = result.centers, result.labels
        self.inertia_, self._rule = result.inertia, result.rule
        self._n_features_out = len(result.centers)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The nearest centre (n,) to each row of `X`."""
        points = self._checked(X)
        return self._rule.labels(points)

    def transform(self, X: ArrayLike) -> Array:
        """The distances (n, k) from each row of `X` to each centre."""
        points = self._checked(X)
        return self._rule.distances(points)

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X`, so that higher is better."""
        nearest = self.transform(X).min(axis=1)
        costs = nearest**2 if self._rule.metric.name in ("euclidean", "mahalanobis") else nearest
        return -float((costs * checked_weights(sample_weight, len(costs))).sum())

    def _checked(self, X: ArrayLike, is_fitting: bool = False) -> Array:
        if not is_fitting:
            check_is_fitted(self)
        if np.ma.isMaskedArray(X) and np.ma.is_masked(X):  # scikit-learn would read through it.
            raise ImgquantError("X has masked values: drop those rows")
        return validate_data(self, X, reset=is_fitting)
