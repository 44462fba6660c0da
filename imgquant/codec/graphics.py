"""Flat graphics and patterns, which the block mode often stores in fewer bytes than wavelets do."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._types import Array
from imgquant.blocks import Blocks
from imgquant.codec import blockmode
from imgquant.codec.coded import Coded
from imgquant.options.compress import MAX_CODEWORDS

_SAMPLES = 4096
_FLAT_SHARE = 0.6  # Of pixels that equal the one to their left. Few photos come near it.
_PATTERN_BLOCKS = 256  # A pattern has no more distinct 2×2 blocks than this in the sample.
_BITS_PER_CHANGE = 1.0  # About the least that a change of colour costs, outside a pattern.
_FIRST_COLORS = 32
_DECIBELS_PER_DOUBLING = 4.5  # What twice the colours gain on typical graphics.
_NEAR_DECIBELS = 1.5
_MAX_TRIALS = 4


@dataclass(frozen=True)
class Survey:
    """What a sample of an image's blocks shows.

    Attributes:
        changes: The share of pixels that differ from the one to their left.
        is_pattern: Whether a few blocks repeat all over it.
    """

    changes: float
    is_pattern: bool

    @classmethod
    def of(cls, color: Array, visible: Array | None) -> Self:
        """From `color` (H, W, C), of which only the `visible` (H, W) pixels matter."""
        blocks = Blocks(color, (2, 2), visible)
        # Chosen at random, since a regular grid could keep step with a pattern.
        chosen = np.random.default_rng(0).integers(len(blocks), size=min(_SAMPLES, len(blocks)))
        sample = blocks[np.sort(chosen)]
        pairs = sample.reshape(-1, 2, color.shape[2])
        keys = sample @ np.random.default_rng(0).integers(1 << 40, size=sample.shape[1])
        is_pattern = len(np.unique(keys)) <= min(_PATTERN_BLOCKS, len(sample) // 4 + 1)
        return cls(float((pairs[:, 0] != pairs[:, 1]).any(axis=1).mean()), is_pattern)

    @property
    def is_graphic(self) -> bool:
        return self.is_pattern or self.changes <= 1 - _FLAT_SHARE


def seems_grey(color: Array) -> bool:
    """Whether a sample of `color` (H, W, C) has no colour, though it may be stored as RGB."""
    return not np.ptp(color[::16, ::16], axis=2).any()


def smaller_in_blocks(color: Array, visible: Array | None, error: float, size: int) -> Coded | None:
    """A coding in under `size` bytes, with a squared error of at most `error`, if one is found."""
    survey, found = Survey.of(color, visible), []
    if survey.is_pattern:
        found.append(blockmode.encode(color, visible, _PATTERN_BLOCKS, (2, 2), 0))
    least_bytes = survey.changes * color[..., 0].size * _BITS_PER_CHANGE / 8
    if survey.is_pattern or (survey.is_graphic and least_bytes < size):
        found += _palettes(color, visible, error, size)
    good = [coded for coded in found if coded.squared_error <= error and coded.size < size]
    return min(good, key=lambda coded: coded.size, default=None)


def _palettes(color: Array, visible: Array | None, error: float, size: int) -> list[Coded]:
    """Codings with blocks of one pixel, seeking the fewest colours that keep within `error`."""
    tried: dict[int, Coded] = {}
    colors = _FIRST_COLORS if error else MAX_CODEWORDS
    while colors not in tried and len(tried) < _MAX_TRIALS:
        tried[colors] = coded = blockmode.encode(color, visible, colors, (1, 1), 0)
        if not (error and coded.squared_error):
            break
        spare = 10 * math.log10(error / coded.squared_error)
        if 0 <= spare <= _NEAR_DECIBELS or (spare < 0 and coded.size >= size):
            break
        doublings = (_NEAR_DECIBELS / 2 - spare) / _DECIBELS_PER_DOUBLING
        colors = min(math.ceil(colors * 2**doublings), MAX_CODEWORDS)
    return list(tried.values())
