"""Compressing an image."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._types import Array, PathLike
from imgquant.codec import blockmode
from imgquant.codec.blockmode import MAX_BLOCK_SIDE, MAX_CODEWORDS
from imgquant.codec.container import Container, describing_sections, pack_rows
from imgquant.codec.decompress import decode_picture, decompress, info
from imgquant.errors import ImgquantError, NoPixelsError, whole_number
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.imagefile.write import encode_preview
from imgquant.quality import peak_value
from imgquant.quality import psnr as to_psnr


@dataclass(frozen=True, eq=False)
class Compressed:
    """The result of `compress`.

    Attributes:
        data: The bytes of the .ivq file.
        bpp: Those bytes × 8 / pixels, header and codebook included.
        nominal_bpp: log2(codewords asked for) / pixels per block.
        entropy_bpp: The order-0 entropy of the indices, per pixel.
        psnr: Of what decodes, in dB, over the visible pixels; inf if that is the input exactly.
    """

    data: bytes = field(repr=False)
    bpp: float
    nominal_bpp: float
    entropy_bpp: float
    psnr: float

    @property
    def image(self) -> Array:
        """What `data` decodes to."""
        return decompress(self.data)

    def save(self, path: PathLike) -> None:
        with atomic_write(path) as stream:
            stream.write(self.data)

    def _repr_png_(self) -> bytes:
        return encode_preview(decode_picture(self.data).in_srgb().pixels)


def compress(
    image: ImageLike, codewords: int = 200, block: tuple[int, int] = (2, 2), *, seed: int = 0
) -> Compressed:
    """Compress an image with a K-Means codebook of blocks.

    Values, depth, alpha and the colour profile are kept as the file has them. An image with no
    more distinct blocks than `codewords` comes back exactly.

    Args:
        image: An array (H, W[, C]) of 8 or 16 bits, a Pillow image or a path.
        codewords: The size of the codebook, from 1 to 4,096.
        block: The height and width of a block, each from 1 to 16.
        seed: The same input and seed give the same bytes.
    """
    return compress_picture(as_picture(image), Recipe.checked(codewords, block, seed))


@dataclass(frozen=True)
class Recipe:
    """The options of `compress`."""

    codewords: int
    block: tuple[int, int]
    seed: int

    @classmethod
    def checked(cls, codewords: int, block: tuple[int, int], seed: int) -> Self:
        if np.shape(block) != (2,):
            raise ImgquantError(
                f"block must be a height and a width, such as (2, 2), not {block!r}"
            )
        down, across = (whole_number("a block's side", n, 1, MAX_BLOCK_SIDE) for n in block)
        count = whole_number("codewords", codewords, 1, MAX_CODEWORDS)
        return cls(count, (down, across), whole_number("seed", seed, 0))


def compress_picture(picture: Picture, recipe: Recipe, may_be_blank: bool = False) -> Compressed:
    """A picture with no visible pixel is an error unless it `may_be_blank`, as a frame may."""
    color, alpha = picture.color, picture.alpha
    if color.dtype.kind == "f":
        raise ImgquantError(
            f"{color.dtype} values cannot be compressed: convert them to uint8 or uint16 first"
        )
    height, width, channels = np.atleast_3d(picture.pixels).shape
    sections = describing_sections(picture.profile, picture.metadata)
    visible = None
    if alpha is not None:
        sections.append((b"A", pack_rows(alpha)))
        if not alpha.any():
            if not may_be_blank:
                raise NoPixelsError("no pixel is left: all are transparent")
            color = np.zeros_like(color)
        elif not alpha.all():
            visible = alpha > 0

    coded = blockmode.encode(color, visible, recipe.codewords, recipe.block, recipe.seed)
    samples = color.shape[2] * (height * width if visible is None else np.count_nonzero(visible))
    quality = to_psnr(coded.squared_error / samples, peak_value(color))
    data = Container(
        "blocks", width, height, channels, 8 * color.itemsize, quality,
        coded.index_bits / (height * width), sections + coded.sections,
    ).to_bytes()  # fmt: skip
    header = info(data)
    return Compressed(data, header.bpp, header.nominal_bpp, header.entropy_bpp, header.psnr)
