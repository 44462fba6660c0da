"""Other lossy formats at good settings, to compare with."""

import io
from collections.abc import Callable
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from imgquant._types import Array

# For each format: its longest side, and the settings of which the best counts.
SETTINGS: dict[str, tuple[int, list[dict[str, Any]]]] = {
    "JPEG": (65500, [{"optimize": True, "subsampling": s} for s in ("4:2:0", "4:4:4")]),
    "WebP": (16383, [{"method": 6}]),
    "AVIF": (16384, [{"subsampling": "4:4:4"}]),
    "JPEG XL": (1 << 30, [{"effort": 7}]),
}
DECODERS: dict[str, Callable[[bytes], Array]] = {
    "JPEG": imagecodecs.jpeg8_decode,
    "WebP": imagecodecs.webp_decode,
    "JPEG2000": imagecodecs.jpeg2k_decode,
    "AVIF": imagecodecs.avif_decode,
    "JPEG XL": imagecodecs.jpegxl_decode,
}


def encode(color: Array, kind: str, **settings: Any) -> bytes:
    """uint8 `color` (H, W, C) as a file of this `kind`. Each takes a `quality` up to 100."""
    pixels = color[..., 0] if color.shape[2] == 1 else color
    if kind == "JPEG XL":
        level = settings.pop("quality")
        return bytes(imagecodecs.jpegxl_encode(np.ascontiguousarray(pixels), level, **settings))
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **settings)
    return stream.getvalue()


def round_trip(color: Array, kind: str, **settings: Any) -> tuple[int, Array]:
    """The bytes that uint8 `color` (H, W, C) takes in a format, and what it decodes to."""
    data = encode(color, kind, **settings)
    # Not read back by Pillow, which limits the size.
    decoded = np.atleast_3d(DECODERS[kind](data))
    if decoded.shape != color.shape:  # WebP has no grey.
        decoded = np.atleast_3d(np.asarray(Image.fromarray(decoded).convert("L")))
    return len(data), decoded
