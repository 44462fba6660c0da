"""Figures on a ground: distinct objects, however small, that lie on something plain.

People who outline a scene skip small things, and so does the score that is fitted to them. Seeds on
a tray and cells on a slide are found here instead, and merging keeps them apart from their ground.
"""

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._types import Array
from imgquant.labels.cells import blur, filled_in
from imgquant.labels.patches import connected_patches

# Colours are in the sketch's units, in which lightness runs to 100.
_STEEPEST_GROUND = 3.0  # From one cell to the next.
_MOST_DRIFT = 3.5  # From the mean over about 50 cells each way.
_LEAST_GROUND, _LARGEST_FIGURE = 0.2, 0.03  # Shares of the image. The score keeps larger figures.
_LEAST_FIGURE_CELLS = 5
# A figure stands out by this much, and by so many times the ground's own variation within
# blocks and between them. Lower values would make regions of more spots in ordinary scenes.
_LEAST_CONTRAST, _PER_GRAIN, _PER_MOTTLE = 12.0, 6.0, 12.0
_MOST_MOTTLE = 8  # Times the median.
_FAINTEST_PART, _SURE_PART = 7.0, 18.0  # Between these contrasts, a cell may be an edge's blur.
_THIN_CONTRAST = 2  # Times as much, for a hairline or a dot.
_LEAST_SURROUNDED = 0.7  # The share of its outline that is within reach of the ground.
_REACH = 9  # Cells, enough to cross a blurred edge.
_BLOCK = 8  # The ground's colour is known for squares of this many cells.

_ROUGH, _SMOOTH = 1, 2
_CELLS, _OUTLINE, _SURROUNDED, _DISTINCT = range(4)


def find_figures(planes: Array, counted: Array) -> Array:
    """(h, w) bool: the figures among the `counted` (h, w) cells of `planes` (3, h, w)."""
    area, kinds = np.count_nonzero(counted), np.empty(counted.shape, np.uint8)
    softened = blur(planes, 1)
    _mark_smooth(softened, np.ascontiguousarray(counted), kinds)
    zones = connected_patches(kinds)[0]
    ground = (np.bincount(zones.ravel()) >= _LEAST_GROUND * area).take(zones) & (kinds == _SMOOTH)
    if not ground.any() or (known := _ground_colors(planes, ground)) is None:
        return np.zeros_like(ground)

    local, limits = known
    contrast = np.empty(counted.shape, np.float32)
    _mark_contrast(planes, softened, ground, local, contrast, kinds)
    patches, count = connected_patches(kinds)
    tallies = np.zeros((count + 1, 4), np.int64)
    _tally_patches(patches, kinds, ground, contrast, limits, tallies)
    cells, outline, surrounded, distinct = tallies.T
    is_figure = (cells >= _LEAST_FIGURE_CELLS) & (cells <= _LARGEST_FIGURE * area)
    is_figure &= (distinct > 0) & (surrounded >= _LEAST_SURROUNDED * outline.clip(min=1))
    if not is_figure.any():
        return np.zeros_like(ground)

    # What a figure encloses belongs to it.
    rest, count = connected_patches(counted & ~is_figure.take(patches))
    is_outside = np.bincount(rest[ground], minlength=count + 1) > 0
    is_outside |= np.bincount(rest.ravel()) > _LARGEST_FIGURE * area
    is_outside[0] = False
    return counted & ~is_outside.take(rest)


