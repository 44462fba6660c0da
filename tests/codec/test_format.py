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


@pytest.mark.parametrize("size", [(1, 1), (3, 70), (67, 2), (33, 35)])
def test_new_files_of_odd_shapes_decode_as_the_specification_says(photo, size):
    data = iq.compress(photo[: size[0], : size[1]], quality=85).data
    assert np.array_equal(decode(data), iq.decompress(data))


@pytest.mark.parametrize("name", CHECKSUMS)
def test_info_gives_the_version_of_the_file(name):
    assert iq.info(GOLDEN / name).version == (2 if name.startswith("v2") else 1)


def test_fitting_tables_never_replaces_a_file(tmp_path):
    (tmp_path / "tables.json").write_text("needed")
    tool = GOLDEN.parents[1] / "tools/fit_wavelet_tables.py"
    run = subprocess.run(
        [sys.executable, tool, tmp_path, tmp_path / "tables.json"], capture_output=True
    )
    assert b"stored images may need it" in run.stderr
    assert (tmp_path / "tables.json").read_text() == "needed"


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
