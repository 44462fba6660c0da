import csv
import json
from pathlib import Path

import numpy as np
import pytest

import imgquant as iq
from imgquant.palettes import pooling

OPTIONS = [
    {},
    {"space": "lab"},
    {"space": "oklab", "metric": "manhattan"},
    {"metric": "correlation"},
    {"metric": "mahalanobis", "spatial": 0.3},
    {"spatial": 0.5, "min_size": 9},
    {"dither": True, "pin": "black"},
    {"ignore": "#966e50", "tolerance": 20},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257), np.float32(1 / 255)])
def test_a_saved_palette_repeats_its_result(photo, tmp_path, options, depth):
    first = iq.segment(photo * depth, 12, **options)
    iq.save_palette(first.model, tmp_path / "palette.json")
    again = iq.segment(photo * depth, palette=tmp_path / "palette.json")
    assert (again.labels == first.labels).all()
    assert (again.palette == first.palette).all()


def test_a_version_1_palette_still_opens():
    palette = iq.read_palette(Path(__file__).parents[1] / "golden" / "palette-v1.json")
    result = iq.segment(
        np.array([[[250, 9, 9], [0, 0, 200], [255] * 3]], np.uint8), palette=palette
    )
    assert (result.hex, result.labels.tolist()) == (["#0000ff", "#ff0000"], [[2, 1, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "GIMP Palette\nName: x\nColumns: 2\n# note\n255 255 255\tpaper white\n  0   0 128 ink\n",
        "\ufeffGIMP Palette\r\nChannels: RGBA\r\n0 0 0 0 Transparent\r\n"
        "255 255 255 255 paper white\r\n0 0 128 255 ink",
        "#FFF paper white\n\n# a comment\n000080,ink\n",
        '"#ffffff";"paper white"\r\n"#000080";"ink"\r\n',
    ],
)
def test_listed_colours_keep_their_order_and_names(tmp_path, text):
    (tmp_path / "colours.txt").write_bytes(text.encode())
    result = iq.segment(np.full((2, 2, 3), 10, np.uint8), palette=tmp_path / "colours.txt")
    rows = [(row["label"], row["hex"], row["name"], row["pixels"]) for row in result.table()]
    assert rows == [(1, "#ffffff", "paper white", 0), (2, "#000080", "ink", 4)]
    iq.save_palette(result.model, tmp_path / "copy.gpl")
    assert iq.read_palette(tmp_path / "copy.gpl").names == ("paper white", "ink")


def test_a_name_that_looks_like_hex_is_a_name(tmp_path):
    (tmp_path / "colours.txt").write_text("#ffffff facade\n#000000 ink\n")
    assert iq.read_palette(tmp_path / "colours.txt").names == ("facade", "ink")


def test_a_palette_serves_other_depths_and_grey(photo):
    palette = iq.segment(photo, 4).model
    expected = iq.segment(photo, palette=palette)
    deep = iq.segment(photo * np.uint16(257), palette=palette)
    assert (deep.labels == expected.labels).mean() > 0.999
    assert (deep.palette == expected.palette * np.uint16(257)).all()
    grey = photo[..., 1]
    as_rgb = iq.segment(np.dstack([grey] * 3), palette=palette)
    assert (iq.segment(grey, palette=palette).image == as_rgb.image).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: document.update(version=3), "newer"),
        (lambda document: document.pop("colors"), "damaged"),
        (lambda document: document["colors"][0].update(center=[1]), "damaged"),
        (lambda document: document["colors"][0].update(hex="#123456"), "edited"),
        (lambda document: document["settings"].update(shine=1), "damaged"),
    ],
)
def test_a_bad_palette_is_refused(photo, tmp_path, change, cause):
    path = tmp_path / "palette.json"
    iq.save_palette(iq.segment(photo, 2).model, path)
    change(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    with pytest.raises(iq.ImgquantError, match=f"palette.json: .*{cause}"):
        iq.read_palette(path)


def test_a_shared_palette_weighs_every_pixel():
    images = [
        np.full((1, 3), 0, np.uint8),
        np.array([[8, 200]], np.uint8),
        np.zeros((2, 2, 2), "u1"),
    ]
    assert iq.fit_palette(iter(images), 2).colors.tolist() == [[2], [200]]


def test_a_thinned_pool_fits_nearly_as_well(photo, monkeypatch):
    monkeypatch.setattr(pooling, "MAX_ROWS", 3000)
    palette = iq.fit_palette(np.array_split(photo, 5), 4)
    assert iq.segment(photo, palette=palette).psnr > iq.segment(photo, 4).psnr - 0.05


def test_text_stays_text_in_the_table(photo, tmp_path):
    result = iq.segment(photo, palette=iq.Palette.of(["red"], ["@SUM(A1)"]))
    iq.save_table({"=1+1.png": result, 'é, "x".png': result}, tmp_path / "areas.csv")
    with (tmp_path / "areas.csv").open(encoding="utf-8-sig", newline="") as stream:
        rows = [(row["input"], row["name"], row["pixels"]) for row in csv.DictReader(stream)]
    assert rows == [("'=1+1.png", "'@SUM(A1)", "15100"), ('é, "x".png', "'@SUM(A1)", "15100")]


def test_a_version_1_palette_of_dim_data_opens_as_it_was_saved():
    document = {
        "format": "imgquant palette", "version": 1, "dtype": "uint16", "position_scale": 0.0,
        "settings": {"space": "rgb", "metric": "euclidean", "spatial": 0.0},
        "origin": None, "whitening": None,
        "colors": [
            {"name": "", "hex": "#010101", "value": [200], "center": [200.0]},
            {"name": "", "hex": "#101010", "value": [4000], "center": [4000.0]},
        ],
    }  # fmt: skip
    palette = iq.read_palette(json.dumps(document).encode())
    assert palette.hex == ["#010101", "#101010"]
    assert iq.segment(np.array([[2000, 2200]], "u2"), palette=palette).labels.tolist() == [[1, 2]]
