"""The merge tree of an image."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile.picture import Picture
from imgquant.labels.moments import Moments
from imgquant.regiontree.borders import border_odds
from imgquant.regiontree.graph import Graph
from imgquant.regiontree.merging import merge_all
from imgquant.regiontree.pieces import cut_into_pieces
from imgquant.regiontree.score import fitted_models
from imgquant.regiontree.sketch import Sketch

_MAX_PIECES = np.iinfo(np.uint16).max


@dataclass(frozen=True, eq=False)
class MergeTree:
    """Small connected pieces, and the order in which they merge.

    Attributes:
        pieces: (H, W) uint16, numbered from 1; 0 marks pixels left out.
        merges: (m, 2) for each merge, the piece that goes on to name the merged region, and the
            one that named its other part. After the last, each island is one region.
        scores: (m,) how plain a boundary each merge removes. Those under 0 are made by default.
        moments: The size, place and colour of each piece; row i − 1 is piece i.
    """

    pieces: Array = field(repr=False)
    merges: Array = field(repr=False)
    scores: Array = field(repr=False)
    moments: Moments = field(repr=False)

    @classmethod
    def grow(
        cls, picture: Picture, counted: Array | None, at_least: int, seed: int, min_size: int = 0
    ) -> Self:
        """For the `counted` (H, W) pixels of `picture`, with `at_least` so many pieces.

        Pieces under `min_size` pixels are merged for good, which may leave fewer.
        """
        color, rng, window = picture.color, np.random.default_rng(seed), _bounds(counted)
        part, inside = color[window], None if counted is None else counted[window]
        sketch = Sketch.of(part, inside, picture.is_bands)
        pieces, count = cut_into_pieces(part, inside, sketch, at_least, rng)
        if count > _MAX_PIECES:  # Pieces that touch are far fewer than this.
            raise ImgquantError(
                "the pixels that count form too many separate islands, each of which would be a "
                "region: leave out fewer, or smooth the mask"
            )
        graph, models = Graph.of(pieces, count, sketch, rng), fitted_models()
        whole = np.zeros(color.shape[:2], np.uint16)
        whole[window] = pieces
        moments = Moments.of(whole, count, color)
        bulk = moments.counts / max(min_size - 0.5, 0.5)  # The half is beyond any rounding error.
        merges = merge_all(graph, border_odds(graph, models), models["merge"], bulk=bulk)
        if not (forced := merges.forced):
            return cls(whole, merges.pairs + 1, merges.scores, moments)
        groups = groups_after(merges.pairs[:forced], count)
        return cls(
            np.append(0, groups + 1).astype(np.uint16)[whole], groups[merges.pairs[forced:]] + 1,
            merges.scores[forced:], moments.grouped(groups),
        )  # fmt: skip

    @property
    def most(self) -> int:
        """The number of pieces."""
        return len(self.moments.counts)

    @property
    def fewest(self) -> int:
        """The number of islands: 1, unless pixels that are left out divide the image."""
        return self.most - len(self.merges)

    @property
    def natural(self) -> int:
        """The number of regions at which the next merge would cross a likely boundary."""
        return self.most - merges_to_make(self.scores)

    def cut(self, n: int) -> Array:
        """The region (pieces,) of each piece, from 0 for the largest, when there are `n`."""
        groups = groups_after(self.merges[: self.most - n] - 1, self.most)
        return ranks_by_size(np.bincount(groups, self.moments.counts))[groups]


def ranks_by_size(sizes: Array) -> Array:
    """Each one's place (n,) among the `sizes` (n,), from 0 for the largest."""
    return np.argsort(np.argsort(-sizes, kind="stable"))


def merges_to_make(scores: Array, threshold: float = 0.0) -> int:
    """How many of the merges with `scores` (m,) come before the first that reaches `threshold`."""
    return int(np.maximum.accumulate(scores).searchsorted(threshold))


def groups_after(pairs: Array, pieces: int) -> Array:
    """Number the groups (pieces,) that the merges `pairs` (m, 2) make; all are counted from 0."""
    roots = np.arange(pieces)
    roots[pairs[:, 1]] = pairs[:, 0]
    while not np.array_equal(roots, further := roots[roots]):
        roots = further
    return np.unique(roots, return_inverse=True)[1]


def _bounds(counted: Array | None) -> tuple[slice, ...]:
    """The box around the `counted` (H, W) pixels, so that a small cut-out is seen in detail."""
    if counted is None:
        return slice(None), slice(None)
    used = (np.flatnonzero(counted.any(axis=axis)) for axis in (1, 0))
    return tuple(slice(lines[0], lines[-1] + 1) for lines in used)
