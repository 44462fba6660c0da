import errno
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgquant as iq
from imgquant.jobs import segmenting


def make(*names):
    """Images in which the grey level tells which file each is."""
    for level, name in enumerate(names, 1):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        kind = Image.registered_extensions()[Path(name).suffix.lower()]
        Image.new("L", (8, 8), 10 * level).save(name, kind)


def files():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", [["segment", "-k", 2], ["compress"]])
def test_bad_files_get_a_line_each_and_the_rest_go_on(cli, command):
    make("good.png", "cut.png")
    Path("cut.png").write_bytes(Path("cut.png").read_bytes()[:50])
    Path("text\n.png").write_text("hello")
    Path("empty.png").touch()
    os.mkdir("nothing")
    names = "nothing", "gone.png", "cut.png", "good.png", "text\n.png", "empty.png"
    result = cli(*command, *names, "--json", status=1)
    assert [record["input"] for record in result.records] == ["good.png"]
    assert [line for line in result.stderr.splitlines() if line.startswith("imgquant:")] == [
        "imgquant: nothing: no image files in it",
        "imgquant: gone.png: no such file or directory",
        "imgquant: cut.png: the file is truncated",
        "imgquant: text\\n.png: not an image in a supported format",
        "imgquant: empty.png: the file is empty",
    ]


@pytest.mark.parametrize("output", [[], ["-o", "out"]])
@pytest.mark.parametrize("command", [["segment", "-k", 2], ["compress"]])
def test_no_two_inputs_share_an_output(cli, command, output):
    names = ["in/a.JPG", "in/a.png", "in/a.png.bmp", "in/x/a.png", "in/y/a.png", "more/a.png"]
    make(*names)
    Path("in/notes.txt").touch()
    Path("in/._a.png").touch()
    records = cli(*command, "in", "more", "in/a.png", *output, "--json", "--force").records
    assert sorted(record["input"] for record in records) == sorted(names)
    for record in records:
        read = iq.decompress if command == ["compress"] else iq.read_image
        assert read(record["output"]).max() == 10 * (names.index(record["input"]) + 1)


def test_a_second_run_passes_over_the_first_runs_outputs(cli):
    make("in/a.png", "in/mine.k2.png", "in/mask.png")
    arguments = "--masks", "--labels", "--figure", "in/figure.png", "--mask", "in/mask.png"
    cli("segment", "in", *arguments)
    cli("compress", "in/a.png")
    cli("decompress", "in")
    before = files()
    assert len(cli("segment", "in", *arguments, "--force", "--json").records) == 6
    assert files() == before
    assert len(cli("segment", *Path("in").glob("a.*png"), "-k", 5, "--json").records) == 1


def test_nothing_is_replaced_without_force_and_an_input_never(cli):
    make("a.png", "a.k3.png", "b.png")
    os.symlink("b.png", "link.png")
    before = files()
    assert "use --force" in cli("segment", "a.png", status=1).stderr
    for arguments in (
        "a.png -k 2 -o a.png",
        "a.png -k 2 -o ./x/../a.png",
        "link.png -k 2 -o b.png",
        "a.png --figure a.png",
        "a.png --csv a.png",
        "a.png -k 2 --mask b.png -o b.png",
    ):
        assert "is an input" in cli("segment", *arguments.split(), "--force", status=1).stderr
    assert files() == before
    assert "is an input" in cli("segment", "a.png", "a.k3.png", "-k", 3, "-f", status=1).stderr
    assert Path("a.k3.png").read_bytes() == before["a.k3.png"]


@pytest.mark.parametrize("k", ["2,3", "auto"])
def test_resuming_does_only_what_is_missing_and_tables_everything(cli, k):
    make("in/a.png", "in/b.png")
    arguments = "segment", "in", "-k", k, "--labels", "--csv", "areas.csv"
    cli(*arguments)
    complete = files()
    for path in [*Path("in").glob("b.k*.labels.png"), Path("areas.csv")]:
        path.unlink()
    kept = {name: os.stat(name).st_ino for name in files()}
    for _ in range(2):
        cli(*arguments, "--skip-existing")
        assert files() == complete and kept == {name: os.stat(name).st_ino for name in kept}


