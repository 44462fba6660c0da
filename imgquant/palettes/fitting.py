"""Fitting a palette to samples."""

from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._kernels.lanes import as_float64, filled, load, multiply_add, total
from imgquant._types import Array
from imgquant.cluster.fit import Problem
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.search import STRIDE
from imgquant.cluster.tiles import Tiles
from imgquant.color import as_dtype, brightness, check_unit_range, parse_color
from imgquant.errors import ImgquantError, whole_number
from imgquant.options.labelling import MAX_LABELS, Fitting
from imgquant.palettes.embedding import Embedding
from imgquant.palettes.features import Features
from imgquant.palettes.inks import find_inks
from imgquant.palettes.palette import Palette
from imgquant.palettes.samples import Samples, Totals, fits_histogram

ClusterCount: TypeAlias = int | Literal["auto"]

AUTO_KS = range(2, 13)

# Where there is no histogram, more pixels than these limits allow are sampled.
_FITTED_PIXELS_PER_CENTER = 1 << 14
_FITTED_PIXELS = (1 << 17, 1 << 20)  # The least and the most that this limit can be.
_MAX_FITTED_VALUES = 1 << 25
# Only when no pixel moves is each colour both its pixels' mean and their nearest. That takes up to
# hundreds of rounds over all of them, so beyond these limits the nearest is given up.
_MAX_SETTLED_PIXELS = 1 << 22
_MAX_SETTLED_COLOR_WORK = 1 << 25  # Pixels × centres.
_MAX_SETTLED_BAND_WORK = 1 << 24  # Pixels × bands × centres.
_MAX_SPATIAL_PIXELS = 1 << 18
_SWEPT_PIXELS = 20_000
_TOL = 1e-4
_MAX_SORTS = 8


class Fit(NamedTuple):
    """A palette and, if fitting found them, each sample's row (n,) in it and their totals."""

    palette: Palette
    measured: tuple[Array, Totals] | None = None


def fit_samples(
    samples: Samples, k: ClusterCount, options: Fitting, stock: Palette | None = None
) -> Palette:
    """The palette of `k` colours, or of every colour if there are fewer, from dark to light.

    With a `stock`, they are the best of its colours, in its order.
    """
    return fit_and_measure(samples, k, options, stock).palette


