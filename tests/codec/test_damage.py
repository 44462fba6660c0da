"""Damaged files. For a long run with bounds checks, see docs/architecture.md."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from codec.fuzzer import FILES, sealed

import imgquant as iq
from imgquant.codec.container import Container


@pytest.mark.parametrize("name", ["blocks-rgba8.ivq", "wavelet-grey8.ivq"])
def test_every_cut_and_every_flipped_bit_is_caught(name):
    data = FILES[name]
    for at in range(len(data)):
        flipped = data[:at] + bytes([data[at] ^ (1 << (at % 8))]) + data[at + 1 :]
        for damaged in (data[:at], flipped):
            with pytest.raises(iq.ImgquantError):
                iq.decompress(damaged)


@pytest.mark.parametrize("at", [4, 5])
def test_a_newer_version_or_mode_says_so(at):
    body = bytearray(FILES["blocks-grey8.ivq"][:-4])
    body[at] = 3
    with pytest.raises(iq.ImgquantError, match="newer imgquant"):
        iq.info(sealed(body))


@pytest.mark.parametrize("name", ["blocks-grey8.ivq", "wavelet-grey8.ivq", "v2-grey8.ivq"])
def test_a_huge_claim_is_refused(name):
    file = Container.parse(FILES[name])
    with pytest.raises(iq.ImgquantError, match="limit of 500,000,000"):
        iq.decompress(replace(file, width=30_000, height=30_000).to_bytes())
    with pytest.raises(iq.ImgquantError, match="damaged"):
        iq.decompress(replace(file, width=20_000, height=20_000).to_bytes())
    with pytest.raises(iq.ImgquantError, match="limit of 10 "):
        iq.decompress(FILES[name], max_pixels=10)


def test_fuzzing_gives_an_image_or_a_clear_error(request):
    # Kernels with bounds checks are kept apart, and between runs: they are slow to compile.
    kernels = request.config.cache.mkdir("kernels-with-bounds-checks")
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(kernels)}
    command = [sys.executable, Path(__file__).with_name("fuzzer.py")]
    run = subprocess.run(command, env=checked, capture_output=True, text=True)
    print(run.stdout)
    assert run.returncode == 0, run.stderr
    assert min(json.loads(run.stdout).values()) > 50
