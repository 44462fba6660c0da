"""Where errors show. Texture hides them, and smooth places such as skin and sky do not."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._types import Array
from imgquant.codec.wavelet.layout import level_count
from imgquant.codec.wavelet.pixels import PLANE_BITS
from imgquant.codec.wavelet.quantize import PATCH_LEVEL
from imgquant.codec.wavelet.steps import CELL_LEVEL, COARSENESSES
from imgquant.codec.wavelet.tables import FACTOR_BITS, Tables, shipped
from imgquant.codec.wavelet.transform import shrunk

# A coordinate search found these, for the fewest bytes at equal SSIMULACRA 2 and butteraugli.
# For each of the three finest levels: how much the detail of each level hides its errors.
_HIDING = np.array([[1, 0.7, 0.5, 0, 0], [0.3, 1, 0.7, 0.5, 0], [0, 0.3, 1, 0.7, 0.5]], np.float32)
_SPILLS = (0.0, 0.1, 0.2)  # The share of that which reaches the next patch.
_SAYS = (0.18, 0.36, 0.46)  # Each level's say in the step map.
_FAINT = 10.0  # A variance, in 8-bit grey levels, that begins to hide errors.
_PLAIN = 1.2  # A ground is plain if its middling or its broad detail has less variance than this.
# A step grows by this power of the variance. At 0.5 errors would be in proportion to the texture,
# and strong edges would ring.
_STEP_POWER = 0.26
# Prices follow these powers of a patch's variance: that relative to its cell's, and its own.
_PRICE_POWERS = (0.55, -0.1)
_PRICE_RANGE = (0.3, 3.0)
_TYPICAL_OCTAVES = 3.2  # Of variance above _FAINT, at which prices are as the tables give them.
_NEUTRAL_RATIO = 0.04  # Of colour to brightness. Red on black has about 1.
_NEUTRAL_MARGIN = 0.05  # Leaves out cells with too little contrast to be tinted: marks cost bytes.
_PATCHES_PER_CELL = CELL_LEVEL - PATCH_LEVEL  # In halvings of a side.
_GREY_LEVEL = 0.85 * 2 ** (PLANE_BITS - 8)  # In the brightness plane.


@dataclass(frozen=True)
class Masking:
    """Steps for cells, which the file stores, and prices for patches, which it need not.

    Attributes:
        cells, neutral: As in `Steps`.
        price_scales: As in `Quantizer`.
        detailed: The share of the image that is not plain ground.
    """

    cells: Array
    neutral: Array
    price_scales: Array
    detailed: float

    @classmethod
    def of(cls, planes: Array, tables: Tables) -> Self:
        """From the transformed `planes` (C, H, W), of which the first is brightness."""
        energies = [_energy(planes[0], level) for level in range(_HIDING.shape[1])]
        shape, exposures = energies[0].shape, []
        for hiding, spill in zip(_HIDING, _SPILLS, strict=True):
            variance = sum(
                share * each for share, each in zip(hiding, energies, strict=True) if share
            )
            exposures.append(1 / (1 + _blurred(np.asarray(variance), spill) / _FAINT))
        # In a mean of exposures the smooth part of a cell counts most, and so is protected.
        octaves = sum(
            say * -np.log2(_pooled(exposure, _PATCHES_PER_CELL))
            for say, exposure in zip(_SAYS, exposures, strict=True)
        )
        notch = float(np.log2(tables.factors[0, 1] / (1 << FACTOR_BITS))) / _STEP_POWER
        cells = np.rint(octaves / notch).clip(0, COARSENESSES - 1).astype(np.uint16)

        granted = _spread(cells * np.float32(notch), _PATCHES_PER_CELL, shape)
        exposures[2] = _spread(_pooled(exposures[2], 1), 1, shape)  # Its blocks span 2×2 patches.
        own = np.array([*(-np.log2(exposure) for exposure in exposures), granted])
        logs = _PRICE_POWERS[0] * (own - granted) + _PRICE_POWERS[1] * (own - _TYPICAL_OCTAVES)
        detailed = float((np.maximum(*exposures[1:]) < 1 / (1 + _PLAIN / _FAINT)).mean())
        return cls(
            cells, _neutral_cells(planes, energies), np.exp2(logs).clip(*_PRICE_RANGE), detailed
        )


def _energy(plane: Array, level: int) -> Array:
    """The variance, in grey levels, that a level of a `plane` (H, W) gives each patch."""
    height, width = plane.shape
    side = max(level + 1, PATCH_LEVEL)
    sums = np.zeros((shrunk(height, side), shrunk(width, side)), np.float32)
    if level < level_count(height, width):
        # The scales of version 1 are those that make the transform keep energy.
        gains = (2.0 ** (16 - side) / _GREY_LEVEL / shipped(1).scales[0, level]) ** 2
        line = np.empty(sums.shape[1] << (side - level - 1), np.float32)
        _add_energy(plane, level, side - level - 1, gains.astype(np.float32), line, sums)
    shape = shrunk(height, PATCH_LEVEL), shrunk(width, PATCH_LEVEL)
    return _spread(sums, side - PATCH_LEVEL, shape)


def _neutral_cells(planes: Array, energies: list[Array]) -> Array:
    """1 where middling detail has next to no colour. `energies` are those of brightness."""
    surplus = -(_NEUTRAL_RATIO**2) * (energies[1] + energies[2])
    for plane in planes[1:]:
        surplus += _energy(plane, 1) + _energy(plane, 2)
    is_neutral = _pooled(surplus, _PATCHES_PER_CELL) < -_NEUTRAL_MARGIN
    return (is_neutral & (len(planes) > 1)).astype(np.uint16)


@kernel
def _add_energy(
    plane: Array, level: int, shift: int, gains: Array, line: Array, sums: Array
) -> None:
    """Sum the squares of a level's detail, over squares of 2^`shift` coefficients a side."""
    height, width = -(-plane.shape[0] >> level), -(-plane.shape[1] >> level)
    half = (width + 1) >> 1
    for row in range(len(sums)):
        for x in range(len(line)):
            line[x] = 0
        for y in range(row << (shift + 1), min((row + 1) << (shift + 1), height)):
            for is_across in range(1 - (y & 1), 2):
                band = plane[y << level, is_across * half : width if is_across else half]
                gain = gains[2 * (y & 1) + is_across]
                for x in range(len(band)):
                    line[x] += gain * np.float32(band[x]) * np.float32(band[x])
        for x in range(len(line)):
            sums[row, u(x >> shift)] += line[x]


def _blurred(grid: Array, share: float) -> Array:
    """Each value of `grid` (h, w) takes this `share` from either side, down and then across."""
    for _ in range(2):
        flow = np.diff(grid, axis=0) * np.float32(share)
        grid = grid.copy()
        grid[:-1] += flow
        grid[1:] -= flow
        grid = grid.T
    return grid


def _pooled(grid: Array, halvings: int) -> Array:
    """The means of `grid` (h, w) over squares of 2^`halvings` a side."""
    for _ in range(2 * halvings):
        means = grid[::2].copy()
        means[: len(grid) // 2] += grid[1::2]
        means[: len(grid) // 2] /= 2
        grid = means.T
    return grid


def _spread(grid: Array, doublings: int, shape: tuple[int, ...]) -> Array:
    """`grid` (h, w), each value repeated over a square of 2^`doublings` a side, cut to `shape`."""
    side = 1 << doublings
    return grid.repeat(side, axis=1).repeat(side, axis=0)[: shape[0], : shape[1]]
