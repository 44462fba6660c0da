"""What the benchmarks share: inputs, timing and tables."""

import argparse
import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import imgquant as iq

# BLAS and OpenMP threads spin for a while after their work, and would slow whoever runs next.
_SETTLE_SECONDS = 0.15


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("folder", type=Path, help="a folder of photos")
    return arguments


def photo_paths(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in (".png", ".jpg"))


def read_photo(path: Path, mode: str = "RGB") -> np.ndarray:
    return np.array(Image.fromarray(iq.read_image(path)).convert(mode))


def timed(work: Callable[[], Any], repeats: int = 5, budget: float = 1.0) -> tuple[Any, float]:
    """The result and the median seconds of `repeats` calls, or of as many as fit in `budget`."""
    time.sleep(_SETTLE_SECONDS)
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, statistics.median(times)


def geomean(values: Iterable[float]) -> float:
    return statistics.geometric_mean(values)


def mse(original: np.ndarray, rebuilt: np.ndarray) -> float:
    gaps = np.subtract(original, rebuilt.reshape(original.shape), dtype=np.float32)
    return float(np.square(gaps).mean(dtype=np.float64))


def psnr(original: np.ndarray, rebuilt: np.ndarray) -> float:
    return float(10 * np.log10(255**2 / mse(original, rebuilt)))


def print_setup(*packages: str) -> None:
    versions = ", ".join(f"{name} {version(name)}" for name in ("imgquant", "numba", *packages))
    print(f"{os.cpu_count()} cores, {platform.machine()}; {versions}\n")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
