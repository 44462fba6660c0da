"""An image to be shrunk, with all that is worked out about it once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from imgquant._kernels.compile import i64, kernel, u
from imgquant._types import Array
from imgquant.webimage.masking import CELL, visibility
from imgquant.webimage.space import CLEAR, OPAQUE, unpack

# A colour is that of a flat area if it fills a few tiles of this side, and those are a fair share
# of the tiles that it is seen in. In a photo's sky, a flat tile is a rare accident.
_TILE = 8
_LEAST_FLAT_TILES = 4
_LEAST_FLAT_SHARE = 0.1
_GRAPHIC_SHARE = 0.2


@dataclass(frozen=True)
class Source:
    """Pixels, and how much an error matters at each.

    Attributes:
        pixels: (H, W) packed colours.
        cells: The `visibility` of error, in the image that these pixels were cut from.
        corner: Where they start in that image.
        flat_colors: (n,) those of large flat areas, from the largest down, with `flat_shares`.
        flat_shares: (n,) how much of the image each one covers.
        is_graphic: Whether much of the image is flat or clear, as in an icon or a screenshot.
        fixed: (H, W) pixels that must keep their colour, which the palette must have.
    """

    pixels: Array
    cells: Array
    flat_colors: Array
    flat_shares: Array
    is_graphic: bool
    corner: tuple[int, int] = (0, 0)
    fixed: Array | None = None

    @classmethod
    def of(cls, pixels: Array) -> Self:
        corners = pixels[: len(pixels) // _TILE * _TILE : _TILE]
        corners = corners[:, : pixels.shape[1] // _TILE * _TILE : _TILE]
        is_flat = np.empty(corners.shape, bool)
        _find_flat_tiles(pixels, is_flat)
        colors, tiles = np.unique(corners[is_flat], return_counts=True)
        ordered = np.sort(corners, axis=None)
        seen = ordered.searchsorted(colors, "right") - ordered.searchsorted(colors)
        is_area = tiles >= np.maximum(_LEAST_FLAT_TILES, _LEAST_FLAT_SHARE * seen)
        shares = is_area * tiles / max(corners.size, 1)
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(is_area)]
        order = order[colors[order] != CLEAR]
        is_graphic = bool(shares.sum() > _GRAPHIC_SHARE)
        cells = visibility(unpack(pixels), is_graphic)
        return cls(pixels, cells, colors[order], shares[order], is_graphic)

    @property
    def has_alpha(self) -> bool:
        return bool(self.pixels.min() < OPAQUE)

    def patch(self, pixels: Array, corner: tuple[int, int], fixed: Array | None = None) -> Self:
        """Other `pixels` (h, w), for the part of this image that starts at `corner`."""
        return replace(self, pixels=np.ascontiguousarray(pixels), corner=corner, fixed=fixed)

    def weights(self, start: int, stop: int, pinned: Array) -> Array:
        """The weights (rows, W) of squared error in these rows; inf where there may be none.

        That is in clear pixels, and in the flat areas of the `pinned` colours (n,), ascending.
        """
        (top, left), width = self.corner, self.pixels.shape[1]
        weights = np.empty((stop - start, width), np.float32)
        _weigh(self.pixels, start, self.cells, top, left, pinned, weights)
        if self.fixed is not None:
            weights[self.fixed[start:stop]] = np.inf
        return weights


def few_colors(pixels: Array, limit: int) -> Array | None:
    """The distinct colours (n,) of packed `pixels`, ascending; None if there are over `limit`."""
    colors = np.empty(limit, np.uint32)
    count = _collect(pixels.reshape(-1), colors)
    return colors[:count] if count <= limit else None


def indices_in(palette: Array, pixels: Array) -> Array:
    """The place (H, W) uint8 in `palette` (n,) of each of `pixels`, all of which are in it."""
    order, indices = np.argsort(palette), np.empty(pixels.shape, np.uint8)
    _look_up(pixels.reshape(-1), palette[order], order, indices.reshape(-1))
    return indices


@kernel
def _place(ordered: Array, count: int, color: int) -> int:
    """How many of the first `count` colours are below `color`."""
    low, high = 0, count
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ordered[middle] < color else (low, middle)
    return low


@kernel
def _collect(pixels: Array, colors: Array) -> int:
    count = i64(0)
    for i in range(len(pixels)):
        if i == 0 or pixels[i] != pixels[i - 1]:
            place = _place(colors, count, pixels[i])
            if place == count or colors[place] != pixels[i]:
                if count == len(colors):
                    return count + 1
                for later in range(count, place, -1):
                    colors[later] = colors[later - 1]
                colors[place], count = pixels[i], count + 1
    return count


@kernel
def _look_up(pixels: Array, ordered: Array, order: Array, indices: Array) -> None:
    for i in range(len(pixels)):
        if i == 0 or pixels[i] != pixels[i - 1]:
            indices[i] = order[_place(ordered, len(ordered), pixels[i])]
        else:
            indices[i] = indices[i - 1]


@kernel
def _find_flat_tiles(pixels: Array, is_flat: Array) -> None:
    for row in range(is_flat.shape[0]):
        for column in range(is_flat.shape[1]):
            top, left = row * _TILE, column * _TILE
            differences = 0
            for y in range(top, top + _TILE):
                for x in range(left, left + _TILE):
                    differences |= pixels[y, x] ^ pixels[top, left]
                if differences:
                    break
            is_flat[row, column] = differences == 0


@kernel
def _weigh(
    pixels: Array, start: int, cells: Array, top: int, left: int, pinned: Array, weights: Array
) -> None:
    height, width = pixels.shape
    for y in range(start, start + len(weights)):
        row, out, own_cells = pixels[y], weights[y - start], cells[(top + y) // CELL]
        for x in range(width):
            out[x] = np.inf if row[x] == CLEAR else own_cells[u((left + x) // CELL)]
        above, below = pixels[max(y - 1, 0)], pixels[min(y + 1, height - 1)]
        asked, is_pinned = np.uint32(CLEAR), False
        for x in range(width if len(pinned) else 0):
            color = row[x]
            if color != above[x] and color != below[x]:
                continue
            if color == row[max(x - 1, 0)] or color == row[min(x + 1, width - 1)]:
                if color != asked:
                    place = _place(pinned, len(pinned) - 1, color)
                    asked, is_pinned = color, pinned[place] == color
                if is_pinned:
                    out[x] = np.inf
