"""Frames of a PNG or APNG file, at full depth and with all that it says of its colours."""

import io
import logging
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import PngImagePlugin

from imgquant._types import Array
from imgquant.color import as_dtype, white_level
from imgquant.errors import ImgquantError
from imgquant.imagefile import pillow, profiles
from imgquant.imagefile.exif import described
from imgquant.imagefile.metadata import METRES_PER_UNIT
from imgquant.imagefile.picture import Frame, Picture, check_size, from_array, with_alpha

# libpng remarks on harmless things, such as interlacing, which Python would print by default.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())

MAGIC = b"\x89PNG\r\n\x1a\n"

_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"IEND")
_EXIF_TEXTS = (b"Raw profile type exif", b"XML:com.adobe.xmp")
_MAX_INFLATED = 1 << 24
_HAS_COLOR = 2  # A bit of the colour type.
_NARROW_BLACK, _NARROW_WHITE = 16, 235


def open_frames(stream: BinaryIO) -> list[Frame]:
    """A loader for each frame. An animation's stand-in for viewers of still images is none."""
    data = stream.read()
    width, height, depth, color_type = struct.unpack_from(">IIBB", data, 16)
    check_size(width, height)
    chunks = list(read_chunks(data))
    first = {kind: body for kind, body, _ in reversed(chunks)}
    info = _info(first, is_grey=not color_type & _HAS_COLOR)
    info |= dict(
        _exif_text(kind, bytes(body)) for kind, body, _ in chunks if _holds_exif(kind, body)
    )
    is_narrow = b"cICP" in first and not first[b"cICP"][3]

    def load(decode: Callable[[], Array]) -> Picture:
        pixels = decode()
        return described(_full_range(pixels) if is_narrow else pixels, info)

    if b"acTL" in first and b"fdAT" in first:
        # Pillow refuses a file for long text, so it is given only what makes the pixels.
        bare = b"".join([MAGIC, *(whole for kind, _, whole in chunks if kind in _PIXEL_CHUNKS)])
        decoders = _animation(bare, depth)
    else:
        decoders = [partial(imagecodecs.png_decode, data)]
    return [Frame(width, height, partial(load, decode)) for decode in decoders]


def read_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview, memoryview]]:
    """Each chunk's kind, its body, and the whole of it."""
    start, kind = len(MAGIC), b""
    while kind != b"IEND":
        if start + 12 > len(data):
            raise ImgquantError("the file is truncated")
        length, kind = struct.unpack_from(">I4s", data, start)
        whole = memoryview(data)[start : start + length + 12]
        yield kind, whole[8:-4], whole
        start += length + 12


def _animation(data: bytes, depth: int) -> list[Callable[[], Array]]:
    image = PngImagePlugin.PngImageFile(io.BytesIO(data))
    numbers = range(bool(image.info.get("default_image")), image.n_frames)
    if depth <= 8:
        return [partial(pillow.frame_pixels, image, number) for number in numbers]
    # Pillow would drop the lower byte. This decoder composes frames only all at once.
    check_size(image.width, image.height * image.n_frames)
    frames = cache(partial(imagecodecs.apng_decode, data))

    def deep_frame(number: int) -> Array:
        return frames().reshape(image.n_frames, image.height, image.width, -1)[number].copy()

    return [partial(deep_frame, number) for number in numbers]


def _info(chunks: dict[bytes, memoryview], is_grey: bool) -> dict[str, Any]:
    """As Pillow's `info`."""
    info: dict[str, Any] = {"icc_profile": _profile(chunks, is_grey)}
    if b"eXIf" in chunks:
        info["exif"] = bytes(chunks[b"eXIf"])
    if len(density := chunks.get(b"pHYs", b"")) == 9 and density[8] == 1:
        info["dpi"] = [dots * METRES_PER_UNIT["in"] for dots in struct.unpack(">IIx", density)]
    return info


def _profile(chunks: dict[bytes, memoryview], is_grey: bool) -> bytes | None:
    """Of the ways to name a colour space, the one that the PNG standard ranks highest."""
    if b"cICP" in chunks:
        return profiles.from_code_points(chunks[b"cICP"][0], chunks[b"cICP"][1], is_grey)
    if b"iCCP" in chunks:
        return _inflate(bytes(chunks[b"iCCP"]).partition(b"\0")[2][1:])
    if b"sRGB" in chunks:
        return None
    gamma, points = (
        [value / 100_000 for (value,) in struct.iter_unpack(">I", body)]
        if len(body) == size
        else []
        for body, size in ((chunks.get(b"gAMA", b""), 4), (chunks.get(b"cHRM", b""), 32))
    )
    return profiles.from_gamma(gamma[0] if gamma else None, points, is_grey)


def _holds_exif(kind: bytes, body: memoryview) -> bool:
    is_text = kind in (b"tEXt", b"zTXt", b"iTXt")
    return is_text and bytes(body[:80]).partition(b"\0")[0] in _EXIF_TEXTS


def _exif_text(kind: bytes, body: bytes) -> tuple[str, str]:
    keyword, _, text = body.partition(b"\0")
    if kind == b"zTXt":
        text = _inflate(text[1:])
    elif kind == b"iTXt":  # After two flags come a language and a translated keyword.
        is_deflated, text = text.startswith(b"\1"), text[2:].split(b"\0", 2)[-1]
        text = _inflate(text) if is_deflated else text
    return keyword.decode(), text.decode("latin-1")


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _MAX_INFLATED)


def _full_range(pixels: Array) -> Array:
    """Video's levels, which stop short of black and white, stretched to reach them."""
    picture, white = from_array(pixels), white_level(pixels.dtype)
    levels = np.arange(white + 1) / ((white + 1) // 256)
    stretched = (levels - _NARROW_BLACK) * (white / (_NARROW_WHITE - _NARROW_BLACK))
    return with_alpha(as_dtype(stretched, pixels.dtype)[picture.color], picture.alpha)
