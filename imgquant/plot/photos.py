"""Any image as a plain 8-bit photo of bounded size, so that one figure's code serves them all."""

import numpy as np
from PIL import Image

from imgquant._types import Array
from imgquant.errors import whole_number
from imgquant.imagefile.display import to_display
from imgquant.imagefile.picture import Picture, is_opaque_somewhere
from imgquant.imagefile.read import ImageLike, as_picture, as_shown
from imgquant.options.base import switch


def as_rgb(image: ImageLike, side: int = 1024, *, enlarge: bool = False) -> Array:
    """An image as (H, W, 3) uint8 sRGB, over white where it is transparent.

    It is shrunk to at most `side` pixels each way. With `enlarge`, a smaller one grows to that.
    """
    side, enlarge = whole_number("side", side, 1), switch("enlarge", enlarge)
    photo = Image.fromarray(to_display(visible_picture(image).in_srgb()))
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


def visible_picture(image: ImageLike) -> Picture:
    """As `as_shown`, but a deep array of two or four bands is not taken for a faint cut-out."""
    picture = as_shown(image)
    alpha = picture.alpha
    if not isinstance(image, np.ndarray) or alpha is None or alpha.itemsize == 1:
        return picture
    is_band = alpha.any() and not is_opaque_somewhere(alpha)
    return as_picture(image, alpha=False) if is_band else picture
