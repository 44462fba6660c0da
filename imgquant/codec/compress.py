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
from imgquant.codec.graphics import Survey, seems_grey, smaller_in_blocks
from imgquant.codec.info import info
from imgquant.codec.wavelet import targets
from imgquant.errors import ImgquantError, NoPixelsError
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import ImageLike, as_picture
from imgquant.imagefile.write import encode_preview
from imgquant.options.compress import CompressOptions
from imgquant.quality import peak_value
from imgquant.quality import psnr as to_psnr

# A palette's errors lie in bands and patches, which show more than the wavelets' errors do. To look
# as good, it may have only this share of their squared error.
_PALETTE_ERROR_SHARE = 0.1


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
    quality: float | None = None,
    psnr: float | None = None,
    bpp: float | None = None,
    size: int | None = None,
    seed: int = 0,
    alpha: bool | None = None,
) -> Compressed:
    """Compress an image with a K-Means codebook of blocks.

    By default the blocks are of pixels, as in the lecture, and an image with no more distinct
    blocks than `codewords` comes back exactly. Given a target, they are of wavelet coefficients,
    which takes far fewer bytes, unless the image is a graphic that blocks of pixels suit better.
    Depth, alpha and the colour profile are kept as they are.

    Args:
        image: An array (H, W[, C]) of 8 or 16 bits, a Pillow image or a path.
        codewords: The size of the codebook, from 1 to 4,096; by default 200.
        block: The height and width of a block, each from 1 to 16; by default (2, 2).
        quality: A target, and the one for photos: how good it looks, from 0 to 100. It is near the
            SSIMULACRA 2 score of a typical photo, and 100 is lossless.
        psnr: A target: at least so many dB, in what decodes.
        bpp, size: A target: at most so many bits per pixel, or bytes, with the best looks.
        seed: For fitting the codebook, and so not with a target.
        alpha: Whether the last of an array's two or four channels is alpha.
    """
    options = CompressOptions(
        codewords=codewords, block=block, quality=quality, psnr=psnr, bpp=bpp, size=size, seed=seed
    )
    picture = as_picture(image, alpha)
    return compress_picture(picture, options, note=fingerprint(picture, options))


def compress_picture(
    picture: Picture, options: CompressOptions, may_be_blank: bool = False, note: str = ""
) -> Compressed:
    """A picture with no visible pixel is an error unless it `may_be_blank`, as a frame may.

    `note`, hex digits such as a fingerprint, is stored in the file.
    """
    _check_storable(picture)
    color, alpha = picture.color, picture.alpha
    height, width, channels = np.atleast_3d(picture.pixels).shape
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

    # Colours that nobody sees must not set the peak.
    peak = int(peak_value(color if visible is None or color.itemsize == 1 else color[visible]))
    samples = color.shape[2] * (height * width if visible is None else np.count_nonzero(visible))
    file = Container(VERSION, "blocks", width, height, channels, 8 * color.itemsize, 0, 0, sections)
    if not options.has_target:
        codewords, block = options.codewords or 200, options.block or (2, 2)
        coded = blockmode.encode(color, visible, codewords, block, options.seed)
    elif options.psnr is not None:
        limit = peak**2 / 10 ** (options.psnr / 10)
        coded = targets.to_error(color, visible, limit)
        coded = smaller_in_blocks(color, visible, limit * samples, coded.size) or coded
    elif options.quality is not None:
        coded = targets.to_quality(color, visible, peak, options.quality)
        error = coded.squared_error * _PALETTE_ERROR_SHARE
        coded = smaller_in_blocks(color, visible, error, coded.size) or coded
    else:
        limit, overhead = options.byte_limit(height * width), len(file.to_bytes())
        coded = _to_size(color, visible, peak, limit, overhead)
    data = replace(
        file,
        version=coded.version,
        mode=coded.mode,
        psnr=to_psnr(coded.squared_error / samples, peak),
        entropy_bpp=coded.index_bits / (height * width),
        sections=sections + coded.sections,
    ).to_bytes()
    header = info(data)
    return Compressed(data, header.bpp, header.nominal_bpp, header.entropy_bpp, header.psnr)


def would_gain_from_quality(picture: Picture, options: CompressOptions) -> bool:
    """Whether this is a colour photo, and no option was given to compress it with."""
    color = picture.color
    return not (options.changes() or seems_grey(color) or Survey.of(color, None).is_graphic)


def _check_storable(picture: Picture) -> None:
    color = picture.color
    if picture.is_bands:
        raise ImgquantError(
            f"its {color.shape[2]} bands cannot be compressed: an .ivq file holds grey or RGB"
        )
    if color.dtype.kind == "f":
        raise ImgquantError(
            f"{color.dtype} values cannot be compressed: convert them to uint8 or uint16 first"
        )
    if picture.alpha_is_mask:
        raise ImgquantError("its no-data pixels cannot be kept: an .ivq file has no such value")
    if max(color.shape[:2]) > MAX_SIDE:
        raise ImgquantError(f"a side of an .ivq image has at most {MAX_SIDE:,} pixels")


def _to_size(color: Array, visible: Array | None, peak: int, limit: int, overhead: int) -> Coded:
    """`overhead` is the bytes of the `limit` that the rest of the file takes."""
    coded = targets.to_size(color, visible, peak, limit - overhead)
    to_beat = max(coded.size, limit - overhead + 1) if coded.squared_error else coded.size
    coded = smaller_in_blocks(color, visible, 0, to_beat) or coded
    if (smallest := coded.size + overhead) > limit:
        rate = math.ceil(smallest * 8e4 / color[..., 0].size) / 1e4
        raise ImgquantError(
            f"it cannot fit in {limit:,} bytes: the least is {smallest:,} bytes, or {rate} bpp"
        )
    return coded
