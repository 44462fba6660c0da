"""Objects, units, shapes and classes, through the commands."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgquant as iq

RED, GREEN = (200, 40, 30), (30, 140, 50)


@pytest.fixture(autouse=True)
def tray(cli, rng):
    """On paper: a red square of 400 pixels, a green one of 900, and a red speck of 4."""
    image = np.full((100, 140, 3), 235.0)
    image[20:40, 20:40], image[50:80, 80:110], image[85:87, 20:22] = RED, GREEN, RED
    image = (image + rng.normal(0, 1, image.shape)).astype(np.uint8)
    marks = np.zeros(image.shape[:2], np.uint8)
    marks[22:38, 22:38], marks[52:78, 82:108], marks[2:18], marks[42:48] = 1, 4, 7, 7
    Image.fromarray(image).save("tray.png")
    Image.fromarray(marks).save("tray.examples.png")
    return image


def table(name):
    return list(csv.DictReader(Path(name).read_text("utf-8-sig").splitlines()))


def learn(cli):
    return cli("learn", ".", "--names", "=rust,leaf,paper", "--background", "paper", "-o", "c.json")


@pytest.mark.parametrize(
    "command", ["segment -k 2 --background auto", "regions --background auto", "classify"]
)
def test_each_command_measures_objects_in_real_units(cli, command):
    if command == "classify":
        learn(cli)
        command += " --classes c.json"
    outputs = "--objects", "o.csv", "--csv", "a.csv", "--overlay", "--figure", "f.png", "--sheet"
    cli(*command.split(), "tray.png", "--scale", "0.5mm", "--min-size", 20, *outputs)
    objects = table("o.csv")
    assert [float(row["area"]) for row in objects] == pytest.approx([100, 225], rel=0.05)
    assert float(objects[1]["mean_green"]) == pytest.approx(140, abs=5)
    for row in table("a.csv"):
        assert list(row)[-2:] == ["area", "unit"] and row["unit"] == "mm"
        assert float(row["area"]) == int(row["pixels"]) / 4
    assert len(list(Path().glob("tray.*.overlay.png")) + list(Path().glob("*.sheet.svg"))) == 2


@pytest.mark.parametrize("command", ["segment -k 3", "regions", "classify --classes c.json"])
def test_each_command_smooths_and_writes_shapes_at_their_real_size(cli, command):
    learn(cli)
    arguments = *command.split(), "tray.png", "--smooth", 2, "--scale", "254dpi"
    cli(*arguments, "-o", "one.svg")
    (record,) = cli(*arguments, "--format", "svg", "-o", "out", "--json").records
    assert Path(record["output"]).read_bytes() == Path("one.svg").read_bytes()
    root = ElementTree.parse("one.svg").getroot()
    assert (root.get("width"), root.get("height")) == ("14mm", "10mm")
    assert "already there" in cli(*arguments, "-o", "one.svg", "--skip-existing").stdout


def test_objects_in_python_are_those_of_the_command(cli, tray):
    cli("segment", "tray.png", "-k", 1, "--background", "auto", "--objects", "o.csv")
    objects = iq.segment(tray, 1, background="auto").objects(tray)
    assert [row["pixels"] for row in table("o.csv")] == list(map(str, objects.pixels))
    assert objects.unit == "px" and objects.pixels[:2].tolist() == [400, 900]


def test_no_objects_still_give_a_table(cli):
    cli("segment", "tray.png", "-k", 1, "--min-size", 10**6, "--objects", "o.csv")
    assert "area" in Path("o.csv").read_text("utf-8-sig") and not table("o.csv")


def test_a_saved_palette_carries_no_scale(cli):
    cli("segment", "tray.png", "-k", 3, "--scale", "2um", "--save-palette", "p.json")
    apply = "segment", "tray.png", "--palette", "p.json", "--json", "-f"
    assert "area" not in cli(*apply).records[0]["clusters"][0]
    assert cli(*apply, "--scale", "1mm").records[0]["clusters"][0]["unit"] == "mm"


def test_a_calibrated_file_gives_its_own_unit_and_a_dpi_gives_none(cli, tray):
    tifffile.imwrite(
        "cells.tif", tray[..., 0], imagej=True, resolution=(2, 2), metadata={"unit": "um"}
    )
    Image.fromarray(tray).save("camera.jpg", dpi=(300, 300))
    cells, camera = cli("segment", "cells.tif", "camera.jpg", "-k", 1, "--json").records
    assert (cells["clusters"][0]["area"], cells["clusters"][0]["unit"]) == (3500, "um")
    assert "area" not in camera["clusters"][0]


def test_learning_reports_and_classifying_keeps_numbers_and_names(cli):
    printed = learn(cli).stdout
    assert "=rust" in printed and "held-back" in printed and "(background)" in printed
    cli("classify", ".", "--classes", "c.json", "--labels", "--masks", "--csv", "a.csv")
    assert np.unique(iq.read_image("tray.classes.labels.png")).tolist() == [1, 4, 7]
    rows = table("a.csv")
    assert [(row["label"], row["name"]) for row in rows] == [("1", "'=rust"), ("4", "leaf")]
    assert float(rows[0]["share"]) == pytest.approx(404 / 1304, abs=0.02)
    assert sorted(p.name for p in Path().glob("*mask*")) == [
        f"tray.classes.mask{n}.png" for n in (1, 4)
    ]


def test_mistakes_in_learning_get_one_line(cli, tray):
    Image.fromarray(tray).save("bare.png")
    for examples, words in [
        (None, "no examples"),
        (np.ones((9, 9), "u1"), "9×9"),
        (np.eye(100, 140, dtype="u1"), "class"),
    ]:
        if examples is not None:
            Image.fromarray(examples).save("bare.examples.png")
        errors = cli("learn", "bare.png", "-o", "c.json", status=1).stderr
        assert errors.count("\n") == 1 and words in errors
    assert not Path("c.json").exists()


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("segment", "k,label,hex,value,pixels,name"),
        (
            "regions",
            "n,label,hex,value,pixels,centroid_y,centroid_x,"
            "bbox_top,bbox_left,bbox_bottom,bbox_right",
        ),
    ],
)
def test_the_first_columns_never_move(cli, command, own):
    cli(command, "tray.png", "--bands", "1,2", "--scale", "1mm", "--csv", "a.csv")
    assert ",".join(table("a.csv")[0]) == f"input,frame,{own},share,band_1,band_2,area,unit"
