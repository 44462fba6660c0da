"""Labelling an image a block at a time, and each block a tile at a time."""

import math
from collections.abc import Sequence

import numpy as np

from imgquant._kernels.lanes import LANES
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.classes import guided
from imgquant.classes.channels import Channels
from imgquant.classes.experts import MAX_SPACING, Expert
from imgquant.classes.features import Features
from imgquant.classes.sampling import Level, add_grid, first_planes, sample_grid

_CELL = 8  # In pixels, and `_RADIUS` in cells: together, how far the guided filter looks.
_RADIUS = 3
# In samples. Its arrays should stay in the cache, and every fourth column fill most of its lanes.
_TILE = 96, 7 * LANES
_BLOCK_BYTES = 48 << 20  # Of scores. Each block scores a margin too, so larger is quicker.


def label_pixels(
    channels: Channels, experts: tuple[Expert, ...], detail: float, numbers: Array, step: int
) -> Array:
    """The class, as one of `numbers`, of every `step`th pixel each way."""
    only_color = all(len(expert.origin) <= channels.count for expert in experts)
    labeller = Labeller(Features(channels, only_color), experts, step)
    height, width = labeller.size
    labels = np.empty((height, width), numbers.dtype)
    margin = labeller.margin
    samples = _BLOCK_BYTES // (4 * (len(numbers) + guided.MAX_GUIDES))
    side = max(1, math.isqrt(samples) // LANES) * LANES
    for top in range(0, height, side):
        for left in range(0, width, side):
            rows = range(max(0, top - margin), min(height, top + side + margin))
            columns = range(max(0, left - margin), min(width, left + side + margin))
            block = labeller.label(rows, columns, [detail])[
                0, top - rows.start :, left - columns.start :
            ]
            labels[top : top + side, left : left + side] = numbers.take(block[:side, :side])
    return labels


class Labeller:
    """Works on samples: the pixels whose row and column are multiples of `step`."""

    def __init__(self, features: Features, experts: tuple[Expert, ...], step: int) -> None:
        self._features, self._experts, self._step = features, experts, step
        channels = features.channels
        self._present = None if channels.present is None else channels.present[::step, ::step]
        self._guides = min(channels.count, guided.MAX_GUIDES)
        self.size = tuple(-(-side // step) for side in channels.size)
        self._cell = 1 << max(1, round(math.log2(_CELL / step)))
        self._radius = round(_RADIUS * _CELL / (step * self._cell))
        # Two boxes and an interpolation reach so far. In whole cells, all blocks' cells lie alike.
        self.margin = (2 * self._radius + 1) * self._cell
        # The fine features of every pixel under a tile are made, so a sparse tile has fewer rows.
        self._tile = max(self._cell, _TILE[0] // step // self._cell * self._cell), _TILE[1]

    def label(self, rows: range, columns: range, details: Sequence[float]) -> Array:
        """A block's classes (details, h, w), which are wrong within `margin` of a cut side."""
        (high, wide), cell = self._tile, self._cell
        corners = [(y, x) for y in range(0, len(rows), high) for x in range(0, len(columns), wide)]
        padded_width = -(-len(columns) // LANES) * LANES
        shape = -(-len(rows) // cell), padded_width // cell
        terms = 1 + self._guides
        moments = np.empty((terms + len(self._experts[0].weights), terms, *shape), np.float32)

        def score(index: int, _: int) -> tuple[Array, Array]:
            y, x = corners[index]
            tile = rows[y : y + high], columns[x : x + wide]
            scores, guide = self._score(*tile)
            cells = np.s_[..., y // cell : (y + high) // cell, x // cell : (x + wide) // cell]
            moments[cells] = guided.cell_moments(scores, guide, self._weights(*tile), cell)
            return scores, guide

        scored = map_chunks(score, len(corners), 1)
        fitted = guided.fit_cells(moments[..., : -(-len(columns) // cell)], self._radius)
        functions = Level(fitted, -1, -1, cell.bit_length() - 1)
        classes = np.empty((len(details), len(rows), padded_width), np.uint8)

        def choose(index: int, _: int) -> None:
            (y, x), (scores, guide) = corners[index], scored[index]
            places = y + np.arange(len(scores)), x + _in_lanes(len(columns[x : x + wide]))
            local = sample_grid([functions], *places)
            for chosen, detail in zip(classes, details, strict=True):
                chosen[y : y + high, x : x + wide] = guided.choose(scores, guide, local, detail)

        map_chunks(choose, len(corners), 1)
        return classes[..., : len(columns)]

    def _score(self, rows: range, columns: range) -> tuple[Array, Array]:
        """A tile's scores and its guide."""
        down, across = np.arange(len(rows)), _in_lanes(len(columns))
        y, x = (rows.start + down) * self._step, (columns.start + across) * self._step
        reach = max(self._step, MAX_SPACING)
        levels = self._features.levels(y[0], y[-1] + reach, x[0], x[-1] + reach)
        colors = sample_grid(first_planes(levels, self._features.channels.count), y, x)
        first, *others = self._experts
        scores = first.scores(_as_tiles(colors)).reshape(*colors.shape[:2], -1, LANES)
        for expert in others:
            spacing = max(1, expert.spacing // self._step)
            seen = first_planes(levels, len(expert.origin))
            features = sample_grid(seen, *self._pixels(rows, columns, spacing))
            own = expert.scores(_as_tiles(features)).swapaxes(0, 1)
            planes = np.ascontiguousarray(own).reshape(len(own), len(features), -1)
            grid = Level(planes, 0, 0, spacing.bit_length() - 1, is_centered=False)
            add_grid(grid, down, across, scores)
        return scores, np.ascontiguousarray(colors[:, :, : self._guides])

    def _pixels(self, rows: range, columns: range, spacing: int) -> tuple[Array, Array]:
        """Where every `spacing`th sample of a tile is, and one more for interpolation.

        Those beyond the image are moved to its edge.
        """
        high, wide = ((len(side) - 1) // spacing + 2 for side in (rows, columns))
        y = np.minimum(rows.start + spacing * np.arange(high), self.size[0] - 1)
        x = np.minimum(columns.start + spacing * _in_lanes(wide), self.size[1] - 1)
        return y * self._step, x * self._step

    def _weights(self, rows: range, columns: range) -> Array:
        """(rows, runs, LANES): 1 in the lanes that hold a pixel that is present, or else 0."""
        weights = np.zeros((len(rows), -(-len(columns) // LANES) * LANES), np.float32)
        window = np.s_[rows.start : rows.stop, columns.start : columns.stop]
        weights[:, : len(columns)] = 1 if self._present is None else self._present[window]
        return weights.reshape(len(rows), -1, LANES)


def _as_tiles(grid: Array) -> Array:
    return grid.reshape(-1, *grid.shape[2:])


def _in_lanes(count: int) -> Array:
    """0 up to `count`, with the last repeated to fill the lanes."""
    return np.minimum(np.arange(-(-count // LANES) * LANES), count - 1)
