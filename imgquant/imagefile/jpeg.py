"""Frames of a JPEG file, from a decoder that reports damage.

That is twice as fast as through Pillow, which also refuses the size of some phones' photos.
"""

import re
import struct
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import imagecodecs
import simplejpeg
from PIL import Image

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile import profiles
from imgquant.imagefile.exif import described
from imgquant.imagefile.picture import Frame, Picture, check_size

MAGIC = b"\xff\xd8\xff"

_SEGMENT = re.compile(b"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)
_FRAME_HEADERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_PROGRESSIVE_HEADERS = {0xC2, 0xCA}
_APP0, _APP1, _APP2, _SCAN, _END = 0xE0, 0xE1, 0xE2, 0xDA, b"\xff\xd9"
_JFIF_PER_INCH = {1: 1, 2: 2.54}
_MP_ENTRIES, _MULTI_FRAME = 0xB002, 2
_COLOR_SPACES = {1: "GRAY", 3: "RGB", 4: "CMYK"}
# libjpeg's words for lost pixels. Its other remarks are on oddities that leave them whole.
_DAMAGE = ("premature end", "bad huffman", "bad arithmetic", "instead of rst", "progression")
_FILLER = 128  # What libjpeg paints once the data has run out.
_TRUNCATED = "the file is truncated, or its JPEG data is damaged"


class _Header(NamedTuple):
    """`info` has Pillow's keys, `scan` is where the pixels start, and `views` other pictures."""

    width: int
    height: int
    channels: int
    is_progressive: bool
    scan: int
    info: dict[str, Any]
    views: list[int]


def open_frames(stream: BinaryIO) -> list[Frame]:
    """A loader for each picture in its own right, unlike gain maps and previews."""
    data = stream.read()
    frames = []
    for view in [data, *(data[start:] for start in _header(data).views)]:
        header = _header(view)
        check_size(header.width, header.height)
        frames.append(Frame(header.width, header.height, partial(_load, view, header)))
    return frames


def check_whole(data: bytes) -> None:
    """Refuse a JPEG stream that has lost pixels, at a small part of the cost of decoding it."""
    _decode_strictly(data, _header(data), min_height=1, min_width=1)


def _load(data: bytes, header: _Header) -> Picture:
    has_end = data.rfind(_END) >= header.scan
    if header.is_progressive and not has_end:  # Whole scans may be missing.
        raise ImgquantError(_TRUNCATED)
    pixels = _decode_strictly(data if has_end else data + _END, header)
    if pixels is None:
        # libjpeg makes only its first remark, so the harmless one may have hidden a loss.
        pixels = imagecodecs.jpeg8_decode(data)
        if not has_end or ((pixels[-1] == _FILLER).all() and (pixels[0] != _FILLER).any()):
            raise ImgquantError(_TRUNCATED)
    if header.channels == 4:  # Stored inverted, as Adobe does.
        pixels = profiles.cmyk_to_srgb(~pixels, header.info["icc_profile"])
        return described(pixels, header.info | {"icc_profile": None})
    return described(pixels, header.info)


def _decode_strictly(data: bytes, header: _Header, **options: int) -> Array | None:
    """None if the decoder stops at something harmless, such as stray bytes or rare subsampling."""
    try:
        return simplejpeg.decode_jpeg(data, _COLOR_SPACES.get(header.channels, "RGB"), **options)
    except ValueError as remark:
        if any(words in str(remark).lower() for words in _DAMAGE):
            raise ImgquantError(_TRUNCATED) from remark
        return None


def _header(data: bytes) -> _Header:
    """Read the segments before the first scan."""
    info: dict[str, Any] = {}
    position, layout, profile_parts, views = 0, None, [], []
    while segment := _SEGMENT.search(data, position):
        kind, position = ord(segment[1]), segment.start(2) + int.from_bytes(segment[2])
        body = data[segment.end() : position]
        if position > len(data):
            break
        if kind == _SCAN and layout:
            info["icc_profile"] = b"".join(part[2:] for part in sorted(profile_parts))
            return _Header(*layout, position, info, views)
        name, _, content = body.partition(b"\0")
        if kind in _FRAME_HEADERS:
            height, width, channels = struct.unpack_from(">xHHB", body)
            layout = width, height, channels, kind in _PROGRESSIVE_HEADERS
        elif (kind, name) == (_APP0, b"JFIF") and len(content) >= 7:
            unit, *density = struct.unpack_from(">2xBHH", content)
            if unit in _JFIF_PER_INCH:
                info["dpi"] = [dots * _JFIF_PER_INCH[unit] for dots in density]
        elif (kind, name) == (_APP1, b"Exif"):
            info.setdefault("exif", body)
        elif (kind, name) == (_APP1, b"http://ns.adobe.com/xap/1.0/"):
            info["xmp"] = content
        elif (kind, name) == (_APP2, b"ICC_PROFILE"):
            profile_parts.append(content)  # Each starts with its number and their count.
        elif (kind, name) == (_APP2, b"MPF"):
            starts = (position - len(content) + offset for offset in _view_offsets(content))
            views = [start for start in starts if data.startswith(MAGIC, start)]
    raise ImgquantError("the file is truncated")


def _view_offsets(index: bytes) -> list[int]:
    """Where the further views of a stereo or multi-angle photo stand, counted from its `index`."""
    directory = Image.Exif()
    try:
        directory.load(index)
        order = "<" if index.startswith(b"II") else ">"
        entries = list(struct.iter_unpack(order + "I4xI4x", directory[_MP_ENTRIES]))
    except (SyntaxError, KeyError, TypeError, struct.error):
        return []  # Editors leave broken indexes behind, with the other views gone.
    return [offset for kind, offset in entries[1:] if (kind >> 16) & 0xFF == _MULTI_FRAME]
