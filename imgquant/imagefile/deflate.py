"""Writing Deflate (RFC 1951) from matches that the caller has already chosen.

A compression library would have to search for them again, which takes longer than choosing them.
A token is a row (length, value) of int32: a literal byte has length 1, and a match has its
distance for a value.
"""

import zlib
from collections.abc import Iterable

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._types import Array

MIN_MATCH = 3
MAX_MATCH = 258
WINDOW = 32768

# One row of counts or code lengths holds both alphabets: literals and lengths, then distances.
END_OF_BLOCK = 256
FIRST_DISTANCE = 286
SYMBOLS = FIRST_DISTANCE + 30

_LENGTH_BITS = np.array([0] * 8 + [bits for bits in range(1, 6) for _ in range(4)] + [0])
_DISTANCE_BITS = np.maximum(np.arange(30) // 2 - 1, 0)
EXTRA_BITS = np.concatenate([np.zeros(END_OF_BLOCK + 1, np.int64), _LENGTH_BITS, _DISTANCE_BITS])

_LEAST_LENGTH = np.append(MIN_MATCH + np.cumsum(np.append(0, 1 << _LENGTH_BITS[:-2])), MAX_MATCH)
_LEAST_DISTANCE = 1 + np.cumsum(np.append(0, 1 << _DISTANCE_BITS[:-1]))
_LEAST = np.concatenate([np.arange(END_OF_BLOCK + 1), _LEAST_LENGTH, _LEAST_DISTANCE])
# The symbol of each length and of each distance.
LENGTH_SYMBOL = END_OF_BLOCK + _LEAST_LENGTH.searchsorted(np.arange(MAX_MATCH + 1), "right")
DISTANCE_SYMBOL = (
    FIRST_DISTANCE - 1 + _LEAST_DISTANCE.searchsorted(np.arange(WINDOW + 1), "right")
).astype(np.uint16)

_HEADER_ORDER = np.array([16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])
_REPEAT, _FEW_ZEROS, _MANY_ZEROS = 16, 17, 18
# Each block has its own Huffman codes, which fit its part of an image but take 150 bytes.
_TOKENS_PER_BLOCK = 8000
_MAX_HEADER_BYTES = 600
_MAX_TOKEN_BYTES = 6


def encode_tokens(all_tokens: Array) -> bytes:
    """Blocks of Deflate for `all_tokens` (n, 2), which end on a whole byte."""
    parts, pending = [], np.zeros(2, np.int64)
    for tokens in np.array_split(all_tokens, len(all_tokens) // _TOKENS_PER_BLOCK + 1):
        counts = np.zeros(SYMBOLS, np.int64)
        _count(tokens, DISTANCE_SYMBOL, counts)
        counts[END_OF_BLOCK] = 1
        alphabets = [_huffman(part, 15) for part in np.split(counts, [FIRST_DISTANCE])]
        lengths, codes = np.hstack(alphabets)
        out = np.empty(_MAX_HEADER_BYTES + _MAX_TOKEN_BYTES * len(tokens), np.uint8)
        size = _write(_header(lengths), tokens, lengths, codes, DISTANCE_SYMBOL, pending, out)
        parts.append(out[:size].tobytes())
    # An empty stored block pads to a byte, so that pieces made apart can be joined.
    waiting, count = pending.tolist()
    return b"".join([*parts, waiting.to_bytes((count + 3 + 7) // 8, "little"), b"\0\0\xff\xff"])


def zlib_stream(pieces: Iterable[bytes], content: Array) -> bytes:
    """Join the results of `encode_tokens`, which together decode to the bytes of `content`."""
    last_block = b"\3\0"
    return b"".join([b"\x78\xda", *pieces, last_block, zlib.adler32(content.data).to_bytes(4)])


def _huffman(counts: Array, limit: int) -> Array:
    """(2, n): the length of each symbol's code, at most `limit`, and its bits, first bit lowest."""
    counts = counts.copy()
    counts[np.flatnonzero(counts == 0)[: max(0, 2 - np.count_nonzero(counts))]] = 1
    order = np.argsort(counts, kind="stable")[-np.count_nonzero(counts) :]
    table = np.zeros((2, len(counts)), np.int64)
    _build_codes(counts, order, limit, np.empty((2, 2 * len(order)), np.int64), table)
    return table


def _header(lengths: Array) -> Array:
    """The fields (n, 2), each a value and its bits, that describe a block's code `lengths`."""
    runs = np.empty((SYMBOLS, 3), np.int64)
    runs = runs[: _run_lengths(lengths, runs)]
    widths, codes = _huffman(np.bincount(runs[:, 0], minlength=len(_HEADER_ORDER)), 7)
    opening = [(0b100, 3), (FIRST_DISTANCE - 257, 5), (30 - 1, 5), (len(_HEADER_ORDER) - 4, 4)]
    symbols, extras, extra_widths = runs.T
    coded = codes[symbols] | (extras << widths[symbols]), widths[symbols] + extra_widths
    described = [(width, 3) for width in widths[_HEADER_ORDER].tolist()]
    return np.ascontiguousarray(np.vstack([opening + described, np.transpose(coded)]))


@kernel
def _count(tokens: Array, distance_symbol: Array, counts: Array) -> None:
    for token in range(len(tokens)):
        length, value = u(tokens[token, 0]), u(tokens[token, 1])
        if length == 1:
            counts[value] += 1
        else:
            counts[LENGTH_SYMBOL[length]] += 1
            counts[distance_symbol[value]] += 1


@kernel
def _build_codes(counts: Array, order: Array, limit: int, tree: Array, table: Array) -> None:
    """Huffman's method with two queues. While the tree is too deep, rare symbols count for more."""
    leaves, weights, links = len(order), tree[0], tree[1]
    floor, deepest = 1, limit + 1
    while deepest > limit:
        for leaf in range(leaves):
            weights[leaf] = max(counts[order[leaf]], floor)
        leaf, inner = 0, leaves
        for node in range(leaves, 2 * leaves - 1):
            weights[node] = 0
            for _ in range(2):
                if leaf < leaves and (inner == node or weights[leaf] <= weights[inner]):
                    child, leaf = leaf, leaf + 1
                else:
                    child, inner = inner, inner + 1
                weights[node] += weights[child]
                links[child] = node
        links[2 * leaves - 2] = 0
        for node in range(2 * leaves - 3, -1, -1):  # Each link to a parent becomes a depth.
            links[node] = links[links[node]] + 1
        floor, deepest = 2 * floor, links[0]
    for leaf in range(leaves):
        table[0, order[leaf]] = links[leaf]
    code = 0
    for length in range(1, deepest + 1):
        for symbol in range(len(counts)):
            if table[0, symbol] == length:
                for bit in range(length):
                    table[1, symbol] |= ((code >> bit) & 1) << (length - 1 - bit)
                code += 1
        code *= 2


@kernel
def _run_lengths(lengths: Array, runs: Array) -> int:
    """Fill `runs` with a symbol, its extra value and that value's bits; return how many."""
    at = count = 0
    while at < len(lengths):
        value, same = lengths[at], 1
        while at + same < len(lengths) and lengths[at + same] == value and same < 138:
            same += 1
        if value == 0 and same >= 11:
            symbol, extra, width = _MANY_ZEROS, same - 11, 7
        elif value == 0 and same >= 3:
            symbol, extra, width = _FEW_ZEROS, same - 3, 3
        elif same >= 3 and at > 0 and lengths[at - 1] == value:
            same = min(same, 6)
            symbol, extra, width = _REPEAT, same - 3, 2
        else:
            symbol, extra, width, same = value, 0, 0, 1
        runs[count, 0], runs[count, 1], runs[count, 2] = symbol, extra, width
        at, count = at + same, count + 1
    return count


@inline
def put_bits(value: int, width: int, pending: Array, out: Array, size: int) -> int:
    """Add `width` bits after the `size` bytes of `out`, lowest first, and return the new size.

    `pending` (2,) holds the bits that do not yet fill a byte, and their number.
    """
    waiting, count = pending[0] | (value << pending[1]), pending[1] + width
    while count >= 8:
        out[u(size)] = waiting & 0xFF
        waiting, count, size = waiting >> 8, count - 8, size + 1
    pending[0], pending[1] = waiting, count
    return size


@kernel
def _write(
    header: Array, tokens: Array, lengths: Array, codes: Array, distance_symbol: Array,
    pending: Array, out: Array,
) -> int:  # fmt: skip
    size = i64(0)
    for field in range(len(header)):
        size = put_bits(header[field, 0], header[field, 1], pending, out, size)
    for token in range(len(tokens)):
        length, value = tokens[token, 0], tokens[token, 1]
        if length == 1:
            code, width = codes[value], lengths[value]
        else:
            code = width = 0
            for symbol, number in (
                (LENGTH_SYMBOL[length], length),
                (i64(distance_symbol[value]), value),
            ):
                code |= (codes[symbol] | ((number - _LEAST[symbol]) << lengths[symbol])) << width
                width += lengths[symbol] + EXTRA_BITS[symbol]
        size = put_bits(code, width, pending, out, size)
    return put_bits(codes[END_OF_BLOCK], lengths[END_OF_BLOCK], pending, out, size)
