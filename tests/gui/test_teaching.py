"""Strokes, the files that hold them, and running the folder."""

import threading

import numpy as np
import pytest
from PIL import Image

import imgquant as iq
from imgquant.gui import teaching
from imgquant.jobs import classifying

SETTINGS = {"detail": "quick", "options": {}}
LEFT, EYE = [[15, 10], [15, 80]], [[54, 38], [60, 38]]


@pytest.fixture
def taught(serve, folder):
    client = serve(folder)
    client.paint(1, LEFT)
    client.paint(2, EYE)
    return client


def saved_classes(client, folder, name):
    state = client.save("teach", "photo", SETTINGS, photo=["cat", "cup"].index(name), force=True)
    assert not (state["error"] or state["failed"]), state
    return np.asarray(Image.open(folder / f"imgquant-results/{name}.classes.png").convert("RGB"))


def test_a_preview_has_no_figures(taught, folder, monkeypatch):
    expected = iq.classify(folder / "cat.png", iq.learn([folder / "cat.png"])).counts.tolist()
    monkeypatch.setattr(teaching, "SAMPLES", teaching.SAMPLES | {"quick": 1000, "fine": 4000})
    cases = (15100, "quick", 1), (15099, "quick", 4), (15099, "fine", 2), (15099, "full", 1)
    for limit, detail, pitch in cases:
        monkeypatch.setattr(teaching, "AT_ONCE_PIXELS", limit)
        reply, is_preview = taught.view("teach", SETTINGS | {"detail": detail}), pitch > 1
        assert reply["facts"]["is_preview"] == is_preview
        assert reply["facts"]["is_quick"] == (pitch > 2)
        assert reply["windows"][0]["step"] == pitch
        pixels = [row.get("pixels") for row in reply["facts"]["rows"]]
        assert pixels == {4: [], 2: [None, None], 1: expected}[pitch]


@pytest.mark.parametrize(("dab", "is_halved"), [([120.5, 60.5], True), ([121.5, 61.5], False)])
def test_only_the_quick_preview_is_learnt_at_half_size(taught, folder, monkeypatch, dab, is_halved):
    monkeypatch.setattr(teaching, "AT_ONCE_PIXELS", 0)
    monkeypatch.setattr(teaching, "SAMPLES", teaching.SAMPLES | {"quick": 300, "fine": 4000})
    sizes, learn = [], teaching.learn_classes
    monkeypatch.setattr(
        teaching, "learn_classes", lambda *given: sizes.append(given[1][0].shape) or learn(*given)
    )
    taught.call("POST", "lesson/add", {})
    taught.paint(3, [dab], width=1)  # A single pixel, which halving keeps or loses.
    quick = taught.view("teach", SETTINGS)["pixels"]
    full = taught.view("teach", SETTINGS | {"detail": "full"})["pixels"]
    taught.view("teach", SETTINGS, photo=1)
    assert sizes == [(50, 76)] * is_halved + [(100, 151)]
    assert (quick == full[::8, ::8]).all(axis=2).mean() > 0.7
    assert np.array_equal(full[..., :3], saved_classes(taught, folder, "cat"))


@pytest.mark.parametrize("room", [1 << 28, 1])
def test_several_photos_teach_the_same_in_memory_or_not(taught, folder, monkeypatch, room):
    monkeypatch.setattr(teaching, "KEPT_BYTES", room)
    taught.call("POST", "lesson/add", {})
    taught.paint(3, [[70, 35], [80, 35]], photo=1)
    taught.call("POST", "lesson/remove", {"number": 2, "force": True})
    shown = taught.view("teach", SETTINGS, photo=1)["pixels"][..., :3]
    assert np.array_equal(shown, saved_classes(taught, folder, "cup"))


@pytest.mark.parametrize("mode", ["RGBA", "L", "P"])
def test_another_programs_examples_are_used_and_not_replaced_unasked(serve, folder, mode):
    marks = np.zeros((100, 151), np.uint8)
    marks[10:80, 12:18], marks[35:41, 54:60] = 1, 2
    layer = Image.fromarray(marks)
    if mode != "L":
        layer.putpalette([0, 0, 0, 0, 0, 0, 255, 255, 255, 0, 0, 255], "RGBA")  # Blue, then red.
    layer.convert(mode).save(file := folder / "cat.examples.png")
    original, client = file.read_bytes(), serve(folder)
    assert np.array_equal(client.view("strokes")["pixels"][..., 3] > 0, marks > 0)

    classes = client.call("POST", "lesson/survey", {})["classes"]
    fur = next(each["number"] for each in classes if mode == "L" or each["color"] == "#0000ff")
    client.call("POST", "lesson/rename", {"number": fur, "name": "fur"})
    client.paint(fur, [[5, 90], [20, 90]], photo=1)
    saved_classes(client, folder, "cat")
    result = iq.classify(folder / "cat.png", folder / "imgquant-results/classes.json")
    assert result.names[result.labels[40, 15] - 1] == "fur"
    rows = client.view("teach", SETTINGS)["facts"]["rows"]
    assert {row["number"]: row["pixels"] for row in rows}[fur] == result.counts[
        result.names.index("fur")
    ]

    assert "another program" in client.paint(fur, [[100, 90]], status=409)["question"]
    assert (
        "erased"
        in client.call("POST", "lesson/remove", {"number": 1, "force": False}, 409)["question"]
    )
    assert file.read_bytes() == original
    client.paint(fur, [[100, 90]], force=True)
    kept = np.asarray(Image.open(file))
    assert kept[90, 100] == fur and np.array_equal(kept[:85] == fur, marks[:85] == 1)


