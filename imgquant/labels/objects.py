"""The connected objects of a label image, and their sizes, shapes and colours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._types import Array
from imgquant.imagefile.metadata import PixelSize
from imgquant.imagefile.picture import strips
from imgquant.labels.moments import Moments
from imgquant.labels.parting import parted
from imgquant.labels.patches import connected_patches, find_root
from imgquant.labels.units import UNCALIBRATED

_RGB = "red", "green", "blue"


@dataclass(frozen=True, eq=False)
class Objects:
    """Connected objects, measured as scikit-image's `regionprops` does. Row i − 1 is object i.

    Attributes:
        numbers: (H, W) int32, from 1 in the order of the objects' first pixels; 0 elsewhere.
        labels: (n,) each object's value in the label image.
        pixels: (n,) how many it has.
        areas: (n,) in the square of `unit`.
        perimeters: (n,) of a line through the middles of its outer pixels, around holes too.
        lengths, widths: (n,) the axes of the ellipse that has the same second moments.
        centroids: (n, 2) row and column, in pixels.
        boxes: (n, 4) top, left, bottom and right: it lies in `[top:bottom, left:right]`.
        means: (n, C) in the image's own values.
        unit: Of length, such as "um", or "px" if there is no calibration.
        names: Of the labels, from label 1, if they have any.
        bands: As `Picture.bands`; they name the table's columns of means.
    """

    numbers: Array = field(repr=False)
    labels: Array
    pixels: Array
    areas: Array = field(repr=False)
    perimeters: Array = field(repr=False)
    lengths: Array = field(repr=False)
    widths: Array = field(repr=False)
    centroids: Array = field(repr=False)
    boxes: Array = field(repr=False)
    means: Array = field(repr=False)
    unit: str
    names: tuple[str, ...] = field(repr=False)
    bands: tuple[int, ...] = field(repr=False)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def touches_edge(self) -> Array:
        """(n,) bool: the objects that the image's border may have cut short."""
        return (self.boxes == (0, 0, *self.numbers.shape)).any(axis=1)

    def table(self) -> list[dict[str, Any]]:
        """A row for each object. Its `class` is its label's name, or else the label."""
        names, bands = self.names, self.bands
        labels, channels = self.labels.tolist(), self.means.shape[1]
        suffixes = bands or (_RGB if channels == len(_RGB) else range(1, channels + 1))
        means = ["mean"] if channels == 1 and not bands else [f"mean_{end}" for end in suffixes]
        columns = {
            "object": range(1, len(self) + 1),
            "label": labels,
            "class": [(names[label - 1] if names else "") or str(label) for label in labels],
            "pixels": self.pixels.tolist(),
            "area": self.areas.tolist(),
            "unit": [self.unit] * len(self),
            "perimeter": self.perimeters.tolist(),
            "length": self.lengths.tolist(),
            "width": self.widths.tolist(),
            "centroid_y": self.centroids[:, 0].tolist(),
            "centroid_x": self.centroids[:, 1].tolist(),
            "touches_edge": self.touches_edge.tolist(),
            **dict(zip(means, self.means.T.tolist(), strict=True)),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def find_objects(
    labels: Array,
    color: Array,
    pixel_size: PixelSize | None = None,
    *,
    min_size: int = 0,
    split: bool = False,
    names: Sequence[str] = (),
    bands: Sequence[int] = (),
) -> Objects:
    """Measure each set of pixels with one label that hangs together by sides or corners.

    Args:
        labels: (H, W) unsigned integers. Label 0 makes no objects.
        color: (H, W, C), the image whose means are taken.
        min_size: Objects with fewer pixels are dropped.
        split: Whether to cut touching round objects apart, at the necks between them.
        names, bands: As in `Objects`.
    """
    across, down, unit = pixel_size or UNCALIBRATED
    numbers, count = _connected_objects(labels)
    if split and count:
        count = parted(numbers, down / across)
    if min_size > 1:
        sizes = np.zeros(count + 1, np.int64)
        for rows in strips(*numbers.shape):
            np.add.at(sizes, numbers[rows], 1)
        is_kept = (sizes >= min_size) & (np.arange(count + 1) > 0)
        count = _renumber(numbers, is_kept.cumsum() * is_kept)

    moments = Moments.of(numbers, count, color)
    firsts, spreads = np.zeros(count + 1, np.int64), np.zeros((count + 1, 3))
    perimeters = np.zeros(count + 1)
    _sum_spreads(numbers, moments.centroids, firsts, spreads)
    outline = np.zeros(numbers.shape, bool)
    _mark_outline(numbers, outline)
    _sum_perimeters(numbers, outline, float(across), float(down), perimeters)

    yy, xx, yx = (
        spreads[1:].T / moments.counts * [[down * down], [across * across], [down * across]]
    )
    middle, gap = (yy + xx) / 2, np.hypot((yy - xx) / 2, yx)  # Their eigenvalues are middle ± gap.
    return Objects(
        numbers, labels.flat[firsts[1:]], moments.counts, moments.counts * (across * down),
        perimeters[1:], 4 * np.sqrt(middle + gap), 4 * np.sqrt((middle - gap).clip(min=0)),
        moments.centroids, moments.boxes, moments.colors, unit, tuple(names), tuple(bands),
    )  # fmt: skip


def _connected_objects(labels: Array) -> tuple[Array, int]:
    """As `connected_patches`, but pixels that meet at a corner are connected too."""
    numbers, count = connected_patches(labels)
    roots = np.arange(count + 1, dtype=np.int32)
    _join_corners(np.ascontiguousarray(labels), numbers, roots)
    is_root = roots == np.arange(count + 1)
    return numbers, _renumber(numbers, (is_root.cumsum() - 1)[roots])


def _renumber(numbers: Array, new: Array) -> int:
    """Replace each of the `numbers` (H, W) by its entry in `new`. Returns the highest."""
    new = new.astype(numbers.dtype)
    for rows in strips(*numbers.shape):
        numbers[rows] = new.take(numbers[rows])
    return int(new.max())


@kernel
def _join_corners(labels: Array, patches: Array, roots: Array) -> None:
    """Leave in `roots` the lowest patch that each is connected with."""
    height, width = labels.shape
    for y in range(1, height):
        for x in range(1, width):
            for upper, lower in ((u(x - 1), u(x)), (u(x), u(x - 1))):
                one, other = patches[u(y - 1), upper], patches[u(y), lower]
                if one != other and labels[u(y - 1), upper] == labels[u(y), lower]:
                    one, other = find_root(roots, one), find_root(roots, other)
                    roots[max(one, other)] = min(one, other)
    for patch in range(len(roots)):
        roots[patch] = roots[roots[patch]]


@kernel
def _sum_spreads(numbers: Array, centroids: Array, places: Array, spreads: Array) -> None:
    """Each object's sums (n + 1, 3) of y², x² and yx about its centroid, and a pixel of it."""
    height, width = numbers.shape
    for y in range(height):
        start = 0
        for stop in range(1, width + 1):
            number = numbers[y, u(start)]
            if stop < width and numbers[y, u(stop)] == number:
                continue
            if number:
                run, dy = stop - start, y - centroids[number - 1, 0]
                dx = (start + stop - 1) / 2 - centroids[number - 1, 1]
                spreads[number, 0] += run * dy * dy
                spreads[number, 1] += run * (dx * dx + (run * run - 1) / 12)
                spreads[number, 2] += run * dy * dx
                places[number] = y * width + start
            start = stop


@kernel
def _mark_outline(numbers: Array, outline: Array) -> None:
    """Mark the pixels of objects that have a side against something else."""
    height, width = numbers.shape
    for y in range(height):
        above, here, below = numbers[max(y - 1, 0)], numbers[y], numbers[min(y + 1, height - 1)]
        on_border = y == 0 or y == height - 1
        for x in range(1, width - 1):
            number = here[u(x)]
            differs = (above[u(x)] != number) | (below[u(x)] != number)
            differs |= (here[u(x - 1)] != number) | (here[u(x + 1)] != number)
            outline[y, u(x)] = (number != 0) & (differs | on_border)
        outline[y, 0], outline[y, width - 1] = here[0] != 0, here[width - 1] != 0


@kernel
def _sum_perimeters(
    numbers: Array, outline: Array, across: float, down: float, perimeters: Array
) -> None:
    """Benkrid and Crookes's measure: each pixel of an outline adds half of the steps to the next.

    The cases are scikit-image's. It has only square pixels; here each step has its true length.
    """
    diagonal = math.sqrt(across * across + down * down)
    for y in range(len(numbers)):
        for x in range(numbers.shape[1]):
            if not outline[u(y), u(x)]:
                continue
            beside = stacked = corners = 0
            for step in (-1, 1):
                beside += _continues(numbers, outline, y, x, 0, step)
                stacked += _continues(numbers, outline, y, x, step, 0)
                corners += _continues(numbers, outline, y, x, step, step)
                corners += _continues(numbers, outline, y, x, step, -step)
            sides, straight = beside + stacked, beside * across + stacked * down
            if 2 <= sides <= 3 and corners <= 2:
                perimeters[numbers[y, x]] += straight / sides
            elif sides == 1 and 1 <= corners <= 2:
                perimeters[numbers[y, x]] += (straight + diagonal) / 2
            elif (sides == 0 and corners == 2) or (sides == 1 and corners == 3):
                perimeters[numbers[y, x]] += diagonal


@inline
def _continues(numbers: Array, outline: Array, y: int, x: int, dy: int, dx: int) -> bool:
    height, width = numbers.shape
    if not (0 <= y + dy < height and 0 <= x + dx < width):
        return False
    return outline[u(y + dy), u(x + dx)] and numbers[u(y + dy), u(x + dx)] == numbers[u(y), u(x)]
