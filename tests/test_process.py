"""What only shows in a fresh process: start-up, caches, threads and forks."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import imgquant as iq

DIGEST = """
import hashlib, numpy as np, imgquant as iq
from skimage import data
rng = np.random.default_rng(0)
photo = (np.tile(data.chelsea(), (4, 3, 1)) + rng.integers(0, 20, (1200, 1353, 3))).astype("u1")
parts = [iq.segment(photo, k).image for k in (3, 40)]
parts += [iq.compress(photo).data, iq.compress(photo, psnr=32).data]
parts += [iq.kmeans(rng.normal(size=(60_000, d)), 20).centers for d in (3, 24)]
print([hashlib.sha256(part).hexdigest() for part in parts])
"""


def python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_results_do_not_depend_on_the_number_of_threads():
    runs = [python(DIGEST, NUMBA_NUM_THREADS=n, OMP_NUM_THREADS=n).stdout for n in "125"]
    assert runs[0] == runs[1] == runs[2]


def test_nested_parallel_work_holds_no_finished_array():
    code = """
import threading, weakref, numpy as np
from imgquant._kernels.threads import map_chunks
both_busy = threading.Barrier(2, timeout=30)

def total(values):
    return sum(map_chunks(lambda start, stop: values[start:stop].sum(), len(values), 2))

def stripe(start, stop):
    both_busy.wait()
    values = np.ones(6)
    result, alive = total(values), weakref.ref(values)
    del values
    freed = alive() is None
    both_busy.wait()
    return int(result), freed

print(map_chunks(stripe, 2, 1))
"""
    assert python(code, NUMBA_NUM_THREADS="2").stdout.strip() == "[(6, True), (6, True)]"


def test_help_loads_nothing_heavy():
    code = """
import sys
from imgquant.cli.main import main
for command in ([], *([name] for name in main.commands)):
    main([*command, "--help"], standalone_mode=False)
assert not {"numba", "matplotlib", "numpy"} & set(sys.modules)
"""
    assert "Examples" in python(code).stdout


def test_no_global_setting_changes():
    python("""
import numba, numpy as np
from PIL import Image, ImageFile
def settings():
    config = {name: value for name, value in vars(numba.config).items() if name.isupper()}
    return config, Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, np.geterr()
before = settings()
import imgquant as iq
[getattr(iq, name) for name in iq.__all__]
iq.segment(np.eye(4, dtype="u1"), 2)
assert settings() == before and "IVQ" not in Image.OPEN
""")


def test_first_runs_share_an_empty_cache_and_survive_a_damaged_one(tmp_path):
    code = """
import logging, numpy as np
logging.basicConfig(level="INFO")
from imgquant.cluster.nearest import nearest
print(nearest(np.eye(3), np.eye(3)[::-1])[0])
"""
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: python(code, **cache).stdout, range(3))) == {"[2 1 0]\n"}
    assert "compiling" not in python(code, **cache).stderr
    for path in tmp_path.rglob("*.nbc"):
        path.write_bytes(path.read_bytes()[:-9])
    assert "compiling" in python(code, **cache).stderr


def test_works_where_no_cache_can_be_written():
    code = """
import numpy as np
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
from imgquant.cluster.nearest import nearest
print(nearest(np.eye(3), np.eye(3)[::-1])[0])
"""
    assert python(code).stdout == "[2 1 0]\n"


def test_concurrent_calls_agree(rng):
    image = rng.integers(0, 64, (1100, 1100, 3), np.uint8)
    with ThreadPoolExecutor(4) as pool:
        results = set(pool.map(lambda _: iq.segment(image, 20).labels.tobytes(), range(8)))
    assert len(results) == 1


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_works_after_a_fork():
    python("""
import multiprocessing, numpy as np, imgquant as iq
image = np.random.default_rng(0).integers(0, 64, (1100, 1100, 3), np.uint8)
def psnr(_):
    return iq.segment(image, 4).psnr
expected = psnr(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(psnr, range(2)).get(120) == [expected] * 2
""")
