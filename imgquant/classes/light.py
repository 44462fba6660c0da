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
_SAMPLES = 4096
_COLORS_PER_CLASS = 4
_EXPOSURES = 1.0, 0.83, 1.2, 0.69, 1.44  # Where the search starts.
_FIRST_ROUNDS, _LAST_ROUNDS = 3, 12
_MAX_EXPOSURE, _MAX_CAST = 1.7, 1.2  # Beyond these, it is more likely another subject.
_CHANGE_PRICE = 0.05  # In relative error for a unit of log gain: of two good fits, the nearer wins.
_NEARLY_CLIPPED = 0.98


class Correction(NamedTuple):
    """Each band is multiplied by its gain, but a value clipped at `ceiling` becomes its fill."""

    gains: Array
    ceiling: float
    fills: Array

    @classmethod
    def none(cls, bands: int) -> Self:
        return cls(np.ones(bands), np.nan, np.zeros(bands))

    def apply(self, values: Array) -> Array:
        """(n, bands) float64."""
        return np.where(values == self.ceiling, self.fills, values * self.gains)


def sample_pixels(color: Array, present: Array | None) -> Array:
    """(n, bands): pixels of `color` (H, W, bands) that are `present`, spread evenly."""
    height, width, _ = color.shape
    share = 1 if present is None else max(1, np.count_nonzero(present)) / present.size
    turns = np.arange(min(int(_SAMPLES / share), 1 << 20)) + 0.5
    # Steps of the golden ratio fall in with no pattern in the image.
    rows, columns = turns * (height / len(turns)), (turns * 0.6180339887498949) % 1 * width
    places = rows.astype(np.intp), columns.astype(np.intp)
    return color[places] if present is None else color[places][present[places]]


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
        quantiles, counts = sample.by_class(np.ones(examples.shape[1]))
        for missed in np.flatnonzero(counts == 0):
            quantiles[missed] = _quantiles(examples[classes == missed])
        return cls(colors, owners, quantiles, _quantiles(pixels))

    def shares(self, pixels: Array) -> Array:
        """(classes,) roughly how many of `pixels` (n, bands) each class has, by colour alone."""
        sample = _Sample(pixels, self.colors, self.owners)
        return sample.by_class(np.ones(pixels.shape[1]))[1] / len(pixels)

    def correction(self, pixels: Array) -> Correction:
        """For the photo of which `pixels` (n, bands) are a sample."""
        bands = pixels.shape[1]
        if not len(pixels) or self.overall.min() < 0 or not self.quantiles.any():
            return Correction.none(bands)  # Negative values are not amounts of light.
        is_clipped = pixels.dtype.kind != "f" or (pixels.min() >= 0 and pixels.max() == 1)
        ceiling = peak_value(pixels) if is_clipped else np.inf
        match = _Match(self, _Sample(pixels, self.colors, self.owners), ceiling)
        starts = [np.full(bands, exposure) for exposure in _EXPOSURES]
        starts.append(match.gains(_quantiles(pixels)[None], self.overall[None], np.ones(1)))
        _, best = min((match.refine(start, _FIRST_ROUNDS) for start in starts), key=lambda r: r[0])
        _, gains = match.refine(best, _LAST_ROUNDS)
        if not is_clipped:
            return Correction(gains, np.nan, np.zeros(bands))
        # What was clipped is at least as bright as it looks, so it takes such pixels' usual value.
        lowest = ceiling * gains
        brighter = self.overall >= lowest[:, None]
        usual = (self.overall * brighter).sum(axis=1) / brighter.sum(axis=1).clip(1)
        return Correction(gains, ceiling, np.maximum(lowest, usual))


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
        self._tiles = Tiles.pack((pixels / np.float64(unit)).clip(-1e3, 1e3))
        self._unlit = self._tiles.values.copy()

    def by_class(self, gains: Array) -> tuple[Array, Array]:
        """The quantiles (classes, bands, QUANTILES), before the gains, and counts (classes,)."""
        lit = self._unlit * gains.astype(np.float32)[:, None]
        assignment = Assignment(Tiles(lit, self._tiles.weights, self._tiles.count))
        assignment.assign(self._colors)
        classes = self._owners.take(self._tiles.flat(assignment.labels))
        counts = np.bincount(classes, minlength=self._owners[-1] + 1)
        quantiles = np.zeros((len(counts), len(gains), QUANTILES))
        grouped = np.empty(len(classes))
        _class_quantiles(self._sorted, self._order, classes, counts, counts * 0, grouped, quantiles)
        return quantiles, counts


class _Match:
    """The search for one photo's gains."""

    def __init__(self, light: Light, sample: _Sample, ceiling: float) -> None:
        self._sample, self._wanted, self._top = sample, light.quantiles, _NEARLY_CLIPPED * ceiling
        spreads = (light.quantiles[..., -3] - light.quantiles[..., 2]).mean(axis=1)
        # An even class, such as paper, says more about the light than a mottled one.
        self._trust = 1 / (spreads / light.quantiles.max() + 0.05) ** 2

    def refine(self, gains: Array, rounds: int) -> tuple[float, Array]:
        """Sort into classes and fit gains, in turn. Returns the cost of the gains, and them."""
        for _ in range(rounds):
            seen, counts = self._sample.by_class(gains)
            before, gains = gains, self.gains(seen, self._wanted, counts * self._trust)
            if np.abs(gains - before).max() < 1e-3:
                break
        weights = np.sqrt(counts)[:, None, None]
        expected = np.minimum(self._wanted, self._top * gains[:, None])
        errors = np.abs(np.minimum(seen, self._top) * gains[:, None] - expected)
        error = (weights * errors).sum() / ((weights * expected).sum() or 1.0)
        return error + _CHANGE_PRICE * np.abs(np.log(gains)).mean(), gains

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
