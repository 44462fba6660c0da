"""Time and error of `iq.segment` beside faiss, libimagequant and scikit-learn.

Times cover an array in to labels and a palette out. Errors are those of the 8-bit image that each
palette makes, except in the column for scikit-learn's unrounded centres.
"""

from collections import defaultdict
from functools import partial

import faiss
import imagequant
import numpy as np
from common import geomean, mse, parser, photo_paths, print_setup, print_table, read_photo, timed
from PIL import Image
from sklearn.cluster import KMeans

import imgquant as iq

Result = tuple[np.ndarray, np.ndarray]


def ours(image: np.ndarray, k: int) -> Result:
    result = iq.segment(image, k)
    return result.labels, np.vstack([result.palette[:1], result.palette])  # Labels start at 1.


def with_faiss(image: np.ndarray, k: int) -> Result:
    points = image.reshape(-1, 3).astype(np.float32)
    model = faiss.Kmeans(3, k)
    model.train(points)
    return model.index.search(points, 1)[1], model.centroids


def with_libimagequant(image: np.ndarray, k: int) -> Result:
    rgba = Image.fromarray(image).convert("RGBA")
    labels, palette = imagequant.quantize_raw_rgba_bytes(
        rgba.tobytes(), *rgba.size, dithering_level=0.0, max_colors=k
    )
    return np.frombuffer(labels, np.uint8), np.reshape(palette, (-1, 4))[:, :3]


def with_sklearn(image: np.ndarray, k: int, n_init: int = 1) -> Result:
    model = KMeans(k, n_init=n_init, random_state=0).fit(image.reshape(-1, 3).astype(np.float32))
    return model.labels_, model.cluster_centers_


PEERS = {"faiss": with_faiss, "libimagequant": with_libimagequant, "scikit-learn": with_sklearn}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("-k", default="2,3,10,64,256")
    arguments.add_argument("--restarts", type=int, default=10, help="of the reference, for K ≤ 10")
    options = arguments.parse_args()
    ks = [int(k) for k in options.k.split(",")]
    print_setup("faiss-cpu", "imagequant", "scikit-learn")

    methods = {"imgquant": ours, **PEERS}
    paths = photo_paths(options.folder)
    for method in methods.values():
        for k in ks:
            method(read_photo(paths[0])[:256, :256].copy(), k)
    seconds, errors = defaultdict(list), defaultdict(list)
    for path in paths:
        image = read_photo(path)
        for k in ks:
            results = {}
            for name, method in methods.items():
                results[name], took = timed(partial(method, image, k), budget=0.3)
                seconds[name, k].append(took)
            results["reference"] = results["scikit-learn"]
            if k <= 10 and options.restarts > 1:
                results["reference"] = with_sklearn(image, k, options.restarts)
            for name, (labels, palette) in results.items():
                errors[name, k].append(
                    mse(image, np.rint(palette).clip(0, 255).astype(np.uint8)[labels])
                )
            labels, palette = results["reference"]
            errors["unrounded", k].append(mse(image, palette[labels]))

    def mean(table: dict, name: str, chosen: list[int]) -> float:
        return geomean(value for k in chosen for value in table[name, k])

    groups = {**{str(k): [k] for k in ks}, "all": ks}
    print_table(
        ["K", "imgquant", *(f"faster than {name}" for name in PEERS)],
        (
            [label, f"{1000 * (own := mean(seconds, 'imgquant', chosen)):.1f} ms"]
            + [f"{mean(seconds, name, chosen) / own:.1f}×" for name in PEERS]
            for label, chosen in groups.items()
        ),
    )
    pairs = [(name, "reference") for name in methods] + [("imgquant", "unrounded")]
    print_table(
        ["K", *(f"MSE of {name} / {base}" for name, base in pairs)],
        (
            [k, *(f"{mean(errors, a, [k]) / mean(errors, b, [k]):.4f}" for a, b in pairs)]
            for k in ks
        ),
    )


if __name__ == "__main__":
    main()
