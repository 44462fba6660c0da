"""The depth and colour space of an AVIF file, which neither of its decoders reports."""

import struct
from collections.abc import Iterator
from typing import Any

import imagecodecs

from imgquant._kernels.threads import thread_count
from imgquant._types import Array
from imgquant.imagefile import profiles
from imgquant.imagefile.picture import check_size, widen

_HIGH_DEPTH, _TWELVE_BITS = 0x40, 0x20
# The boxes that lead to the properties of items and tracks, with the bytes before their children.
_CONTAINERS = {
    b"meta": 4, b"iprp": 0, b"ipco": 0,
    b"moov": 0, b"trak": 0, b"mdia": 0, b"minf": 0, b"stbl": 0, b"stsd": 8, b"av01": 78,
}  # fmt: skip


def decode(image: Any, data: bytes) -> Array | None:
    """The current frame of Pillow's `image`, whose `info` gains the profile.

    Pillow keeps only 8 bits, and stops at 44 MP. None leaves an ordinary animation to it.
    """
    boxes = list(_boxes(memoryview(data)))
    codes = [body for kind, body in boxes if kind == b"colr" and bytes(body[:4]) == b"nclx"]
    if codes and not image.info.get("icc_profile"):
        image.info["icc_profile"] = profiles.from_code_points(*struct.unpack(">HH", codes[0][4:8]))
    # A thumbnail or gain map has a set-up too, and may be less deep.
    deep = [body[2] for kind, body in boxes if kind == b"av1C" and body[2] & _HIGH_DEPTH]
    if image.n_frames > 1 and not deep:
        return None
    if "frames" not in image.info:  # All at once: asked for one, imagecodecs overruns its buffer.
        check_size(image.width, image.height * image.n_frames)
        frames = imagecodecs.avif_decode(data, numthreads=thread_count())
        image.info["frames"] = frames.reshape(image.n_frames, image.height, image.width, -1)
    samples = image.info["frames"][image.tell()]
    if samples.itemsize == 1:
        return samples
    return widen(samples, 4095 if deep[0] & _TWELVE_BITS else 1023)


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and body of each box, at any depth."""
    while len(data) >= 8:
        (length, kind), start = struct.unpack_from(">I4s", data), 8
        if length == 1:
            length, start = int.from_bytes(data[8:16]), 16
        end = max(start, length or len(data))
        if kind in _CONTAINERS:
            yield from _boxes(data[start + _CONTAINERS[kind] : end])
        yield kind, data[start:end]
        data = data[end:]
