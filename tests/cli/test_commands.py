import csv
import os
from pathlib import Path

import numpy as np
import pytest
import skimage.io
import tifffile
from PIL import ExifTags, Image

import imgquant as iq


@pytest.fixture(autouse=True)
def saved_photo(cli, photo):
    Image.fromarray(photo).save("photo.png")


def test_segment_writes_what_it_reports(cli, photo):
    records = cli("segment", "photo.png", "--json").records
    assert [record["output"] for record in records] == [f"photo.k{k}.png" for k in (2, 3, 10)]
    for record in records:
        with Image.open(record["output"]) as image:
            assert image.mode == "P"
            written = {color: count for count, color in image.convert("RGB").getcolors()}
        assert written == {tuple(row["value"]): row["pixels"] for row in record["clusters"]}
        assert sum(row["share"] for row in record["clusters"]) == pytest.approx(1)
        assert record["bpp"] == os.path.getsize(record["output"]) * 8 / (photo.size / 3)
        assert record["psnr"] == iq.segment(photo, record["k"]).psnr


def test_segment_prints_a_table(cli):
    Image.new("RGB", (50, 40), "white").save("white.png")
    lines = cli("segment", "white.png", "-k", 4).stdout.splitlines()
    assert lines[0] == "white.png -> white.k4.png"
    assert "only 1 distinct" in lines[1] and "lossless" in lines[1]
    assert lines[2].split() == ["1", "#ffffff", "2,000", "px", "100.00%"]
    assert cli("segment", "white.png", "-k", 2, "--json").records[0]["psnr"] is None


@pytest.mark.parametrize("k", [3, 300])
def test_label_images_and_masks(cli, photo, k):
    cli("segment", "photo.png", "-k", k, "--labels", "--masks", "--figure", "figure.png")
    labels = iq.segment(photo, k).labels
    assert np.array_equal(skimage.io.imread(f"photo.k{k}.labels.png"), labels)
    assert np.array_equal(skimage.io.imread(f"photo.k{k}.mask{k}.png"), (labels == k) * 255)
    assert iq.read_image("figure.png").std() > 20


def test_deep_and_float_results_keep_their_depth(cli):
    ramp = np.tile(np.arange(4096, dtype=np.uint16), (2, 1))
    Image.fromarray(ramp).save("deep.png")
    tifffile.imwrite("heights.tif", ramp.astype(np.float32) - 1e4)
    for record in cli("segment", "deep.png", "heights.tif", "-k", 32, "--json").records:
        values = [row["value"][0] for row in record["clusters"]]
        assert np.unique(iq.read_image(record["output"])).tolist() == values and len(values) == 32
    assert "float32" in cli("compress", "heights.tif", status=1).stderr
    assert ".tif" in cli("segment", "heights.tif", "-k", 2, "-o", "x.png", status=1).stderr


def test_frames_are_numbered_and_share_a_palette(cli):
    colors = [(250, 0, 0, 255), (0, 0, 0, 0), (240, 0, 0, 255), (0, 0, 255, 255)]
    first, *rest = (Image.new("RGBA", (4, 4), color) for color in colors)
    first.save("film.png", save_all=True, append_images=rest)
    records = cli("segment", "film.png", "-k", 2, "--json").records
    assert [record["output"] for record in records] == [f"film.f00{n}.k2.png" for n in (1, 2, 3, 4)]
    assert {tuple(row["hex"] for row in r["clusters"]) for r in records} == {("#0000ff", "#f50000")}
    assert [r["clusters"][1]["pixels"] for r in records] == [16, 0, 16, 0]
    cli("compress", "film.png", "-o", "small")
    cli("decompress", "small")
    assert [tuple(iq.read_image(p)[0, 0]) for p in sorted(Path("small").glob("*.png"))] == colors


def test_fit_once_and_apply_to_many(cli, photo):
    Image.fromarray(255 - photo).save("=1+1.png")
    both = "photo.png", "=1+1.png", "--json"
    options = "-k", 4, "--shared", "--space", "lab", "--save-palette", "p.json", "--csv", "a.csv"
    fitted = cli("segment", *both, *options).records
    assert len({tuple(row["hex"] for row in record["clusters"]) for record in fitted}) == 1
    applied = cli("segment", *both, "--palette", "p.json", "-o", "again").records
    assert [r["clusters"] for r in applied] == [r["clusters"] for r in fitted]
    with open("a.csv", encoding="utf-8-sig", newline="") as stream:
        assert [row["input"] for row in csv.DictReader(stream)] == ["photo.png"] * 4 + [
            "'=1+1.png"
        ] * 4


def test_files_that_cannot_share_a_palette_are_named(cli, photo):
    tifffile.imwrite("heights.tif", photo[..., 0].astype(np.float32))
    result = cli("segment", "heights.tif", "photo.png", "-k", 3, "--shared", status=1)
    assert "heights.tif and photo.png: float or signed images cannot share" in result.stderr
    assert not list(Path().glob("*.k3.*"))


def test_saving_the_palette_changes_no_result(cli, photo):
    record = cli("segment", "photo.png", "-k", 9, "--save-palette", "p.json", "--json").records[0]
    assert [row["pixels"] for row in record["clusters"]] == iq.segment(photo, 9).counts.tolist()


def test_compress_info_and_decompress(cli, photo):
    record = cli("compress", "photo.png", "--block", "2x3", "--codewords", 64, "--json").records[0]
    expected = iq.compress(photo, 64, (2, 3))
    assert Path("photo.ivq").read_bytes() == expected.data
    assert (record["bytes"], record["psnr"], record["nominal_bpp"]) == (
        len(expected.data),
        expected.psnr,
        1,
    )
    header = cli("info", "photo.ivq", "--json", "--codebook", "words.png").records[0]
    assert (header["width"], header["height"], header["block"]) == (151, 100, [2, 3])
    assert sum(header["parts"].values()) == record["bytes"]
    assert "151 x 100, 8-bit RGB" in cli("info", "photo.ivq").stdout
    cli("decompress", "photo.ivq")
    assert np.array_equal(iq.read_image("photo.decoded.png"), expected.image)


