"""Shrinking an image to a palette PNG or GIF."""

import re
from dataclasses import dataclass, field

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._types import Array, PathLike
from imgquant.errors import ImgquantError, naming
from imgquant.fingerprint import fingerprint
from imgquant.imagefile import png
from imgquant.imagefile.animation import GIF_MAGIC
from imgquant.imagefile.read import ImageLike, as_picture, is_source, open_input, read_image
from imgquant.options.shrink import BEST_QUALITY, MAX_COLORS, ShrinkOptions
from imgquant.webimage.encoder import Encoded, Encoder
from imgquant.webimage.original import Original
from imgquant.webimage.prices import LOWEST_PRICE, default_price, fit_size, price_of
from imgquant.webimage.source import few_colors

# An output says what quality it was made for, in a PNG's text or a GIF's comment.
_QUALITY_KEY = "Shrunk to"
_QUALITY_TEXT = re.compile(_QUALITY_KEY.encode() + rb"[\0 ]([0-9]{1,3}(?:\.[0-9]+)?)%")
_HEAD_BYTES = 1 << 13


@dataclass(frozen=True, eq=False)
class Shrunk:
    """The result of `shrink`.

    Attributes:
        data: The bytes of a PNG file, or of a GIF if the input was one.
        colors: How many the palette has; None if the input is unchanged, and has more than 256.
        lossless: Whether it shows the input's 8-bit pixels exactly.
        unchanged: Whether `data` is the input file itself, which could not be made smaller.
        input_bytes: The size of the input, if that was a file.
    """

    data: bytes = field(repr=False)
    width: int
    height: int
    frames: int
    colors: int | None
    lossless: bool
    unchanged: bool
    input_bytes: int | None

    @property
    def suffix(self) -> str:
        return output_suffix(self.data)

    @property
    def bpp(self) -> float:
        """Bytes × 8 / the pixels of all frames."""
        return 8 * len(self.data) / (self.width * self.height * self.frames)

    @property
    def image(self) -> Array:
        """What `data` decodes to, in sRGB; of an animation, the first frame."""
        return read_image(self.data)

    def save(self, path: PathLike) -> None:
        with atomic_write(path) as stream:
            stream.write(self.data)

    def _repr_png_(self) -> bytes | None:
        return self.data if self.suffix == ".png" else None


def shrink(
    image: ImageLike,
    quality: float | None = None,
    colors: int | None = None,
    size: int | None = None,
) -> Shrunk:
    """Make a small palette PNG that any browser opens. A GIF stays a GIF.

    By default it looks as good as the nearest colours of a full palette would, and an image that
    has few enough colours loses nothing. A PNG or GIF file never grows.

    Args:
        image: An array (H, W[, C]), a Pillow image, or a file's path, bytes or stream. An animated
            file comes out animated.
        quality: From 0 to 100, near the SSIMULACRA 2 score that a typical photo then has.
        colors: At most so many, from 2 to 256.
        size: At most so many bytes. With `quality`, that is lowered only if it does not fit.
    """
    options = ShrinkOptions(quality=quality, colors=colors, size=size)
    if not is_source(image):
        has_alpha = isinstance(image, np.ndarray) and image.shape[2:] in ((2,), (4,))
        picture = as_picture(image, has_alpha or None)
        return _shrink(Original.of_picture(picture), None, options, fingerprint(picture, options))
    with naming(image):
        with open_input(image) as stream:
            data = stream.read()
        return shrink_file(data, options, fingerprint(data, options))


def output_suffix(head: bytes) -> str:
    """The extension of what is made from a file that starts with `head`, 6 bytes or more."""
    return ".gif" if head.startswith(GIF_MAGIC) else ".png"


def shrink_file(data: bytes, options: ShrinkOptions, note: str, suffix: str = "") -> Shrunk:
    """Shrink a file's `data`, and mark it with `note`. A `suffix` of ".png" makes a GIF a PNG."""
    suffix = suffix.lower() or output_suffix(data)
    if suffix not in (".png", ".apng", output_suffix(data)):
        raise ImgquantError(f"shrink writes .png, or .gif from a GIF, not {suffix}")
    is_gif = suffix == ".gif"
    return _shrink(Original.of_file(data, keeps_profile=not is_gif), data, options, note, is_gif)


def _shrink(
    original: Original, file: bytes | None, options: ShrinkOptions, note: str, is_gif: bool = False
) -> Shrunk:
    # The input itself is a possible result only if it is of the output's type.
    own = file if file and (is_gif or file.startswith(png.MAGIC)) else None
    earlier = _earlier_quality(own)
    known = [quality for quality in (options.quality, earlier) if quality is not None]
    texts = {_QUALITY_KEY: f"{min(known):.3f}".rstrip("0").rstrip(".") + "%"} if known else {}
    encoder = Encoder(original, options.colors or MAX_COLORS, is_gif, note, texts)
    encoded = _encode(encoder, options, earlier, len(own) if own else None)

    frames, height, width = original.frames.shape
    if own and len(encoded.data) >= len(own):
        colors = few_colors(original.frames, MAX_COLORS)
        count = None if colors is None else len(colors)
        return Shrunk(own, width, height, frames, count, True, True, len(own))
    data, count, is_lossless = encoded
    input_bytes = len(file) if file else None
    return Shrunk(data, width, height, frames, count, is_lossless, False, input_bytes)


def _encode(
    encoder: Encoder, options: ShrinkOptions, earlier: float | None, own_size: int | None
) -> Encoded:
    """The file that `options` ask for. It may exceed their size only if the input does not."""
    quality, limit = options.quality, options.size
    lossless = encoder.lossless()
    enough = BEST_QUALITY if earlier is None else earlier
    if lossless and (quality is None or round(quality, 3) >= enough):
        price, encoded = LOWEST_PRICE, lossless
    else:
        if quality is not None:
            price = price_of(quality)
        else:
            price = default_price(encoder.fit) if limit is None else LOWEST_PRICE
        encoded = encoder.lossy(price)
        if lossless and len(lossless.data) <= len(encoded.data):
            encoded = lossless
    if limit is None or min(len(encoded.data), own_size or limit + 1) <= limit:
        return encoded
    return fit_size(encoder.lossy, limit, price, len(encoded.data))


def _earlier_quality(file: bytes | None) -> float | None:
    found = _QUALITY_TEXT.search((file or b"")[:_HEAD_BYTES])
    return float(found[1]) if found else None
