import csv
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgquant as iq


@pytest.fixture
def flag(cli):
    """flag.png in the command's folder: 40 columns of red, and 20 of blue."""
    image = np.zeros((30, 60, 3), np.uint8)
    image[:, :40, 0], image[:, 40:, 2] = 200, 255
    Image.fromarray(image).save("flag.png")
    return image


def names():
    return sorted(path.name for path in Path().iterdir())


def test_the_default_output_and_report(cli, flag):
    printed = cli("regions", "flag.png").stdout
    assert names() == ["flag.png", "flag.regions.png"]
    assert np.array_equal(iq.read_image("flag.regions.png"), flag)
    assert "2 regions, lossless" in printed
    assert "centroid x=49.5 y=14.5, box 20x30+40+0" in printed
    assert "already exists" in cli("regions", "flag.png", status=1).stderr


def test_every_output(cli, flag):
    extras = "--labels", "--masks", "--overlay", "--csv", "t.csv", "--figure", "f.png"
    (record,) = cli("regions", "flag.png", "--json", *extras).records
    expected = iq.regions(flag)
    assert (record["n"], record["psnr"], record["regions"]) == (2, None, expected.table())
    assert np.array_equal(iq.read_image("flag.regions.labels.png"), expected.labels)
    assert np.array_equal(iq.read_image("flag.regions.mask2.png") > 0, flag[..., 2] > 0)
    assert np.array_equal(iq.read_image("flag.regions.overlay.png"), expected.overlay())
    assert Image.open("f.png").width > 600
    rows = list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["n"], row["centroid_x"], row["bbox_right"]) for row in rows] == [
        ("2", "19.5", "40"),
        ("2", "49.5", "60"),
    ]


def test_a_count_a_mask_and_a_named_output(cli, photo):
    Image.fromarray(photo).save("cat.png")
    mask = np.ones(photo.shape[:2], bool)
    mask[:, 70:80] = False
    Image.fromarray(mask).save("mask.png")
    cli("regions", "cat.png", "-n", 9, "--mask", "mask.png", "--seed", 3, "-o", "nine.png")
    assert np.array_equal(iq.read_image("nine.png"), iq.regions(photo, 9, mask=mask, seed=3).image)
    assert "one for each island" in cli("regions", "cat.png", "-n", 1, "--mask", "mask.png").stdout


def test_resuming(cli, flag):
    command = "regions", ".", "--json", "--skip-existing"
    (first,) = cli(*command).records
    assert cli(*command).records == [first | {"skipped": True}]
    assert "skipped" not in cli(*command, "--overlay").records[0]
    assert "not made from this input" in cli(*command, "-n", 3, status=1).stderr


def test_frames_are_numbered_and_may_be_blank(cli, flag):
    opaque = np.dstack([flag, np.full(flag.shape[:2], 255, np.uint8)])
    tifffile.imwrite("stack.tif", np.array([opaque, 0 * opaque]), photometric="rgb")
    command = "regions", "stack.tif", "--json", "--overlay", "--masks", "--skip-existing"
    records = cli(*command, "--csv", "t.csv").records
    assert [(r["output"], r["n"], len(r["regions"])) for r in records] == [
        ("stack.f001.regions.png", 2, 2),
        ("stack.f002.regions.png", 0, 0),
    ]
    assert not iq.read_image("stack.f002.regions.png")[..., -1].any()
    assert all(record["skipped"] for record in cli(*command).records)
    assert "0 to 2 regions" in cli("regions", "stack.tif", "-n", 2, "-f").stdout


@pytest.mark.parametrize(("scale", "suffix"), [(np.uint16(257), "png"), (np.float32(0.37), "tif")])
def test_depth_is_kept(cli, flag, scale, suffix):
    tifffile.imwrite("deep.tif", flag * scale, photometric="rgb")
    cli("regions", "deep.tif", "--overlay")
    assert np.array_equal(iq.read_image(f"deep.regions.{suffix}"), flag * scale)


def test_a_bad_file_does_not_stop_the_rest(cli, flag):
    Path("broken.png").write_text("not an image")
    assert "broken.png" in cli("regions", ".", "-o", "out", status=1).stderr
    assert Path("out/flag.regions.png").exists()


@pytest.mark.parametrize("wrong", [("-n", 0), ("-n", 5000), ("-n", "x"), ("--ignore", "nocolour")])
def test_wrong_usage(cli, flag, wrong):
    cli("regions", "flag.png", *wrong, status=2)
    assert names() == ["flag.png"]
