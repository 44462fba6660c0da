"""Frames of a HEIC or HEIF file, through the optional pillow-heif."""

from functools import partial
from typing import Any, BinaryIO

import numpy as np

from imgquant.errors import ImgquantError
from imgquant.imagefile import profiles
from imgquant.imagefile.exif import described
from imgquant.imagefile.picture import Frame, Picture, check_size, unmultiply, widen


def open_frames(stream: BinaryIO) -> list[Frame]:
    """A loader for each image, the primary one first."""
    try:
        import pillow_heif
    except ImportError:
        raise ImgquantError(
            "reading HEIC needs the 'heic' extra: pip install pillow-heif"
        ) from None
    images = list(pillow_heif.open_heif(stream, convert_hdr_to_8bit=False))
    for image in images:
        check_size(*image.size)
    images.sort(key=lambda image: not image.info["primary"])
    return [Frame(image.size[0], image.size[1], partial(_load, image)) for image in images]


def _load(image: Any) -> Picture:
    profile, codes = image.info.get("icc_profile"), image.info.get("nclx_profile")
    if codes and not profile:
        primaries, transfer = codes["color_primaries"], codes["transfer_characteristics"]
        profile = profiles.from_code_points(primaries, transfer)
    pixels = np.array(image)[:, : image.size[0]]
    if pixels.dtype == np.uint16:
        depth = image.info["bit_depth"]
        pixels = widen(pixels >> 16 - depth, (1 << depth) - 1)
    if image.premultiplied_alpha:
        pixels[..., :-1] = unmultiply(pixels[..., :-1], pixels[..., -1])
    # The decoder has already turned the pixels upright, whatever the EXIF orientation says.
    info = {"icc_profile": profile, "exif": image.info.get("exif") or b""}
    return described(pixels, info, is_upright=True)
