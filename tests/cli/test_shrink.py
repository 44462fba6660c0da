import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imgquant as iq


@pytest.fixture(autouse=True)
def assets(cli, photo):
    os.makedirs("in/deep")
    image = Image.fromarray(photo)
    for name in ("a.png", "a.jpg", "deep/B.PNG"):
        image.save(f"in/{name}")
    image.save("in/a.gif", save_all=True, append_images=[image.rotate(5)], duration=70, loop=2)
    Image.new("1", (4, 4)).save("in/dot.png", optimize=True)


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*.*"))


def test_one_file_is_reported_and_equals_pythons(cli):
    printed = cli("shrink", "in/a.png", "--quality", 70).stdout
    before, after = (Path("in", name).read_bytes() for name in ("a.png", "a.min.png"))
    assert after == iq.shrink("in/a.png", quality=70).data
    assert f"{len(before):,} -> {len(after):,} bytes" in printed
    assert f"{len(after) * 8 / (100 * 151):.3f} bpp" in printed
    assert cli("shrink", "-", "-o", "-", "--quality", 70, stdin=before).stdout_bytes == after


def test_names_hold_under_a_folder_and_nothing_grows(cli):
    cli("segment", "in/deep/B.PNG", "-k", 3)
    result = cli("shrink", "in", "-o", "out")
    assert tree("out") == ["a.gif", "a.jpg.png", "a.png", "deep/B.PNG", "deep/B.k3.png", "dot.png"]
    for name in set(tree("in")) - {"a.jpg"}:
        assert os.path.getsize(f"out/{name}") <= os.path.getsize(f"in/{name}")
    before, after = (sum(os.path.getsize(f"{f}/{name}") for name in tree(f)) for f in ("in", "out"))
    assert f"in all, {before:,} -> {after:,} bytes" in result.stdout.splitlines()[-1]
    assert "in/a.jpg: the JPEG was smaller" in result.stderr
    assert all(
        r["skipped"] for r in cli("shrink", "in", "-o", "out", "--skip-existing", "--json").records
    )


def test_a_second_run_takes_no_result_for_an_input(cli):
    cli("shrink", "in")
    first = tree("in")
    cli("shrink", "in", "--force")
    assert tree("in") == first and len(first) == 10


def test_its_own_output_loses_nothing_more_and_inputs_are_safe(cli):
    cli("shrink", "in/a.png", "-o", "once")
    cli("shrink", "once", "-o", "twice")
    assert np.array_equal(iq.read_image("once/a.png"), iq.read_image("twice/a.png"))
    assert cli("shrink", "in", "-o", "in", "-f", status=1).stderr.count("is an input") == 4


def test_a_size_is_a_promise(cli):
    assert cli("shrink", "in/a.png", "--size", "4kB", "--json").records[0]["bytes"] <= 4000
    assert os.path.getsize("in/a.min.png") <= 4000
