"""Bringing a photo into the light in which the classes were learnt.

A change of exposure or of colour cast multiplies each band by a gain. The gains are found by
comparing like with like: pixels are sorted into classes by colour alone, and each class's quantiles
are matched to those that it had in the examples' photos. So a photo that merely has more of a dark
class is not taken for a darker photo.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._types import Array
from imgquant.classes.codebook import codebooks
from imgquant.cluster.nearest import Assignment
from imgquant.cluster.tiles import Tiles
from imgquant.quality import peak_value

QUANTILES = 16
MAX_VALUE = 1e100  # Whose square, summed, is still finite.
_SAMPLES = 3072
_COLORS_PER_CLASS = 4
_EXPOSURES = 1.0, 0.83, 1.2, 0.69, 1.44  # Where the search starts.
_FIRST_ROUNDS, _LAST_ROUNDS = 2, 12
_MAX_EXPOSURE, _MAX_CAST = 1.7, 1.2  # Beyond these, it is more likely another subject.
_CHANGE_PRICE = 0.05  # In relative error for a unit of log gain: of two good fits, the nearer wins.
_FAR = 1e3  # Times the largest colour. Beyond it, distances might overflow float32.
_LEAST_GAIN = 0.01  # In relative error: a change that gains less than this is not made.
_NEARLY_CLIPPED = 0.98  # JPEG scatters clipped values over the top few levels.


class Correction(NamedTuple):
    """Each band is multiplied by its gain. Values from `clipped` up then get its boost added."""

    gains: Array
    clipped: float
    boosts: Array

    @classmethod
    def none(cls, bands: int) -> Self:
        return cls(np.ones(bands), np.inf, np.zeros(bands))

    def apply(self, values: Array) -> Array:
        """(n, bands) float64."""
        return values * self.gains + (values >= self.clipped) * self.boosts


def sample_pixels(color: Array, present: Array | None) -> Array:
    """(n, bands): pixels of `color` (H, W, bands) that are `present`, spread evenly."""
    height, width, _ = color.shape
    share = 1.0 if present is None else max(1, int(np.count_nonzero(present))) / present.size
    turns = np.arange(min(int(_SAMPLES / share), 1 << 20)) + 0.5
    # Steps of the golden ratio fall in with no pattern in the image.
    rows, columns = turns * (height / len(turns)), (turns * 0.6180339887498949) % 1 * width
    y, x = rows.astype(np.intp), columns.astype(np.intp)
    kept = slice(None) if present is None else present[y, x]
    return denoised(color, present, y[kept], x[kept])


def denoised(color: Array, present: Array | None, rows: Array, columns: Array) -> Array:
    """(n, bands): about the median of the 3 × 3 pixels around each of these, which are `present`.

    Noise would blur close classes into one. Unlike a mean, a median leaves clipped values clipped.
    """
    height, width, _ = color.shape
    steps = np.arange(-1, 2)[:, None]
    y, x = (rows + steps).clip(0, height - 1)[:, None], (columns + steps).clip(0, width - 1)
    if present is not None:
        is_there = present[y, x]
        y, x = np.where(is_there, y, rows), np.where(is_there, x, columns)
    values = color[y, x]
    for _ in range(2):
        first, second, third = values
        values = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return values.clip(-MAX_VALUE, MAX_VALUE) if values.dtype == np.float64 else values


@dataclass(frozen=True)
class Light:
    """How the classes looked.

    Attributes:
        colors: (m, bands) a few typical colours of each class, and `owners` (m,) whose they are.
        quantiles: (classes, bands, QUANTILES) of the pixels that were nearest to those colours.
        overall: (bands, QUANTILES) of all the pixels.
    """

    colors: Array
    owners: Array
    quantiles: Array
    overall: Array

    @classmethod
    def fit(cls, examples: Array, classes: Array, pixels: Array, seed: int) -> Self:
        """From `examples` (n, bands) of `classes` (n,), and a sample of their photos' `pixels`."""
        unit = np.abs(examples).max() or 1.0
        colors, owners = codebooks(examples / unit, classes, _COLORS_PER_CLASS, seed)
        colors = colors.astype(float) * unit
        sample = _Sample(pixels, colors, owners)
        quantiles, counts = sample.by_class(Correction.none(examples.shape[1]))
        for missed in np.flatnonzero(counts == 0):
            quantiles[missed] = _quantiles(examples[classes == missed])
        return cls(colors, owners, quantiles, _quantiles(pixels))

    def shares(self, pixels: Array, examples: Array, classes: Array) -> Array:
        """(classes,) roughly each one's share of `pixels` (m, bands), going by colour alone.

        A pixel is shared among the classes as the `examples` (n, bands) of its colour are, so two
        `classes` (n,) that look alike get like shares.
        """
        unchanged, count = Correction.none(pixels.shape[1]), len(self.colors)
        found, taught = (
            _Sample(v, self.colors, self.owners).nearest(unchanged) for v in (pixels, examples)
        )
        weights = 1 / np.bincount(classes)[classes]
        amounts = np.bincount(found, minlength=count)[taught] / np.bincount(taught, weights)[taught]
        return np.bincount(classes, weights * amounts) / len(pixels)

    def correction(self, pixels: Array) -> Correction:
        """For the photo of which `pixels` (n, bands) are a sample."""
        bands = pixels.shape[1]
        if not len(pixels) or self.overall.min() < 0 or not self.quantiles.any():
            return Correction.none(bands)  # Negative values are not amounts of light.
        has_ceiling = pixels.dtype.kind != "f" or (pixels.min() >= 0 and pixels.max() == 1)
        match = _Match(self, pixels, peak_value(pixels) if has_ceiling else np.inf)
        if (unchanged := match.cost(np.ones(bands))) <= _LEAST_GAIN:
            return Correction.none(bands)
        starts = [np.full(bands, exposure) for exposure in _EXPOSURES]
        starts.append(match.gains(_quantiles(pixels)[None], self.overall[None], np.ones(1)))
        best = min((match.refine(start, _FIRST_ROUNDS) for start in starts), key=match.cost)
        best = match.refine(best, _LAST_ROUNDS)
        is_worth_it = match.cost(best) + _LEAST_GAIN < unchanged
        return match.correction(best) if is_worth_it else Correction.none(bands)


