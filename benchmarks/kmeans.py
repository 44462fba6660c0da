"""`iq.kmeans` beside scikit-learn, faiss and SuperKMeans, on overlapping Gaussian blobs."""

from functools import partial

import faiss
import numpy as np
from common import print_setup, print_table, timed
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from superkmeans import SuperKMeans

import imgquant as iq


def ours(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    result = iq.kmeans(points, k)
    return result.labels, result.centers


def with_sklearn(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    model = KMeans(k, random_state=0).fit(points)
    return model.labels_, model.cluster_centers_


def with_faiss(points: np.ndarray, k: int, **options: int) -> tuple[np.ndarray, np.ndarray]:
    model = faiss.Kmeans(points.shape[1], k, min_points_per_centroid=1, **options)
    model.train(points)
    return model.index.search(points, 1)[1][:, 0], model.centroids


def with_superkmeans(points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    # On many points its default is hierarchical, which it warns against for so few clusters.
    model = SuperKMeans(k, points.shape[1], hierarchical=False)
    centers = model.train(points)
    return model.assign(points, centers), centers


def main() -> None:
    print_setup("faiss-cpu", "scikit-learn", "superkmeans")
    methods = {"imgquant": ours, "scikit-learn": with_sklearn, "faiss": with_faiss}
    # By default it fits only 256 points for each centre.
    methods["faiss, all points"] = partial(with_faiss, max_points_per_centroid=1 << 20)
    methods["SuperKMeans"] = with_superkmeans
    rows = []
    for dimensions in (2, 16, 48, 128):
        for count, k in ((2_000, 8), (200_000, 8), (200_000, 100)):
            spread = 0.3 * dimensions**0.75
            points = make_blobs(count, dimensions, centers=150, cluster_std=spread, random_state=0)[
                0
            ]
            points = points.astype(np.float32)
            row, errors = [dimensions, f"{count:,}", k], []
            for method in methods.values():
                method(points[:5000], k)
                (labels, centers), seconds = timed(partial(method, points, k))
                errors.append(np.square(points - centers[labels]).sum(dtype=float))
                row.append(f"{1000 * seconds:,.1f} ms, {errors[-1] / errors[0]:.3f}")
            rows.append(row)
    print_table(["d", "Points", "K", *(f"{name}: time, inertia" for name in methods)], rows)


if __name__ == "__main__":
    main()