def _ground_colors(planes: Array, ground: Array) -> tuple[Array, Array] | None:
    """For each block, the nearest `ground`'s colour, and the contrast that a figure needs.

    None if the ground is smooth but not plain, as the folds and shadows of a scene are.
    """
    sums = np.zeros((5, *(-(-side // _BLOCK) for side in ground.shape)), np.float32)
    _sum_blocks(planes, ground, sums)
    weights, colors = sums[4] / _BLOCK**2, sums[:3] / sums[4].clip(min=1)
    grain = (sums[3] / sums[4].clip(min=1) - (colors * colors).sum(axis=0)).clip(min=0)
    around = blur(blur(np.concatenate([colors * weights, weights[None]]), 1), 2)
    mottle, drift = (
        np.square(colors - totals[:3] / totals[3].clip(min=1e-6)).sum(axis=0)
        for totals in (around, blur(blur(around, 4), 8))
    )
    if np.median(drift[weights > 0]) > _MOST_DRIFT**2:
        return None
    # A figure's own halo must not count against it, on a ground that is otherwise even.
    mottle = mottle.clip(max=_MOST_MOTTLE**2 * np.median(mottle[weights > 0]))
    needed = _PER_GRAIN**2 * grain + _PER_MOTTLE**2 * mottle
    local = filled_in(np.concatenate([colors, needed[None]]), weights, (1, 2, 4, 8, 16))
    return local[:3], np.sqrt(local[3]).clip(min=_LEAST_CONTRAST)


@kernel
def _mark_smooth(planes: Array, counted: Array, kinds: Array) -> None:
    _, height, width = planes.shape
    for y in range(height):
        up, down = u(max(y - 1, 0)), u(min(y + 1, height - 1))
        for x in range(width):
            left, right, squared = u(max(x - 1, 0)), u(min(x + 1, width - 1)), np.float32(0)
            for plane in range(3):
                across = planes[plane, y, right] - planes[plane, y, left]
                along = planes[plane, down, x] - planes[plane, up, x]
                squared += across * across + along * along
            kinds[y, x] = counted[y, x] * (_ROUGH + (squared < (2 * _STEEPEST_GROUND) ** 2))


@kernel
def _sum_blocks(planes: Array, ground: Array, sums: Array) -> None:
    """For the `ground` in each block, add up its three planes, their squares, and its cells."""
    height, width = ground.shape
    for y in range(height):
        for x in range(width):
            if ground[y, x]:
                row, column = u(y // _BLOCK), u(x // _BLOCK)
                for plane in range(3):
                    sums[plane, row, column] += planes[plane, y, x]
                    sums[3, row, column] += planes[plane, y, x] * planes[plane, y, x]
                sums[4, row, column] += 1


@kernel
def _mark_contrast(
    planes: Array, softened: Array, ground: Array, colors: Array, contrast: Array, kinds: Array
) -> None:
    """Measure `contrast` with the ground. Leave rough what stands out.

    That is all with at least half of the highest contrast close by, which puts outlines on edges.
    """
    height, width = ground.shape
    for y in range(height):
        for x in range(width):
            contrast[y, x] = 0
            if kinds[y, x] == 0 or ground[y, x]:
                continue
            sharp = soft = np.float32(0)
            for plane in range(3):
                color = colors[plane, u(y // _BLOCK), u(x // _BLOCK)]
                sharp += (planes[plane, y, x] - color) ** 2
                soft += (softened[plane, y, x] - color) ** 2
            if 2 * sharp >= soft:  # Otherwise only the softening has put it here.
                contrast[y, x] = max(np.sqrt(soft), _SURE_PART * (sharp > (2 * _SURE_PART) ** 2))
    for y in range(height):
        for x in range(width):
            own = contrast[y, x]
            stands_out = own > _FAINTEST_PART
            if stands_out and own < _SURE_PART:
                for row in range(max(y - 2, 0), min(y + 3, height)):
                    for column in range(max(x - 2, 0), min(x + 3, width)):
                        stands_out &= 2 * own >= contrast[u(row), u(column)]
            kinds[y, x] = _ROUGH if stands_out else 0


@kernel
def _tally_patches(
    patches: Array, kinds: Array, ground: Array, contrast: Array, limits: Array, tallies: Array
) -> None:
    height, width = patches.shape
    for y in range(height):
        for x in range(width):
            if kinds[y, x] == 0:
                continue
            patch = u(patches[y, x])
            tallies[patch, _CELLS] += 1
            is_inner = True
            for dy, dx in ((0, 1), (0, -1), (1, 0), (-1, 0)):
                if not (0 <= y + dy < height and 0 <= x + dx < width) or kinds[y + dy, x + dx]:
                    continue
                is_inner = False
                # The rim of a hole or a crack in the patch says nothing of its surroundings.
                is_plain = is_hidden = False
                for step in range(1, _REACH + 1):
                    row = min(max(y + step * dy, 0), height - 1)
                    column = min(max(x + step * dx, 0), width - 1)
                    is_plain |= ground[row, column]
                    is_hidden |= patches[row, column] == patches[y, x]
                tallies[patch, _OUTLINE] += is_plain or not is_hidden
                tallies[patch, _SURROUNDED] += is_plain
            limit = limits[y // _BLOCK, x // _BLOCK] * (1 if is_inner else _THIN_CONTRAST)
            tallies[patch, _DISTINCT] += contrast[y, x] >= limit
