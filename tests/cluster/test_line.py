"""The exact answer in one dimension."""

import numpy as np
import pytest
from skimage import data

import imgquant as iq


def least_cost(values, weights, k, power=2, whole=False):
    """By the plain recurrence, trying every cut and, for medians or whole numbers, every centre."""
    n = len(values)
    cost = np.full((n + 1, n + 1), np.inf)
    for i in range(n):
        for j in range(i + 1, n + 1):
            x, w = values[i:j], weights[i:j]
            mean = np.average(x, weights=w)
            centers = (
                x if power == 1 else np.array([np.floor(mean), np.ceil(mean)] if whole else [mean])
            )
            cost[i, j] = (np.abs(x - centers[:, None]) ** power @ w).min()
    best = cost[0]
    for _ in range(k - 1):
        best = (best[:, None] + cost).min(axis=0)
    return best[n]


@pytest.mark.parametrize("k", [1, 2, 5, 32, 64, 100])
def test_grey_photos_get_the_optimum(k):
    image = data.camera()[::4, ::4] // 2
    values, counts = np.unique(image, return_counts=True)
    error = np.square(iq.segment(image, k).image - image.astype(float)).sum()
    assert error == least_cost(values.astype(float), counts, k, whole=True)


@pytest.mark.parametrize(("metric", "power"), [("euclidean", 2), ("manhattan", 1)])
@pytest.mark.parametrize("seed", range(6))
def test_weighted_numbers_get_the_optimum(seed, metric, power):
    rng = np.random.default_rng(seed)
    values, weights = np.sort(rng.standard_cauchy(50)), rng.uniform(0.1, 9, 50)
    order, k = rng.permutation(50), int(rng.integers(2, 30))
    result = iq.kmeans(values[order], k, weights[order], metric)
    assert result.inertia == pytest.approx(least_cost(values, weights, k, power), rel=1e-6)


def test_deep_grey_starts_near_the_optimum(rng):
    image = (data.camera() * 256.0 + rng.uniform(0, 255, (512, 512))).astype(np.uint16)
    values, counts = np.unique(image, return_counts=True)
    optimum = iq.kmeans(values, 12, counts).inertia  # Few enough values to be exact.
    error = np.square(iq.segment(image, 12).image - image.astype(float)).sum()
    assert optimum <= error < 1.0005 * optimum


def test_tight_clusters_far_apart_are_still_resolved(rng):
    centers = np.array([0, 5, 1e10, 1e10 + 5])
    result = iq.kmeans((centers + rng.normal(0, 0.1, (200, 4))).ravel(), 4)
    assert np.sort(result.centers[:, 0]) == pytest.approx(centers, abs=0.1)
