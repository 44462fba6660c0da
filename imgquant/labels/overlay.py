"""Outlines and numbers, drawn on the image that they were found in."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from imgquant._types import Array
from imgquant.color import Color, parse_color
from imgquant.errors import whole_number
from imgquant.labels.objects import Objects

# Of the longer side, so that lines and digits survive being shown on a screen.
_PIXELS_PER_LINE_WIDTH, _PIXELS_PER_FONT_SIZE = 1000, 90
_SMALLEST_FONT = 10
_MOST_NUMBERS = 10_000  # More would hide the image, and take seconds to draw.


def boundaries(labels: Array, width: int = 1) -> Array:
    """(H, W) bool: lines, `width` pixels wide, wherever the `labels` (H, W) change."""
    lines = np.zeros(labels.shape, bool)
    lines[:-1] = labels[:-1] != labels[1:]
    lines[:, :-1] |= labels[:, :-1] != labels[:, 1:]
    for step in range(1, whole_number("width", width, 1)):  # Widen to each side in turn.
        for view in (lines, lines.T):
            grown = view if step % 2 else view[::-1]
            grown[1:] |= grown[:-1]
    return lines


def outlined(
    shown: Array, labels: Array, color: Color = "yellow", width: int | None = None
) -> Array:
    """A copy of `shown` (H, W, 3 or 4) uint8, with the boundaries of `labels` (H, W) on it.

    By default, a larger image has wider lines.
    """
    if width is None:
        width = -(-max(labels.shape) // _PIXELS_PER_LINE_WIDTH)
    ink, drawn = (*parse_color(color), 255), shown.copy()
    drawn[boundaries(labels, width)] = ink[: drawn.shape[2]]
    return drawn


def numbered(
    shown: Array, objects: Objects, color: Color = "yellow", width: int | None = None
) -> Array:
    """As `outlined`, with each object's number on it, or beside it if it is small.

    No number covers another. Where there is no room for them all, the larger objects get theirs.
    """
    drawn = outlined(shown, objects.numbers, color, width)
    if not len(objects):
        return drawn
    # Small enough for a crowd, and no larger than the objects themselves need.
    spacing = (objects.numbers.size / len(objects)) ** 0.5
    size = max(_SMALLEST_FONT, round(min(max(drawn.shape) / _PIXELS_PER_FONT_SIZE, spacing / 4)))
    tall, wide = _digits(size)[0].shape[:2]
    taken = np.zeros(objects.numbers.shape, bool)
    for row in np.argsort(-objects.pixels, kind="stable")[:_MOST_NUMBERS].tolist():
        text = str(row + 1)
        for top, left in _places(objects, row, tall, wide * len(text)):
            place = np.s_[top : top + tall, left : left + wide * len(text)]
            if taken[place].shape == (tall, wide * len(text)) and not taken[place].any():
                taken[place] = True
                stamp = np.hstack([_digits(size)[int(digit)] for digit in text])
                under = Image.fromarray(drawn[place]).convert("RGBA")
                over = Image.alpha_composite(under, Image.fromarray(stamp))
                drawn[place] = np.asarray(over)[..., : drawn.shape[2]]
                break
    return drawn


def _places(objects: Objects, row: int, tall: int, wide: int) -> list[tuple[int, int]]:
    """The top left corners at which an object's number could stand, the best first."""
    top, left, bottom, right = objects.boxes[row].tolist()
    y, x = (round(place) for place in objects.centroids[row].tolist())
    if objects.numbers[y, x] != row + 1:  # The middle of a ring or a bow belongs to another.
        own = np.flatnonzero(objects.numbers[y, left:right] == row + 1)
        x = left + int(own[len(own) // 4]) if len(own) else x
    y, x = y - tall // 2, x - wide // 2
    beside = [(y, right), (y, left - wide - 1), (top - tall - 1, x), (bottom, x)]
    is_roomy = objects.pixels[row] > 1.5 * tall * wide
    height, width = objects.numbers.shape
    corners = [
        (max(0, min(y, height - tall)), max(0, min(x, width - wide)))
        for y, x in ([(y, x), *beside] if is_roomy else [*beside, (y, x)])
    ]
    if not is_roomy:  # It should hide no other small object either.
        corners.sort(key=lambda at: objects.numbers[at[0] :, at[1] :][:tall, :wide].any())
    return corners


@cache
def _digits(size: int) -> list[Array]:
    """The ten digits (h, w, 4), white on a dark plate so that they show on anything."""
    font = ImageFont.load_default(size)
    _, top, _, bottom = map(int, font.getbbox("0123456789"))
    margin, plates = size // 10, []
    for digit in "0123456789":
        shape = round(font.getlength("0")), bottom - top + 2 * margin
        plate = Image.new("RGBA", shape, (0, 0, 0, 170))
        ImageDraw.Draw(plate).text((0, margin - top), digit, "white", font)
        plates.append(np.asarray(plate))
    return plates
