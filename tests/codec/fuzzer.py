"""Decodes damaged files, for FUZZ_SECONDS or more. test_damage.py runs it with bounds checks."""

import json
import os
import struct
import time
import zlib
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import imgquant as iq
from imgquant._kernels.compile import kernel
from imgquant.codec.container import Container

FILES = {
    path.name: path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("golden/*.ivq"))
}


def sealed(body):
    return bytes(body) + struct.pack("<I", zlib.crc32(body))


def mutated(data, rng):
    """A file with its checksum repaired, so that the damage gets as far as it can."""
    file = Container.parse(data)
    sections = list(file.sections)
    at = rng.integers(len(sections)) if rng.random() < 0.5 else len(sections) - 1
    tag, body = sections[at][0], bytearray(sections[at][1])
    match rng.integers(8):
        case 0:
            raw = bytearray(data[:-4])
            raw[rng.integers(min(len(raw), 64))] = rng.integers(256)
            return sealed(raw)
        case 1:
            sizes = rng.choice([1, 2, 3, file.width, file.height + 1, 255, 700], 2)
            file = replace(file, width=int(sizes[0]), height=int(sizes[1]))
        case 2:
            file = replace(file, channels=int(rng.integers(1, 5)), depth=int(rng.choice([8, 16])))
        case 3:
            body = body[: rng.integers(len(body))] + rng.bytes(rng.choice([0, 1, 50, 9000]))
        case 4:
            body = body[: rng.integers(len(body))] + bytes([rng.choice([0, 255])]) * 3000
        case 5:
            file = replace(file, version=3 - file.version)
        case _:
            for _ in range(rng.integers(1, 5)):
                body[rng.integers(len(body))] = rng.integers(256)
    sections[at] = tag, bytes(body)
    return replace(file, sections=sections).to_bytes()


@kernel
def element(array, index):
    return array[index]


def main():
    with pytest.raises(IndexError):  # Or else bounds checks are off, and overruns pass unseen.
        element(np.zeros(2)[:1], 1)
    rng, files = np.random.default_rng(0), list(FILES.values())
    deadline = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0))
    outcomes = {"decoded": 0, "refused by a kernel": 0, "refused earlier": 0}
    for attempt in count():
        if attempt >= 2000 and time.monotonic() > deadline:
            break
        data = mutated(files[attempt % len(files)], rng)
        try:
            image, header = iq.decompress(data, max_pixels=10**6), iq.info(data)
        except iq.ImgquantError as error:
            outcomes["refused by a kernel" if "a stripe" in str(error) else "refused earlier"] += 1
        else:
            assert image.shape[:2] == (header.height, header.width)
            outcomes["decoded"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main()
