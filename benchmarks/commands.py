"""Whole-process time and peak memory of the commands: by option, by kind of image and by scale.

Every input is made from the one photo given, which should have about 12 MP.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
import tifffile
from common import print_setup, print_table, read_photo
from PIL import Image, ImageDraw

SEGMENT_OPTIONS = (
    "-k 10", "-k 2,3,10", "-k 256", "-k auto", "-k 10 --space lab", "-k 10 --space oklab",
    "-k 10 --metric manhattan", "-k 10 --metric correlation", "-k 10 --metric mahalanobis",
    "-k 10 --spatial 0.5", "-k 10 --min-size 50", "-k 10 --dither", "-k 10 --mask mask.png",
    "-k 10 --ignore white --tolerance 60", "-k 10 --pin black", "-k 10 --labels", "-k 10 --masks",
    "-k 10 --csv areas.csv", "-k 10 --figure figure.png", "-k 10 --shared",
    "-k 10 --save-palette palette.json", "--palette palette.json",
)  # fmt: skip
COMMANDS = {
    "segment -k 10": "segment {} -k 10",
    "regions": "regions {}",
    "compress": "compress {} -o a.ivq",
    "decompress": "decompress a.ivq",
    "compress --psnr 36": "compress {} --psnr 36 -o b.ivq",
    "decompress that": "decompress b.ivq",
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