def fit_and_measure(
    samples: Samples, k: ClusterCount, options: Fitting, stock: Palette | None = None
) -> Fit:
    """As `fit_samples`, keeping what would otherwise take another pass over the samples."""
    if isinstance(k, str) and k == "auto" and (inks := find_inks(samples, AUTO_KS[-1])) is not None:
        if not (stock or options.pin or options.spatial):
            inks = inks[np.argsort(brightness(inks), kind="stable")]
            embedding = Embedding.fitted(samples, options)
            centers: Array = embedding.embed(inks).astype(embedding.precision)
            return Fit(Palette(inks, ("",) * len(inks), embedding, centers, look=samples.look))
        k = max(len(inks), len(options.pin))
    if options.accents:  # The weights are no counts of pixels, so nothing measured is kept.
        from imgquant.palettes.accents import with_accents

        return Fit(fit_samples(with_accents(samples), k, replace(options, accents=False), stock))
    if stock:
        from imgquant.palettes.stock import best_of_stock

        if isinstance(k, str) and k == "auto":
            k = _choose_k(Features(samples, Embedding.fitted(samples, options)), options.seed)
        return Fit(best_of_stock(samples, stock, k, options.seed))

    pinned = np.array([parse_color(color) for color in options.pin], np.uint8).reshape(-1, 3)
    if len(pinned):
        if len(samples.bands) > 1:
            raise ImgquantError("pin is for colours, but this image has bands")
        check_unit_range(samples.colors)
        if samples.colors.shape[1] == 1 and np.ptp(pinned, axis=1).any():
            samples = Samples(samples.colors.repeat(3, axis=1), samples.counts)
    dtype, channels = samples.colors.dtype, samples.colors.shape[1]
    pinned = samples.look.values(pinned[:, np.arange(channels) % 3], dtype)

    embedding = Embedding.fitted(samples, options)
    features = Features(samples, embedding)
    if isinstance(k, str) and k == "auto":
        k = max(_choose_k(features, options.seed), len(pinned))
    if (k := whole_number("k", k, 1, MAX_LABELS)) < len(pinned):
        raise ImgquantError(f"{len(pinned)} pinned colours do not fit in K={k}")

    has_means = embedding.is_identity and options.metric == "euclidean"
    is_settled = has_means and _is_quick_to_settle(len(samples.colors), channels, k)
    # Medians are no means. With few levels to a channel, a centre is its pixels' mean, or nearly.
    centers_are_colors = embedding.is_identity and (
        is_settled or not has_means or fits_histogram(samples.colors)
    )
    problem = _problem(features, k, embedding.embed(pinned), options.seed, centers_are_colors)
    if samples.histogram and features.are_histogram_tiles:
        run = _settle_in_order(problem.fit_tiles(samples.histogram.tiles, samples.histogram.grid))
    else:
        limit = _fitted_pixels(k, channels, bool(options.spatial))
        run, labels = problem.fit_sampled(features, limit, _TOL, samples.counts)
        if is_settled:
            # float32 holds 16-bit values exactly, in half the memory.
            precision = embedding.precision if dtype.kind == "f" else np.float32
            tiles = Tiles.pack(features[:], samples.counts, precision)
            run = Lloyd(tiles, run.centers, problem.rules, problem.rng).grow(k)
            run = _settle_in_order(run.run(_TOL, STRIDE))

    values, totals = run.centers, None
    if not centers_are_colors:
        # Measured from a centre that is near the mean, the error loses nothing to rounding.
        near = run.centers if embedding.is_identity else np.zeros((len(run.centers), channels))
        totals = samples.measure(labels, near)
        values = totals.means
    colors = as_dtype(values, dtype)
    colors[: len(pinned)] = pinned
    order = np.argsort(brightness(colors), kind="stable")
    palette = Palette(
        colors[order],
        ("",) * len(order),
        embedding,
        run.centers[order].astype(embedding.precision),
        look=samples.look,
    )
    if samples.histogram and features.are_histogram_tiles and (np.diff(order) > 0).all():
        return Fit(palette, _totals_of(run))
    if totals is None or not embedding.is_identity:
        return Fit(palette)
    pixels, means, error = totals.against(colors.astype(np.float64), near)
    if (np.diff(order) < 0).any():
        labels = np.argsort(order).astype(labels.dtype).take(labels)
    return Fit(palette, (labels, Totals(pixels[order], means[order], error)))


def _totals_of(run: Lloyd) -> tuple[Array, Totals] | None:
    """The labels and totals of a finished run on a histogram, if it holds them exactly."""
    if run.rules.manhattan or run.points.dimensions != 3 or run.points.weights.max() >= 1 << 24:
        return None
    # The run's own objective is rounded, but each 8-bit colour's cost is exact in float32.
    error = _weighted_sum(run.assignment.costs, run.points.weights)
    return run.labels, Totals(run.mass, run.means, error)


@kernel
def _weighted_sum(costs: Array, weights: Array) -> float:
    sums = as_float64(filled(costs, 0))
    for tile in range(len(costs)):
        sums = multiply_add(as_float64(load(costs, tile)), as_float64(load(weights, tile)), sums)
    return total(sums)


def _is_quick_to_settle(pixels: int, channels: int, k: int) -> bool:
    if channels > 3:
        return pixels * channels * k <= _MAX_SETTLED_BAND_WORK
    return pixels <= _MAX_SETTLED_PIXELS and pixels * k <= _MAX_SETTLED_COLOR_WORK


def _fitted_pixels(k: int, channels: int, is_spatial: bool) -> int:
    if is_spatial:
        return min(_MAX_SPATIAL_PIXELS, _MAX_FITTED_VALUES // channels)
    wanted = int(np.clip(k * _FITTED_PIXELS_PER_CENTER, *_FITTED_PIXELS))
    return min(wanted, _MAX_FITTED_VALUES // channels)


def _problem(features: Features, k: int, pins: Array, seed: int, as_colors: bool) -> Problem:
    embedding = features.embedding
    metric = embedding.metric
    if metric.name == "correlation" and len(pins) < k and not pins[:, -1].any():
        channels = features.samples.colors.T
        greys = np.flatnonzero((channels == channels[0]).all(axis=0))
        pins = np.vstack([pins, features[greys[:1]]])
    integer = as_colors and embedding.dtype.startswith("uint")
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
