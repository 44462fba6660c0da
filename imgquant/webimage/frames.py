"""An animation as patches. A pixel that is still in the input keeps its index."""

import zlib
from collections.abc import Iterator

import numpy as np

from imgquant._types import Array
from imgquant.imagefile.animation import Patch
from imgquant.webimage.palette import Palette
from imgquant.webimage.parse import parse
from imgquant.webimage.source import Source, indices_in
from imgquant.webimage.space import CLEAR, OPAQUE
from imgquant.webimage.strings import choose_strings

_Box = tuple[slice, slice]


def png_patches(frames: Array, source: Source, palette: Palette, price: float) -> Iterator[Patch]:
    """For `frames` (F, H, W), whose `source` has one below another. A `price` of 0 is lossless."""
    shown = np.zeros(frames.shape[1:], np.uint8)
    for number, frame in enumerate(frames):
        is_still = _still(frames, number)
        box = _box_around(~is_still)
        held, pixels = is_still[box], frame[box]
        # Still pixels may be stored again, or be left clear if all the others hide what was there.
        ways = {False: np.where(held, palette.colors[shown[box]], pixels)}
        if palette.colors[0] == CLEAR and held.any() and (held | (pixels >= OPAQUE)).all():
            ways[True] = np.where(held, CLEAR, pixels)
        patches = []
        for is_overlay, wanted in ways.items():
            if price:
                part = _part(source, frames, number, box, wanted, held)
                indices = parse(part, palette, price, deflated=False)[0][:, 1:]
            else:
                indices = indices_in(palette.colors, wanted)
            patches.append(Patch(indices, (box[0].start, box[1].start), is_overlay))
        patch = min(patches, key=lambda patch: len(zlib.compress(patch.indices.tobytes())))
        np.copyto(shown[box], patch.indices, where=~held)
        yield patch


def gif_patches(frames: Array, source: Source, palette: Palette, price: float) -> Iterator[Patch]:
    """As `png_patches`. A GIF can make a pixel clear again only by wiping the patch before."""
    shown, canvas = np.zeros((2, *frames.shape[1:]), np.uint8)
    has_clear = palette.colors[0] == CLEAR
    for number, frame in enumerate(frames):
        is_still = _still(frames, number)
        vanishes = (frames[min(number + 1, len(frames) - 1)] == CLEAR) & (frame != CLEAR)
        box = _box_around(~is_still | vanishes | (canvas != shown))
        held = is_still[box]
        wanted = np.where(held, palette.colors[shown[box]], frame[box])
        part = _part(source, frames, number, box, wanted, held if price else np.ones_like(held))
        indices = choose_strings(part, palette, price or 1.0, canvas[box])
        np.copyto(canvas[box], indices, where=(indices != 0) | ~has_clear)
        shown[box] = canvas[box]
        if is_wiped := bool(vanishes.any()):
            canvas[box] = 0
        yield Patch(indices, (box[0].start, box[1].start), has_clear, is_wiped)


def _still(frames: Array, number: int) -> Array:
    return frames[number] == frames[number - 1] if number else np.zeros(frames.shape[1:], bool)


def _box_around(mask: Array) -> _Box:
    """A patch has at least one pixel."""
    rows, columns = (np.flatnonzero(mask.any(axis)).tolist() or [0] for axis in (1, 0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def _part(
    source: Source, frames: Array, number: int, box: _Box, pixels: Array, fixed: Array
) -> Source:
    return source.patch(pixels, (number * frames.shape[1] + box[0].start, box[1].start), fixed)
