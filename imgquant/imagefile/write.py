"""Encoding pictures as PNG or TIFF."""

import io
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, PngImagePlugin

from imgquant._types import Array
from imgquant.errors import ImgquantError, one_of
from imgquant.imagefile.picture import Metadata, Picture

SUFFIXES = (".png", ".tif", ".tiff")
SOFTWARE = "imgquant"

_PNG_HEADER_BYTES = 33
_INCHES_PER_METRE = 1 / 0.0254


def default_suffix(pixels: Array) -> str:
    return ".tif" if pixels.dtype.kind == "f" else ".png"


def encode_image(picture: Picture, suffix: str = ".png", note: str = "") -> bytes:
    """A PNG or TIFF file, marked as ours. `read_note` gives back the ASCII text `note`."""
    if one_of("an image's extension", suffix.lower(), SUFFIXES) != ".png":
        return _encode_tiff(picture, note)
    if picture.pixels.dtype.kind == "f":
        raise ImgquantError("PNG cannot hold float values: name the output .tif")
    png = imagecodecs.png_encode(np.ascontiguousarray(picture.pixels), level=3)
    return _with_chunks(bytes(png), picture.metadata, picture.profile, note)


def encode_indexed_png(indices: Array, palette: Array, metadata: Metadata, note: str) -> bytes:
    """A PNG of uint8 `indices` (H, W) into a uint8 `palette` (n, 3), or (n, 4) with alpha."""
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes(), "RGB" if palette.shape[1] == 3 else "RGBA")
    stream = io.BytesIO()
    image.save(stream, "PNG", compress_level=6)
    return _with_chunks(stream.getvalue(), metadata, None, note)


def read_note(path: Path) -> str | None:
    """The note in a file that imgquant wrote, perhaps ""; None for any other file."""
    with suppress(Exception), path.open("rb") as stream:  # Whatever cannot be parsed is not ours.
        if path.suffix.lower() == ".png":
            info = PngImagePlugin.PngImageFile(stream).info
            return str(info.get("Comment", "")) if info.get("Software") == SOFTWARE else None
        if path.suffix.lower() in SUFFIXES:
            import tifffile

            page = tifffile.TiffFile(stream).pages.first
            return str(page.description) if page.software == SOFTWARE else None
    return None


def _encode_tiff(picture: Picture, note: str) -> bytes:
    import tifffile

    options: dict[str, Any] = {}
    if picture.metadata.dpi:
        options |= {"resolution": picture.metadata.dpi, "resolutionunit": "inch"}
    if picture.metadata.date:
        options["extratags"] = [(ExifTags.Base.DateTime.value, "s", 0, picture.metadata.date, True)]
    stream = io.BytesIO()
    tifffile.imwrite(
        stream,
        picture.pixels,
        photometric="rgb" if picture.color.shape[2] == 3 else "minisblack",
        planarconfig="contig" if picture.pixels.ndim == 3 else None,
        extrasamples=None if picture.alpha is None else ["unassalpha"],
        compression="zlib",
        compressionargs={"level": 3},
        iccprofile=picture.profile,
        metadata=None,
        software=SOFTWARE,
        description=note,
        **options,
    )
    return stream.getvalue()


def to_display(pixels: Array, span: tuple[float, float] | None = None) -> Array:
    """`Picture.pixels` as uint8 RGB or RGBA, with the values in `span` from black to white."""
    picture = Picture(pixels)
    color, alpha = picture.color, picture.alpha
    low, high = span or display_span(color)
    if color.dtype != np.uint8:
        color = np.rint(np.nan_to_num((color - np.float64(low)) / (high - low)).clip(0, 1) * 255)
    if alpha is None and color.shape[2] == 3:
        return color.astype(np.uint8, copy=False)
    planes = [np.broadcast_to(color, (*color.shape[:2], 3))]
    if alpha is not None:
        opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
        planes.append(np.rint(np.nan_to_num(alpha / opaque).clip(0, 1) * 255))
    return np.dstack(planes).astype(np.uint8)


def display_span(color: Array) -> tuple[float, float]:
    """The values of black and white: the type's range, or 0 to 1 unless floats go beyond that."""
    if color.dtype.kind != "f":
        return 0, int(np.iinfo(color.dtype).max)
    finite = np.isfinite(color)
    return float(color.min(initial=0, where=finite)), float(color.max(initial=1, where=finite))


def thumbnail(pixels: Array, span: tuple[float, float] | None = None, side: int = 1024) -> Array:
    """As `to_display`, but shrunk by a whole factor to at most `side` pixels each way."""
    factor = -(-max(pixels.shape[:2]) // side)
    return np.asarray(Image.fromarray(to_display(pixels, span)).reduce(factor))


def encode_preview(pixels: Array) -> bytes:
    """A PNG small enough for a notebook."""
    return encode_image(Picture(thumbnail(pixels)))


def _with_chunks(png: bytes, metadata: Metadata, profile: bytes | None, note: str) -> bytes:
    chunks = io.BytesIO()
    PngImagePlugin.putchunk(chunks, b"tEXt", b"Software\0" + SOFTWARE.encode())
    if note:
        PngImagePlugin.putchunk(chunks, b"zTXt", b"Comment\0\0" + zlib.compress(note.encode()))
    if profile:
        PngImagePlugin.putchunk(chunks, b"iCCP", b"ICC profile\0\0" + zlib.compress(profile))
    if metadata.dpi:
        per_metre = np.rint(np.multiply(metadata.dpi, _INCHES_PER_METRE)).astype(">u4")
        PngImagePlugin.putchunk(chunks, b"pHYs", per_metre.tobytes() + b"\1")
    if metadata.date:
        exif = Image.Exif()
        details = exif.get_ifd(ExifTags.IFD.Exif)
        details[ExifTags.Base.DateTimeOriginal] = metadata.date
        if metadata.utc_offset:
            details[ExifTags.Base.OffsetTimeOriginal] = metadata.utc_offset
        PngImagePlugin.putchunk(chunks, b"eXIf", exif.tobytes().removeprefix(b"Exif\0\0"))
    return png[:_PNG_HEADER_BYTES] + chunks.getvalue() + png[_PNG_HEADER_BYTES:]
