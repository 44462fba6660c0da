"""What counts as done, and what a new result does to the files of an old one."""

import os
import stat
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgquant as iq


@pytest.fixture(autouse=True)
def saved_photo(cli, photo):
    Image.fromarray(photo).save("a.png")


def names(pattern="*"):
    return sorted(path.name for path in Path().glob(pattern))


def test_an_automatic_k_is_not_taken_for_another(cli):
    levels = np.arange(5, dtype=np.uint8).repeat(8) * 60
    Image.fromarray(np.tile(levels, (8, 1))).save("steps.png")
    command = "segment", "steps.png", "--json", "--skip-existing", "-k"
    assert [record["k"] for record in cli(*command, "2,auto").records] == [2, 5]
    os.remove("steps.k5.png")
    records = cli(*command, "2,auto").records
    assert [(record["k"], "skipped" in record) for record in records] == [(2, True), (5, False)]
    assert Path("steps.k5.png").exists()
    assert [record["k"] for record in cli(*command, "5,auto").records] == [5]


@pytest.mark.parametrize("command", ["segment -k 3", "regions"])
def test_an_old_photos_labels_never_stay_beside_a_new_result(cli, photo, command):
    command = [*command.split(), "a.png"]
    cli(*command, "--labels")
    (labels,) = names("*.labels.png")
    old = iq.read_image(labels)
    Image.fromarray(photo[::-1]).save("a.png")
    cli(*command, "-f")
    assert not Path(labels).exists()
    cli(*command, "--labels", "--skip-existing")
    assert not np.array_equal(iq.read_image(labels), old)


def test_leftovers_are_removed_only_by_force(cli):
    cli("segment", "a.png", "-k", 3, "--labels")
    os.remove("a.k3.png")
    assert (
        "left from another" in cli("segment", "a.png", "-k", 3, "--space", "lab", status=1).stderr
    )
    assert names() == ["a.k3.labels.png", "a.png"]


def test_masks_of_every_earlier_count_go(cli):
    for options in ("-n 8 --masks", "-n 5 -f", "-n 3 --masks -f"):
        cli("regions", "a.png", *options.split())
    assert names("*mask*") == [f"a.regions.mask{label}.png" for label in (1, 2, 3)]


def test_frames_that_are_gone_take_their_results_with_them(cli, photo):
    for count in (4, 2):
        tifffile.imwrite("s.tif", np.stack([photo] * count), photometric="rgb")
        cli("segment", "s.tif", "-k", 2, "--labels", "-f")
    assert names("s.f*") == [f"s.f00{n}.k2{end}.png" for n in (1, 2) for end in (".labels", "")]


@pytest.mark.parametrize("figure", ["f.svg", "f.pdf", "f.png"])
def test_a_figure_is_resumed(cli, figure):
    command = "segment", "a.png", "--figure", figure, "--skip-existing"
    cli(*command)
    assert "already there" in cli(*command).stdout
    assert "--force" in cli(*command, "-k", 7, status=1).stderr
    assert not Path("a.k7.png").exists()


def test_resuming_replaces_no_other_output_with_a_figure(cli):
    cli("compress", "a.png")
    cli("decompress", "a.ivq")
    before = Path("a.decoded.png").read_bytes()
    cli("segment", "a.png", "--figure", "a.decoded.png", "--skip-existing", status=1)
    assert Path("a.decoded.png").read_bytes() == before and not names("a.k*")


@pytest.mark.parametrize("kept", [0, 0.9])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("decompress a.ivq", "out.png"),
        ("decompress a.ivq", "out.tif"),
        ("compress a.png", "out.ivq"),
        ("segment a.png -k 3", "out.png"),
    ],
)
def test_an_empty_or_cut_file_is_not_done(cli, command, output, kept):
    cli("compress", "a.png")
    command = *command.split(), "-o", output, "--skip-existing"
    cli(*command)
    whole = Path(output).read_bytes()
    assert "already there" in cli(*command).stdout
    Path(output).write_bytes(whole[: int(kept * len(whole))])
    assert "not made from this input" in cli(*command, status=1).stderr
    cli(*command, "--force")
    assert Path(output).read_bytes() == whole


def test_the_file_holds_little_but_its_picture(cli, photo):
    cli("segment", "a.png", "-k", 256)
    assert os.path.getsize("a.k256.png") - len(iq.segment(photo, 256).encode()) == 17


@pytest.mark.skipif(os.name != "posix", reason="needs permissions and pipes")
def test_a_replaced_file_keeps_its_mode_and_a_pipe_is_refused(cli, monkeypatch):
    cli("compress", "a.png")
    os.chmod("a.ivq", 0o600)
    synced = []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(Path("a.ivq").read_bytes()))
    old = Path("a.ivq").read_bytes()
    cli("compress", "a.png", "--codewords", 3, "--force")
    assert stat.S_IMODE(os.stat("a.ivq").st_mode) == 0o600 and synced == [old]
    os.mkfifo("a.k2.png")
    os.mkfifo("t.csv")
    for options in (["-k", 2], ["-k", 3, "--csv", "t.csv"]):
        assert "a device or a pipe" in cli("segment", "a.png", *options, "-f", status=1).stderr
    assert Path("a.k2.png").is_fifo() and Path("t.csv").is_fifo()


def test_a_stack_that_became_one_frame_loses_the_results_of_the_others(cli, photo):
    tifffile.imwrite("s.tif", np.stack([photo] * 2), photometric="rgb")
    Image.fromarray(photo).save("s.f007.bmp")
    cli("segment", "s.tif", "-k", 2, "--labels")
    cli("segment", "s.f007.bmp", "-k", 2)
    cli("compress", "s.tif")
    tifffile.imwrite("s.tif", photo)
    cli("segment", "s.tif", "-k", 2, "-f")
    assert names("s.*png") == ["s.f007.k2.png", "s.k2.png"]
    assert "2 .ivq file(s), from s.f001.ivq on" in cli("compress", "s.tif").stderr
    assert names("*.ivq") == ["s.f001.ivq", "s.f002.ivq", "s.ivq"]


@pytest.mark.parametrize(("first", "then"), [("png", "tif"), ("tif", "png")])
def test_labels_in_another_format_are_not_those_asked_for(cli, first, then):
    cli("segment", "a.png", "-k", 2, "--format", first, "--labels")
    cli("segment", "a.png", "-k", 2, "--format", then)
    cli("segment", "a.png", "-k", 2, "--format", then, "--labels", "--skip-existing", "-q")
    assert names("*.labels.*") == ["a.k2.labels.png", "a.k2.labels.tif"]


def test_a_figure_is_resumed_when_a_pattern_takes_in_the_results(cli):
    for _ in range(2):
        cli("segment", *names("*.png"), "-k", 2, "--figure", "f.svg", "--skip-existing")
    assert names() == ["a.k2.png", "a.png", "f.svg"]


@pytest.mark.parametrize("flag", ["--csv", "--objects"])
def test_resuming_over_a_file_that_is_no_table_is_refused_before_the_work(cli, flag):
    Path("t.csv").write_text("my own notes")
    assert "--force" in cli("segment", "a.png", flag, "t.csv", "--skip-existing", status=1).stderr
    assert names() == ["a.png", "t.csv"]
