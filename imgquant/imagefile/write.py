"""Encoding pictures as PNG or TIFF."""

import struct
import zlib
from collections.abc import Callable, Iterable
from typing import cast

import imagecodecs
import numpy as np
from PIL import ExifTags, Image

from imgquant._types import Array
from imgquant.errors import ImgquantError, one_of
from imgquant.imagefile.display import thumbnail, to_display
from imgquant.imagefile.indexed import INDEXED, join_chunks, least_depth, packed_lines
from imgquant.imagefile.notes import signature
from imgquant.imagefile.picture import Metadata, Picture, strips

SUFFIXES = (".png", ".tif", ".tiff")

_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.
_FILTER_UP = 2
_CHUNK_BYTES = 1 << 20
_INCHES_PER_METRE = 1 / 0.0254


def default_suffix(image: Picture | Array) -> str:
    """PNG shows bands in false colours, but cannot hold floats."""
    picture = image if isinstance(image, Picture) else Picture(image)
    return ".tif" if picture.pixels.dtype.kind == "f" and not picture.is_bands else ".png"


def encode_image(picture: Picture, suffix: str = ".png", note: str = "") -> bytes:
    """A PNG or TIFF file, marked as ours. `read_note` gives back the ASCII text `note`.

    A PNG shows bands in false colours; a TIFF keeps their values.
    """
    if one_of("an image's extension", suffix.lower(), SUFFIXES) != ".png":
        return encode_stack([picture], 1, note)
    pixels = to_display(picture) if picture.is_bands else picture.pixels
    return encode_png(pixels.__getitem__, len(pixels), picture.metadata, picture.profile, note)


def encode_png(
    rows_at: Callable[[slice], Array],
    height: int,
    metadata: Metadata,
    profile: bytes | None,
    note: str,
) -> bytes:
    """A PNG of the pixels that `rows_at` gives, a strip at a time, so they need never be whole."""
    top_row = np.atleast_3d(rows_at(slice(1)))
    if top_row.dtype.kind == "f":
        raise ImgquantError("PNG cannot hold float values: name the output .tif")
    _, width, channels = top_row.shape
    lines = np.empty((height, 1 + top_row.nbytes), np.uint8)
    lines[:, 0], above = _FILTER_UP, np.zeros_like(lines[0, 1:])
    for strip in strips(height, width):
        samples = rows_at(strip).astype(top_row.dtype.newbyteorder(">"), order="C", copy=False)
        rows, filtered = samples.reshape(len(samples), -1).view(np.uint8), lines[strip, 1:]
        filtered[0], above = rows[0] - above, rows[-1]
        np.subtract(rows[1:], rows[:-1], out=filtered[1:])
    chunks = describing_chunks(metadata, profile, note)
    return _png(width, 8 * top_row.itemsize, _COLOR_TYPES[channels], chunks, lines, level=3)


def encode_indexed_png(indices: Array, palette: Array, metadata: Metadata, note: str) -> bytes:
    """A PNG of uint8 `indices` (H, W) into a uint8 `palette` (n, 3), or (n, 4) with alpha."""
    depth = least_depth(len(palette))
    chunks = [*describing_chunks(metadata, None, note), (b"PLTE", palette[:, :3].tobytes())]
    if palette.shape[1] == 4:
        chunks.append((b"tRNS", palette[:, 3].tobytes()))
    return _png(indices.shape[1], depth, INDEXED, chunks, packed_lines(indices, depth), level=6)


def encode_stack(pictures: Iterable[Picture], count: int, note: str = "") -> bytes:
    """A TIFF with a page for each of `count` pictures, of which it holds one at a time."""
    from imgquant.imagefile import tiffwrite  # Slow to import, so only on demand.

    return tiffwrite.encode(pictures, count, signature(note))


def encode_preview(image: Picture | Array) -> bytes:
    """A PNG small enough for a notebook."""
    return encode_image(Picture(thumbnail(image)))


def _png(
    width: int, depth: int, kind: int, chunks: list[tuple[bytes, bytes]], lines: Array, level: int
) -> bytes:
    """Put together here, since libdeflate is several times as fast as the PNG libraries' zlib."""
    header = struct.pack(">IIBB3x", width, len(lines), depth, kind)
    data = bytes(imagecodecs.deflate_encode(cast(bytes, lines.ravel().data), level=level))
    pieces = [(b"IDAT", data[at : at + _CHUNK_BYTES]) for at in range(0, len(data), _CHUNK_BYTES)]
    return join_chunks([(b"IHDR", header), *chunks, *pieces])


def describing_chunks(
    metadata: Metadata, profile: bytes | None, note: str
) -> list[tuple[bytes, bytes]]:
    chunks = [(b"tEXt", b"Software\0" + signature(note).encode())]
    if profile:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(profile)))
    if metadata.dpi:
        per_metre = np.rint(np.multiply(metadata.dpi, _INCHES_PER_METRE)).astype(">u4")
        chunks.append((b"pHYs", per_metre.tobytes() + b"\1"))
    if metadata.date:
        exif = Image.Exif()
        details = exif.get_ifd(ExifTags.IFD.Exif)
        details[ExifTags.Base.DateTimeOriginal] = metadata.date
        if metadata.utc_offset:
            details[ExifTags.Base.OffsetTimeOriginal] = metadata.utc_offset
        chunks.append((b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0")))
    return chunks
