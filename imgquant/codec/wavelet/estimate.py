"""A quick forecast of error and size at any step, from which the search for a target starts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._types import Array
from imgquant.codec.wavelet.layout import level_count
from imgquant.codec.wavelet.pixels import PLANE_BITS
from imgquant.codec.wavelet.steps import CELL_LEVEL
from imgquant.codec.wavelet.tables import FACTOR_BITS, Tables
from imgquant.codec.wavelet.transform import shrunk

_SAMPLES_PER_BAND = 4096
_BINS_PER_OCTAVE = 8
_SIZES = 2 ** ((np.arange(40 * _BINS_PER_OCTAVE) + 0.5) / _BINS_PER_OCTAVE)
_DEAD_ZONE = 0.68
_TRELLIS_FINENESS = 1.18  # Codewords between the steps make a step cost as a finer one would.


@dataclass(frozen=True)
class Estimate:
    """A histogram of the coefficients.

    Attributes:
        counts: How many have each of _SIZES, in the unit of steps.
        level: One grey level, in that unit.
        fineness: How much finer a step the bytes are those of.
    """

    counts: Array
    level: float
    fineness: float

    @classmethod
    def of(cls, planes: Array, depth: int, tables: Tables, cells: Array) -> Self:
        """From the transformed `planes` (C, H, W) of an image with `depth` bits and a step map."""
        counts = np.zeros(len(_SIZES))
        inverse_factors = ((1 << FACTOR_BITS) / tables.factors[: len(planes)]).astype(np.float32)
        levels = level_count(*planes.shape[1:])
        for level, orientation in np.ndindex(levels, 4):
            is_down, is_across = divmod(orientation, 2)
            edges = 0, shrunk(planes.shape[2], level + 1), shrunk(planes.shape[2], level)
            band = planes[
                :, is_down << level :: 2 << level, edges[is_across] : edges[is_across + 1]
            ]
            if band.size and (orientation or level == levels - 1):
                skip = int(np.sqrt(band[0].size / _SAMPLES_PER_BAND)) | 1
                sizes = np.abs(band[:, ::skip, ::skip].astype(np.float32))
                scales = 2**24 / tables.scales[: len(band), level, orientation, None, None]
                sizes *= scales.astype(np.float32)
                if cells.any():
                    down, across = (
                        (np.arange(0, side, skip) << (level + 1)) >> CELL_LEVEL
                        for side in band.shape[1:]
                    )
                    sizes *= inverse_factors.take(cells[down][:, across], axis=1)
                sizes = sizes.ravel()
                bins = (np.log2(sizes + 1) * _BINS_PER_OCTAVE).astype(int).clip(max=len(counts) - 1)
                counts += np.bincount(bins, minlength=len(counts)) * (band.size / sizes.size)
        return cls(counts, _grey_level(depth), _TRELLIS_FINENESS if len(tables.codebook) > 1 else 1)

    def error(self, step: float) -> float:
        """The mean squared error, in grey levels."""
        errors = np.minimum(_SIZES, _DEAD_ZONE * step) ** 2
        errors += self._kept(step) * (0.1 * step**2 - errors)
        return float(errors @ self.counts / self.counts.sum() / self.level**2)

    def size(self, step: float) -> float:
        """Bytes."""
        step /= self.fineness
        bits = self._kept(step) * (4.2 + np.log2(1 + _SIZES / step) * 0.8)
        return float(bits @ self.counts / 8 + 30)

    @staticmethod
    def _kept(step: float) -> Array:
        """How likely each size is to be kept, not zeroed."""
        return (_SIZES / step - _DEAD_ZONE).clip(-0.15, 0.15) / 0.3 + 0.5


def lossless_step(depth: int) -> float:
    """Errors seldom survive rounding to pixels below this step, and nearly always above it."""
    return _grey_level(depth) / 2


def _grey_level(depth: int) -> float:
    return 2.0 ** (PLANE_BITS + 8 - depth)
