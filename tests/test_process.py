"""What only shows in a fresh process: start-up, caches, threads and forks."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from fresh import python
from PIL import Image

import imgquant as iq

GOLDEN = Path(__file__).parent / "golden"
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
for command in ([], *([name] for name in main.list_commands(None))):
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


def test_describing_files_and_measuring_distances_need_no_numba():
    python(f"""
import sys, imgquant as iq
from imgquant.cli.main import main
main(["info", {str(GOLDEN)!r}], standalone_mode=False)
iq.read_palette({str(GOLDEN / "palette-v1.json")!r})
iq.pairwise_distances([[0, 1], [1, 3], [2, 2]], metric="mahalanobis")
assert "numba" not in sys.modules
""")


def test_an_edit_recompiles_only_the_kernels_that_depend_on_it(tmp_path):
    shutil.copytree(
        Path(iq.__file__).parent, tmp_path / "imgquant", ignore=lambda *_: ["__pycache__"]
    )
    (helper := tmp_path / "imgquant/helper.py").write_text(
        "from imgquant._kernels.compile import inline\n"
        "STEP = 1\n"
        "@inline\ndef advance(x): return x + STEP\n"
    )
    (tmp_path / "imgquant/user.py").write_text(
        "from imgquant._kernels.compile import kernel\n"
        "from imgquant.helper import advance\n"
        "@kernel\ndef twice(x): return advance(advance(x))\n"
    )
    code = f"""
import logging, sys
sys.dont_write_bytecode = True
sys.path.insert(0, {str(tmp_path)!r})
logging.basicConfig(level="INFO")
from imgquant.user import twice
print(twice(10))
"""

    def after_editing(path, old, new):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        done = python(code)
        return int(done.stdout), "compiling" in done.stderr

    assert "compiling" in python(code).stderr
    assert after_editing(tmp_path / "imgquant/errors.py", "bad input", "input") == (12, False)
    assert after_editing(helper, "STEP = 1", "STEP = 2") == (14, True)
    assert after_editing(helper, "x + STEP", "x * STEP") == (40, True)


def test_work_goes_on_in_a_thread_that_outlives_the_script(tmp_path):
    code = f"""
import io, threading, numpy as np, imgquant as iq
def work():
    threading.main_thread().join()
    image = np.random.default_rng(0).integers(0, 64, (1100, 1100, 3), np.uint8)
    result = iq.segment(image, 3)
    files = [result.encode(".png"), result.encode(".tif")]
    print(len(iq.jobs.segment(files, 2, output={str(tmp_path)!r}).finish()))
threading.Thread(target=work).start()
"""
    done = python(code, NUMBA_NUM_THREADS="2")
    assert done.stdout == "2\n", done.stderr


@pytest.mark.parametrize(
    ("variable", "value", "status"),
    [
        ("NUMBA_NUM_THREADS", "0", 1),
        ("NUMBA_NUM_THREADS", "many", 1),
        ("MPLBACKEND", "module://absent.backend", 0),
        ("MPLBACKEND", "absent", 0),
    ],
)
def test_an_odd_environment_works_or_gets_one_line(tmp_path, photo, variable, value, status):
    Image.fromarray(photo).save(tmp_path / "a.png")
    command = [sys.executable, "-m", "imgquant", "segment", "a.png", "-q", "--figure", "f.png"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {variable: value}, capture_output=True, text=True
    )
    assert done.returncode == done.stderr.count("\n") == done.stderr.count(variable) == status
