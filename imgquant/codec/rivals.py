"""What JPEG and WebP need for a given PSNR."""

from bisect import bisect_left
from functools import cache
from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.color import at_depth
from imgquant.imagefile.lossy import SETTINGS, round_trip
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.quality import psnr as to_psnr
from imgquant.quality import squared_error


def rival_sizes(image: ImageLike, psnr: float) -> dict[str, int | None]:
    """The bytes of the smallest "JPEG" and "WebP" with at least this PSNR; None if there is none.

    They hold the colour channels at 8 bits, and no alpha or metadata.
    """
    picture, sizes = as_picture(image), {}
    color = at_depth(picture.color, np.uint8)
    if picture.alpha is not None:
        color = color * (picture.alpha > 0)[..., None]
    for kind, (longest_side, choices) in SETTINGS.items():
        usable = choices if max(color.shape) <= longest_side else []
        found = [_smallest(picture, color, psnr, kind, settings) for settings in usable]
        sizes[kind] = min(filter(None, found), default=None)
    return sizes


def _smallest(
    picture: Picture, color: Array, psnr: float, kind: str, settings: dict[str, Any]
) -> int | None:
    visible = None if picture.alpha is None else picture.alpha > 0
    samples = color.shape[2] * max(1, color[..., 0].size if visible is None else visible.sum())

    @cache
    def attempt(quality: int) -> tuple[int, float]:
        size, decoded = round_trip(color, kind, quality=quality, **settings)
        error = squared_error(picture.color, at_depth(decoded, picture.color.dtype), visible)
        return size, to_psnr(error / samples, np.iinfo(picture.color.dtype).max)

    quality = bisect_left(range(101), psnr, key=lambda quality: attempt(quality)[1])
    return attempt(quality)[0] if quality <= 100 else None
