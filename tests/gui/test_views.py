"""What is shown is what is saved, for every kind of file."""

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgquant as iq
from imgquant.gui.segmenting import MAX_RECUT


def segmenting(count, job="segment", **options):
    return {"job": job, "count": count, "options": options}


def rgba(path):
    return np.asarray(Image.open(path).convert("RGBA"))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("picture", "cat.k4.png"),
        ("labels", "cat.k4.labels.png"),
        ("svg", "cat.k4.svg"),
        ("table", "cat.k4.csv"),
        ("palette", "cat.k4.json"),
        ("gpl", "cat.k4.gpl"),
    ],
)
def test_each_kind_is_saved_as_by_its_command(serve, folder, check_command, kind, name):
    client, settings = serve(folder), segmenting(4, smooth=1.5, min_size=10, pin=["#000000"])
    assert client.save("segment", kind, settings)["files"][0] == name
    check_command(client.view("segment", settings)["commands"][kind])


@pytest.mark.parametrize("count", [None, 1, 40, MAX_RECUT, 900])
@pytest.mark.parametrize("options", [{}, {"smooth": 2, "min_size": 25}])
def test_regions_are_those_that_are_saved(serve, folder, count, options):
    client, settings = serve(folder), segmenting(count, "regions", **options)
    client.save("segment", "picture", settings)
    saved = rgba(folder / "imgquant-results/cat.regions.png")
    assert np.array_equal(client.view("segment", settings)["pixels"], saved)


def test_frames_share_the_palette_that_is_saved(serve, tmp_path, photo):
    with tifffile.TiffWriter(path := tmp_path / "stack.tif") as stack:
        for frame in photo, photo[::-1] // 2:
            stack.write(frame, metadata=None)
    client = serve(path)
    client.save("segment", "picture", segmenting(5))
    for frame in 0, 1:
        reply = client.view("segment", segmenting(5), frame=frame)
        saved = rgba(tmp_path / f"imgquant-results/stack.f00{frame + 1}.k5.png")
        assert reply["photo"]["frames"] == 2
        assert np.array_equal(reply["pixels"], saved)


@pytest.mark.parametrize("kind", ["5 bands", "16-bit", "float", "alpha"])
def test_other_kinds_of_pixels(serve, tmp_path, photo, kind):
    pixels, tags = {
        "5 bands": (np.dstack([photo, photo[..., :2]]), {"photometric": "minisblack"}),
        "16-bit": (photo.astype(np.uint16) * 257, {}),
        "float": (photo.astype(np.float32) / 255, {"photometric": "rgb"}),
        "alpha": (np.dstack([photo, np.clip(photo[..., 0], 99, 127) * 2 + 1]), {}),
    }[kind]
    tifffile.imwrite(path := tmp_path / "photo.tif", pixels, planarconfig="contig", **tags)
    client = serve(path)
    (name,) = client.save("segment", "picture", segmenting(3))["files"]
    saved = iq.read_image(tmp_path / "imgquant-results" / name)
    saved = np.rint(saved * {"16-bit": 1 / 257, "float": 255}.get(kind, 1))
    shown = client.view("segment", segmenting(3))
    assert np.array_equal(shown["pixels"][..., : saved.shape[2]], saved)
    assert shown["facts"]["true_colors"] == (kind != "5 bands")
    if kind != "5 bands":
        assert np.array_equal(client.view("original")["pixels"][..., :3], photo)


def test_counts_are_of_the_full_image_whatever_the_window(serve, folder, photo):
    reply = serve(folder).view("segment", segmenting(3), room=(38, 38))
    assert reply["pixels"].shape == (25, 38, 4)
    assert [row["pixels"] for row in reply["facts"]["rows"]] == iq.segment(photo, 3).counts.tolist()


def test_a_photo_that_changes_is_read_again(serve, folder):
    client = serve(folder)
    client.view("original")
    (folder / "cat.png").write_bytes((folder / "cup.png").read_bytes())
    assert np.array_equal(client.view("original")["pixels"], rgba(folder / "cup.png"))
    (folder / "cat.png").unlink()
    assert "no such file" in client.view("original")["error"]
