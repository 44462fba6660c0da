"""Codewords for the colour and the texture of each 2×2 block of a sketch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.lanes import LANES
from imgquant._types import Array
from imgquant.blocks import grid_shape
from imgquant.cluster.fit import Problem
from imgquant.cluster.nearest import nearest
from imgquant.cluster.rules import Rules
from imgquant.cluster.tiles import Tiles
from imgquant.labels.cells import blur

WORDS = LANES

_SAMPLES = 1024
_TOL = 0.02
_SOFTNESS = 0.5  # Of the usual squared distance between neighbouring codewords.
_CHROMA_WEIGHT = 2


@dataclass(frozen=True)
class Words:
    """An image's own codebook, and each block's codeword in it.

    Attributes:
        labels: (⌈h / 2⌉, ⌈w / 2⌉) int32.
        affinity: (WORDS, WORDS), how a count for one codeword is shared with similar ones.
    """

    labels: Array
    affinity: Array

    @classmethod
    def of(cls, planes: Array, counted: Array, rng: np.random.Generator) -> Self:
        """Fit to the `counted` blocks of `planes` (d, rows, columns)."""
        vectors = planes.reshape(len(planes), -1).T
        sample = vectors[rng.choice(np.flatnonzero(counted), _SAMPLES)]
        # Histograms gain nothing from the best codebook, so a rough one is grown, not searched for.
        run = Problem(1, Rules(), rng).fit_tiles(Tiles.pack(sample), None)
        centers = run.grow(WORDS).run(_TOL).centers
        gaps = np.square(centers[:, None] - centers, dtype=np.float64).sum(axis=2)
        spacing = np.median(np.sort(gaps)[:, min(1, len(gaps) - 1)])
        closeness = np.exp(-gaps / (2 * _SOFTNESS * spacing + 1e-3))
        affinity = np.zeros((WORDS, WORDS))
        affinity[: len(gaps), : len(gaps)] = closeness / closeness.sum(axis=1, keepdims=True)
        return cls(nearest(vectors, centers)[0].reshape(planes.shape[1:]), affinity)


def describe_blocks(planes: Array) -> tuple[Array, Array]:
    """The colour (3, rows, columns) and texture (7, rows, columns) of the blocks of (3, h, w).

    Texture is how much lightness varies around a block, in several directions and at two sizes.
    Unlike the block's own pixels, that does not depend on where in a pattern the block falls.
    """
    size = grid_shape(planes.shape[1:], (2, 2))
    colors, changes = np.empty((3, *size), np.float32), np.empty((7, *size), np.float32)
    _describe_blocks(planes, colors, changes)
    # Like a logarithm, this lets faint textures differ as much as strong ones. It is far quicker.
    np.sqrt(np.sqrt(changes + 1, out=changes), out=changes)
    colors[1:] *= _CHROMA_WEIGHT
    return colors, 2.5 * (blur(changes, 1) - 1)


@kernel
def _describe_blocks(planes: Array, colors: Array, changes: Array) -> None:
    _, height, width = planes.shape
    _, rows, columns = colors.shape
    for plane in range(3):
        for row in range(rows):
            upper, lower = planes[plane, 2 * row], planes[plane, min(2 * row + 1, height - 1)]
            for column in range(columns):
                left, right = u(2 * column), u(min(2 * column + 1, width - 1))
                a, b, c, d = upper[left], upper[right], lower[left], lower[right]
                colors[plane, row, column] = (a + b + c + d) / 4
                if plane == 0:
                    changes[0, row, column] = abs(a + b - c - d)
                    changes[1, row, column] = abs(a - b + c - d)
                    changes[2, row, column] = 2 * abs(a - b - c + d)
    for row in range(rows):
        above, below = colors[0, max(row - 1, 0)], colors[0, min(row + 1, rows - 1)]
        here = colors[0, row]
        for column in range(columns):
            left, right, own = u(max(column - 1, 0)), u(min(column + 1, columns - 1)), here[column]
            changes[3, row, column] = abs(above[column] - own) + abs(below[column] - own)
            changes[4, row, column] = abs(here[left] - own) + abs(here[right] - own)
            changes[5, row, column] = abs(above[left] - own) + abs(below[right] - own)
            changes[6, row, column] = abs(above[right] - own) + abs(below[left] - own)
