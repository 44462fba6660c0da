"""Queries over a large index, which is made of random crops since we have too few photos."""

import multiprocessing
import re
import statistics
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from common import print_table, read_photo, timed
from PIL import Image
from search_edits import cropped

import imgquant as iq

QUERIES = 20


def run(paths: Sequence[Path], keep: Path, count: int) -> None:
    """Make the crops and their index in `keep`, unless they are there already, and query it."""
    crops, index = keep / f"{count}-crops", keep / f"{count}-crops.index"
    crops.mkdir(parents=True, exist_ok=True)
    for source, path in enumerate(paths):
        image = None
        for number in range(source, count, len(paths)):
            if not (target := crops / f"{number:06}.jpg").exists():
                image = image or Image.fromarray(read_photo(path))
                cropped(image, np.random.default_rng(number), 0.4, 0.7).save(target, quality=85)
    iq.index_folder(crops, index)
    # A fresh process, so that its peak memory is that of searching alone.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(measure, paths, crops, index).result()


def measure(paths: Sequence[Path], crops: Path, index_path: Path) -> None:
    start = time.perf_counter()
    index = iq.open_index(index_path)
    print(
        f"{len(index):,} crops, {len(index.inverted.postings):,} keypoints, "
        f"{len(index.vocabulary):,} words, {index_path.stat().st_size / 1e6:.0f} MB on disk, "
        f"opened in {time.perf_counter() - start:.1f} s\n"
    )
    sources = np.random.default_rng(0).permutation(min(len(paths), len(index)))[:QUERIES]
    kinds = {
        "Whole photos": [paths[source] for source in sources],
        "Crops": [crops / f"{source:06}.jpg" for source in sources],
    }
    index.search(paths[0])
    rows = []
    for kind, queries in kinds.items():
        times = []
        for query in queries:
            features, sift = timed(partial(iq.describe, iq.read_image(query)), repeats=3)
            times.append((sift, timed(partial(index.search, features), repeats=3)[1]))
        medians = [
            f"{1000 * statistics.median(column):.0f} ms" for column in zip(*times, strict=True)
        ]
        rows.append([kind, *medians, f"{sum(s > q for s, q in times)} of {len(times)}"])
    print_table(["Queries", "SIFT, median", "Search, median", "Search is faster"], rows)
    # Linux only. Unlike getrusage, this does not inherit the parent's peak.
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(f"Peak memory, SIFT included: {int(peak) * 1024 / 1e6:.0f} MB\n")