def _quantiles(values: Array) -> Array:
    """(bands, QUANTILES) of `values` (n, bands)."""
    ranks = (2 * np.arange(QUANTILES) + 1) * len(values) // (2 * QUANTILES)
    return np.sort(values.T.astype(float), axis=1)[:, ranks]


class _Sample:
    """Pixels (n, bands), ready to be sorted into classes under any gains."""

    def __init__(self, pixels: Array, colors: Array, owners: Array) -> None:
        unit = np.abs(colors).max() or 1.0
        self._colors, self._owners = (colors / unit).astype(np.float32), owners
        self._order = np.argsort(np.ascontiguousarray(pixels.T), axis=1, kind="stable")
        self._sorted = np.take_along_axis(pixels.T, self._order, axis=1).astype(float, order="C")
        self._tiles = Tiles.pack((pixels / np.float64(unit)).clip(-_FAR, _FAR))
        self._unit = unit

    def nearest(self, correction: Correction) -> Array:
        """(n,) the colour that each pixel is nearest to, after the `correction`."""
        gains, clipped, boosts = correction
        lit = self._tiles.values * gains.astype(np.float32)[:, None]
        if boosts.any():
            is_clipped = self._tiles.values >= clipped / self._unit
            lit += is_clipped * (boosts / self._unit).clip(0, _FAR).astype(np.float32)[:, None]
        assignment = Assignment(Tiles(lit, self._tiles.weights, self._tiles.count))
        assignment.assign(self._colors)
        return self._tiles.flat(assignment.labels)

    def by_class(self, correction: Correction) -> tuple[Array, Array]:
        """The quantiles (classes, bands, QUANTILES) before the `correction`, and the counts."""
        classes = self._owners.take(self.nearest(correction))
        counts = np.bincount(classes, minlength=self._owners[-1] + 1)
        quantiles = np.zeros((len(counts), len(self._sorted), QUANTILES))
        grouped = np.empty(len(classes))
        _class_quantiles(self._sorted, self._order, classes, counts, counts * 0, grouped, quantiles)
        return quantiles, counts


