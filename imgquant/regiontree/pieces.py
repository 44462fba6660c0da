"""Pieces: connected superpixels at full resolution, of which every region is made."""

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.labels.specks import absorb_specks, connected_patches
from imgquant.regiontree.sketch import Sketch
from imgquant.regiontree.superpixels import superpixels

_SUPERPIXELS = 1200
_SPECK_SHARE = 0.15  # Of a superpixel's mean area.
_PIXELS_PER_TASK = 1 << 18
_SMOOTHNESS = 40.0  # A squared difference in colour, under which the outline matters more.


def cut_into_pieces(
    color: Array, counted: Array | None, sketch: Sketch, at_least: int, rng: np.random.Generator
) -> tuple[Array, int]:
    """Number the pieces (H, W) of `color` (H, W, C) from 1; also their count.

    There are `at_least` so many, unless there are fewer pixels.
    """
    wanted = max(_SUPERPIXELS, 3 * at_least // 2)
    labels, colors = superpixels(sketch, wanted, rng)
    speck = _SPECK_SHARE * sketch.counted.sum() / wanted
    last_of_ground = len(colors)
    if has_figures := sketch.figures.any():
        labels, colors = _with_figures(labels, last_of_ground, sketch, round(speck))
    else:
        labels = absorb_specks(labels, colors, round(speck))
    if sketch.cell_area > 1:
        enlarged = _enlarge(labels, colors, color, counted, sketch)
        labels = absorb_specks(enlarged, colors, round(speck * sketch.cell_area / 2))
        if has_figures:  # A figure is no speck.
            is_lost = (enlarged > last_of_ground) & (labels <= last_of_ground)
            np.copyto(labels, enlarged, where=is_lost)
    pieces, count = connected_patches(labels)

    # A thin or scattered mask may leave too few. Cut them along ever finer grids.
    side = 1 << max(labels.shape).bit_length()
    while count < at_least and side > 1:
        side //= 2
        down, across = (np.arange(length) // side % 2 == 1 for length in labels.shape)
        pieces, count = connected_patches((2 * pieces + (down[:, None] ^ across)) * (pieces > 0))
    return pieces, count


def _with_figures(labels: Array, count: int, sketch: Sketch, speck: int) -> tuple[Array, Array]:
    """Give the figures labels (h, w) above the `count` of superpixels; also all colours (k, 3).

    A small figure gets one label, and a larger one is divided as the superpixels divide it.
    """
    inside, labels = sketch.figures, labels.astype(np.int32)
    figures, found = connected_patches(inside)
    owners = figures[inside]
    is_small = np.bincount(owners)[owners] < np.count_nonzero(sketch.counted) / count
    figures[inside] = np.where(is_small, owners, found + labels[inside])
    labels[inside] = count + connected_patches(figures)[0][inside]

    flat = labels.ravel().astype(np.intp)
    totals = np.column_stack([np.bincount(flat, plane.ravel()) for plane in sketch.planes])
    colors = (totals / np.bincount(flat).clip(min=1)[:, None])[1:].astype(np.float32)
    # Each side absorbs its own specks, so that the outlines stay where they are.
    absorbed = absorb_specks(labels * ~inside, colors, speck)
    absorbed += labels * inside if is_small.all() else absorb_specks(labels * inside, colors, speck)
    return absorbed.astype(np.uint16), colors


def _enlarge(
    labels: Array, colors: Array, color: Array, counted: Array | None, sketch: Sketch
) -> Array:
    """The cells' `labels` (h, w) for every pixel (H, W), with outlines that follow its edges."""
    rows, columns = sketch.rows, sketch.columns
    enlarged = np.empty(color.shape[:2], np.uint16)
    around = np.pad(labels, 1, mode="edge")
    colors = np.vstack([colors[:1], colors])  # Row 0 is never read.
    down, across = _spline_weights(rows), _spline_weights(columns)

    def work(start: int, stop: int) -> None:
        lines = slice(rows[start], rows[stop])
        _choose_labels(
            sketch.planes_of(color[lines]), around[start : stop + 2], colors,
            rows[start : stop + 1] - rows[start], columns, down[lines], across,
            np.empty(color.shape[1], np.float32), enlarged[lines],
        )  # fmt: skip
        if counted is not None:
            enlarged[lines] *= counted[lines]

    map_chunks(work, len(labels), max(1, _PIXELS_PER_TASK * len(labels) // enlarged.size))
    return enlarged


def _spline_weights(edges: Array) -> Array:
    """For each pixel along an axis, the weights (n, 3) of the cell before, its own and the next."""
    sides = np.diff(edges)
    along = (np.arange(edges[-1]) + 0.5 - edges[:-1].repeat(sides)) / sides.repeat(sides)
    before, after = (1 - along) ** 2 / 2, along**2 / 2
    return np.column_stack([before, 1 - before - after, after]).astype(np.float32)


@kernel
def _choose_labels(
    planes: Array, around: Array, colors: Array, rows: Array, columns: Array, down: Array,
    across: Array, lowest: Array, chosen: Array,
) -> None:  # fmt: skip
    """Of the labels in the 3×3 cells around it, a pixel takes one that is both near and alike."""
    for row in range(len(rows) - 1):
        for column in range(len(columns) - 1):
            left, right = u(columns[column]), u(columns[column + 1])
            own, mixed = around[row + 1, column + 1], False
            for cell in range(9):
                mixed |= around[row + cell // 3, column + cell % 3] != own
            for y in range(u(rows[row]), u(rows[row + 1])):
                for x in range(left, right):
                    chosen[y, x], lowest[x] = own, np.inf
                tried = 0 if mixed else 511  # A bit for each of the nine cells.
                for cell in range(9):
                    label = around[row + cell // 3, column + cell % 3]
                    if tried >> cell & 1 or label == 0:
                        continue
                    before = middle = after = np.float32(0)
                    for line in range(3):
                        if around[row + line, column] == label:
                            before, tried = before + down[y, line], tried | 1 << 3 * line
                        if around[row + line, column + 1] == label:
                            middle, tried = middle + down[y, line], tried | 2 << 3 * line
                        if around[row + line, column + 2] == label:
                            after, tried = after + down[y, line], tried | 4 << 3 * line
                    for x in range(left, right):
                        cost = np.float32(_SMOOTHNESS)
                        for axis in range(3):
                            gap = planes[axis, y, x] - colors[label, axis]
                            cost += gap * gap
                        cost /= before * across[x, 0] + middle * across[x, 1] + after * across[x, 2]
                        chosen[y, x] = label if cost < lowest[x] else chosen[y, x]
                        lowest[x] = min(cost, lowest[x])