def test_a_resumed_batch_without_a_table_labels_only_what_is_missing(cli, monkeypatch):
    make("in/a.png", "in/b.png", "in/c.png")
    cli("segment", "in", "--labels")
    os.remove("in/b.k3.labels.png")
    done, segmenter = [], segmenting.Segmenter
    monkeypatch.setattr(segmenting, "Segmenter", lambda *a: done.append(a) or segmenter(*a))
    lines = cli("segment", "in", "--labels", "--skip-existing").stdout.splitlines()
    assert len(done) == 1 and Path("in/b.k3.labels.png").exists()
    assert lines[-1] == "3 files: 1 done, 2 already there"


def test_resuming_keeps_no_stale_result_and_loses_no_edit(cli):
    make("a.png")
    cli("segment", "a.png", "-k", 2, "--csv", "areas.csv")
    resume = "segment", "a.png", "-k", 2, "--skip-existing"
    assert "(already there)" in cli(*resume).stdout
    assert "these options" in cli(*resume, "--space", "lab", status=1).stderr
    with open("areas.csv", "a") as table:
        table.write("my notes\n")
    assert "already exists" in cli(*resume, "--csv", "areas.csv", status=1).stderr
    make("b.png", "a.png")
    assert "not made from this input" in cli(*resume, status=1).stderr


@pytest.mark.parametrize("command", ["segment", "regions"])
def test_a_resumed_run_draws_finished_inputs_whatever_their_names(cli, command):
    make("in/a.png", os.fsdecode(b"in/caf\xe9.png"))
    cli(command, "in", "--figure", "first.png")
    cli(command, "in", "--figure", "second.png", "--skip-existing")
    assert Path("second.png").read_bytes() == Path("first.png").read_bytes()


@pytest.mark.parametrize(
    ("options", "stricter"),
    [
        ("--codewords 4", "--codewords 5"),
        ("--psnr 30", "--psnr 40"),
        ("--size 900", "--size 500"),
        ("--bpp 1", "--bpp 0.5"),
    ],
)
@pytest.mark.parametrize("mode", ["RGB", "LA"])
def test_resuming_keeps_only_the_same_photo_as_well_compressed(cli, photo, mode, options, stricter):
    image = Image.fromarray(photo).convert(mode)
    if mode == "LA":
        image.putalpha(Image.fromarray(np.tri(*photo.shape[:2], dtype=np.uint8) * 255))
    image.save("a.png")
    resume = "compress", "a.png", "--skip-existing", "--json"
    assert "skipped" not in cli(*resume, *options.split()).records[0]
    assert cli(*resume, *options.split()).records[0]["skipped"]
    assert "these options" in cli(*resume, *stricter.split(), status=1).stderr
    image.paste(image.crop((0, 70, 9, 79)), (0, 90))
    image.save("a.png")
    assert "not made from this input" in cli(*resume, *options.split(), status=1).stderr
    assert "skipped" not in cli(*resume, *options.split(), "--force").records[0]


def test_fewer_masks_replace_the_whole_earlier_set(cli, photo):
    Image.fromarray(photo).save("a.png")
    cli("regions", "a.png", "-n", 11, "--masks")
    make("a.regions.mask11.png")  # No longer ours.
    cli("regions", "a.png", "-n", 2, "--masks", "--force")
    masks = {path.name for path in Path().glob("*mask*")}
    assert masks == {"a.regions.mask1.png", "a.regions.mask2.png", "a.regions.mask11.png"}


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_no_trace(cli, monkeypatch, failure):
    make("a.png")
    cli("compress", "a.png")
    before = files()

    def fail(*_):
        raise failure

    monkeypatch.setattr(Path, "replace", fail)
    result = cli("compress", "a.png", "--force", "--codewords", 3, status=1)
    assert "cannot write a.ivq: no space left" in result.stderr or "Aborted" in result.stderr
    assert files() == before
