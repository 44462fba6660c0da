"""Giving rare hues more say in a palette, so that a small red coat is not averaged away."""

from dataclasses import replace

import numpy as np

from imgquant._types import Array
from imgquant.color import check_unit_range, to_space
from imgquant.errors import ImgquantError
from imgquant.palettes.samples import Samples

_CELL = 12.0  # The side of a cell of like hue and chroma, in units of Lab's a and b.
_CELLS_EACH_WAY = 12
# A cell's say is about its share of the pixels to this power: at 1 as usual, at 0 all alike.
_POWER = 0.5
_RAREST_SHARE = 2e-4  # Cells that are rarer still gain no more, since they may be noise.
_ROWS_AT_ONCE = 1 << 18


def with_accents(samples: Samples) -> Samples:
    """`samples`, with their counts raised by as much as their hue is rare."""
    if len(samples.bands) > 1:
        raise ImgquantError("accents is for colours, but this image has bands")
    check_unit_range(samples.extremes)
    starts = range(0, len(samples.colors), _ROWS_AT_ONCE)
    cells = np.concatenate([_cells(samples.colors[at : at + _ROWS_AT_ONCE]) for at in starts])
    pixels = np.bincount(cells, samples.counts)
    gains = (pixels / pixels.sum() + _RAREST_SHARE) ** (_POWER - 1)
    counts = gains[cells] * (1 if samples.counts is None else samples.counts)
    return replace(samples, counts=counts, histogram=None)


def _cells(colors: Array) -> Array:
    """The cell (n,) of each of `colors` (n, C). Greys lie in the middle of theirs."""
    steps = np.rint(to_space(colors, "lab")[:, 1:] / _CELL).clip(-_CELLS_EACH_WAY, _CELLS_EACH_WAY)
    a, b = (steps + _CELLS_EACH_WAY).astype(np.int16).T
    return a * (2 * _CELLS_EACH_WAY + 1) + b