def test_says_when_the_output_is_larger(cli, photo):
    Image.fromarray(photo).save("small.jpg", quality=5)
    assert "larger than the input" in cli("compress", "small.jpg").stderr
    assert "larger" not in cli("compress", "photo.png").stderr


def test_the_date_and_resolution_stay_and_the_position_goes(cli, photo):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET-PLACE"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2016:05:23 10:15:00"
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(photo).save("trip.jpg", exif=exif, dpi=(300, 150), xmp=b"SECRET-PLACE")
    cli("segment", "trip.jpg", "-k", 2, "--labels", "--masks", "-o", "out")
    cli("compress", "trip.jpg", "-o", "out")
    cli("decompress", "out")
    cli("decompress", "out/trip.ivq", "-o", "out/trip.tif")
    assert len(list(Path("out").iterdir())) == 7
    for path in Path("out").iterdir():
        assert b"SECRET" not in path.read_bytes()
        if path.suffix != ".ivq":
            with Image.open(path) as image:
                tags = image.getexif()
                date = tags.get_ifd(ExifTags.IFD.Exif).get(36867) or tags[ExifTags.Base.DateTime]
                assert date == "2016:05:23 10:15:00" and ExifTags.IFD.GPSInfo not in tags
                assert np.round(np.array(image.info["dpi"], float)).tolist() == [150, 300]


@pytest.mark.parametrize(
    "arguments",
    [
        "segment",
        "segment photo.png -k 0",
        "segment photo.png -k two",
        "segment photo.png -o one.png",
        "segment photo.png --shared --palette red,blue",
        "segment photo.png --palette #12345",
        "segment photo.png --spatial nan",
        "segment photo.png --figure a.doc",
        "segment photo.png -k 2 -o a.png --figure a.png",
        "segment photo.png -k 2 -o a.jpg",
        "segment photo.png --csv .",
        "segment photo.png --csv out -o out",
        "segment photo.png --csv photo.png/a.csv",
        "segment photo.png -o photo.png/out",
        "segment photo.png -k 2 --save-palette p.doc",
        "segment photo.png -k 2 -o out.pdf",
        "segment photo.png -k 2 -o out.png --format tif",
        "segment photo.png --pin black --spatial 1",
        "segment photo.png --min-size 99999999999999999999",
        "segment photo.png --seed x",
        "segment photo.png -o -",
        "segment photo.png -k 2 -o - --labels",
        "compress photo.png -o out.svg",
        "compress photo.png --codewords 5000",
        "compress photo.png --block 2by2",
    ],
)
def test_wrong_usage(cli, arguments):
    assert "Error" in cli(*arguments.split(), status=2).stderr
    assert os.listdir() == ["photo.png"]


def test_the_demo_can_run_again_but_replaces_only_its_own(cli):
    output = cli("demo").stdout
    assert "1.91 nominal" in output and "0.50 nominal" in output
    assert cli("demo").stdout == output
    os.replace("photo.png", "imgquant-demo/segmentation.png")
    assert "already exists" in cli("demo", status=1).stderr


def test_a_blank_frame_keeps_its_depth_under_a_deeper_palette(cli, photo):
    iq.save_palette(iq.segment(photo / 255, 3).model, "floats.json")
    first = Image.fromarray(photo).convert("RGBA")
    first.save("a.png", save_all=True, append_images=[Image.new("RGBA", first.size)])
    records = cli("segment", "a.png", "--palette", "floats.json", "--json").records
    shown, blank = ([cluster["value"] for cluster in record["clusters"]] for record in records)
    assert shown == blank


def test_a_printed_table_shows_only_the_first_of_many_bands(cli):
    planes = np.arange(1000, 1020, dtype=np.uint16).repeat(48).reshape(20, 6, 8)
    tifffile.imwrite("a.tif", planes, imagej=True, metadata={"axes": "CYX"})
    assert "1006, 1007 and 12 more)" in cli("segment", "a.tif", "-k", 1).stdout


def test_a_compressed_map_comes_back_on_the_map(cli, photo):
    scale = (30.0, 20.0, 0.0)
    tifffile.imwrite("m.tif", photo, extratags=[(33550, "d", 3, scale, True)])
    cli("compress", "m.tif")
    cli("decompress", "m.ivq")
    with tifffile.TiffFile("m.decoded.tif") as file:
        assert file.pages[0].tags[33550].value == scale
    assert "only a TIFF" in cli("decompress", "m.ivq", "-o", "m.png").stderr


def test_comparing_by_looks_draws_crops_and_by_psnr_does_not(cli):
    (record,) = cli("compress", "photo.png", "--psnr", 30, "--compare", "--json").records
    assert (record["rivals_by"], list(record["rivals"])) == ("psnr", ["JPEG", "WebP"])
    assert not Path("photo.compare.png").exists()
    printed = cli("compress", "photo.png", "--quality", 60, "--compare", "-f").stdout
    assert (
        "AVIF needs" in printed and "to look as good" in printed and "photo.compare.png" in printed
    )
    assert iq.read_image("photo.compare.png").std() > 20


def test_the_lectures_codec_points_to_quality_for_a_colour_photo(cli, photo):
    Image.fromarray(photo[..., 0]).save("grey.png")
    assert "--quality" in cli("compress", "photo.png").stderr
    assert "--quality" not in cli("compress", "grey.png").stderr
