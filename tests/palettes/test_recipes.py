"""Logos, stocks of paint, accents and edited palettes, through `segment`."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import imgquant as iq
from imgquant import jobs


@pytest.mark.parametrize("options", [{}, {"space": "lab"}, {"metric": "mahalanobis"}], ids=str)
def test_auto_gives_the_exact_colours_of_a_logo(options):
    draw = ImageDraw.Draw(logo := Image.new("RGB", (320, 160), "white"))
    draw.text((10, 10), "Rega Works", fill="#14285a", font_size=48)
    draw.text((10, 80), "since 1984", fill="#e4002b", font_size=48)
    assert iq.segment(logo, "auto", **options).hex == ["#14285a", "#e4002b", "#ffffff"]
    assert iq.segment(logo, "auto", spatial=0.1).k == 3


def test_k_chooses_from_a_stock(tmp_path):
    image = np.array([[[250, 9, 9]] * 3 + [[9, 9, 200]] * 3 + [[30, 30, 30]]], np.uint8)
    Image.fromarray(image).save(tmp_path / "a.png")
    (stock := tmp_path / "paints.csv").write_text("Snow,#fff\nSea,#00c\nInk,#000\nRose,#f00\n")
    result = iq.segment(image, 2, palette=stock)
    assert (result.model.names, result.counts.tolist()) == (("Sea", "Rose"), [4, 3])
    list(jobs.segment(tmp_path / "a.png", 2, palette=stock, save_palette=tmp_path / "used.ase"))
    assert iq.read_palette(tmp_path / "used.ase").names == ("Sea", "Rose")


@pytest.mark.parametrize("depth", [np.uint8(1), np.float32(1 / 255)])
@pytest.mark.parametrize("space", ["rgb", "lab"])
def test_accents_leave_the_counts_true(photo, depth, space):
    result = iq.segment(photo * depth, 5, accents=True, space=space)
    assert result.hex != iq.segment(photo * depth, 5, space=space).hex
    assert (np.bincount(result.labels.ravel())[1:] == result.counts).all()


def test_a_result_is_a_palette_that_repeats_it(photo, tmp_path):
    first = iq.segment(photo, 8, space="lab")
    iq.save_palette(first, tmp_path / "p.json")
    for palette in (first, tmp_path / "p.json"):
        assert (iq.segment(photo, palette=palette).labels == first.labels).all()


def edited(path, value, is_old):
    document = json.loads(path.read_text())
    if value:
        document["colors"][0].update(value=value, hex="#{:02x}{:02x}{:02x}".format(*value))
    for entry in document["colors"] * is_old:
        del entry["checksum"]
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize("space", ["rgb", "lab"])
@pytest.mark.parametrize(("value", "is_old"), [([70, 50, 40], False), ([255, 255, 0], True)])
def test_an_edited_palette_labels_by_its_new_colours(photo, tmp_path, space, value, is_old):
    iq.save_palette(first := iq.segment(photo, 4, space=space), tmp_path / "p.json")
    result = iq.segment(photo, palette=edited(tmp_path / "p.json", value, is_old))
    expected = iq.segment(photo, palette=[value, *first.hex[1:]], space=space)
    assert (result.labels == expected.labels).all()
    assert (result.labels != first.labels).any()


@pytest.mark.parametrize("k", [2, 40])
@pytest.mark.parametrize(
    "options", [{}, {"space": "lab"}, {"metric": "correlation"}, {"spatial": 0.5}], ids=str
)
def test_a_palette_without_checksums_is_not_taken_for_edited(photo, tmp_path, k, options):
    iq.save_palette(first := iq.segment(photo, k, **options), tmp_path / "p.json")
    again = iq.read_palette(edited(tmp_path / "p.json", None, True))
    assert (again.centers == first.model.centers).all()


def test_an_edited_palette_that_needs_its_centres_is_refused(photo, tmp_path):
    iq.save_palette(iq.segment(photo, 4, spatial=0.5), tmp_path / "p.json")
    with pytest.raises(iq.ImgquantError, match="edited"):
        iq.read_palette(edited(tmp_path / "p.json", [1, 2, 3], False))


@pytest.mark.parametrize("options", [{"space": "lab"}, {"metric": "manhattan"}], ids=str)
def test_a_results_own_colours_give_its_labels_again(photo, options):
    first = iq.segment(photo, 8, **options)
    assert type(first.palette) is np.ndarray
    assert (iq.segment(photo, palette=first.palette).labels == first.labels).all()
    assert (iq.segment(photo, palette=first.hex).labels != first.labels).any()


def test_a_results_colours_are_only_colours_once_changed(photo):
    def is_taken_as_it_stands(colors):
        given, plain = (iq.segment(photo, palette=own) for own in (colors, colors.tolist()))
        return given.hex == plain.hex and (given.labels == plain.labels).all()

    colors = iq.segment(photo, 8, space="lab").palette
    assert is_taken_as_it_stands(colors[::-1]) and is_taken_as_it_stands(colors[:3])
    colors[2] = 0, 0, 255
    assert is_taken_as_it_stands(colors)
    assert is_taken_as_it_stands(iq.segment(photo, 8, spatial=0.5).palette)
    assert is_taken_as_it_stands(iq.segment(photo, 8, smooth=3).palette)


def test_regions_lend_their_colours(photo, tmp_path):
    found = iq.regions(photo, 5)
    iq.save_palette(found, tmp_path / "regions.gpl")
    assert iq.read_palette(tmp_path / "regions.gpl").hex == found.hex
    assert iq.segment(photo, palette=found).hex == found.hex
