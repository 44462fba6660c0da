"""The quantiser's step for each block: by plane, by band, and by place."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from imgquant._kernels.compile import i64, inline, u
from imgquant._types import Array
from imgquant.codec.container import Container, damaged
from imgquant.codec.indices import IndexModel
from imgquant.codec.wavelet.tables import FACTOR_BITS, Tables
from imgquant.codec.wavelet.transform import shrunk

CELL_LEVEL = 5  # A cell of the step map is 2⁵ pixels a side. Smaller ones do not repay their bytes.
COARSENESSES = 16
_MAP_VALUES = {b"S": COARSENESSES, b"N": 2}


@dataclass(frozen=True)
class Steps:
    """All that says how finely an image is quantised.

    Attributes:
        step: In 256ths of the planes' unit.
        cells: The step map: uint16, the coarseness of each cell, which indexes `tables.factors`.
        neutral: uint16, 1 for each cell whose fine detail has no colour. None if colour is never
            predicted from brightness, as in version 1.
    """

    tables: Tables
    step: int
    cells: Array
    neutral: Array | None = None

    @property
    def by_coarseness(self) -> Array:
        """(3, coarsenesses) the step of each plane, before its band's scale."""
        return (self.tables.factors.astype(np.int64) * self.step) >> FACTOR_BITS

    @property
    def prediction(self) -> tuple[bool, int, Array]:
        """For kernels: whether colour is predicted, the step, and the neutral cells."""
        return (
            self.neutral is not None,
            self.step,
            self.cells if self.neutral is None else self.neutral,
        )

    @property
    def by_band(self) -> Array:
        """(3, levels, 4, coarsenesses) the step of a block."""
        steps = (self.tables.scales[..., None] * self.by_coarseness[:, None, None]) >> 16
        return np.maximum(steps, 256)


def even_cells(height: int, width: int) -> Array:
    """A map of zeros, which a file need not store."""
    return np.zeros((shrunk(height, CELL_LEVEL), shrunk(width, CELL_LEVEL)), np.uint16)


def map_sections(cells: Array, neutral: Array) -> list[tuple[bytes, bytes]]:
    maps = {b"S": cells, b"N": neutral}
    return [(tag, _model(tag).encode(grid)) for tag, grid in maps.items() if grid.any()]


def read_map(container: Container, tag: bytes) -> Array:
    grid = even_cells(container.height, container.width)
    if container.all(tag) and not _model(tag).decode(container.one(tag), grid):
        raise damaged("a map has the wrong length")
    return grid


@cache
def _model(tag: bytes) -> IndexModel:
    """A map is coded as the block mode would code a small grey image."""
    return IndexModel.of(np.arange(_MAP_VALUES[tag]).reshape(-1, 1, 1, 1))


@inline
def coarseness(cells: Array, band: Any, y: int, x: int) -> int:
    """That of the block at row `y` and column `x` of a band: the least of the cells under it."""
    top = (((band.top >> (band.level + 1)) + y) << (band.level + 1)) >> CELL_LEVEL
    left = (x << (band.level + 1)) >> CELL_LEVEL
    least, span = i64(cells[u(top), u(left)]), (4 << band.level) >> CELL_LEVEL
    if span > 1:
        for row in range(top, min(top + span, cells.shape[0])):
            for column in range(left, min(left + span, cells.shape[1])):
                least = min(least, i64(cells[row, column]))
    return least
