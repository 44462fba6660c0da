"""Segmenting a 6-band image of 12 MP, beside scikit-learn's KMeans at its defaults.

The bands are made from the largest photo in the folder: its red, green and blue in linear light,
and three that mix those with the photo's mirror image, all in 12 bits with a sensor's noise.
With --file, the bands are those of a real image instead.
"""

import argparse
from pathlib import Path

import numpy as np
from common import parser, photo_paths, print_setup, print_table, timed
from PIL import Image
from sklearn.cluster import KMeans

import imgquant as iq

SIZE = (4000, 3000)
PEAK, NOISE = 4095, 8
# What each further band takes of red, green, blue, and the mirror image's red, green and blue.
MIXES = [(0.1, 0.6, 0, 0.3, 0, 0), (0.5, 0, 0.1, 0, 0.4, 0), (0.2, 0.1, 0.2, 0, 0, 0.5)]


def six_bands(folder: Path) -> np.ndarray:
    largest = max(photo_paths(folder), key=lambda path: np.prod(Image.open(path).size))
    photo = np.asarray(Image.fromarray(iq.read_image(largest)).convert("RGB").resize(SIZE))
    light = ((np.arange(256, dtype=np.float32) / 255) ** 2.2)[photo]
    sources = [*np.moveaxis(light, 2, 0), *np.moveaxis(light[:, ::-1], 2, 0)]
    rng, bands = np.random.default_rng(0), np.empty((*photo.shape[:2], 6), np.uint16)
    for band, mix in enumerate([*np.eye(3, 6).tolist(), *MIXES]):
        signal = sum(share * source for share, source in zip(mix, sources, strict=True) if share)
        noise = NOISE * rng.standard_normal(photo.shape[:2], np.float32)
        bands[..., band] = np.rint(PEAK * signal + noise).clip(0, PEAK)
    return bands


def squared_error(points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> float:
    return sum(
        float(np.square(points[:, band] - centers[labels, band].astype(float)).sum())
        for band in range(points.shape[1])
    )


def compare(image: np.ndarray, k: int) -> list[object]:
    """scikit-learn is given float32, which is its fastest type, and is not charged for the copy."""
    points = image.reshape(-1, image.shape[2]).astype(np.float32)
    iq.segment(image, k, alpha=False)  # Compile.
    ours, our_seconds = timed(lambda: iq.segment(image, k, alpha=False), budget=3)
    theirs, their_seconds = timed(lambda: KMeans(k, random_state=0).fit(points), repeats=1)
    our_error = squared_error(points, ours.palette, ours.labels.ravel() - 1)
    their_error = squared_error(points, theirs.cluster_centers_, theirs.labels_)
    return [
        image.dtype, k, f"{our_seconds:.2f}", f"{their_seconds:.1f}",
        f"{their_seconds / our_seconds:.0f}", f"{our_error / their_error:.4f}",
    ]  # fmt: skip


def main(arguments: argparse.Namespace) -> None:
    print_setup("scikit-learn")
    image = iq.read_image(arguments.file) if arguments.file else six_bands(arguments.folder)
    rows = [compare(image, k) for k in arguments.k]
    rows.append(compare((image / PEAK).astype(np.float32), arguments.k[len(arguments.k) // 2]))
    header = ["Type", "K", "imgquant, s", "scikit-learn, s", "Times as fast", "Error ÷ theirs"]
    print_table(header, rows)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("-k", type=int, nargs="+", default=[4, 8, 16])
    options.add_argument("--file", type=Path, help="an image with bands, and no alpha")
    main(options.parse_args())
