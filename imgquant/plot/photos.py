"""Any image as a plain 8-bit photo of bounded size, so that one figure's code serves them all."""

import numpy as np
from PIL import Image

from imgquant._types import Array
from imgquant.errors import whole_number
from imgquant.imagefile.display import to_display
from imgquant.imagefile.read import ImageLike, as_shown


def as_rgb(image: ImageLike, side: int = 1024, *, enlarge: bool = False) -> Array:
    """An image as (H, W, 3) uint8 sRGB, over white where it is transparent.

    It is shrunk to at most `side` pixels each way. With `enlarge`, a smaller one grows to that.
    """
    side = whole_number("side", side, 1)
    photo = Image.fromarray(to_display(as_shown(image).in_srgb()))
    scale = side / max(photo.size)
    if scale < 1 or enlarge:
        size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
        photo = photo.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    if photo.mode == "RGBA":
        photo = Image.alpha_composite(Image.new("RGBA", photo.size, "white"), photo)
    return np.array(photo.convert("RGB"))


def as_grey(image: ImageLike, side: int = 1024) -> Array:
    """The brightness (H, W) uint8 of `as_rgb`."""
    return np.array(Image.fromarray(as_rgb(image, side)).convert("L"))
