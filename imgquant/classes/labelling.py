"""Labelling an image a block at a time, and each block a tile at a time."""

import math

import numpy as np

from imgquant._kernels.lanes import LANES
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.classes import guided
from imgquant.classes.channels import Channels
from imgquant.classes.experts import Expert, class_scores
from imgquant.classes.features import Features
from imgquant.classes.sampling import Level, sample_grid

_CELL = 8  # In pixels, and `_RADIUS` in cells: together, how far the guided filter looks.
_RADIUS = 2
_TILE = 64, 4 * LANES  # In samples. A tile's features should stay in the cache.
_BLOCK_BYTES = 64 << 20  # Of scores. Each block scores a margin too, so larger is quicker.


def label_pixels(
    channels: Channels, experts: tuple[Expert, ...], numbers: Array, step: int = 1
) -> Array:
    """The class, as one of `numbers`, of every `step`th pixel each way."""
    labeller = _Labeller(channels, experts, step)
    height, width = labeller.size
    labels = np.empty((height, width), numbers.dtype)
    # Two boxes and an interpolation reach so far. Whole cells lie alike in every block.
    margin = (2 * labeller.radius + 1) * labeller.cell
    samples = _BLOCK_BYTES // (4 * (len(numbers) + guided.MAX_GUIDES))
    side = max(1, math.isqrt(samples) // LANES) * LANES
    for top in range(0, height, side):
        for left in range(0, width, side):
            rows = range(max(0, top - margin), min(height, top + side + margin))
            columns = range(max(0, left - margin), min(width, left + side + margin))
            block = labeller.label(rows, columns)[top - rows.start :, left - columns.start :]
            labels[top : top + side, left : left + side] = numbers.take(block[:side, :side])
    return labels


class _Labeller:
    """Works on samples: the pixels whose row and column are multiples of `step`."""

    def __init__(self, channels: Channels, experts: tuple[Expert, ...], step: int) -> None:
        self._features, self._experts, self._step = Features(channels), experts, step
        self._present = channels.present
        self._guides = min(channels.count, guided.MAX_GUIDES)
        self.size = tuple(-(-side // step) for side in channels.size)
        self.cell = 1 << max(1, round(math.log2(_CELL / step)))
        self.radius = round(_RADIUS * _CELL / (step * self.cell))
        # The fine features of every pixel under a tile are made, so a sparse tile has fewer rows.
        self._tile = max(self.cell, _TILE[0] // step // self.cell * self.cell), _TILE[1]

    def label(self, rows: range, columns: range) -> Array:
        """The classes of a block, which are right except near a side that cuts the image."""
        (high, wide), cell = self._tile, self.cell
        corners = [(y, x) for y in range(0, len(rows), high) for x in range(0, len(columns), wide)]
        padded_width = -(-len(columns) // LANES) * LANES
        shape = -(-len(rows) // cell), padded_width // cell
        terms = 1 + self._guides
        moments = np.empty((terms + len(self._experts[0].weights), terms, *shape), np.float32)

        def score(index: int, _: int) -> tuple[Array, Array]:
            y, x = corners[index]
            scores, guide, present = self._score(rows[y : y + high], columns[x : x + wide])
            cells = np.s_[..., y // cell : (y + high) // cell, x // cell : (x + wide) // cell]
            moments[cells] = guided.cell_moments(scores, guide, present, cell)
            return scores, guide

        scored = map_chunks(score, len(corners), 1)
        functions = Level(guided.fit_cells(moments, self.radius), -1, -1, cell.bit_length() - 1)
        classes = np.empty((len(rows), padded_width), np.uint8)

        def choose(index: int, _: int) -> None:
            (y, x), (scores, guide) = corners[index], scored[index]
            places = y + np.arange(len(scores)), x + np.arange(scores.shape[1] * LANES)
            local = sample_grid([functions], *places)
            classes[y : y + high, x : x + wide] = guided.choose(scores, guide, local)

        map_chunks(choose, len(corners), 1)
        return classes[:, : len(columns)]

    def _score(self, rows: range, columns: range) -> tuple[Array, Array, Array]:
        """A tile's scores, its guide, and which of its lanes hold a pixel that is present."""
        lanes = np.arange(columns.start, columns.start - (-len(columns) // LANES) * LANES)
        y, x = np.array(rows) * self._step, np.minimum(lanes, columns[-1]) * self._step
        features = self._features.on_grid(y, x)
        scores = class_scores(self._experts, features.reshape(-1, *features.shape[2:]))
        present = np.zeros((len(y), len(x)), np.float32)
        pixels = np.s_[y[0] : y[-1] + 1 : self._step, x[0] : x[-1] + 1 : self._step]
        present[:, : len(columns)] = 1 if self._present is None else self._present[pixels]
        return (
            scores.reshape(*features.shape[:2], -1, LANES),
            features[:, :, : self._guides].copy(),
            present.reshape(len(y), -1, LANES),
        )