def test_undo_goes_back_over_photos_to_no_files(taught, folder):
    taught.paint(1, LEFT, photo=1)
    assert [taught.call("POST", "lesson/undo", {})["undo"] for _ in range(4)] == [0, 0, None, None]
    assert not list(folder.glob("*.examples.*"))


def test_undo_spares_what_another_program_has_painted_since(taught, folder):
    Image.fromarray(np.eye(100, 151, dtype=np.uint8)).save(file := folder / "cat.examples.png")
    edited = file.read_bytes()
    assert taught.call("POST", "lesson/undo", {})["undo"] is None
    assert file.read_bytes() == edited


def test_names_background_and_scale_are_checked_and_survive(taught, serve, folder):
    for action, details in (
        ("rename", {"number": 1, "name": "class 2"}),
        ("rename", {"number": 1, "name": "a,b"}),
        ("rename", {"number": 1, "name": " "}),
        ("background", {"number": 9}),
        ("scale", {"scale": "3 furlongs"}),
    ):
        assert "fault" not in taught.call("POST", f"lesson/{action}", details, 400)["error"]
    taught.call("POST", "lesson/rename", {"number": 1, "name": "2"})
    taught.call("POST", "lesson/background", {"number": 1})
    state = taught.call("POST", "lesson/scale", {"scale": "2mm"})
    restarted = serve(folder)
    assert restarted.call("POST", "lesson/survey", {}) == state | {"undo": None}
    background, eye = restarted.view("teach", SETTINGS)["facts"]["rows"]
    assert (background["share"], eye["share"], eye["area"]) == (None, 1, 4 * eye["pixels"])
    restarted.save("teach", "classes", SETTINGS)
    assert iq.read_classes(folder / "imgquant-results/classes.json").background == 1


def test_namesakes_do_not_share_strokes(serve, folder):
    (folder / "cat.jpg").write_bytes((folder / "cat.png").read_bytes())
    assert "same examples file" in serve(folder).paint(1, LEFT, status=400)["error"]


def test_a_run_takes_no_result_for_a_photo(serve, folder):
    Image.new("RGB", (1, 1)).save(folder / "dot.png")  # Too small to shrink, so it is only copied.
    client = serve(folder)
    client.paint(1, LEFT)
    client.paint(2, EYE)
    client.save("compress", "file", {"job": "shrink", "options": {}}, photo=2)
    assert (folder / "imgquant-results/dot.png").read_bytes() == (folder / "dot.png").read_bytes()
    for each in client, serve(folder):
        assert each.save("teach", "folder", SETTINGS, force=True)["total"] == 3


def test_a_run_can_be_stopped_and_resumed_past_a_bad_file(serve, folder, monkeypatch):
    for number in range(60):
        Image.open(folder / "cup.png").reduce(8).save(folder / f"small{number}.png")
    (folder / "zero.png").write_bytes(b"")
    client, is_stopped = serve(folder), threading.Event()
    client.paint(1, LEFT)
    client.paint(2, EYE)
    begun, classify = threading.Event(), classifying.classify_picture

    def held_up(*details):
        begun.set()
        is_stopped.wait()
        return classify(*details)

    monkeypatch.setattr(classifying, "classify_picture", held_up)
    client.start_saving("teach", "folder", SETTINGS)
    assert begun.wait(120)
    client.call("DELETE", "saving")
    is_stopped.set()
    state = client.finish_saving()
    assert state["stopped"] and state["done"] < state["total"] == 63
    assert not (folder / "imgquant-results/areas.csv").exists()

    state = client.save("teach", "objects", SETTINGS, force=True)
    assert state["failures"] == ["zero.png: the file is empty"]
    assert state["files"] == ["areas.csv", "objects.csv", "classes.json"]
    assert len(list(folder.glob("imgquant-results/*.classes.png"))) == 62
