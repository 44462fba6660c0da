"""Agreement with people, and time, of `iq.regions` beside two segmentations of scikit-image.

Give it the validation photos of BSDS500. Each measure is averaged over a photo's human
segmentations, and then over the photos. Every method has one setting, tuned on the training photos.
"""

import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from bsds import human_labels, mean_agreement, overlaps
from common import parser, photo_paths, print_setup, print_table, read_photo, timed
from regions_peers import felzenszwalb, slic_merged
from scipy import ndimage

import imgquant as iq

METHODS = {
    "imgquant": lambda image: iq.regions(image).labels,
    "Felzenszwalb": felzenszwalb,
    "SLIC with merging": slic_merged,
    "Colour K-Means, K=3": lambda image: iq.segment(image, 3).labels,
}


def seeds_found(radius: float) -> int:
    """Of 48 brown seeds on a pale tray, those that one region matches with an IoU over a half."""
    y, x = np.indices((480, 640))
    seeds = ndimage.label(np.hypot((y % 80 - 40) / 0.75, x % 80 - 40) < radius)[0]
    cover = ndimage.gaussian_filter((seeds > 0).astype(float), 0.7)[..., None]
    tray = (1 - 0.15 * x / 640)[..., None] * (225, 220, 205)
    image = np.random.default_rng(0).normal(cover * (120, 80, 40) + (1 - cover) * tray, 3)
    table = overlaps(iq.regions(image.clip(0, 255).astype(np.uint8)).labels, seeds)
    unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return int((2 * table > unions)[:, 1:].sum())


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--large", type=Path, help="a large photo, to time as well")
    options = arguments.parse_args()
    print_setup("scikit-image")

    paths = photo_paths(options.folder)
    images, humans = [read_photo(path) for path in paths], [human_labels(path) for path in paths]
    rows = defaultdict(list)
    for name, method in METHODS.items():
        method(images[0])  # The first call loads or compiles code.
        for image, people in zip(images, humans, strict=True):
            start = time.perf_counter()
            labels = method(image)
            took = time.perf_counter() - start
            rows[name].append([*mean_agreement(labels, people), len(np.unique(labels)), took])
    means = {name: np.mean(values, axis=0) for name, values in rows.items()}

    def times(seconds: float) -> list[str]:
        return [f"{1000 * seconds:.0f} ms", f"{seconds / means['imgquant'][-1]:.1f}"]

    print_table(
        ["Method", "Covering", "Rand index", "Variation, bits", "Labels", "Time", "× imgquant's"],
        (
            [name, *(f"{score:.3f}" for score in scores), f"{count:.1f}", *times(took)]
            for name, (*scores, count, took) in means.items()
        ),
    )

    print_table(
        ["Length of a seed, pixels", "Of 48 seeds, those that imgquant makes regions"],
        ([2 * radius, seeds_found(radius)] for radius in (16, 8, 4)),
    )

    if options.large:
        image = read_photo(options.large)
        result = iq.regions(image)
        own = timed(partial(iq.regions, image), budget=3)[1]
        recut = timed(partial(result.with_count, 50))[1]
        peer = timed(partial(felzenszwalb, image), repeats=1)[1]
        size = f"{result.labels.size / 1e6:.1f} MP"
        print_table(
            ["Photo", "imgquant", "Another count", "Felzenszwalb", "× imgquant's"],
            [
                [
                    size,
                    f"{own:.2f} s",
                    f"{1000 * recut:.0f} ms",
                    f"{peer:.1f} s",
                    f"{peer / own:.0f}",
                ]
            ],
        )


if __name__ == "__main__":
    main()
