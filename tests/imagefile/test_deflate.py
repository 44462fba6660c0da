import zlib

import numpy as np
import pytest

from imgquant.imagefile.deflate import MAX_MATCH, WINDOW, encode_tokens, zlib_stream


def expanded(tokens):
    content = bytearray()
    for length, value in tokens:
        for _ in range(length):
            content.append(value if length == 1 else content[-value])
    return bytes(content)


def through_zlib(*pieces):
    content = b"".join(map(expanded, pieces))
    deflated = [encode_tokens(np.array(tokens, np.int32)) for tokens in pieces]
    stream = zlib_stream(deflated, np.frombuffer(content, np.uint8))
    assert zlib.decompress(stream) == content
    return stream


def test_every_length_and_distance(rng):
    literals = [(1, value) for value in rng.integers(256, size=WINDOW).tolist()]
    lengths = [(length, 1) for length in range(3, MAX_MATCH + 1)]
    through_zlib(literals + lengths + [(3, distance) for distance in range(1, WINDOW + 1)])


@pytest.mark.parametrize("count", range(1, 10))
def test_pieces_join_wherever_in_a_byte_they_end(count):
    through_zlib([(1, 7)] * count, [(1, 0), (5, 1)], [(1, 255)])


def test_codes_are_limited_to_15_bits():
    counts = [1, 2]
    while len(counts) < 17:  # Fibonacci's numbers make the deepest tree.
        counts.append(counts[-1] + counts[-2])
    through_zlib([(1, value) for value, count in enumerate(counts) for _ in range(count)])


def test_codes_are_as_short_as_zlibs(rng):
    values = rng.geometric(0.1, 7000).clip(max=255).astype(np.uint8)
    peer = zlib.compressobj(9, strategy=zlib.Z_HUFFMAN_ONLY)
    size = len(peer.compress(values.tobytes()) + peer.flush())
    assert len(through_zlib([(1, value) for value in values.tolist()])) <= size + 16
