"""The pieces as a graph: what each looks like, and what lies along each border between two."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from imgquant._kernels.compile import kernel, u
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.labels.cells import blur
from imgquant.regiontree.sketch import Sketch
from imgquant.regiontree.words import WORDS, Words, describe_blocks

# Columns of `Graph.sums`. All add up when pieces merge.
AREA, LIGHT, RED, YELLOW, GRAIN, LIGHT_SQUARED, CHROMA_SQUARED, DOWN, ACROSS = range(9)
FRAME, FLAT, FIGURE, SUMS = range(9, 13)
SCALES = 5

_PIXELS_PER_TASK = 1 << 20


@dataclass(frozen=True)
class Graph:
    """All that merging needs to know of an image. Lengths and areas are in the sketch's cells.

    Attributes:
        sums: (pieces, SUMS) over each piece's cells. GRAIN is the strength of texture, DOWN and
            ACROSS run from 0 to 1, FRAME counts cells on the image's rim, and FLAT those that are
            exactly as light as their neighbours above and to the left. FIGURE counts those of
            `Sketch.figures`.
        histograms: (pieces, 2, WORDS) float32, the counts of colour and of texture codewords.
        ends: (borders, 2) the pieces, counted from 0, that touch at full resolution.
        lengths: (borders,) the number of cell sides in each border; 0 if the sketch misses it.
        chords: (borders,) the straight distance between each border's ends.
        steps: (borders, SCALES, 4) the total change across each border in the three colour planes
            and in grain, at ever more blur. It is signed, so that noise cancels along the border.
        roughness: (borders,) the total unsigned change in lightness.
        ridges: (borders,) the total by which each border is lighter than its surroundings.
    """

    sums: Array
    histograms: Array
    ends: Array
    lengths: Array
    chords: Array
    steps: Array
    roughness: Array
    ridges: Array

    @classmethod
    def of(cls, pieces: Array, count: int, sketch: Sketch, rng: np.random.Generator) -> Self:
        """For `pieces` (H, W), numbered from 1 to `count`, of the image that `sketch` shows."""
        cells = np.ascontiguousarray(sketch.sample(pieces))
        height, width = cells.shape
        colors, textures = describe_blocks(sketch.planes)
        grain = (10 * textures.mean(axis=0)).repeat(2, axis=0).repeat(2, axis=1)[:height, :width]
        planes = np.concatenate([sketch.planes, grain[None]])

        blocks = np.zeros(textures.shape[1:], bool)
        for down, across in np.ndindex(2, 2):
            corner = sketch.counted[down::2, across::2]
            blocks[: corner.shape[0], : corner.shape[1]] |= corner
        books = [Words.of(kind, blocks, rng) for kind in (colors, textures)]
        sums, counts = np.zeros((count + 1, SUMS)), np.zeros((2, count + 1, WORDS))
        _tally(cells, planes, books[0].labels, books[1].labels, sums, counts)
        sums[:, FIGURE] = np.bincount(cells[sketch.figures], minlength=count + 1)
        affinity = np.array([book.affinity for book in books])
        histograms = (counts[:, 1:] @ affinity).transpose(1, 0, 2).astype(np.float32, order="C")

        first, second = _cell_sides(cells)
        keys = _pair_keys(cells, first, second)
        known, border = np.unique(keys, return_inverse=True)
        if sketch.cell_area > 1:
            known = touching_pairs(pieces)
            real = np.isin(keys, known)
            first, second, border = first[real], second[real], known.searchsorted(keys[real])

        def along(values: Array) -> Array:
            return np.bincount(border, values, len(known))

        light = planes[0].ravel()
        roughness = along(abs(light[second] - light[first]))
        levels = np.zeros((SCALES, 2, len(known), 4))
        spare = np.empty_like(planes)
        for scale in range(SCALES):
            if scale:
                planes, spare = blur(planes, 1 << scale - 1, spare), planes
            _sum_sides(planes.reshape(4, -1), first, second, border, levels[scale])
        offsets = second - first
        is_vertical = abs(offsets) == width
        chords = np.hypot(*(along(np.sign(offsets) * way) for way in (is_vertical, ~is_vertical)))
        return cls(
            sums[1:],
            histograms,
            np.column_stack(np.divmod(known, 1 << 32)) - 1,
            np.bincount(border, minlength=len(known)),
            chords,
            (levels[:, 1] - levels[:, 0]).transpose(1, 0, 2),
            roughness,
            (levels[0, ..., 0] - levels[2, ..., 0]).mean(axis=0),
        )


def _cell_sides(labels: Array) -> tuple[Array, Array]:
    """The flat indices (n,) of neighbours with different nonzero `labels` (h, w), lower first."""
    width, flat = labels.shape[1], labels.ravel()
    beside = np.flatnonzero(flat[:-1] != flat[1:])
    beside = beside[beside % width < width - 1]
    above = np.flatnonzero(flat[:-width] != flat[width:])
    one, other = np.append(beside, above), np.append(beside + 1, above + width)
    counts = (flat[one] > 0) & (flat[other] > 0)
    one, other = one[counts], other[counts]
    in_order = flat[one] < flat[other]
    return np.where(in_order, one, other), np.where(in_order, other, one)


def _pair_keys(labels: Array, first: Array, second: Array) -> Array:
    return labels.take(first).astype(np.int64) << 32 | labels.take(second)


def touching_pairs(pieces: Array) -> Array:
    """The sorted keys of the pairs of `pieces` (H, W) that share a side."""

    def work(start: int, stop: int) -> Array:
        band = pieces[start : stop + 1]
        return np.unique(_pair_keys(band, *_cell_sides(band)))

    rows = max(1, _PIXELS_PER_TASK // pieces.shape[1])
    return np.unique(np.concatenate(map_chunks(work, len(pieces), rows)))


@kernel
def _tally(
    cells: Array, planes: Array, colors: Array, textures: Array, sums: Array, counts: Array
) -> None:
    height, width = cells.shape
    for y in range(height):
        for x in range(width):
            piece = u(cells[y, x])
            light = np.float64(planes[0, y, x])
            red, yellow = np.float64(planes[1, y, x]), np.float64(planes[2, y, x])
            sums[piece, AREA] += 1
            sums[piece, LIGHT] += light
            sums[piece, RED] += red
            sums[piece, YELLOW] += yellow
            sums[piece, GRAIN] += planes[3, y, x]
            sums[piece, LIGHT_SQUARED] += light * light
            sums[piece, CHROMA_SQUARED] += red * red + yellow * yellow
            sums[piece, DOWN] += (y + 0.5) / height
            sums[piece, ACROSS] += (x + 0.5) / width
            sums[piece, FRAME] += x == 0 or y == 0 or x == width - 1 or y == height - 1
            above, beside = planes[0, u(max(y - 1, 0)), x], planes[0, y, u(max(x - 1, 0))]
            sums[piece, FLAT] += (light == above) & (light == beside)
            counts[0, piece, u(colors[y >> 1, x >> 1])] += 1
            counts[1, piece, u(textures[y >> 1, x >> 1])] += 1


@kernel
def _sum_sides(planes: Array, first: Array, second: Array, border: Array, totals: Array) -> None:
    """Add up `planes` (4, cells) on each side of each border, into `totals` (2, borders, 4)."""
    for side in range(len(border)):
        for plane in range(4):
            totals[0, u(border[side]), plane] += planes[plane, u(first[side])]
            totals[1, u(border[side]), plane] += planes[plane, u(second[side])]
