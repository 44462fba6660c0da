"""Describing an .ivq file. Nothing here needs Numba, so that it starts quickly."""

import math
from collections import Counter
from dataclasses import dataclass, field

from imgquant._types import Array
from imgquant.codec.codebook import Codebook
from imgquant.codec.container import Container, bytes_of
from imgquant.codec.wavelet.parameters import Parameters
from imgquant.codec.wavelet.tables import shipped
from imgquant.imagefile.read import Source

_PARTS = {
    b"P": "profile",
    b"M": "metadata",
    b"F": "fingerprint",
    b"A": "alpha",
    b"B": "codebook",
    b"W": "parameters",
    b"S": "maps",
    b"N": "maps",
    b"I": "indices",
}


@dataclass(frozen=True, eq=False)
class Info:
    """What an .ivq file holds.

    Attributes:
        channels: 1 to 4, alpha included.
        depth: Bits per sample.
        codebook: (codewords, h, w, C). In the wavelet mode these are magnitudes, in steps: the
            first of the eight codebooks of version 2.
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


def info(data: Source) -> Info:
    """Check an .ivq file, given as its bytes or its path, and describe it without decoding it."""
    with bytes_of(data) as content:
        file = Container.parse(content)
        if file.mode == "blocks":
            book = Codebook.parse(file)
            words, nominal = book.words, math.log2(book.asked) / math.prod(book.block)
        else:
            Parameters.parse(file)
            words, nominal = (
                shipped(file.version).codebook[0].reshape(-1, 2, 2, 1) / 256,
                2.0 * file.color_channels,
            )
        parts: Counter[str] = Counter()
        for tag, body in file.sections:
            parts[_PARTS.get(tag, "other")] += len(body)
        return Info(
            version=file.version,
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
