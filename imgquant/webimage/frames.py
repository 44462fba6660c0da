"""An animation as patches. A pixel that is still in the input keeps its index."""

import zlib
from collections.abc import Iterator

import numpy as np

from imgquant._types import Array
from imgquant.imagefile.animation import Patch
from imgquant.webimage.palette import Palette
from imgquant.webimage.parse import parse
from imgquant.webimage.source import Source, indices_in
from imgquant.webimage.space import ALPHA, CLEAR, OPAQUE, embed, unpack
from imgquant.webimage.strings import choose_strings

_Box = tuple[slice, slice]

_CHANGE_BITS = 4.0  # About what it costs a PNG to change a pixel.


def png_patches(frames: Array, source: Source, palette: Palette, price: float) -> Iterator[Patch]:
    """For `frames` (F, H, W), whose `source` has one below another. A `price` of 0 is lossless."""
    shown = np.zeros(frames.shape[1:], np.uint8)
    for number, frame in enumerate(frames):
        is_still = _still(frames, number)
        # Still pixels may be left clear if all the others hide what was there.
        may_overlay = number and palette.colors[0] == CLEAR and (is_still | (frame >= OPAQUE)).all()
        if price and may_overlay:
            is_still |= _near_enough(source, palette, number * len(frame), shown, price)
        box = _box_around(~is_still)
        held, pixels = is_still[box], frame[box]
        ways = {False: np.where(held, palette.colors[shown[box]], pixels)}
        if may_overlay and held.any():
            ways[True] = np.where(held, CLEAR, pixels)
        patches = []
        for is_overlay, wanted in ways.items():
            if price:
                part = _part(source, palette, number * len(frame), box, wanted, held)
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
        part = _part(source, palette, number * len(frame), box, wanted, held | (not price))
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


def _near_enough(source: Source, palette: Palette, top: int, shown: Array, price: float) -> Array:
    """Where the indices `shown` (H, W) will do for the frame at row `top` of `source` too."""
    frame, before = source.pixels[top : top + len(shown)], palette.colors[shown]
    errors = np.square(embed(frame) - embed(before)).sum(axis=0).reshape(shown.shape)
    weights = source.weights(top, top + len(shown), palette.pinned)
    has_same_alpha = unpack(frame)[..., ALPHA] == unpack(before)[..., ALPHA]
    is_near = errors <= _CHANGE_BITS * price / weights
    return (frame == before) | (is_near & has_same_alpha & ~np.isin(frame, palette.pinned))


def _part(
    source: Source, palette: Palette, top: int, box: _Box, pixels: Array, fixed: Array
) -> Source:
    """A pixel of a flat area's colour is fixed even on its own, or it might stay on as a dot."""
    corner = top + box[0].start, box[1].start
    return source.patch(pixels, corner, fixed | np.isin(pixels, palette.pinned))
