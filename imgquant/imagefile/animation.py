"""An animation's timing, and the patches from which its frames are made."""

import io
import struct
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile import png

GIF_MAGIC = (b"GIF87a", b"GIF89a")


class Timing(NamedTuple):
    """The seconds for which each frame is shown, and how often all are played: 0 is for ever."""

    delays: list[Fraction]
    plays: int


class Patch(NamedTuple):
    """The part of a frame that is stored.

    Attributes:
        indices: (h, w) uint8, whose first lies at `corner`: so far down and across.
        is_overlay: Whether the frame before shows through its clear pixels.
        is_wiped: Whether its whole area is made clear before the next frame. Only for GIF.
    """

    indices: Array
    corner: tuple[int, int] = (0, 0)
    is_overlay: bool = False
    is_wiped: bool = False


def used_entries(patches: Iterable[Patch]) -> Array:
    """Whether each of the 256 indices occurs."""
    is_used = np.zeros(256, bool)
    for patch in patches:
        is_used[patch.indices] = True
    return is_used


def read_timing(data: bytes) -> Timing:
    """Of a file with several frames, all of which have been decoded without an error."""
    if data.startswith(png.MAGIC):
        chunks = [(kind, body) for kind, body, _ in png.read_chunks(data)]
        controls = [body for kind, body in chunks if kind == b"fcTL"]
        delays = [struct.unpack_from(">HH", body, 20) for body in controls]
        plays = int.from_bytes(dict(chunks)[b"acTL"][4:])
        return Timing([Fraction(ticks, rate or 100) for ticks, rate in delays], plays)
    try:
        image = Image.open(io.BytesIO(data), formats=["GIF", "WEBP", "AVIF"])
    except UnidentifiedImageError:
        raise ImgquantError("it has several pages, and no timing to play them by") from None
    plays = image.info.get("loop", 0)
    if image.format == "GIF":  # It counts repeats, and says nothing if there are none.
        plays = plays and plays + 1 if "loop" in image.info else 1
    seconds = []
    for frame in range(getattr(image, "n_frames", 1)):
        image.seek(frame)
        image.load()
        seconds.append(Fraction(round(image.info.get("duration", 0)), 1000))
    return Timing(seconds, plays)
