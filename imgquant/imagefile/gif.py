"""Writing a GIF, with an LZW dictionary that a caller can look into as it grows."""

import struct
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel
from imgquant._types import Array
from imgquant.imagefile.animation import Patch, Timing
from imgquant.imagefile.deflate import put_bits

MAX_CODES = 4096
NO_CODE = -1

_KEEP, _WIPE = 1, 2  # What becomes of a frame's area before the next one.
_HAS_PALETTE = 0xF0
_BLOCK_BYTES = 255


class Dictionary(NamedTuple):
    """LZW's strings as a tree. Codes below `roots` are single indices; the next two are signals.

    Attributes:
        child, sibling: (MAX_CODES,) each string's first extension, and its parent's next one.
        last: (MAX_CODES,) each string's last index.
        state: The code of the string that has been read so far, and the next free code.
    """

    roots: int
    child: Array
    sibling: Array
    last: Array
    state: Array

    @classmethod
    def empty(cls, colors: int) -> Self:
        roots = 1 << _index_bits(colors)
        child, sibling = np.full((2, MAX_CODES), NO_CODE, np.int32)
        last = np.arange(MAX_CODES, dtype=np.int32)
        return cls(roots, child, sibling, last, np.array([NO_CODE, roots + 2]))


@inline
def extension(dictionary: Dictionary, code: int, index: int) -> int:
    """The code for string `code` followed by `index`, or NO_CODE."""
    found = NO_CODE if code == NO_CODE else dictionary.child[code]
    while found != NO_CODE and dictionary.last[found] != index:
        found = dictionary.sibling[found]
    return found


@kernel
def feed(dictionary: Dictionary, index: int) -> int:
    """Read one more index. Returns the code of the string that this ends, or NO_CODE."""
    code, free = dictionary.state[0], dictionary.state[1]
    longer = extension(dictionary, code, index)
    dictionary.state[0] = index if longer == NO_CODE else longer
    if longer != NO_CODE or code == NO_CODE:
        return NO_CODE
    if free == MAX_CODES:
        for root in range(dictionary.roots):
            dictionary.child[root] = NO_CODE
        dictionary.state[1] = dictionary.roots + 2
    else:
        dictionary.child[free], dictionary.last[free] = NO_CODE, index
        dictionary.sibling[free], dictionary.child[code] = dictionary.child[code], free
        dictionary.state[1] = free + 1
    return code


def encode_gif(
    patches: Sequence[Patch], palette: Array, timing: Timing | None, comments: Sequence[str]
) -> bytes:
    """The first patch is a whole frame. Of `palette` (k, 4) RGBA, only entry 0 may be clear."""
    height, width = patches[0].indices.shape
    bits, has_clear = _index_bits(len(palette)), palette[0, 3] == 0
    parts = [
        b"GIF89a" + struct.pack("<HHB2x", width, height, _HAS_PALETTE | (bits - 1)),
        palette[:, :3].tobytes().ljust(3 << bits, b"\0"),
    ]
    if timing and timing.plays != 1:
        repeats = struct.pack("<BH", 1, max(timing.plays - 1, 0))
        parts.append(b"!\xff\x0bNETSCAPE2.0" + _blocks(repeats))
    parts += [b"!\xfe" + _blocks(comment.encode()) for comment in comments]
    for frame, patch in enumerate(patches):
        flags = ((_WIPE if patch.is_wiped else _KEEP) << 2) | int(has_clear)
        delay = round(100 * timing.delays[frame]) if timing else 0
        parts += [
            b"!\xf9" + _blocks(struct.pack("<BHx", flags, delay)),
            b"," + struct.pack("<4HxB", *patch.corner[::-1], *patch.indices.shape[::-1], bits),
            _blocks(_lzw(patch.indices, len(palette))),
        ]
    return b"".join([*parts, b";"])


def _index_bits(colors: int) -> int:
    return max(2, (colors - 1).bit_length())


def _blocks(data: bytes) -> bytes:
    pieces = (data[at : at + _BLOCK_BYTES] for at in range(0, len(data), _BLOCK_BYTES))
    return b"".join(bytes([len(piece)]) + piece for piece in pieces) + b"\0"


def _lzw(indices: Array, colors: int) -> bytes:
    out = np.empty(2 * indices.size + 8, np.uint8)
    size = _write(indices.ravel(), Dictionary.empty(colors), np.zeros(2, np.int64), out)
    return out[:size].tobytes()


@inline
def _code_bits(free: int) -> int:
    """The decoder learns each string one code late, so it knows the codes below `free`."""
    bits = 3
    while free > 1 << bits and bits < 12:
        bits += 1
    return bits


@kernel
def _write(indices: Array, dictionary: Dictionary, pending: Array, out: Array) -> int:
    restart, end, state = dictionary.roots, dictionary.roots + 1, dictionary.state
    size = put_bits(restart, _code_bits(state[1]), pending, out, i64(0))
    for at in range(len(indices)):
        free = state[1]
        code = feed(dictionary, i64(indices[at]))
        if code != NO_CODE:
            size = put_bits(code, _code_bits(free), pending, out, size)
            if free == MAX_CODES:
                size = put_bits(restart, _code_bits(free), pending, out, size)
    size = put_bits(state[0], _code_bits(state[1]), pending, out, size)
    return put_bits(end, _code_bits(state[1] + 1) + 7, pending, out, size)
