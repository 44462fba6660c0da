"""Compressing an image."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._types import Array, PathLike
from imgquant.codec import blockmode
from imgquant.codec.coded import Coded
from imgquant.codec.container import MAX_SIDE, VERSION, Container, describing_sections, pack_rows
from imgquant.codec.decompress import decode_picture, decompress
from imgquant.codec.info import info
from imgquant.codec.wavelet.encode import Encoder
from imgquant.errors import ImgquantError, NoPixelsError
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.imagefile.write import encode_preview
from imgquant.options.compress import CompressOptions
from imgquant.quality import peak_value
from imgquant.quality import psnr as to_psnr


@dataclass(frozen=True, eq=False)
class Compressed:
    """The result of `compress`.

    Attributes:
        data: The bytes of the .ivq file.
        bpp: Those bytes × 8 / pixels, header and codebook included.
        nominal_bpp: log2(codewords asked for) / pixels per block. With a target there are 256
            codewords, and a 2×2 block for each channel.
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
    image: ImageLike,
    codewords: int | None = None,
    block: tuple[int, int] | None = None,
    *,
    psnr: float | None = None,
    bpp: float | None = None,
    size: int | None = None,
    seed: int = 0,
) -> Compressed:
    """Compress an image with a K-Means codebook of blocks.

    By default the blocks are of pixels, as in the lecture, and an image with no more distinct
    blocks than `codewords` comes back exactly. Given a target, they are of wavelet coefficients,
    which takes far fewer bytes. Depth, alpha and the colour profile are kept as they are.

    Args:
        image: An array (H, W[, C]) of 8 or 16 bits, a Pillow image or a path.
        codewords: The size of the codebook, from 1 to 4,096; by default 200.
        block: The height and width of a block, each from 1 to 16; by default (2, 2).
        psnr: A target: at least so many dB, in what decodes.
        bpp, size: A target: at most so many bits per pixel, or bytes.
        seed: For fitting the codebook. The same input and seed give the same bytes.
    """
    options = CompressOptions(
        codewords=codewords, block=block, psnr=psnr, bpp=bpp, size=size, seed=seed
    )
    return compress_picture(as_picture(image), options)


def compress_picture(
    picture: Picture, options: CompressOptions, may_be_blank: bool = False, note: str = ""
) -> Compressed:
    """A picture with no visible pixel is an error unless it `may_be_blank`, as a frame may.

    `note`, hex digits such as a fingerprint, is stored in the file.
    """
    color, alpha = picture.color, picture.alpha
    if color.dtype.kind == "f":
        raise ImgquantError(
            f"{color.dtype} values cannot be compressed: convert them to uint8 or uint16 first"
        )
    height, width, channels = np.atleast_3d(picture.pixels).shape
    if max(height, width) > MAX_SIDE:
        raise ImgquantError(f"a side of an .ivq image has at most {MAX_SIDE:,} pixels")
    sections = describing_sections(picture.profile, picture.metadata)
    if note:
        sections.append((b"F", bytes.fromhex(note)))
    visible = None
    if alpha is not None:
        sections.append((b"A", pack_rows(alpha)))
        if not alpha.any():
            if not may_be_blank:
                raise NoPixelsError("no pixel is left: all are transparent")
            color = np.zeros_like(color)
        elif not alpha.all():
            visible = alpha > 0

    file = Container(
        VERSION, options.mode, width, height, channels, 8 * color.itemsize, 0, 0, sections
    )
    if options.mode == "blocks":
        codewords, block = options.codewords or 200, options.block or (2, 2)
        coded = blockmode.encode(color, visible, codewords, block, options.seed)
    else:
        coded = _to_target(color, visible, options, len(file.to_bytes()))
    data = replace(
        file,
        psnr=_quality(coded.squared_error, color, visible),
        entropy_bpp=coded.index_bits / (height * width),
        sections=sections + coded.sections,
    ).to_bytes()
    header = info(data)
    return Compressed(data, header.bpp, header.nominal_bpp, header.entropy_bpp, header.psnr)


def _quality(error: int, color: Array, visible: Array | None) -> float:
    pixels = color[..., 0].size if visible is None else np.count_nonzero(visible)
    return to_psnr(error / max(1, color.shape[2] * pixels), peak_value(color))


def _to_target(
    color: Array, visible: Array | None, options: CompressOptions, overhead: int
) -> Coded:
    """`overhead` is the bytes that the rest of the file takes."""
    encoder = Encoder(color, visible)
    if options.psnr is not None:
        return encoder.to_error(peak_value(color) ** 2 / 10 ** (options.psnr / 10)).coded()
    pixels = color[..., 0].size
    limit = options.byte_limit(pixels)
    trial = encoder.to_size(limit - overhead)
    if (smallest := trial.size + overhead) > limit:
        rate = math.ceil(smallest * 8e4 / pixels) / 1e4
        raise ImgquantError(
            f"it cannot fit in {limit:,} bytes: the least is {smallest:,} bytes, or {rate} bpp"
        )
    return trial.coded()
