"""Long batches, which run in processes of their own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgquant as iq

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def start(photo, count, *arguments, threads=2):
    Path("in").mkdir(exist_ok=True)
    for number in range(count):
        Image.fromarray(photo[number % 50 :, number // 50 :]).save(f"in/{number}.bmp")
    return subprocess.Popen(
        [sys.executable, "-m", "imgquant", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"NUMBA_NUM_THREADS": str(threads)},
        text=True,
        start_new_session=True,
    )


@pytest.mark.parametrize("command", ["segment --shared -k 3", "regions", "compress --psnr 30"])
def test_the_outputs_are_those_of_one_thread(photo, tmp_path, monkeypatch, command):
    runs = []
    for threads in (1, 3):
        (folder := tmp_path / str(threads)).mkdir()
        monkeypatch.chdir(folder)
        arguments = *command.split(), "in", "gone.png", "-o", "out"
        process = start(photo, 30, *arguments, threads=threads)
        printed, errors = process.communicate()
        assert process.returncode == 1 and errors.count("gone.png: no such file") == 1
        runs.append((printed, {path: path.read_bytes() for path in Path("out").iterdir()}))
    assert runs[0] == runs[1] and len(runs[0][1]) == 30


@pytest.mark.parametrize(
    ("whom", "how", "message"),
    [
        ("all", signal.SIGINT, "Aborted!"),
        ("all", signal.SIGTERM, "Aborted!"),
        ("parent", signal.SIGTERM, "Aborted!"),
        ("parent", signal.SIGKILL, ""),
        ("worker", signal.SIGKILL, "a worker was killed"),
    ],
)
def test_a_stopped_batch_ends_whole_and_resumes(cli, photo, whom, how, message):
    arguments = "segment", "in", "-k", "8", "-o", "out", "--json", "--skip-existing"
    process = start(photo, 200, *arguments)
    for _ in range(5):
        process.stdout.readline()
    workers = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.kill({"all": -process.pid, "parent": process.pid, "worker": int(workers[0])}[whom], how)
    # The pipes close only when every worker has gone too.
    errors = process.communicate(timeout=60)[1]
    assert process.returncode != 0 and message in errors and "Traceback" not in errors
    assert how == signal.SIGKILL or not list(Path("out").glob(".*"))
    kept = [record.get("skipped", False) for record in cli(*arguments).records]
    assert len(kept) == 200 and 5 <= sum(kept) < 200


@pytest.mark.parametrize("count", [23, 24])
@pytest.mark.parametrize(
    "command",
    [
        "segment -k 2",
        "regions",
        "compress",
        "shrink",
        "decompress",
        "info",
        "index",
        "search photos.index",
    ],
)
def test_every_command_works_on_both_sides_of_the_switch(cli, photo, command, count):
    name = command.split()[0]
    if name in ("index", "search"):
        pytest.importorskip("cv2")
    Path("in").mkdir()
    for number in range(count):
        Image.fromarray(photo[number:]).save(f"in/{number}.bmp")
    if name in ("decompress", "info"):
        cli("compress", "in")
    elif name == "search":
        cli("index", "in", "-o", "photos.index")
    output = ["-o", "photos.index"] if name == "index" else []
    process = start(photo, 0, *command.split(), "in", "--json", *output)
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    records = [json.loads(line) for line in printed.splitlines()]
    assert (records[0]["photos"] if name == "index" else len(records)) == count


@pytest.mark.parametrize("count", [6, 60])
def test_ctrl_c_twice_ends_a_batch_with_whole_files(cli, rng, count):
    noise = rng.integers(0, 255, (700, 700, 3), np.uint8)
    process = start(noise, count, "segment", "in", "-k", "900", "-o", "out")
    process.stdout.readline()
    for _ in range(2):
        os.killpg(process.pid, signal.SIGINT)
        time.sleep(0.02)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and errors.endswith("Aborted!\n") and "Traceback" not in errors
    written = list(Path("out").iterdir())
    assert 1 <= len(written) < count and all(iq.read_image(path).size for path in written)
