"""Fitting a palette to samples."""

from typing import Literal, TypeAlias

import numpy as np

from imgquant._types import Array
from imgquant.cluster.fit import Problem
from imgquant.cluster.lloyd import Lloyd
from imgquant.color import as_dtype, at_depth, brightness, check_unit_range, parse_color
from imgquant.errors import ImgquantError, whole_number
from imgquant.options.labelling import MAX_LABELS, Fitting
from imgquant.palettes.embedding import Embedding
from imgquant.palettes.features import Features
from imgquant.palettes.palette import Palette
from imgquant.palettes.samples import Samples

ClusterCount: TypeAlias = int | Literal["auto"]

AUTO_KS = range(2, 13)

_MAX_FITTED_PIXELS = 1 << 20  # Where there is no histogram, more pixels than this are sampled.
_MAX_SPATIAL_PIXELS = 1 << 18
_SWEPT_PIXELS = 20_000
_TOL = 1e-4
_MAX_SORTS = 8


def fit_samples(samples: Samples, k: ClusterCount, options: Fitting) -> Palette:
    """The palette of `k` colours, or of every colour if there are fewer, from dark to light."""
    pinned = np.array([parse_color(color) for color in options.pin], np.uint8).reshape(-1, 3)
    if len(pinned):
        check_unit_range(samples.colors)
        if samples.colors.shape[1] == 1 and np.ptp(pinned, axis=1).any():
            samples = Samples(samples.colors.repeat(3, axis=1), samples.counts)
    pinned = at_depth(pinned[:, : samples.colors.shape[1]], samples.colors.dtype)

    embedding = Embedding.fitted(samples.colors, samples.counts, options)
    features = Features(samples, embedding)
    if isinstance(k, str) and k == "auto":
        k = max(_choose_k(features, options.seed), len(pinned))
    if (k := whole_number("k", k, 1, MAX_LABELS)) < len(pinned):
        raise ImgquantError(f"{len(pinned)} pinned colours do not fit in K={k}")

    problem = _problem(features, k, embedding.embed(pinned), options.seed)
    if samples.histogram and features.are_histogram_tiles:
        run = problem.fit_tiles(samples.histogram.tiles, samples.histogram.grid)
        colors = _settle_in_order(run).centers
    else:
        limit = _MAX_SPATIAL_PIXELS if options.spatial else _MAX_FITTED_PIXELS
        run, labels = problem.fit_sampled(features, limit, _TOL, samples.counts)
        colors = run.centers
        if not embedding.is_identity:
            colors = samples.means(labels, len(run.centers))

    colors = as_dtype(colors, samples.colors.dtype)
    colors[: len(pinned)] = pinned
    order = np.argsort(brightness(colors), kind="stable")
    return Palette(colors[order], ("",) * len(order), embedding, run.centers[order])


def _problem(features: Features, k: int, pins: Array, seed: int) -> Problem:
    embedding = features.embedding
    metric = embedding.metric
    if metric.name == "correlation" and len(pins) < k and not pins[:, -1].any():
        channels = features.samples.colors.T
        greys = np.flatnonzero((channels == channels[0]).all(axis=0))
        pins = np.vstack([pins, features[greys[:1]]])
    integer = embedding.is_identity and embedding.dtype.startswith("uint")
    rank = brightness if embedding.is_identity else None
    rules = metric.rules(len(pins), integer)
    return Problem(k, rules, np.random.default_rng(seed), pins, embedding.precision, rank)


def _settle_in_order(run: Lloyd) -> Lloyd:
    """Converge with the centres from dark to light, since their order decides ties."""
    for attempt in range(0 if run.rules.pinned else _MAX_SORTS):
        order = np.argsort(brightness(run.centers), kind="stable")
        if (np.diff(order) < 0).any():
            run.restart(run.centers[order])
        elif attempt > 0:
            return run
        run.run(tol=0)
    return run.run(tol=0)


def _choose_k(features: Features, seed: int) -> int:
    from imgquant.cluster.choosing import sweep_k

    counts = features.samples.counts
    shares = None if counts is None else counts / counts.sum()
    rows = np.random.default_rng(seed).choice(len(features), _SWEPT_PIXELS, p=shares)
    metric = "manhattan" if features.embedding.metric.name == "manhattan" else "euclidean"
    return sweep_k(features[rows], AUTO_KS, metric=metric, seed=seed).best_k
