"""Searching an index."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from imgquant._types import PathLike
from imgquant.errors import as_path, whole_number
from imgquant.imagefile.read import ImageLike
from imgquant.retrieval.features import Features, as_features
from imgquant.retrieval.inverted import InvertedFile
from imgquant.retrieval.ranking import CHECKED, rank
from imgquant.retrieval.store import open_store
from imgquant.retrieval.training import blank_vocabulary
from imgquant.retrieval.vocabulary import Vocabulary


@dataclass(frozen=True)
class Match:
    """A photo that has something in common with a query.

    Attributes:
        score: Higher is better. Compare scores only within one query.
        inliers: How many places in the two photos agree on one affine map. It is 0 if too few do,
            and then the photos probably show different things.
    """

    path: Path
    score: float
    inliers: int


@dataclass(frozen=True, eq=False)
class Index:
    """An index, read into memory by `open_index`. Threads may share it.

    Attributes:
        folder: Where the photos are.
        names: Their paths within it.
    """

    folder: Path
    names: Sequence[Path] = field(repr=False)
    vocabulary: Vocabulary
    inverted: InvertedFile = field(repr=False)

    def __len__(self) -> int:
        return len(self.names)

    def search(
        self, query: ImageLike | Features, top: int = 10, check: int = CHECKED
    ) -> list[Match]:
        """Up to `top` matches, best first. A query without keypoints has none.

        Args:
            check: How many of the most similar photos get the geometric check.
        """
        top, check = whole_number("top", top, 1), whole_number("check", check, 0)
        scores, inliers = rank(as_features(query), self.vocabulary, self.inverted, check)
        return [
            Match(self.folder / self.names[photo], float(scores[photo]), int(inliers[photo]))
            for photo in np.argsort(-scores, kind="stable")[:top]
            if scores[photo] > 0
        ]


def open_index(path: PathLike) -> Index:
    """Read a file that `index_folder` wrote. Later changes to the file do not affect the result."""
    with open_store(as_path("path", path)) as store, store.transaction("DEFERRED"):
        folders, generations = store.folders() or [Path(path).parent], store.generations()
        if not generations:
            return Index(folders[0], [], blank_vocabulary(), InvertedFile(list, 1))
        vocabulary, names = store.vocabulary(generations[0]), list(store.stamps(generations[0]))
        words = len(vocabulary)
        inverted = InvertedFile(partial(store.records, generations[0], words), words)
    sample = names[:: len(names) // 16 + 1]
    folder = max(folders, key=lambda place: sum(os.path.exists(place / name) for name in sample))
    return Index(folder, names, vocabulary, inverted)
