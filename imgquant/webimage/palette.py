"""Fitting a palette whose colours have alpha."""

from typing import NamedTuple

import numpy as np

from imgquant._types import Array
from imgquant.cluster.fit import Problem
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.merging import merge_centers
from imgquant.cluster.nearest import nearest
from imgquant.cluster.rules import Rules
from imgquant.webimage.masking import CELL
from imgquant.webimage.source import Source
from imgquant.webimage.space import ALPHA, ALPHA_SCALE, AXES, CLEAR, OPAQUE, embed, to_colors

# A rough fit to a few pixels shows where the errors are. The real one is to a sample from a much
# larger pool, drawn mostly from there and from small clusters, so that no rare colour is missed.
_ROUGH_SAMPLES, _SAMPLES = 1 << 13, 1 << 15
_LEAST_POOL, _MOST_POOL, _PIXELS_PER_POOLED = 1 << 16, 1 << 19, 8
_NEARLY_OPAQUE = 252 << 24
_OPAQUE_GAP = 60.0  # Keeps opaque colours out of the clusters of translucent ones.
# Lightness mixes unseen from two nearby entries, but hue does so poorly: it gets finer steps.
_HUE_SCALE = np.array([[1], [3], [3], [1]], np.float32)
_LARGE_SHARE = 0.002  # Of the image, for a flat area.

# What colours cost: bits a pixel for twice as many, and bits for each one's entry and its code.
_PHOTO_BITS, _GRAPHIC_BITS, _ENTRY_BITS = 0.3, 0.5, 60.0
_LADDER_STEP = 0.8  # Each smaller palette that is tried has this share of the colours.
_TOL = 1e-2


class Palette(NamedTuple):
    """Packed `colors` (k,), translucent ones first, of which `pinned` (n,) are of flat areas."""

    colors: Array
    pinned: Array


