"""Reading an .ivq file."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from imgquant._types import Array
from imgquant.codec import blockmode
from imgquant.codec.container import MAGIC, VERSION, Container, unpack_rows
from imgquant.codec.wavelet import mode as wavelet
from imgquant.errors import naming, whole_number
from imgquant.imagefile.picture import MAX_PIXELS, Picture, check_size, with_alpha
from imgquant.imagefile.profiles import describes
from imgquant.imagefile.read import Source, open_input

_PARTS = {
    b"P": "profile",
    b"M": "metadata",
    b"F": "fingerprint",
    b"A": "alpha",
    b"B": "codebook",
    b"W": "parameters",
    b"I": "indices",
}


@dataclass(frozen=True, eq=False)
class Info:
    """What an .ivq file holds.

    Attributes:
        channels: 1 to 4, alpha included.
        depth: Bits per sample.
        codebook: (codewords, h, w, C). In the wavelet mode these are magnitudes, in steps.
        bpp, nominal_bpp, entropy_bpp, psnr: As `compress` reported them.
        parts: The bytes that each part of the file takes; they add up to `size`.
        profile: The ICC profile of the stored values; None means sRGB.
        date, dpi: The capture date and the resolution of the original.
    """

    version: int
    mode: str
    width: int
    height: int
    channels: int
    depth: int
    block: tuple[int, int]
    codewords: int
    size: int
    bpp: float
    nominal_bpp: float
    entropy_bpp: float
    psnr: float
    parts: dict[str, int]
    date: str | None
    dpi: tuple[float, float] | None
    profile: bytes | None = field(repr=False)
    codebook: Array = field(repr=False)


def decompress(data: Source, *, max_pixels: int = MAX_PIXELS) -> Array:
    """The stored values (H, W[, C]) of an .ivq file, given as its bytes or its path.

    Their colour profile, if they have one, is `info(data).profile`. An image of more than
    `max_pixels` is refused before memory is taken for it.
    """
    return decode_picture(data, max_pixels).pixels


def decode_picture(data: Source, max_pixels: int = MAX_PIXELS) -> Picture:
    with _bytes_of(data) as content:
        container = Container.parse(content)
        check_size(container.width, container.height, whole_number("max_pixels", max_pixels, 1))
        alpha = None
        if container.channels in (2, 4):
            size = container.height, container.width
            alpha = unpack_rows(container.one(b"A"), size, container.dtype)
        color = (blockmode if container.mode == "blocks" else wavelet).decode(container)
        if alpha is not None:
            color *= (alpha > 0)[..., None]
        profile = container.profile
        profile = profile if describes(profile, color.shape[2]) else None
        return Picture(with_alpha(color, alpha), profile, container.metadata)


def info(data: Source) -> Info:
    """Check an .ivq file, given as its bytes or its path, and describe it without decoding it."""
    with _bytes_of(data) as content:
        file = Container.parse(content)
        if file.mode == "blocks":
            book = blockmode.Codebook.parse(file)
            words, nominal = book.words, math.log2(book.asked) / math.prod(book.block)
        else:
            wavelet.Parameters.parse(file)
            words, nominal = wavelet.codebook(), 2.0 * file.color_channels
        parts: Counter[str] = Counter()
        for tag, body in file.sections:
            parts[_PARTS.get(tag, "other")] += len(body)
        return Info(
            version=VERSION,
            mode=file.mode,
            width=file.width,
            height=file.height,
            channels=file.channels,
            depth=file.depth,
            block=(words.shape[1], words.shape[2]),
            codewords=len(words),
            size=len(content),
            bpp=len(content) * 8 / (file.width * file.height),
            nominal_bpp=nominal,
            entropy_bpp=file.entropy_bpp,
            psnr=file.psnr,
            parts={"header": len(content) - parts.total(), **parts},
            date=file.metadata.date,
            dpi=file.metadata.dpi,
            profile=file.profile,
            codebook=words,
        )


def read_ivq(source: Source) -> bytes:
    """A file's bytes; only the first few if they show that it is something else."""
    with open_input(source) as stream:
        start = stream.read(len(MAGIC))
        return start + stream.read() if start == MAGIC else start


@contextmanager
def _bytes_of(data: Source) -> Iterator[bytes]:
    with naming(data):
        yield read_ivq(data)