class _Match:
    """The search for one photo's gains."""

    def __init__(self, light: Light, pixels: Array, ceiling: float) -> None:
        self._sample = _Sample(pixels, light.colors, light.owners)
        self._wanted, self._overall = light.quantiles, light.overall
        self._ceiling, self._top = ceiling, _NEARLY_CLIPPED * ceiling
        spreads = (light.quantiles[..., -3] - light.quantiles[..., 2]).mean(axis=1)
        # An even class, such as paper, says more about the light than a mottled one.
        self._trust = 1 / (np.abs(spreads) / np.abs(light.quantiles).max() + 0.05) ** 2

    def correction(self, gains: Array) -> Correction:
        """What was clipped is brighter than it looks, so it takes such pixels' usual value."""
        lowest = self._ceiling * gains
        brighter = self._overall >= lowest[:, None]
        usual = (self._overall * brighter).sum(axis=1) / brighter.sum(axis=1).clip(1)
        return Correction(gains, self._top, np.maximum(0, usual - lowest))

    def refine(self, gains: Array, rounds: int) -> Array:
        """Sort the pixels into classes and fit the gains, in turn."""
        for _ in range(rounds):
            seen, counts = self._sample.by_class(self.correction(gains))
            before, gains = gains, self.gains(seen, self._wanted, counts * self._trust)
            if np.abs(gains - before).max() < 1e-3:
                break
        return gains

    def cost(self, gains: Array) -> float:
        """The relative error that is left in the classes' quantiles, and a price for the change."""
        seen, counts = self._sample.by_class(self.correction(gains))
        shares = (counts / counts.sum())[:, None, None] / seen[0].size
        expected = np.minimum(self._wanted, self._top * gains[:, None])
        lit = np.minimum(seen, self._top) * gains[:, None]
        lit = np.where(self._wanted >= self._top, np.minimum(lit, expected), lit)
        error = (shares * np.abs(lit - expected)).sum()
        # Squared, so that a few pixels unlike any class outweigh a small gain for the many.
        beyond = lit - lit.clip(expected[..., :1], expected[..., -1:])
        error += np.sqrt((shares * beyond**2).sum())
        scale = (shares * expected).sum() or 1.0
        return error / scale + _CHANGE_PRICE * np.abs(np.log(gains)).mean()

    def gains(self, seen: Array, wanted: Array, weights: Array) -> Array:
        """(bands,) by least squares, from quantiles (classes, bands, QUANTILES) not clipped."""
        weighted = weights[:, None, None] * seen * ((seen < self._top) & (wanted < self._top))
        above, below = (weighted * wanted).sum(axis=(0, 2)), (weighted * seen).sum(axis=(0, 2))
        known = (above > 0) & (below > 0)
        if not known.any():
            return np.ones(len(known))
        exposure = above[known].sum() / below[known].sum()
        casts = np.divide(above, below * exposure, out=np.ones(len(known)), where=known)
        exposure = min(max(exposure, 1 / _MAX_EXPOSURE), _MAX_EXPOSURE)
        return exposure * casts.clip(1 / _MAX_CAST, _MAX_CAST)


@kernel
def _class_quantiles(
    values: Array, order: Array, classes: Array, counts: Array, ends: Array, grouped: Array,
    quantiles: Array,
) -> None:  # fmt: skip
    """Deal each band's sorted `values` out to their classes, where they are then sorted too."""
    for band in range(len(values)):
        for row in range(len(counts)):
            ends[row] = ends[row - 1] + counts[row - 1] if row else 0
        for rank in range(len(classes)):
            row = classes[order[band, rank]]
            grouped[ends[row]] = values[band, rank]
            ends[row] += 1
        for row in range(len(counts)):
            for step in range(QUANTILES if counts[row] else 0):
                rank = (2 * step + 1) * counts[row] // (2 * QUANTILES)
                quantiles[row, band, step] = grouped[ends[row] - counts[row] + rank]
