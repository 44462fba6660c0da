"""A K-Means codebook for each class."""

import numpy as np

from imgquant._types import Array
from imgquant.cluster.lloyd import Lloyd
from imgquant.cluster.rules import Rules
from imgquant.cluster.tiles import Tiles

_TOL = 1e-2  # Codewords need only cover their class, so a rough fit does as well as a fine one.


def codebooks(points: Array, classes: Array, size: int, seed: int) -> tuple[Array, Array]:
    """Up to `size` codewords (m, d) for each of `classes` (n,) in turn, and their owners (m,)."""
    rng, books = np.random.default_rng(seed), []
    for row in range(classes.max() + 1):
        tiles = Tiles.pack(points[classes == row])
        first = tiles.take(rng.integers(tiles.count, size=1))
        books.append(Lloyd(tiles, first, Rules(), rng).grow(size).run(_TOL).centers)
    return np.vstack(books), np.repeat(np.arange(len(books)), [len(book) for book in books])
