"""Finding inputs, and naming their outputs."""

import os
import pickle
import sqlite3
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from PIL import Image

import imgquant as iq
from imgquant.jobs.inputs import Found, Input
from imgquant.jobs.names import distinct_endings
from imgquant.jobs.plan import Plan
from imgquant.options.outputs import Outputs
from imgquant.retrieval import store

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, pixels=None):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.eye(4, dtype=np.uint8) * 255 if pixels is None else pixels).save(name)


@pytest.mark.parametrize("pattern", ["cat.{}.jpg", "{}/cat.jpg"])
def test_what_a_job_carries_does_not_grow_with_the_batch(pattern):
    def carried(count):
        inputs = [Input(Path(pattern.format(n)), "") for n in range(count)]
        return len(pickle.dumps(Plan.of(Found(inputs=inputs), Outputs()).targets[0]))

    assert carried(500) == carried(2)


@posix
def test_a_pipe_in_a_folder_is_passed_over():
    make("in/a.png")
    os.mkfifo("in/live.png")
    run = iq.jobs.segment("in", 2)
    assert [report.input for report in run.finish()] == ["in/a.png"]
    assert "in/live.png" in run.remarks[0]


@posix
def test_links_are_followed_and_loops_end():
    make("in/real/b.png", "in/z.png", "elsewhere/c.png", "beside.png")
    links = {
        "a.png": "z.png",
        "far": "../elsewhere",
        "alias": "real",
        "real/loop": "..",
        "up": "..",
    }
    for name, goal in links.items():
        os.symlink(goal, f"in/{name}")
    run = iq.jobs.segment("in", 2, output="out")
    assert sorted(run.inputs) == ["in/a.png", "in/far/c.png", "in/real/b.png", "in/z.png"]
    assert len({report.output for report in run.finish()}) == 4
    passed_over = sorted(remark.split()[2] for remark in run.remarks)
    assert passed_over == ["in/alias:", "in/real/loop:", "in/up:"]


def test_the_folders_of_systems_are_passed_over():
    make(*(f"in/{name}/a.png" for name in ("$RECYCLE.BIN", "x/@eaDir", "__MACOSX", ".git", "x")))
    assert iq.jobs.compress("in").inputs == [str(Path("in/x/a.png"))]


def test_namesakes_on_two_drives_keep_their_drives():
    folders = map(PureWindowsPath, ["C:/photos", "D:/photos", "//nas/share/photos"])
    endings = [["C", "photos"], ["D", "photos"], ["nas share", "photos"]]
    assert distinct_endings(list(folders)) == endings
    assert distinct_endings([PureWindowsPath("C:/a/x"), PureWindowsPath("C:/a")]) == [["x"], []]


def test_an_index_on_a_share_is_addressed_without_a_host():
    assert (
        store.sqlite_uri(PureWindowsPath(r"\\nas\a b\x#.index")) == "file:////nas/a%20b/x%23.index"
    )
    assert store.sqlite_uri(PureWindowsPath(r"C:\x.index")) == "file:///C:/x.index"


def test_an_index_that_merely_fails_to_open_is_not_called_damaged(monkeypatch):
    store.create_store(Path("a.index"))
    monkeypatch.setattr(store, "sqlite_uri", lambda path: f"file://host{path}")
    with pytest.raises(iq.ImgquantError, match="cannot be used") as raised:
        iq.open_index("a.index")
    assert isinstance(raised.value.__cause__, sqlite3.Error) and "delete" not in str(raised.value)


def test_masks_in_a_folder_are_matched_by_name():
    make("in/a.png", "in/b.png", "in/sub/a.png", "in/c.png", "in/d.png")
    for name, rows in {"a.png": 1, "b_mask.tif": 2, "sub/a.png": 3, "d.png": 1, "d.bmp": 2}.items():
        make(f"in/masks/{name}", pixels=np.tile(np.arange(4)[:, None] < rows, 4))
    outcomes = {o.input: o for o in iq.jobs.segment("in", 1, mask="in/masks", output="out")}
    areas = {name: o.reports[0].clusters[0]["pixels"] for name, o in outcomes.items() if o.reports}
    assert areas == {"in/a.png": 4, "in/b.png": 8, "in/sub/a.png": 12} and len(outcomes) == 5
    assert "no mask" in outcomes["in/c.png"].error and "both" in outcomes["in/d.png"].error
