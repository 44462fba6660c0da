"""Jobs as Python users call them."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import imgquant as iq
from imgquant.imagefile.picture import Picture
from imgquant.jobs import spool
from imgquant.jobs.figures import figure_rows
from imgquant.palettes import samples


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for number in range(30):
        Image.fromarray(photo[number:]).save(f"in/{number:02}.bmp")


def test_several_k_come_from_one_histogram(monkeypatch, photo):
    made, histogram = [], samples.Histogram
    monkeypatch.setattr(samples, "Histogram", lambda pixels: made.append(1) or histogram(pixels))
    reports = iq.jobs.segment("in/00.bmp", [2, 5, 9], space="lab").finish()
    assert len(made) == 1
    assert [r.clusters for r in reports] == [
        iq.segment(photo, k, space="lab").table() for k in (2, 5, 9)
    ]


def test_jobs_run_from_other_threads_and_print_nothing(capfd):
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda out: iq.jobs.segment("in", 3, output=out).finish(), "xy"))
    assert [r.psnr for r in runs[0]] == [r.psnr for r in runs[1]] and len(runs[0]) == 30
    assert capfd.readouterr() == ("", "")


def test_a_failure_is_an_outcome_and_finish_raises_after_the_rest():
    first, second = iq.jobs.compress(["gone.png", "in/00.bmp"], codewords=4)
    assert (first.input, first.error) == ("gone.png", "no such file or directory")
    assert second.outputs == [str(Path("in/00.ivq"))] and second.reports[0].nominal_bpp == 0.5
    with pytest.raises(iq.ImgquantError, match=r"gone\.png"):
        iq.jobs.compress(["gone.png", "in/01.bmp"]).finish()
    assert Path("in/01.ivq").exists()


def test_leaving_the_loop_stops_the_run():
    run, seen = iq.jobs.segment("in", 2, output="out", csv="t.csv"), []
    run.progress = lambda *state: seen.append(state)
    for number, _ in enumerate(run):
        if number == 2:
            break
    assert seen == [("Segmenting", done, 30) for done in (1, 2, 3)]
    assert 3 <= len(list(Path("out").iterdir())) < 30 and not Path("t.csv").exists()


def test_wrong_usage_is_raised_before_any_work():
    with pytest.raises(iq.UsageError, match="names one file"):
        iq.jobs.regions("in", output="a.png")
    with pytest.raises(TypeError, match="unknown option 'colour'"):
        iq.jobs.segment("in", colour=3)


def test_a_result_goes_to_a_stream(photo):
    stream = io.BytesIO()
    iq.jobs.segment(Path("in/00.bmp").read_bytes(), 4, output=stream, format="tif").finish()
    assert np.array_equal(
        tifffile.imread(io.BytesIO(stream.getvalue())), iq.segment(photo, 4).image
    )


def test_a_stack_gives_one_file_and_totals():
    stack = np.zeros((3, 10, 10), np.uint8)
    stack[0, :1], stack[1, :2], stack[2, :6] = 200, 200, 200
    tifffile.imwrite("s.tif", stack, imagej=True, metadata={"axes": "ZYX"})
    options = {"output": "r.tif", "labels": True, "csv": "t.csv", "skip_existing": True}
    reports = iq.jobs.segment("s.tif", 2, **options).finish()
    assert [(report.frame, report.output) for report in reports] == [
        (n, "r.tif") for n in (1, 2, 3)
    ]
    assert np.array_equal(tifffile.imread("r.tif"), stack)
    assert np.array_equal(tifffile.imread("r.labels.tif"), stack // 200 + 1)
    rows = list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))
    totals = [(row["pixels"], row["share"]) for row in rows if row["frame"] == "all"]
    assert len(rows) == 8 and totals == [("210", "0.7"), ("90", "0.3")]
    assert all(report.skipped for report in iq.jobs.segment("s.tif", 2, **options).finish())


def test_a_stacks_totals_have_the_means_of_its_bands():
    stack = np.full((2, 2, 4, 6), 100, np.uint16)  # (Z, C, H, W)
    stack[1] += 30
    stack[1, 0, :3] = 4000
    tifffile.imwrite("s.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    iq.jobs.segment("s.tif", 2, output="out.tif", csv="t.csv").finish()
    rows = csv.DictReader(io.StringIO(Path("t.csv").read_text("utf-8-sig")))
    means = [(float(r["band_1"]), float(r["band_2"])) for r in rows if r["frame"] == "all"]
    assert means == [(106, 106), (4000, 130)]  # 24 pixels of 100 and 6 of 130; then 18 alike.


@pytest.mark.parametrize(("count", "cause"), [(3, "bands and colours"), (5, "of 3 and of 5")])
def test_unlike_bands_share_no_palette_and_both_files_are_named(count, cause):
    for name, bands in ("a.tif", 3), ("b.tif", 5):
        planes = np.arange(bands * 48, dtype=np.uint8).reshape(bands, 6, 8)
        tifffile.imwrite(name, planes, imagej=True, metadata={"axes": "CYX"})
    other = "in/00.bmp" if count == 3 else "b.tif"
    with pytest.raises(iq.ImgquantError, match=f"a.tif and {other}: .*{cause}"):
        iq.jobs.segment(["a.tif", other], 2, shared=True).finish()


@pytest.mark.parametrize(
    "arguments",
    [
        {"inputs": ""},
        {"inputs": "a\0.png"},
        {"output": "a\0"},
        {"output": io.StringIO()},
        {"mask": np.ones((4, 4))},
        {"csv": "new/"},
        {"csv": "areas.xlsx"},
        {"objects": "objects.json"},
    ],
)
def test_names_and_streams_that_cannot_work_are_wrong_usage(arguments):
    with pytest.raises(iq.UsageError):
        iq.jobs.segment(**{"inputs": "in/00.bmp", "k": 2} | arguments)


def test_raw_files_in_a_folder_get_a_remark():
    for name in ("a.NEF", "b.cr3", "notes.txt"):
        Path("in", name).touch()
    assert iq.jobs.segment("in", 2).remarks == [
        "Passing over 2 camera raw file(s) in in: develop them to TIFF or JPEG first."
    ]


def test_floats_that_are_no_data_are_transparent_in_a_figure():
    pixels = np.array([[0, 1], [np.nan, 1]], np.float32)
    [[original, painted, _]] = figure_rows("a", Picture(pixels), [iq.segment(pixels, 2)])
    assert original[1][..., 3].tolist() == painted[1][..., 3].tolist() == [[255, 255], [0, 255]]


@pytest.mark.parametrize("in_memory", [10, 1 << 22])
def test_a_table_has_the_columns_of_all_its_files(monkeypatch, photo, in_memory):
    monkeypatch.setattr(spool, "_BYTES_IN_MEMORY", in_memory)
    tifffile.imwrite(
        "um.tif", photo[..., 0], imagej=True, resolution=(2, 2), metadata={"unit": "um"}
    )
    iq.jobs.segment(["in/00.bmp", "um.tif", "in/01.bmp"], 1, csv="t.csv").finish()
    rows = list(csv.DictReader(Path("t.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["pixels"], row["area"]) for row in rows] == [
        ("15100", ""),
        ("15100", "3775.0"),
        ("14949", ""),
    ]
