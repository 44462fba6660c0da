"""Frames of a JPEG file: Pillow reads the metadata, and libjpeg-turbo decodes straight to an array.

That is twice as fast as through Pillow, which also refuses the size of some phones' photos.
"""

import io
import re
import struct
from functools import partial
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import JpegImagePlugin

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile import profiles
from imgquant.imagefile.picture import Frame, Picture, check_size
from imgquant.imagefile.pillow import finish, from_pillow

MAGIC = b"\xff\xd8\xff"

_SEGMENT = re.compile(b"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN, _END = 0xDA, b"\xff\xd9"


def open_frames(stream: BinaryIO) -> list[Frame]:
    """A loader for each picture in its own right, unlike gain maps and previews."""
    data = stream.read()
    size_at, scan_at = _landmarks(data)
    height, width = struct.unpack_from(">HH", data, size_at)
    check_size(width, height)
    # Pillow's limit can only be lifted for everyone, so it is shown a picture of 1 × 1.
    shown = b"".join([data[:size_at], struct.pack(">HH", 1, 1), memoryview(data)[size_at + 4 :]])
    image: Any = JpegImagePlugin.jpeg_factory(io.BytesIO(shown), "")
    entries = image.mpinfo[0xB002] if image.format == "MPO" else []
    return [Frame(width, height, partial(_load_first, image, data, scan_at))] + [
        Frame(width, height, partial(_load_later, image, number))
        for number, entry in enumerate(entries)
        if number > 0 and entry["Attribute"]["MPType"].startswith("Multi-Frame")
    ]


def _landmarks(data: bytes) -> tuple[int, int]:
    """Where the height and width stand, and where the first scan starts."""
    position = size_at = 0
    while segment := _SEGMENT.search(data, position):
        kind = ord(segment[1])
        if kind in _FRAME_HEADERS:
            size_at = segment.end() + 1
        elif kind == _SCAN and size_at:
            return size_at, segment.end()
        position = segment.start(2) + int.from_bytes(segment[2])
    raise ImgquantError("the file is truncated")


def _load_first(image: Any, data: bytes, scan_at: int) -> Picture:
    image.seek(0)
    pixels, profile = _decode_whole(data, scan_at), image.info.get("icc_profile")
    if image.mode == "CMYK":  # Stored inverted, as Adobe does.
        return finish(image, profiles.cmyk_to_srgb(~pixels, profile), None)
    return finish(image, pixels, profile)


def _decode_whole(data: bytes, scan_at: int) -> Array:
    """When the data runs out, the decoder goes on in mid-grey without a word."""
    if (end := data.find(_END, scan_at)) >= 0:
        pixels = imagecodecs.jpeg8_decode(data)
        if (pixels[-1, -1] != 128).any():
            return pixels
        # The grey is the picture's own if more data would change nothing.
        if np.array_equal(pixels, imagecodecs.jpeg8_decode(data[:end] + b"U" * 256 + _END)):
            return pixels
    raise ImgquantError("the file is truncated")


def _load_later(image: Any, number: int) -> Picture:
    image.seek(number)
    return from_pillow(image)
