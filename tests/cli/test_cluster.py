"""A real Dask cluster of two worker processes, on the loopback interface."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def scheduler():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False},
    }
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        yield cluster


@pytest.fixture
def workers(scheduler, tmp_path_factory):
    """They work in another folder than the command does."""
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
    command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
    elsewhere = tmp_path_factory.mktemp("workers")
    processes = [
        subprocess.Popen(command, cwd=elsewhere, stderr=subprocess.DEVNULL) for _ in range(2)
    ]
    with distributed.Client(scheduler, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)
    yield processes
    for process in processes:
        process.kill()
        process.wait()


def make_photos(count):
    Path("in").mkdir()
    for number in range(count):
        Image.fromarray(np.roll(data.astronaut(), 37 * number, 1)[:160, :200]).save(
            f"in/{number}.png"
        )


def take_outputs():
    files = {path: path.read_bytes() for path in Path("out").rglob("[!.]*") if path.is_file()}
    for path in files:
        path.unlink()
    return files


def test_a_cluster_gives_the_same_bytes(cli, scheduler, workers):
    make_photos(5)
    commands = [
        "segment in -k 3 --shared --labels --csv out/a.csv --save-palette out/p.json"
        " --figure out/f.png -o out",
        "regions in --overlay -o out",
        "compress in --psnr 33 -o out/small",
        "decompress out/small",
    ]
    runs = []
    for where in ([], ["--scheduler", scheduler.scheduler_address]):
        printed = [cli(*command.split(), *where).stdout for command in commands]
        runs.append((printed, take_outputs()))
    assert runs[0] == runs[1] and len(runs[0][1]) == 33
    remote = "--scheduler", scheduler.scheduler_address
    Path("out/0.ivq").write_text("mine")
    failed = cli("compress", "in", "gone.png", "-o", "out", *remote, status=1).stderr
    assert "0.ivq already exists" in failed and "imgquant: gone.png: no such file" in failed
    assert Path("out/0.ivq").read_text() == "mine"


def test_a_cluster_builds_the_same_index(cli, scheduler, workers):
    pytest.importorskip("cv2")
    make_photos(5)
    cli("index", "in", "-o", "local.index")
    cli("index", "in", "-o", "remote.index", "--scheduler", scheduler.scheduler_address)
    assert Path("local.index").read_bytes() == Path("remote.index").read_bytes()


def test_a_killed_worker_loses_nothing(cli, scheduler, workers):
    make_photos(60)
    arguments = "segment", "in", "--masks", "-o", "out"
    cli(*arguments)
    expected = take_outputs()
    command = [
        sys.executable,
        "-m",
        "imgquant",
        *arguments,
        "--scheduler",
        scheduler.scheduler_address,
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while (written := len(list(Path("out").iterdir()))) < 100 and process.poll() is None:
            time.sleep(0.005)
        workers[0].kill()
        assert process.wait(120) == 0
    assert written < len(expected) and take_outputs() == expected


def test_a_missing_scheduler_is_one_line(cli):
    make_photos(1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        result = cli("compress", "in", "--scheduler", address, status=1)
    assert result.stderr == f"imgquant: no Dask scheduler answers at {address}\n"


def test_a_worker_without_imgquant_is_named(cli, scheduler, workers):
    make_photos(4)
    with distributed.Client(scheduler, set_as_default=False) as client:
        addresses = client.run(lambda: sys.modules.__setitem__("imgquant", None))
    result = cli("compress", "in", "--scheduler", scheduler.scheduler_address, status=1)
    assert result.stderr.count("\n") == 1 and "needs imgquant" in result.stderr
    assert any(address in result.stderr for address in addresses)
