"""`shrink` and `segment --dither` beside pngquant, oxipng and gifsicle.

    python benchmarks/shrink.py bytes FOLDER... [--cache FOLDER]
    python benchmarks/shrink.py dither FOLDER... [--cache FOLDER]
    python benchmarks/shrink.py animations FILE... [--cache FOLDER]
    python benchmarks/shrink.py time FOLDER LARGE_PHOTO

It needs pngquant, pngcheck and gifsicle, PyPI's pyoxipng, and the scorers of looks.py.
"""

import argparse
import hashlib
import io
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import looks
import numpy as np
from common import geomean, photo_paths, print_setup, print_table, read_photo, timed
from PIL import Image

import imgquant as iq
from imgquant.webimage.shrink import shrink

PEER_COLORS = (64, 128, 256)
QUALITIES = (10, 45, 60, 70, 78, 85, 90, 100)
DITHER_COLORS = (16, 64, 256)
FAR_OFF = 40
SCORED_FRAMES = 6


class Point(NamedTuple):
    size: int
    ssimulacra2: float
    closeness: float  # Minus butteraugli's distance, so that higher is better here too.


class Judge:
    """Scores pictures, and keeps the scores in `cache`, since they are slow to work out."""

    def __init__(self, cache: Path) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        self._cache = cache

    def score(self, scorer: Callable[..., float], a: np.ndarray, b: np.ndarray) -> float:
        key = hashlib.sha256(f"{scorer.__name__}{a.shape}".encode() + a.tobytes() + b.tobytes())
        path = self._cache / key.hexdigest()
        if not path.exists():
            path.write_text(repr(scorer(a, b)))
        return float(path.read_text())

    def point(self, original: np.ndarray, file: bytes) -> Point:
        pixels = decoded(file)
        scores = (self.score(f, original, pixels) for f in (looks.ssimulacra2, looks.butteraugli))
        return Point(len(file), next(scores), -next(scores))


def through(data: bytes, *command: object) -> bytes:
    return subprocess.run(
        list(map(str, command)), input=data, check=True, capture_output=True
    ).stdout


def decoded(file: bytes) -> np.ndarray:
    """RGBA as stored: neither side is judged through a colour profile that the other drops."""
    return np.array(Image.open(io.BytesIO(file)).convert("RGBA"))


def as_png(pixels: np.ndarray) -> bytes:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()


def checked(png: bytes) -> bytes:
    through(png, "pngcheck", "-q")
    return png


def ratio(ours: list[Point], peer: Point, measure: str = "ssimulacra2", size: float = 0) -> float:
    """Our bytes at the `peer`'s score, over its own or over `size`."""
    curve, size = [(point.size, getattr(point, measure)) for point in ours], size or peer.size
    return looks.bytes_at(curve, getattr(peer, measure), size) / size


def compare_bytes(judge: Judge, path: Path) -> Iterator[tuple[str, float]]:
    import oxipng

    png = as_png(iq.read_image(path))
    original = decoded(png)
    default = judge.point(original, checked(shrink(png).data))
    ours = [judge.point(original, checked(shrink(png, quality).data)) for quality in QUALITIES]
    ours.append(default)
    files = [
        [through(png, "pngquant", *flags, count, "-") for flags in ([], ["--nofs"])]
        for count in PEER_COLORS
    ]
    points = [[judge.point(original, file) for file in pair] for pair in files]
    plain_curve = [(plain.size, plain.ssimulacra2) for _, plain in points]
    for count, pair, (dithered, plain) in zip(PEER_COLORS, files, points, strict=True):
        peer = min(dithered, plain)
        yield "Bytes at equal SSIMULACRA 2, × pngquant", ratio(ours, peer)
        yield f"The same, at its {count} colours", ratio(ours, peer)
        least = min(dithered.size, looks.bytes_at(plain_curve, dithered.ssimulacra2, dithered.size))
        yield "The same, at its dithered files' scores", ratio(ours, dithered, size=least)
        optimised = len(oxipng.optimize_from_memory(min(pair, key=len), level=4))
        yield "Bytes at equal SSIMULACRA 2, × pngquant + oxipng", ratio(ours, peer, size=optimised)
        yield "Bytes at equal butteraugli, × pngquant", ratio(ours, peer, "closeness")
        yield (
            "Mean share of scores not reached",
            peer.ssimulacra2 > max(p.ssimulacra2 for p in ours),
        )
    theirs = points[-1][0]
    yield "Default: bytes, × pngquant's default", default.size / theirs.size
    yield "Mean default SSIMULACRA 2, imgquant", default.ssimulacra2
    yield "Mean default SSIMULACRA 2, pngquant", theirs.ssimulacra2
    yield "Mean default butteraugli, imgquant", -default.closeness
    yield "Mean default butteraugli, pngquant", -theirs.closeness
    for quality, point in zip(QUALITIES, ours, strict=False):
        yield f"Mean SSIMULACRA 2 at quality {quality}", point.ssimulacra2


