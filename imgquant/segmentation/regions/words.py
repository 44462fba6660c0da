"""Codewords for the colour and the texture of each 2×2 block of a sketch."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._lanes import LANES
from imgquant._types import Array
from imgquant.cluster.fit import Problem
from imgquant.cluster.lloyd import Rules
from imgquant.cluster.nearest import nearest
from imgquant.segmentation.regions.sketch import blur

WORDS = LANES

_SAMPLES = 384
_SOFTNESS = 0.5


@dataclass(frozen=True)
class Words:
    """An image's own codebook, and each block's codeword in it.

    Attributes:
        labels: (⌈h / 2⌉, ⌈w / 2⌉) int32.
        kinship: (WORDS, WORDS), how a count for one codeword is shared with those that are like it.
    """

    labels: Array
    kinship: Array

    @classmethod
    def of(cls, planes: Array, counted: Array, rng: np.random.Generator) -> Self:
        """Fit to the `counted` blocks of `planes` (d, rows, columns)."""
        vectors = planes.reshape(len(planes), -1).T
        sample = vectors[rng.choice(np.flatnonzero(counted), _SAMPLES)]
        centers = Problem(WORDS, Rules(), rng).fit(sample)[0].centers
        gaps = np.square(centers[:, None] - centers, dtype=np.float64).sum(axis=2)
        spacing = np.median(np.sort(gaps)[:, min(1, len(gaps) - 1)])
        closeness = np.exp(-gaps / (2 * _SOFTNESS * spacing + 1e-3))
        kinship = np.zeros((WORDS, WORDS))
        kinship[: len(gaps), : len(gaps)] = closeness / closeness.sum(axis=1, keepdims=True)
        return cls(nearest(vectors, centers)[0].reshape(planes.shape[1:]), kinship)


def block_colors(planes: Array) -> Array:
    """The mean colour of each block of `planes` (3, h, w), with chroma counting double."""
    return sum(_corners(planes)) * np.array([0.25, 0.5, 0.5], np.float32)[:, None, None]


def block_textures(lightness: Array) -> Array:
    """How much `lightness` (h, w) varies around each block, in several directions and sizes.

    Returns (7, rows, columns). Unlike a block's own pixels, these do not depend on where in a
    pattern the block falls.
    """
    a, b, c, d = _corners(lightness)
    means = np.pad((a + b + c + d) / 4, 1, mode="edge")
    rows, columns = a.shape

    def change(down: int, across: int) -> Array:
        ahead = means[1 + down :, 1 + across :][:rows, :columns]
        behind = means[1 - down :, 1 - across :][:rows, :columns]
        return abs(ahead - means[1:-1, 1:-1]) + abs(behind - means[1:-1, 1:-1])

    within = [abs(a + b - c - d), abs(a - b + c - d), 2 * abs(a - b - c + d)]
    between = [change(*step) for step in ((1, 0), (0, 1), (1, 1), (1, -1))]
    return blur(np.log1p(np.array(within + between)), 1)


def _corners(planes: Array) -> list[Array]:
    """The four cells of every block of `planes` (..., h, w), in reading order."""
    spare = [(0, 0)] * (planes.ndim - 2) + [(0, side % 2) for side in planes.shape[-2:]]
    even = np.pad(planes, spare, mode="edge")
    return [even[..., down::2, across::2] for down in (0, 1) for across in (0, 1)]
