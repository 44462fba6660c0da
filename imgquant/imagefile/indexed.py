"""Writing the smallest palette PNG or APNG that given indices allow."""

import struct
import zlib
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias, cast

import imagecodecs
import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.imagefile import png
from imgquant.imagefile.animation import Patch, Timing, used_entries

Chunk: TypeAlias = tuple[bytes, bytes]

INDEXED = 3
_MOST_TICKS = 0xFFFF
# libdeflate's best level saves a few percent, and takes several times as long.
_BEST_LEVEL, _QUICK_LEVEL, _QUICK_FROM_PIXELS = 12, 9, 1 << 23


def encode_patches(
    patches: Sequence[Patch], palette: Array, timing: Timing | None, chunks: list[Chunk]
) -> bytes:
    """A PNG of one patch or, with `timing`, an APNG. The first patch is a whole frame.

    `palette` (k, 4) is RGBA, with translucent colours first. Those that are unused are dropped.
    """
    is_used = used_entries(patches)[: len(palette)]
    numbers = (np.cumsum(is_used) - 1).astype(np.uint8)
    pixels = sum(patch.indices.size for patch in patches)
    level = _QUICK_LEVEL if pixels > _QUICK_FROM_PIXELS else _BEST_LEVEL

    def at_depth(depth: int) -> bytes:
        def deflate(frame: int, _: int) -> bytes:
            lines = packed_lines(numbers[patches[frame].indices], depth)
            return bytes(imagecodecs.deflate_encode(cast(bytes, lines.ravel().data), level=level))

        streams = map_chunks(deflate, len(patches), 1)
        return encode_streams(patches, streams, depth, palette[is_used], timing, chunks)

    # Packing pixels into bytes saves bits, but hides the matches that start within a byte.
    least = least_depth(int(is_used.sum()))
    return min(map(at_depth, sorted({least, 8})), key=len)


def encode_streams(
    patches: Sequence[Patch],
    streams: Sequence[bytes],
    depth: int,
    palette: Array,
    timing: Timing | None,
    chunks: list[Chunk],
) -> bytes:
    """As `encode_patches`, given the zlib stream of each one's lines at `depth` bits a pixel."""
    height, width = patches[0].indices.shape
    header = struct.pack(">IIBB3x", width, height, depth, INDEXED)
    chunks = [(b"IHDR", header), *chunks, (b"PLTE", palette[:, :3].tobytes())]
    if alphas := palette[:, 3].tobytes().rstrip(b"\xff"):
        chunks.append((b"tRNS", alphas))
    chunks += _frames(patches, streams, timing) if timing else [(b"IDAT", streams[0])]
    return join_chunks(chunks)


def join_chunks(chunks: Sequence[Chunk]) -> bytes:
    """The PNG file that has these chunks, and then its end."""
    parts = [png.MAGIC]
    for kind, body in [*chunks, (b"IEND", b"")]:
        parts += [len(body).to_bytes(4), kind, body, zlib.crc32(body, zlib.crc32(kind)).to_bytes(4)]
    return b"".join(parts)


def _frames(patches: Sequence[Patch], streams: Sequence[bytes], timing: Timing) -> list[Chunk]:
    chunks = [(b"acTL", struct.pack(">II", len(patches), timing.plays))]
    for frame, (patch, stream, delay) in enumerate(
        zip(patches, streams, timing.delays, strict=True)
    ):
        if max(delay.numerator, delay.denominator) > _MOST_TICKS:
            delay = min(delay.limit_denominator(1), Fraction(_MOST_TICKS))
        control = struct.pack(
            ">5I2HxB", max(2 * frame - 1, 0), *patch.indices.shape[::-1], *patch.corner[::-1],
            delay.numerator, delay.denominator, patch.is_overlay,
        )  # fmt: skip
        data = (b"fdAT", (2 * frame).to_bytes(4) + stream) if frame else (b"IDAT", stream)
        chunks += [(b"fcTL", control), data]
    return chunks


def least_depth(colors: int) -> int:
    return next(bits for bits in (1, 2, 4, 8) if colors <= 1 << bits)


def packed_lines(indices: Array, depth: int) -> Array:
    """The unfiltered rows of a PNG, each after its filter byte."""
    per_byte = 8 // depth
    lines = np.zeros((len(indices), 1 + -(-indices.shape[1] // per_byte)), np.uint8)
    for slot in range(per_byte):
        column = indices[:, slot::per_byte]
        lines[:, 1 : 1 + column.shape[1]] |= column << np.uint8(8 - depth * (slot + 1))
    return lines
