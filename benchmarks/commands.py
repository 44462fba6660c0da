"""Whole-process time and peak memory of the commands: by option, by kind of image and by scale.

Every input is made from the one photo given, which should have about 12 MP.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from common import print_setup, print_table, read_photo, timed
from PIL import Image, ImageDraw

SEGMENT_OPTIONS = (
    "-k 10", "-k 2,3,10", "-k 256", "-k auto", "-k 10 --space lab", "-k 10 --space oklab",
    "-k 10 --metric manhattan", "-k 10 --metric correlation", "-k 10 --metric mahalanobis",
    "-k 10 --spatial 0.5", "-k 10 --min-size 50", "-k 10 --dither", "-k 10 --mask mask.png",
    "-k 10 --ignore white --tolerance 60", "-k 10 --pin black", "-k 10 --labels", "-k 10 --masks",
    "-k 10 --csv areas.csv", "-k 10 --figure figure.png", "-k 10 --shared",
    "-k 10 --save-palette palette.json", "--palette palette.json", "-k 10 --smooth 2",
    "-k 10 --accents", "-k 4 --palette palette.json", "-k 10 --bands 1,2", "-k 10 --standardize",
    "-k 10 --overlay", "-k 10 --format tif", "-k 10 --smooth 2 --min-size 40 --format svg",
    "-k 10 --smooth 2 --min-size 40 --sheet", "-k 10 --min-size 50 --objects objects.csv",
)  # fmt: skip
SPECIMEN_COMMANDS = (
    "segment specimens.jpg -k 1", "segment specimens.jpg -k 1 --background auto",
    "segment specimens.jpg -k 1 --background auto --objects o.csv --overlay",
    "segment specimens.jpg -k 1 --background auto --objects o.csv --split",
    "regions specimens.jpg", "regions specimens.jpg --smooth 2",
    "learn specimens.jpg -o c.json", "classify specimens.jpg --classes c.json",
    "classify specimens.jpg --classes c.json --objects o.csv --figure f.png",
)  # fmt: skip
FIRST_RUNS = (
    "segment specimens.jpg -k 10", "segment specimens.jpg -k 8 --smooth 2 --min-size 40 -o a.svg",
    "segment specimens.jpg -k 1 --background auto --objects o.csv", "regions specimens.jpg",
    "learn specimens.jpg -o c.json", "classify specimens.jpg --classes c.json",
    "shrink specimens.jpg", "compress specimens.jpg", "compress specimens.jpg --quality 70",
    "decompress specimens.ivq",
)  # fmt: skip
COMMANDS = {
    "segment -k 10": "segment {} -k 10",
    "regions": "regions {}",
    "compress": "compress {} -o a.ivq",
    "decompress": "decompress a.ivq",
    "compress --quality 70": "compress {} --quality 70 -o b.ivq",
    "decompress that": "decompress b.ivq",
    "shrink": "shrink {}",
}
# The child reports its own peak: what the system tells a parent includes the parent's.
CHILD = """
import atexit, re, runpy, sys
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
runpy.run_module("imgquant", run_name="__main__")
"""


def run(arguments: str, repeats: int = 2) -> tuple[float, float]:
    """The least seconds of a few runs, and the peak megabytes of the last."""
    times = []
    while len(times) < repeats:
        start = time.perf_counter()
        command = [sys.executable, "-c", CHILD, *shlex.split(arguments), "--force"]
        done = subprocess.run(command, check=True, capture_output=True, text=True)
        if "Compiling" not in done.stderr:
            times.append(time.perf_counter() - start)
    return min(times), int(done.stderr.split()[-1]) * 1.024e-3


def cell(arguments: str) -> str:
    return "{:.1f} s, {:,.0f} MB".format(*run(arguments, repeats=1))


def by_option(photo: Image.Image) -> None:
    photo.save("photo.jpg", quality=92)
    Image.radial_gradient("L").resize(photo.size).point(lambda v: 255 * (v < 180)).save("mask.png")
    times = {options: run(f"segment photo.jpg {options}")[0] for options in SEGMENT_OPTIONS}
    rows = (
        [f"`{o}`", f"{took:.2f} s", f"{took / times['-k 10']:.1f}"] for o, took in times.items()
    )
    print_table(["segment", "Time", "× `-k 10`"], rows)


def make_specimens(photo: Image.Image) -> None:
    """Discs of the photo on paper, with a few strokes on them and on the paper."""
    mask, strokes = Image.new("L", photo.size), Image.new("L", photo.size)
    pitch = photo.width // 10
    for x, y in np.ndindex(9, photo.height // pitch - 1):
        center = (x + 1) * pitch, (y + 1) * pitch
        ImageDraw.Draw(mask).circle(center, pitch * 0.4, 255)
        if x == y:
            ImageDraw.Draw(strokes).circle(center, pitch * 0.2, None, 1, 5)
            ImageDraw.Draw(strokes).circle(center, pitch * 0.5, None, 2, 5)
    dark = photo.point(lambda value: value * 2 // 3)
    Image.composite(dark, Image.new("RGB", photo.size, "#f0eee8"), mask).save("specimens.jpg")
    strokes.save("specimens.examples.png")


def by_measure(photo: Image.Image) -> None:
    cells = []
    for size in (photo.resize((768, 576)), photo):
        make_specimens(size)
        cells.append([cell(command) for command in SPECIMEN_COMMANDS])
    print_table(
        ["Command", "0.4 MP", "The whole photo"], zip(SPECIMEN_COMMANDS, *cells, strict=True)
    )


def by_first_run(photo: Image.Image) -> None:
    make_specimens(photo.resize((768, 576)))
    rows = []
    for number, arguments in enumerate(FIRST_RUNS):
        command = [sys.executable, "-m", "imgquant", *shlex.split(arguments), "--force"]
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": f"cache{number}"}
        work = partial(subprocess.run, command, env=empty_cache, check=True, capture_output=True)
        rows.append([arguments, *(f"{timed(work, repeats=1)[1]:.1f} s" for _ in range(2))])
    print_table(["Command", "First run", "Second run"], rows)


def by_kind(photo: Image.Image) -> None:
    rng, pixels = np.random.default_rng(0), np.array(photo)
    photo.resize((768, 512)).save("small.png")
    photo.convert("L").save("grey.png", compress_level=1)
    deep = pixels * np.uint16(256) + rng.integers(0, 256, pixels.shape, np.uint16)
    tifffile.imwrite("16-bit.tif", deep)
    alpha = np.array(Image.radial_gradient("L").resize(photo.size)) < 180
    Image.fromarray(np.dstack([pixels, alpha * np.uint8(255)])).save("alpha.png", compress_level=1)
    graphic = Image.new("RGB", photo.size, "white")
    for x, y, size, *color in rng.integers(0, [*photo.size, 400, 256, 256, 256], (300, 6)).tolist():
        ImageDraw.Draw(graphic).ellipse((x, y, x + size, y + size), tuple(color))
    graphic.save("graphic.png")
    tifffile.imwrite("noise.tif", rng.integers(0, 256, pixels.shape, np.uint8))
    names = "small.png", "grey.png", "16-bit.tif", "alpha.png", "graphic.png", "noise.tif"
    rows = (
        [name, *(cell(command.format(name)) for command in COMMANDS.values())] for name in names
    )
    print_table(["Input", *COMMANDS], rows)


def by_pixels(photo: Image.Image) -> None:
    """Tiles of the photo, not an enlargement, so that there is as much detail in every pixel."""
    rows = []
    for height, width in ((1225, 1633), (3873, 5164), (12247, 16330)):
        spare = (0, max(0, height - photo.height)), (0, max(0, width - photo.width)), (0, 0)
        tiled = np.pad(np.array(photo), spare, "symmetric")[:height, :width]
        Image.fromarray(tiled).save("tiled.jpg", quality=92)
        cells = [cell(command.format("tiled.jpg")) for command in COMMANDS.values()]
        rows.append([f"{height * width / 1e6:.0f} MP", *cells])
    print_table(["JPEG", *COMMANDS], rows)


def by_files(photo: Image.Image) -> None:
    rng, rows = np.random.default_rng(0), []
    commands = "segment in -k 10", "segment in -k 10 --shared", "compress in --codewords 32"
    Path("in").mkdir()
    for made, count in ((0, 100), (100, 1000), (1000, 10_000)):
        for number in range(made, count):
            x, y = rng.integers(0, np.subtract(photo.size, 96)).tolist()
            photo.crop((x, y, x + 96, y + 96)).save(f"in/{number}.jpg")
        rows.append([f"{count:,}", *(cell(f"{command} -o out") for command in commands)])
        shutil.rmtree("out")
    print_table(["Files of 96×96", *commands], rows)


def main() -> None:
    parts = {"options": by_option, "kinds": by_kind, "pixels": by_pixels, "files": by_files}
    parts |= {"measures": by_measure, "first": by_first_run}
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("photo", type=Path)
    arguments.add_argument("parts", nargs="+", choices=parts)
    options = arguments.parse_args()
    print_setup()
    photo = Image.fromarray(read_photo(options.photo))
    for name in options.parts:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            parts[name](photo)


if __name__ == "__main__":
    main()