class PaletteFit:
    """K-Means on the colours of `source`, weighted by how visible their errors are.

    It gives palettes of at most `most` colours, one of which is clear if `needs_clear`.

    Attributes:
        error: The mean weighted squared error of the pixels outside flat areas, with all colours.
    """

    def __init__(self, source: Source, most: int, needs_clear: bool) -> None:
        self.source, self._needs_clear = source, needs_clear
        self._axes = AXES if source.has_alpha else ALPHA
        self._rng = np.random.default_rng(0)
        self._pinned = self._pins(most - needs_clear)
        self._has_opaque = bool(source.pixels.max() >= OPAQUE)
        rules, pins = Rules(pinned=len(self._pinned)), self._points(self._pinned)
        problem = Problem(most - needs_clear, rules, self._rng, pins)
        colors, counts, weights = self._pool()
        self._pixels = float(counts.sum())
        self._ladder = [self._fit(problem, *self._stressed_sample(problem, colors, weights))]
        self.error = self._ladder[0].objective / self._pixels

    def palette(self, price: float) -> Palette:
        """With as many colours as pay for themselves at this `price` of a bit."""
        rung = 0
        while self._has_rung(rung + 1) and self._cost(rung + 1, price) < self._cost(rung, price):
            rung += 1
        run, pinned = self._ladder[rung], self._pinned
        planes = np.full((AXES, len(run.centers)), 255 * ALPHA_SCALE)
        planes[: self._axes] = run.centers.T
        colors = to_colors(planes / _HUE_SCALE)
        colors[: len(pinned)] = pinned
        if self._has_opaque and colors.max() < OPAQUE:
            colors[-1] |= OPAQUE
        colors[colors < 1 << 24] = CLEAR
        colors = np.unique(np.append(colors, np.full(int(self._needs_clear), CLEAR, np.uint32)))
        return Palette(background_first(colors, self.source), np.sort(pinned))

    def _has_rung(self, rung: int) -> bool:
        """Extend the ladder of ever smaller fits by one, if need be and if it can be."""
        run = self._ladder[-1]
        pinned, k = run.rules.pinned, len(run.centers)
        fewer = pinned + int((k - pinned) * _LADDER_STEP)
        if rung == len(self._ladder) and fewer >= pinned + 2:
            centers = merge_centers(run.centers, run.mass, fewer, pinned)
            self._ladder.append(Lloyd(run.points, centers, run.rules, self._rng).run(_TOL))
        return rung < len(self._ladder)

    def _cost(self, rung: int, price: float) -> float:
        """Roughly, the bits for each pixel outside flat areas, with its error counted as bits."""
        run = self._ladder[rung]
        k, per_doubling = (
            len(run.centers),
            _GRAPHIC_BITS if self.source.is_graphic else _PHOTO_BITS,
        )
        error = run.objective / self._pixels
        return error / price + per_doubling * np.log2(k) + _ENTRY_BITS * k / self._pixels

    def _pins(self, k: int) -> Array:
        """Small flat areas may take half of `k` entries, and large ones seven eighths."""
        large = np.count_nonzero(self.source.flat_shares >= _LARGE_SHARE)
        return self.source.flat_colors[: min(k * 7 // 8, max(k // 2, large))]

    def _pool(self) -> tuple[Array, Array, Array]:
        """Colours (n,) outside flat areas, how many pixels (n,) each stands for, and weights."""
        source = self.source
        pixels, width = source.pixels.reshape(-1), source.pixels.shape[1]
        if source.is_graphic or self._axes == AXES:  # Runs of one colour are few, so list them all.
            starts = np.flatnonzero(np.append(True, pixels[1:] != pixels[:-1]))
            drawn = self._spread(len(starts), _MOST_POOL)
            lengths = np.append(starts, len(pixels))[drawn + 1] - starts[drawn]
            places, counts = starts[drawn] + lengths // 2, lengths * (len(starts) / len(drawn))
        else:
            size = min(max(len(pixels) // _PIXELS_PER_POOLED, _LEAST_POOL), _MOST_POOL)
            places = self._spread(len(pixels), size)
            counts = np.full(len(places), len(pixels) / len(places))
        is_wanted = (pixels[places] != CLEAR) & ~np.isin(pixels[places], self._pinned)
        places, counts = places[is_wanted], counts[is_wanted]
        if not len(places):
            places, counts = np.array([pixels.argmax()]), np.ones(1)
        rows, columns = np.divmod(places, width)
        return pixels[places], counts, counts * source.cells[rows // CELL, columns // CELL]

    def _stressed_sample(
        self, problem: Problem, colors: Array, weights: Array
    ) -> tuple[Array, Array]:
        """Some of the pool's `colors` (n,), with weights that stand for all its `weights` (n,)."""
        size = _ROUGH_SAMPLES
        if self.source.is_graphic:  # Its colours repeat, so the rough fit can often see them all.
            (colors, weights), size = _totals(colors, weights), _SAMPLES
        few = slice(None, None, len(colors) // size + 1)
        rough = self._fit(problem, colors[few], weights[few])
        labels, errors = nearest(self._points(colors), rough.centers)
        excess = 1 + errors / max(np.average(errors, weights=weights), 1e-9)
        rarity = weights.sum() / len(rough.centers) / np.bincount(labels, weights)[labels]
        claims = weights * (excess + rarity)
        chances = np.minimum(claims * (_SAMPLES / claims.sum()), 1)
        if len(colors) <= _SAMPLES:
            chances[:] = 1
        is_drawn = self._rng.random(len(colors)) < chances
        # Eyes go to the worst errors, so those count for more than their squares.
        stress = np.sqrt(excess) / np.average(np.sqrt(excess), weights=weights)
        return colors[is_drawn], (weights * stress / chances)[is_drawn]

    def _spread(self, total: int, size: int) -> Array:
        """At most `size` numbers below `total`, one at random from each equal part."""
        edges = np.arange(min(size, total) + 1) * total // min(size, total)
        return self._rng.integers(edges[:-1], edges[1:])

    def _fit(self, problem: Problem, colors: Array, weights: Array) -> Lloyd:
        distinct, totals = _totals(colors, weights)
        return problem.fit(self._points(distinct), totals)[0]

    def _points(self, colors: Array) -> Array:
        planes = embed(colors) * _HUE_SCALE
        planes[ALPHA, colors >= _NEARLY_OPAQUE] = 255 * ALPHA_SCALE + _OPAQUE_GAP
        return planes[: self._axes].T


def _totals(colors: Array, weights: Array) -> tuple[Array, Array]:
    distinct, which = np.unique(colors, return_inverse=True)
    return distinct, np.bincount(which, weights)


def background_first(colors: Array, source: Source) -> Array:
    """Each row of a PNG starts with a 0, so runs of entry 0 can go on from row to row."""
    if colors[0] < OPAQUE or not len(source.flat_colors):
        return colors
    return colors[np.argsort(colors != source.flat_colors[0], kind="stable")]
