"""The files in tests/golden were written by released versions, and must decode for ever."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from spec_decoder import decode

import imgquant as iq

GOLDEN = Path(__file__).parents[1] / "golden"
CHECKSUMS = json.loads((GOLDEN / "checksums.json").read_text())


def checksum(pixels):
    return hashlib.sha256(pixels.astype("<u2").tobytes()).hexdigest()


@pytest.mark.parametrize("name", CHECKSUMS)
def test_golden_files_decode_as_the_specification_says(name):
    data = (GOLDEN / name).read_bytes()
    assert checksum(iq.decompress(data)) == CHECKSUMS[name]
    assert np.array_equal(decode(data), iq.decompress(data))


def test_golden_metadata():
    header = iq.info(GOLDEN / "blocks-rgb8.ivq")
    assert (header.date, header.dpi) == ("2016:05:23 10:15:00", (300, 150))
    assert header.profile[16:20] == b"RGB "


def test_a_processor_without_vector_extensions_gets_the_same_pixels():
    code = """
import hashlib, sys, imgquant as iq
for path in sys.argv[1:]:
    print(hashlib.sha256(iq.decompress(path).astype("<u2").tobytes()).hexdigest())
"""
    command = [sys.executable, "-c", code, *(GOLDEN / name for name in CHECKSUMS)]
    generic = os.environ | {"NUMBA_CPU_NAME": "generic"}
    printed = subprocess.run(command, env=generic, capture_output=True, text=True, check=True)
    assert printed.stdout.split() == list(CHECKSUMS.values())
