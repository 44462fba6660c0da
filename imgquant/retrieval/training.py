"""Clustering descriptors into a vocabulary."""

import math
from collections.abc import Iterable

import numpy as np

from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.nearest import nearest
from imgquant.cluster.rules import Rules
from imgquant.cluster.search import STRIDE
from imgquant.cluster.tiles import Tiles
from imgquant.errors import ImgquantError, whole_number
from imgquant.imagefile.read import ImageLike
from imgquant.retrieval.features import DIMENSIONS, Features
from imgquant.retrieval.signatures import fit_projection
from imgquant.retrieval.tree import Tree
from imgquant.retrieval.vocabulary import Vocabulary, descriptors_of, several

MAX_WORDS = 1 << 16
# With fewer, a centre sits on the very descriptors that it should tell apart by their signatures.
DESCRIPTORS_PER_WORD = 32
_MAX_FLAT_WORDS = 256
_SAMPLE_PER_CENTER = 64
_SMALLEST_SAMPLE = 20_000
_TOL = 5e-3


def train_vocabulary(
    images: Iterable[ImageLike | Features], words: int | None = None, seed: int = 0
) -> Vocabulary:
    """Cluster the descriptors of `images` with K-Means: in two levels, for over 256 words.

    Args:
        words: Up to 65,536; by default, one for every 32 descriptors. There are fewer only when
            distinct descriptors run out.
    """
    words = None if words is None else whole_number("words", words, 1, MAX_WORDS)
    seed = whole_number("seed", seed, 0)
    parts = [descriptors_of(image) for image in several(images)]
    if not any(map(len, parts)):
        raise ImgquantError("there are no keypoints in these images to learn words from")
    return fit_vocabulary(np.concatenate(parts), words, seed)


def fit_vocabulary(descriptors: Array, words: int | None = None, seed: int = 0) -> Vocabulary:
    """As `train_vocabulary`, for one or more `descriptors` (n, 128) uint8."""
    rng = np.random.default_rng(seed)
    words = words or min(-(-len(descriptors) // DESCRIPTORS_PER_WORD), MAX_WORDS)
    words = min(words, len(descriptors))
    points = _sample(descriptors, words, rng)
    # Several branches are searched for each descriptor, so more and smaller ones are quicker.
    count = 1 if words <= _MAX_FLAT_WORDS else 2 * math.isqrt(words)
    branches = _cluster(_sample(points, count, rng), count, rng)
    used, labels = np.unique(nearest(points, branches)[0], return_inverse=True)
    branches = branches[used]
    # Each branch gets one word, and the rest go by its share of the points.
    spare = np.cumsum(np.bincount(labels) - 1)
    quotas = 1 + np.diff(spare * (words - len(branches)) // max(spare[-1], 1), prepend=0)
    twigs = _cluster_branches(points, labels, quotas, None, seed)
    if len(branches) > 1:
        # Let descriptors cross into the branch of their nearest word, as flat K-Means would.
        sizes = np.array([len(twig) for twig in twigs])
        found = Tree(branches, sizes, np.concatenate(twigs)).nearest(points)[0][:, 0]
        labels = np.repeat(np.arange(len(sizes)), sizes)[found]
        twigs = _cluster_branches(points, labels, quotas, twigs, seed)
    return Vocabulary(
        _as_bytes(np.concatenate(twigs)),
        _as_bytes(branches),
        np.array([len(twig) for twig in twigs]),
        fit_projection(_sample(points, 1, rng), rng),
    )


def blank_vocabulary() -> Vocabulary:
    """One word, for an index that has met no keypoints yet."""
    return fit_vocabulary(np.zeros((1, DIMENSIONS), np.uint8))


def _cluster_branches(
    points: Array, labels: Array, quotas: Array, starts: list[Array] | None, seed: int
) -> list[Array]:
    """For each branch, the centres (quota, 128) of the points with its label."""
    edges = np.cumsum(np.bincount(labels, minlength=len(quotas)))[:-1]
    members = np.split(np.argsort(labels, kind="stable"), edges)

    def work(branch: int, _: int) -> Array:
        if starts and not len(members[branch]):
            return starts[branch]
        rng = np.random.default_rng([seed, branch])
        start = starts[branch] if starts else None
        return _cluster(points[members[branch]], int(quotas[branch]), rng, start)

    return map_chunks(work, len(quotas), 1)


def _cluster(points: Array, k: int, rng: np.random.Generator, start: Array | None = None) -> Array:
    """Centres (k, 128) float32, from one run. Restarts and swaps gain too little here."""
    if start is None:
        start = points[rng.integers(len(points), size=1)]
    run = Lloyd(Tiles.pack(points), start, Rules(), rng).grow(k)
    # The long stride ends past the means; an ordinary step goes back to them.
    run.run(_TOL, STRIDE).update()
    return run.centers


def _sample(points: Array, centers: int, rng: np.random.Generator) -> Array:
    size = max(_SMALLEST_SAMPLE, _SAMPLE_PER_CENTER * centers)
    if len(points) <= size:
        return points
    return points[np.sort(rng.choice(len(points), size, replace=False))]


def _as_bytes(centers: Array) -> Array:
    """Whole numbers make every distance exact, and so every word the same on any machine."""
    return np.rint(centers).clip(0, 255).astype(np.uint8)
