import os
import sys
from pathlib import Path

import pytest
from PIL import Image
from scenes import fill, glimpse, scene

pytest.importorskip("cv2")


@pytest.fixture
def indexed(cli):
    fill(Path("photos"), range(3))
    glimpse(1).save("query.png")
    return cli("index", "photos", "-o", "index")


def test_index_and_search(cli, indexed):
    assert "photos: 3 (3 added, 0 changed, 0 removed)" in indexed.stdout
    assert cli("index", "photos", "-o", "index", "--json").records[0]["added"] == 0
    (record,) = cli("search", "index", "query.png", "--top", 2, "--json").records
    first, second = record["matches"]
    assert record["query"] == "query.png" and Path(first["path"]).samefile("photos/1.png")
    assert first["score"] > second["score"]
    assert "1.png  (" in cli("search", "index", "query.png").stdout.splitlines()[1]


def test_bad_photos_do_not_stop_the_rest(cli, indexed):
    Path("photos/bad.jpg").write_text("text")
    scene(0, shapes=0).save("photos/blank.png")
    result = cli("index", "photos", "-o", "index", status=1)
    assert "bad.jpg: not an image" in result.stderr and "1 added" in result.stdout
    result = cli("search", "index", "photos", "--json", status=1)
    assert [bool(record["matches"]) for record in result.records] == [True, True, True, False]
    assert "no matches" in cli("search", "index", "photos/blank.png").stdout


def test_mistakes_get_one_line(cli, indexed):
    Path("empty").mkdir()
    for arguments, line in [
        (("index", "empty", "-o", "new"), "empty: no image files in it"),
        (("index", "gone", "-o", "new"), "gone: no such file or directory"),
        (("index", "query.png", "-o", "new"), "query.png: not a directory"),
        (("index", "photos", "-o", "empty"), "empty: not an imgquant index"),
        (("search", "query.png", "index"), "query.png: not an imgquant index"),
        (("search", "new", "query.png"), "new: no such file or directory"),
    ]:
        assert cli(*arguments, status=1).stderr == f"imgquant: {line}\n"
    cli("index", "photos", status=2)
    cli("search", "index", "query.png", "--top", 0, status=2)


def test_without_opencv(cli, indexed, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    for arguments in [("index", "photos", "-o", "new"), ("search", "index", "photos")]:
        assert cli(*arguments, status=1).stderr.count("pip install opencv-python-headless") == 1


def test_figure(cli, indexed):
    query = os.fsdecode(b"$\\oops$\xff.png" if sys.platform == "linux" else b"$^$.png")
    Path("query.png").rename(query)
    Path("photos/2.png").unlink()
    cli("search", "index", query, "--figure", "figure.png")
    with Image.open("figure.png") as figure:
        assert figure.width > 2 * figure.height
    assert "--force" in cli("search", "index", query, "--figure", "figure.png", status=1).stderr
    result = cli("search", "index", query, "--figure", "photos/0.png", "--force", status=1)
    assert "never overwritten" in result.stderr


def test_outputs_beside_the_photos_are_not_indexed(cli, photo):
    os.mkdir("mine")
    Image.fromarray(photo).save("mine/a.png")
    cli("segment", "mine", "--masks")
    assert cli("index", "mine", "-o", "mine.index", "--json").records[0]["photos"] == 1
