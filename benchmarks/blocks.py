"""Default `iq.compress` on grey photos beside K-Means from faiss and scikit-learn, and xz.

Our time is the whole encode. The peers' covers only training and assigning 2×2 blocks.
"""

import lzma
from collections import defaultdict
from functools import partial
from statistics import fmean

import faiss
import numpy as np
from common import geomean, parser, photo_paths, print_setup, print_table, psnr, read_photo, timed
from sklearn.cluster import KMeans

import imgquant as iq
from imgquant.blocks import Blocks

CODEWORDS = 200


def with_faiss(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    model = faiss.Kmeans(4, CODEWORDS)
    model.train(blocks)
    return model.index.search(blocks, 1)[1][:, 0], model.centroids


def with_sklearn(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    model = KMeans(CODEWORDS, random_state=0).fit(blocks)
    return model.labels_, model.cluster_centers_


def xz_size(decoded: np.ndarray) -> int:
    """The codebook, and xz of the indices with codewords sorted by brightness."""
    words, indices = np.unique(Blocks(decoded[..., None], (2, 2))[:], axis=0, return_inverse=True)
    ranks = np.argsort(np.argsort(words.sum(axis=1), kind="stable")).astype(np.uint8)
    return words.size + len(lzma.compress(ranks[indices].tobytes(), preset=9 | lzma.PRESET_EXTREME))


def main() -> None:
    paths = photo_paths(parser(__doc__).parse_args().folder)
    print_setup("faiss-cpu", "scikit-learn")
    iq.decompress(iq.compress(read_photo(paths[0], "L")).data)
    seconds, quality, unrounded = defaultdict(list), defaultdict(list), defaultdict(list)
    ratios, rates, decoding = [], [], []
    for path in paths:
        image = read_photo(path, "L")
        result, took = timed(partial(iq.compress, image))
        seconds["imgquant"].append(took)
        decoded, took = timed(partial(iq.decompress, result.data))
        decoding.append(took)
        for table in (quality, unrounded):
            table["imgquant"].append(psnr(image, decoded))
        ratios.append(len(result.data) / xz_size(decoded))
        rates.append((result.bpp, result.entropy_bpp))
        blocks = Blocks(image[..., None], (2, 2))[:].astype(np.float32)
        for name, method in {"faiss": with_faiss, "scikit-learn": with_sklearn}.items():
            (labels, centers), took = timed(partial(method, blocks), budget=0.5)
            seconds[name].append(took)
            quality[name].append(psnr(blocks, np.rint(centers)[labels]))
            unrounded[name].append(psnr(blocks, centers[labels]))
    print_table(
        ["Method", "Time", "PSNR, 8-bit codewords", "PSNR, codewords as fitted"],
        (
            [name, f"{1000 * geomean(times):.0f} ms"]
            + [f"{fmean(table[name]):.3f} dB" for table in (quality, unrounded)]
            for name, times in seconds.items()
        ),
    )
    bpp, entropy_bpp = np.mean(rates, axis=0)
    print(
        f"File: {geomean(ratios):.3f} × (xz + codebook), {bpp:.2f} bpp; entropy {entropy_bpp:.2f}"
    )
    print(f"Decoding: {1000 * geomean(decoding):.1f} ms")


if __name__ == "__main__":
    main()
