"""Frames of the formats that Pillow opens, at the depth that Pillow would lose."""

import importlib
import logging
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile

from imgquant._kernels.threads import thread_count
from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile import profiles
from imgquant.imagefile.picture import (
    Frame,
    Metadata,
    Picture,
    check_size,
    from_array,
    strips,
    widen,
)

# libpng remarks on harmless things, such as interlacing, which Python would print by default.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())

# Only these are ever tried: others, such as EPS, start outside programs.
_PLUGINS = ("Png", "Gif", "WebP", "Avif", "Bmp", "Ppm")


def open_frames(stream: BinaryIO, prefix: bytes) -> list[Frame] | None:
    """A loader for each frame; None if the file is in none of these formats."""
    for plugin in _PLUGINS:
        importlib.import_module(f"PIL.{plugin}ImagePlugin")
        # Not Image.open, whose pixel limit is lower than ours and can only be changed for everyone.
        factory, accepts = Image.OPEN[plugin.upper()]
        if accepts is not None and accepts(prefix) is True:
            image = factory(stream, "")
            check_size(*image.size)
            if (count := getattr(image, "n_frames", 1)) == 1:
                return [Frame(*image.size, partial(_load_only_frame, factory, stream))]
            return [
                Frame(*image.size, partial(_load, image, stream, frame)) for frame in range(count)
            ]
    return None


def from_pillow(image: Image.Image) -> Picture:
    """The current frame of a Pillow image, upright."""
    check_size(*image.size)
    image.load()
    profile = image.info.get("icc_profile") or None
    if image.mode == "CMYK":
        return finish(image, profiles.cmyk_to_srgb(_to_array(image, "CMYK"), profile), None)
    if image.mode == "LAB":
        offset = np.asarray(image) ^ np.array([0, 128, 128], np.uint8)
        return finish(image, profiles.lab_to_srgb(offset), None)
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        return finish(image, np.asarray(image), profile)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return finish(image, _to_array(image, mode), profile)


def _to_array(image: Image.Image, mode: str) -> Array:
    """uint8 (H, W, C), a strip at a time: `np.asarray` would make two whole copies."""
    width, height = image.size
    pixels = np.empty((height, width, len(mode)), np.uint8)
    for rows in strips(height, width):
        strip = image.crop((0, rows.start, width, rows.stop))
        strip = strip if strip.mode == mode else strip.convert(mode)
        pixels[rows] = np.atleast_3d(np.asarray(strip))
    return pixels


def read_metadata(exif: Image.Exif, dpi: Any = None) -> Metadata:
    """The capture date and resolution; `dpi` is the container's own, which comes first."""
    tags, details = ExifTags.Base, exif.get_ifd(ExifTags.IFD.Exif)
    if dpi is None and tags.XResolution in exif:
        per_inch = {2: 1, 3: 2.54}.get(exif.get(tags.ResolutionUnit, 2), 0)
        across = exif[tags.XResolution]
        dpi = across * per_inch, exif.get(tags.YResolution, across) * per_inch
    date = details.get(tags.DateTimeOriginal) or exif.get(tags.DateTime)
    return Metadata.checked(date, details.get(tags.OffsetTimeOriginal), dpi)


def tagged(pixels: Array, profile: bytes | None, metadata: Metadata) -> Picture:
    """A picture, with `profile` if that is meant for its channels."""
    picture = from_array(pixels)
    fits = profiles.describes(profile, picture.color.shape[2])
    return replace(picture, profile=profile if fits else None, metadata=metadata)


def finish(image: Image.Image, pixels: Array, profile: bytes | None) -> Picture:
    """`pixels` upright, with the metadata of the `image` that they are from."""
    try:
        exif = Image.Image.getexif(image)  # A PNG's own method would decode the pixels again.
        orientation = exif.get(ExifTags.Base.Orientation)
        metadata = read_metadata(exif, image.info.get("dpi"))
    except (SyntaxError, ValueError, TypeError, struct.error):
        # Viewers show a photo with garbled EXIF as it is stored, and so its owner knows it.
        orientation, metadata = None, Metadata()
    return tagged(pixels, profile, metadata).turned(orientation)


def _load_only_frame(factory: Any, stream: BinaryIO) -> Picture:
    """Opened afresh, so that Pillow's copy of the pixels goes as soon as it has been read."""
    stream.seek(0)
    return _load(factory(stream, ""), stream, 0)


def _load(image: ImageFile.ImageFile, stream: BinaryIO, frame: int) -> Picture:
    image.seek(frame)
    check_size(*image.size)
    decode = {"PNG": _decode_png, "AVIF": _decode_avif, "PPM": _decode_netpbm}.get(
        str(image.format)
    )
    if decode is not None:
        stream.seek(0)
        if (pixels := decode(image, stream)) is not None:
            return finish(image, pixels, image.info.get("icc_profile"))
    return from_pillow(image)


def _decode_png(image: Any, stream: BinaryIO) -> Array | None:
    """libpng keeps 16 bits, and is twice as fast; Pillow is left to compose animations."""
    if image.n_frames > 1:
        return None
    data = stream.read()
    for kind, body in _png_chunks(data):
        if kind == b"eXIf":  # Often after the pixels, where Pillow has not looked yet.
            image.info["exif"] = bytes(body)
        elif kind == b"cICP":
            image.info["icc_profile"] = profiles.from_code_points(body[0], body[1])
    return np.asarray(imagecodecs.png_decode(data))


def _png_chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    start, kind = 8, b""
    while kind != b"IEND":
        if start + 12 > len(data):
            raise ImgquantError("the file is truncated")
        length, kind = struct.unpack_from(">I4s", data, start)
        yield kind, memoryview(data)[start + 8 : start + 8 + length]
        start += length + 12


def _decode_avif(image: Any, stream: BinaryIO) -> Array | None:
    """Pillow keeps only 8 bits, and stops at 44 MP; it is left with ordinary animations."""
    data = stream.read()
    header = _avif_header(data)
    codes = re.search(b"colrnclx.(.).(.)", header, re.DOTALL)
    if codes and not image.info.get("icc_profile"):
        image.info["icc_profile"] = profiles.from_code_points(ord(codes[1]), ord(codes[2]))
    # A thumbnail or gain map has a set-up too, and may be less deep.
    setups = re.findall(b"av1C..(.)", header, re.DOTALL)
    deep = [4095 if ord(flags) & 0x20 else 1023 for flags in setups if ord(flags) & 0x40]
    if image.n_frames > 1 and not deep:
        return None
    if "frames" not in image.info:  # All at once: asked for one, imagecodecs overruns its buffer.
        check_size(image.width, image.height * image.n_frames)
        frames = imagecodecs.avif_decode(data, numthreads=thread_count())
        image.info["frames"] = frames.reshape(image.n_frames, image.height, image.width, -1)
    samples = image.info["frames"][image.tell()]
    return samples if samples.dtype == np.uint8 else widen(samples, deep[0])


def _avif_header(data: bytes) -> bytes:
    """The boxes that are not coded pixels, wherever they stand."""
    start, boxes = 0, []
    while start + 16 <= len(data):
        length, kind, long_length = struct.unpack_from(">I4sQ", data, start)
        length = max(8, {0: len(data), 1: long_length}.get(length, length))
        if kind != b"mdat":
            boxes.append(data[start : start + length])
        start += length
    return b"".join(boxes)


def _decode_netpbm(image: Any, stream: BinaryIO) -> Array | None:
    import netpbmfile

    if image.mode not in ("L", "RGB", "I"):
        return None
    with netpbmfile.NetpbmFile(stream) as file:
        return widen(file.asarray(), int(file.maxval))
