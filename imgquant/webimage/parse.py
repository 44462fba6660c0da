"""Choosing a PNG's indices for their error and their Deflate bits together."""

from typing import NamedTuple

import numpy as np

from imgquant._kernels.lanes import LANES
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.imagefile.deflate import (
    DISTANCE_SYMBOL,
    EXTRA_BITS,
    LENGTH_SYMBOL,
    MAX_MATCH,
    MIN_MATCH,
    WINDOW,
    encode_tokens,
    zlib_stream,
)
from imgquant.webimage.palette import Palette
from imgquant.webimage.paths import FAR, Search, new_stripe, parse_band
from imgquant.webimage.source import Source
from imgquant.webimage.space import AXES, OPAQUE, embed
from imgquant.webimage.targets import bands, diffusion_for


class _Effort(NamedTuple):
    """How widely to search.

    Attributes:
        groups: Of LANES places to copy from: so many rows up, and starting so far to the right.
        periods: Distances from 1 to this are also tried as matches that overlap themselves.
        chain: So many places anywhere in the window, where the source is much the same, are tried.
        lag: A literal that is no more bits behind the best path is tried as the start of a run.
    """

    groups: tuple[tuple[int, int], ...]
    periods: int
    chain: int
    lag: float


_NEAREST_GROUPS = ((1, -16), (2, -16), (0, -32))
_PHOTO = _Effort((*_NEAREST_GROUPS, (1, -48), (1, 16)), 1, 0, 8.0)
# Letters and icons recur far apart.
_GRAPHIC = _Effort((*_PHOTO.groups, (3, -16), (4, -16)), 2, 16, 8.0)
_LARGE_PHOTO = _Effort(_NEAREST_GROUPS, 1, 0, 0.0)  # A few percent more bytes, for far less work.
_LARGE_GRAPHIC = _GRAPHIC._replace(groups=_NEAREST_GROUPS)
_LARGE_PIXELS = 1 << 21
_PIXELS_PER_STRIPE = 1 << 20  # Stripes are parsed apart, on threads, and share no matches.

# The bits of Huffman codes, besides log2 of the colours or of the length. Fixed guesses do better
# than the codes so far, which entrench early habits.
_LITERAL_BITS, _LENGTH_BITS, _DISTANCE_BITS = 0.75, 3.0, 4.0


def parse(source: Source, palette: Palette, price: float, deflated: bool) -> tuple[Array, bytes]:
    """PNG's lines (H, 1 + W) for `source` and, if it is to be `deflated`, their zlib stream."""
    height, width = source.pixels.shape
    search = _plan(source, palette, price)
    lines = np.zeros((height, 1 + width), np.uint8)

    def work(start: int, stop: int) -> bytes:
        stripe, row = new_stripe(lines[start:stop], int(search.groups[:, 0].max()) + 1)
        blocks = []
        for top, vectors, weights in bands(source, palette, start, stop):
            tokens = np.empty((weights.size + len(weights), 2), np.int32)
            pixels = source.pixels[top : top + len(weights)]
            count = parse_band(search, stripe, row, pixels, vectors, weights, top - start, tokens)
            blocks.append(tokens[:count].copy())
        return encode_tokens(np.concatenate(blocks)) if deflated else b""

    stripes = 2 * -(-source.pixels.size // (2 * _PIXELS_PER_STRIPE))
    rows = height if source.pixels.size <= _PIXELS_PER_STRIPE else -(-height // stripes)
    pieces = map_chunks(work, height, rows)
    return lines, zlib_stream(pieces, lines) if deflated else b""


def _plan(source: Source, palette: Palette, price: float) -> Search:
    line, k = source.pixels.shape[1] + 1, len(palette.colors)
    planes = np.full((AXES, -(-k // LANES) * LANES), FAR, np.float32)
    planes[:, :k] = embed(palette.colors)

    lengths = np.arange(MAX_MATCH + 1).clip(MIN_MATCH)
    length_bits = _LENGTH_BITS + np.log2(lengths / MIN_MATCH) + EXTRA_BITS[LENGTH_SYMBOL]
    length_bits[:MIN_MATCH], length_bits[MAX_MATCH] = np.inf, _LENGTH_BITS + 1
    distance_bits = (_DISTANCE_BITS + EXTRA_BITS.astype(np.float32))[DISTANCE_SYMBOL]
    distance_bits[0] = np.inf

    if source.is_graphic:  # Flat areas take little time, so it counts as large later.
        effort = _LARGE_GRAPHIC if source.pixels.size > 4 * _LARGE_PIXELS else _GRAPHIC
    else:
        effort = _LARGE_PHOTO if source.pixels.size > _LARGE_PIXELS else _PHOTO
    groups = np.array([(up, right) for up, right in effort.groups if up * line - right <= WINDOW])
    distances = groups[:, :1] * line - groups[:, 1:] - np.arange(LANES)
    return Search(
        planes.T.copy(), planes.ravel(), bool(palette.colors.min() < OPAQUE), float(price),
        diffusion_for(source), groups, distance_bits[distances.clip(0)],
        float(np.log2(k) + _LITERAL_BITS), length_bits.astype(np.float32), distance_bits,
        effort.periods, effort.chain, effort.lag,
    )  # fmt: skip
