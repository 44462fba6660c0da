"""Pillow's lossy formats at their best settings, to compare with."""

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
}
_DECODERS: dict[str, Callable[[bytes], Array]] = {
    "JPEG": imagecodecs.jpeg8_decode,
    "WebP": imagecodecs.webp_decode,
    "JPEG2000": imagecodecs.jpeg2k_decode,
    "AVIF": imagecodecs.avif_decode,
}


def round_trip(color: Array, kind: str, **settings: Any) -> tuple[int, Array]:
    """The bytes that uint8 `color` (H, W, C) takes in a format, and what it decodes to."""
    image, stream = Image.fromarray(color[..., 0] if color.shape[2] == 1 else color), io.BytesIO()
    image.save(stream, kind, **settings)
    # Not read back by Pillow, which limits the size.
    decoded = np.atleast_3d(_DECODERS[kind](stream.getvalue()))
    if decoded.shape != color.shape:  # WebP has no grey.
        decoded = np.atleast_3d(np.asarray(Image.fromarray(decoded).convert(image.mode)))
    return stream.tell(), decoded
