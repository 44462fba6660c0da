"""Pillow's images, and frames of the formats that it opens, at the depth that it would lose."""

import importlib
from functools import partial
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageFile

from imgquant._types import Array
from imgquant.imagefile import avif, profiles
from imgquant.imagefile.exif import described
from imgquant.imagefile.picture import Frame, Picture, check_size, strips, widen

_NETPBM_MAGIC = (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6", b"Pf")


def open_frames(stream: BinaryIO, prefix: bytes) -> list[Frame] | None:
    """A loader for each frame; None if the file is in none of these formats."""
    if not (plugin := _plugin(prefix)):
        return None
    # Not Image.open, whose pixel limit is lower than ours and can only be changed for everyone.
    opener = getattr(importlib.import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")
    image = opener(stream)
    width, height = image.size
    check_size(width, height)
    if (count := getattr(image, "n_frames", 1)) == 1:
        return [Frame(width, height, partial(_load_only_frame, opener, stream))]
    return [Frame(width, height, partial(_load, image, stream, frame)) for frame in range(count)]


def _plugin(prefix: bytes) -> str | None:
    """Only these are ever tried: others, such as EPS, start outside programs."""
    signs = {
        "Gif": prefix.startswith((b"GIF87a", b"GIF89a")),
        "WebP": prefix.startswith(b"RIFF") and prefix[8:12] == b"WEBP",
        "Avif": prefix[4:8] == b"ftyp" and (b"avif" in prefix or b"avis" in prefix),
        "Bmp": prefix.startswith(b"BM"),
        "Ppm": prefix.startswith(_NETPBM_MAGIC),
    }
    return next((plugin for plugin, fits in signs.items() if fits), None)


def from_pillow(image: Image.Image) -> Picture:
    """The current frame of a Pillow image. One that comes straight from a file is set upright."""
    check_size(*image.size)
    image.load()
    info = (
        image.info | {"exif": image.getexif().tobytes()} if image.format == "TIFF" else image.info
    )
    if image.format in ("JPEG", "MPO") and not info.get("jfif_unit"):
        info = info | {"dpi": None}  # Pillow makes one up.
    pixels = _pixels(image)
    if image.mode in ("CMYK", "LAB"):
        info = info | {"icc_profile": None}
    # An edited image keeps the EXIF of its file, even when the edit was to turn it.
    return described(pixels, info, is_upright=not isinstance(image, ImageFile.ImageFile))


def frame_pixels(image: Image.Image, frame: int) -> Array:
    image.seek(frame)
    return _pixels(image)


def _pixels(image: Image.Image) -> Array:
    """Grey or RGB, with alpha if there is any. CMYK and Lab become sRGB."""
    if image.mode == "CMYK":
        return profiles.cmyk_to_srgb(_to_array(image, "CMYK"), image.info.get("icc_profile"))
    if image.mode == "LAB":
        return profiles.lab_to_srgb(np.asarray(image) ^ np.array([0, 128, 128], np.uint8))
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        return np.asarray(image)
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    return _to_array(image, mode + ("A" if image.has_transparency_data else ""))


def _to_array(image: Image.Image, mode: str) -> Array:
    """uint8 (H, W, C), a strip at a time: `np.asarray` would make two whole copies."""
    width, height = image.size
    pixels = np.empty((height, width, len(mode)), np.uint8)
    for rows in strips(height, width):
        strip = image.crop((0, rows.start, width, rows.stop))
        strip = strip if strip.mode == mode else strip.convert(mode)
        pixels[rows] = np.atleast_3d(np.asarray(strip))
    return pixels


def _load_only_frame(opener: Any, stream: BinaryIO) -> Picture:
    """Opened afresh, so that Pillow's copy of the pixels goes as soon as it has been read."""
    stream.seek(0)
    return _load(opener(stream), stream, 0)


def _load(image: ImageFile.ImageFile, stream: BinaryIO, frame: int) -> Picture:
    image.seek(frame)
    check_size(*image.size)
    pixels = None
    if image.format == "AVIF":
        stream.seek(0)
        pixels = avif.decode(image, stream.read())
    elif image.format == "PPM" and image.mode in ("L", "RGB", "I"):
        import netpbmfile

        stream.seek(0)
        with netpbmfile.NetpbmFile(stream) as file:
            pixels = widen(file.asarray(), int(file.maxval))
    return from_pillow(image) if pixels is None else described(pixels, image.info)
