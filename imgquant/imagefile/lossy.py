"""Pillow's lossy formats at their best settings, to compare with."""

import io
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
_CODECS = {"JPEG": "jpeg8", "WebP": "webp", "JPEG2000": "jpeg2k", "AVIF": "avif"}


def round_trip(color: Array, kind: str, **settings: Any) -> tuple[int, Array]:
    """The bytes that uint8 `color` (H, W, C) takes in a format, and what it decodes to."""
    image, stream = Image.fromarray(color[..., 0] if color.shape[2] == 1 else color), io.BytesIO()
    image.save(stream, kind, **settings)
    # Not read back by Pillow, which limits the size.
    decoded = np.atleast_3d(imagecodecs.imread(stream.getvalue(), codec=_CODECS[kind]))
    if decoded.shape != color.shape:  # WebP has no grey.
        decoded = np.atleast_3d(np.asarray(Image.fromarray(decoded).convert(image.mode)))
    return stream.tell(), decoded
