"""Painting examples: a layer (H, W) uint8 of class numbers, which is 0 where unmarked."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from imgquant._kernels.compile import kernel
from imgquant._types import Array
from imgquant.classes.examples import read_marks
from imgquant.classes.strokes import SAME_COLOR
from imgquant.color import at_depth, parse_color, to_hex
from imgquant.errors import ImgquantError, naming, real_number
from imgquant.imagefile.picture import Metadata
from imgquant.imagefile.rawindices import palette_indices
from imgquant.imagefile.read import as_picture
from imgquant.imagefile.write import encode_indexed_png

MAX_PAINTED_NUMBER = 255  # An indexed PNG has no more.
_FAR = 1e7  # A stroke may leave the photo, but not by more pixels than this.


def painted(layer: Array, points: Sequence[Sequence[float]], width: float, number: int) -> Array:
    """A copy of `layer`, with a round brush of this `width` drawn through the `points` (x, y).

    The first pixel's middle is (0.5, 0.5). A `number` of 0 erases.
    """
    radius = real_number("a brush's width", width, 1, _FAR) / 2
    if not points:
        raise ImgquantError("a stroke needs at least one point")
    path = np.array([[real_number("a place", v, -_FAR, _FAR) for v in (x, y)] for x, y in points])
    copy = layer.copy()
    _draw(copy, np.vstack([path[:1], path]) - 0.5, radius, number)
    return copy


@kernel
def _draw(layer: Array, path: Array, radius: float, number: int) -> None:
    """Mark the pixels within `radius` of the `path` (n, 2), and always those nearest to it."""
    reach = max(radius * radius, 0.5)
    for segment in range(len(path) - 1):
        x0, y0 = path[segment, 0], path[segment, 1]
        across, down = path[segment + 1, 0] - x0, path[segment + 1, 1] - y0
        inverse_length = 1 / max(across * across + down * down, 1e-12)
        left, right = x0 + min(across, 0) - radius - 1, x0 + max(across, 0) + radius + 2
        top, bottom = y0 + min(down, 0) - radius - 1, y0 + max(down, 0) + radius + 2
        for y in range(max(int(top), 0), min(int(bottom), layer.shape[0])):
            for x in range(max(int(left), 0), min(int(right), layer.shape[1])):
                along = min(max(((x - x0) * across + (y - y0) * down) * inverse_length, 0), 1)
                if (x - x0 - along * across) ** 2 + (y - y0 - along * down) ** 2 <= reach:
                    layer[y, x] = number


class Difference(NamedTuple):
    """How two layers differ, in little memory: the XOR of some of their rows, compressed."""

    rows: slice
    packed: bytes

    @classmethod
    def between(cls, before: Array, after: Array) -> Self | None:
        """None if they are the same."""
        if not len(changed := np.flatnonzero((before != after).any(axis=1))):
            return None
        rows = slice(changed[0], changed[-1] + 1)
        return cls(rows, zlib.compress((before[rows] ^ after[rows]).tobytes(), 1))

    def undone(self, after: Array) -> Array:
        before = after.copy()
        flips = np.frombuffer(zlib.decompress(self.packed), np.uint8)
        before[self.rows] ^= flips.reshape(-1, after.shape[1])
        return before


def numbers_in(layer: Array) -> list[int]:
    """The classes that are marked."""
    return np.flatnonzero(np.bincount(layer[layer != 0])).tolist()


def encode_layer(layer: Array, colors: Mapping[int, str]) -> bytes:
    """An examples file: an indexed PNG in the classes' `colors`, transparent where unmarked."""
    return encode_indexed_png(layer, color_table(colors), Metadata(), "")


def color_table(colors: Mapping[int, str]) -> Array:
    """RGBA (n, 4) uint8 for each number up to the last of `colors`. The others are transparent."""
    table = np.zeros((max(colors, default=0) + 1, 4), np.uint8)
    for number, color in colors.items():
        table[number] = *parse_color(color), 255
    return table


def read_layer(path: Path) -> tuple[Array, dict[int, str | None], bool]:
    """Any examples file as a layer, the colour of each of its classes if it has one, and whether
    the numbers are the file's own. Those of coloured strokes are made up.
    """
    picture = as_picture(path)
    with naming(path):
        marks = read_marks(path, picture.pixels.shape[:2], None)
        if marks.numbers.max(initial=0) > MAX_PAINTED_NUMBER:
            raise ImgquantError(f"labels above {MAX_PAINTED_NUMBER} cannot be painted on")
    colors: list[str | None] = [None] * len(marks.counts)
    if len(marks.colors):
        colors = [to_hex(color) for color in marks.colors]
    if len(marks.numbers) or not len(marks.colors):
        indices = palette_indices(path.read_bytes())
        layer = (picture.color[..., 0] if indices is None else indices).astype(np.uint8)
        return layer, dict(zip(marks.numbers.tolist(), colors, strict=True)), True

    layer = np.zeros(picture.pixels.shape[:2], np.uint8)
    alpha = picture.alpha
    is_solid = np.ones(layer.shape, bool) if alpha is None else alpha > alpha.max() / 2
    shades = at_depth(picture.color[is_solid], np.uint8).astype(np.int16)
    numbers = np.zeros(len(shades), np.uint8)
    for number, color in enumerate(np.asarray(marks.colors, np.int16), 1):
        numbers[np.abs(shades - color).max(axis=1) <= SAME_COLOR] = number
    layer[is_solid] = numbers
    return layer, dict(enumerate(colors, 1)), False