def compare_dither(judge: Judge, path: Path) -> Iterator[tuple[str, float]]:
    original = read_photo(path)
    for k in DITHER_COLORS:
        images = {
            "dithered": iq.segment(original, k, dither=True).image,
            "undithered": iq.segment(original, k).image,
            "pngquant": decoded(through(as_png(original), "pngquant", k, "-"))[..., :3],
        }
        far, scores = {}, {}
        for name, image in images.items():
            far[name] = np.count_nonzero(np.abs(image - original.astype(int)).max(axis=2) > FAR_OFF)
            scores[name] = judge.score(looks.ssimulacra2, original, image)
            yield f"Mean pixels over {FAR_OFF} levels off, K={k}, {name}", far[name]
            yield f"Mean SSIMULACRA 2, K={k}, {name}", scores[name]
        yield f"Mean share with more off than pngquant, K={k}", far["dithered"] > far["pngquant"]
        yield f"Mean share that dithering worsens, K={k}", scores["dithered"] < scores["undithered"]


def print_folders(
    compare: Callable[[Path], Iterator[tuple[str, float]]], folders: list[Path]
) -> None:
    """A column for each folder. Ratios are geometric means."""
    table: dict[str, dict[Path, list[float]]] = {}
    for folder in folders:
        for path in photo_paths(folder):
            for name, value in compare(path):
                table.setdefault(name, {}).setdefault(folder, []).append(float(value))
    rows = []
    for name, columns in sorted(table.items()):
        average = statistics.fmean if name.startswith("Mean") else geomean
        rows.append([name, *(f"{average(values):.3f}" for values in columns.values())])
    print_table(["Measure", *(folder.name for folder in folders)], rows)


def print_animations(judge: Judge, paths: list[Path]) -> None:
    rows = []
    for path in paths:
        data = path.read_bytes()
        files = {"imgquant": shrink(data).data}
        files |= {f"imgquant --quality {q}": shrink(data, q).data for q in (85, 70, 50)}
        if path.suffix == ".gif":
            for flags in ([], ["--lossy=20"], ["--lossy=80"], ["--lossy=80", "--colors=64"]):
                command = ["gifsicle", "-O3", *flags]
                files[" ".join(command)] = through(data, *command)
        originals = iq.read_frames(data)
        picks = range(0, len(originals), -(-len(originals) // SCORED_FRAMES))
        for name, file in files.items():
            frames = iq.read_frames(checked(file) if file.startswith(b"\x89PNG") else file)
            score = "frames differ"
            if len(frames) == len(originals):
                scores = (judge.score(looks.ssimulacra2, originals[i], frames[i]) for i in picks)
                score = f"{statistics.fmean(scores):.1f}"
            rows.append([f"{path.name}, {len(data):,} bytes", name, f"{len(file):,}", score])
    print_table(["Input", "Command", "Bytes", "Mean SSIMULACRA 2"], rows)


def peak_megabytes(command: list[object]) -> float:
    """Measured from a small parent, since a child's peak starts at its parent's size."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(through(b"", sys.executable, "-c", script, *command)) * 1024 / 1e6


def print_times(folder: Path, large: Path) -> None:
    """pngquant gets a process for each core, and the large photo as a PNG, which it needs."""
    with tempfile.TemporaryDirectory() as scratch:
        photo, output = Path(scratch, "large.png"), Path(scratch, "output")
        pixels = read_photo(large)
        photo.write_bytes(as_png(pixels))
        output.mkdir()
        ours = [sys.executable, "-m", "imgquant", "shrink", "-f", "-o", output]

        def pngquant(paths: list[Path]) -> None:
            threads = ["env", "OMP_NUM_THREADS=1"] if len(paths) > 1 else []
            commands = ([*threads, "pngquant", "-f", "-o", output / p.name, p] for p in paths)
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                list(pool.map(lambda command: through(b"", *command), commands))

        rows = []
        for name, paths in (
            (f"The photos of {folder.name}", photo_paths(folder)),
            (f"{large.name}, {pixels.size / 3e6:.1f} MP", [photo]),
        ):
            through(b"", *ours, *paths)  # Compiles, if need be.
            runs = partial(through, b"", *ours, *paths), partial(pngquant, paths)
            own, peer = (timed(run, budget=15)[1] for run in runs)
            memory = peak_megabytes([*ours, *paths])
            rows.append([name, f"{own:.2f}", f"{peer:.2f}", f"{peer / own:.2f}", f"{memory:.0f}"])
    print_table(["Input", "imgquant, s", "pngquant, s", "Times as fast", "imgquant, MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=["bytes", "dither", "animations", "time"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep scores")
    arguments = parser.parse_args()
    print_setup()
    print("pngquant", through(b"", "pngquant", "--version").decode())
    with tempfile.TemporaryDirectory() as scratch:
        judge = Judge(arguments.cache or Path(scratch))
        if arguments.mode == "time":
            print_times(*arguments.paths)
        elif arguments.mode == "animations":
            print_animations(judge, arguments.paths)
        else:
            compare = compare_bytes if arguments.mode == "bytes" else compare_dither
            print_folders(partial(compare, judge), arguments.paths)


if __name__ == "__main__":
    main()
