"""The inverted file: for each word, the keypoints of all photos that have it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from imgquant._kernels.compile import i64, kernel, u
from imgquant._kernels.lanes import bit_count
from imgquant._kernels.threads import map_chunks
from imgquant._types import Array
from imgquant.retrieval.records import RECORD
from imgquant.retrieval.signatures import BITS

# Two keypoints of one word are a pair if their signatures differ in at most so many bits,
# and count for more the fewer those are.
MAX_DISTANCE = 24
_SIGMA = 12
_CLOSENESS = np.exp(-((np.arange(BITS + 1) / _SIGMA) ** 2))
_KEYPOINTS_PER_TASK = 256
GRID = 8  # Cells along the longer side of a photo.


@dataclass(frozen=True)
class Pairs:
    """Keypoints of a query that look like keypoints of indexed photos. All are (n,).

    Attributes:
        records: Rows of the query's records.
        postings: Rows of the inverted file.
        weights: What each pair adds to its photo's similarity.
    """

    records: Array
    postings: Array
    photos: Array
    weights: Array

    def select(self, rows: Array) -> "Pairs":
        return Pairs(self.records[rows], self.postings[rows], self.photos[rows], self.weights[rows])


class InvertedFile:
    """Built from `read`, which gives each photo's records, the same both times that it is called.

    Attributes:
        photos: How many there are.
        postings: Records by word and then by photo, with the photo's number as their key.
        idf: (words,) how rare each word is.
        occupied: (photos, GRID²) bool, the cells of each photo that hold a keypoint, row by row.
    """

    def __init__(self, read: Callable[[], Iterable[Array]], words: int) -> None:
        counts, holders = np.zeros((2, words), np.int64)
        last_holder, photos = np.full(words, -1), 0
        for records in read():
            _count(records, photos, counts, holders, last_holder)
            photos += 1
        self.photos = photos
        # Never 0, or nothing could be found in an index of one photo, or of its copies.
        self.idf = np.log((photos + 1) / holders.clip(1))
        self._starts = np.append(0, np.cumsum(counts))
        self.postings = np.empty(self._starts[-1], RECORD)
        ends = self._starts[:-1].copy()
        self.occupied = np.zeros((photos, GRID * GRID), bool)
        squares = [
            _post(records, photo, self.idf, ends, self.postings, self.occupied[photo])
            for photo, records in enumerate(read())
        ]
        self._norms = np.sqrt(np.array(squares, float))

    def match(self, query: Array, keypoints: Array) -> Pairs:
        """Pair the records `query` (m,), which belong to the rising `keypoints` (m,)."""
        words, signatures = query["key"].astype(np.int64), query["signature"].copy()
        keypoints = keypoints.copy()
        firsts = np.flatnonzero(np.diff(keypoints, prepend=-1))
        edges = np.append(firsts, len(query))
        norms = self._norms * np.sqrt(np.square(self.idf[words[firsts]]).sum())
        lengths = self._starts[words + 1] - self._starts[words]

        def work(start: int, stop: int) -> list[Array]:
            # Room for every candidate; the pages that no pair reaches are never touched.
            room = int(lengths[edges[start] : edges[stop]].sum()) + 1
            records, postings, photos, weights = (
                np.empty(room, dtype) for dtype in (np.int32, np.int64, np.int32, np.float64)
            )
            count = _match(
                words, signatures, keypoints, edges[start], edges[stop],
                self._starts, self.postings, self.idf, norms, _CLOSENESS, np.zeros(self.photos),
                records, postings, photos, weights,
            )  # fmt: skip
            return [column[:count] for column in (records, postings, photos, weights)]

        parts = map_chunks(work, len(firsts), _KEYPOINTS_PER_TASK)
        return Pairs(*(np.concatenate(column) for column in zip(*parts, strict=True)))


@kernel
def _count(records: Array, photo: int, counts: Array, holders: Array, last_holder: Array) -> None:
    for row in range(len(records)):
        word = records[row]["key"]
        counts[word] += 1
        holders[word] += last_holder[word] != photo
        last_holder[word] = photo


@kernel
def _post(
    records: Array, photo: int, idf: Array, ends: Array, postings: Array, occupied: Array
) -> float:
    """Add a photo's records to their words' lists; return the sum of their squared weights."""
    squares = 0.0
    for row in range(len(records)):
        word = records[row]["key"]
        postings[ends[word]] = records[row]
        postings[ends[word]]["key"] = photo
        ends[word] += 1
        down, across = i64(records[row]["y"]), i64(records[row]["x"])
        occupied[((down * GRID) >> 16) * GRID + ((across * GRID) >> 16)] = True
        squares += idf[word] * idf[word]
    return squares


@kernel
def _match(
    words: Array,
    signatures: Array,
    keypoints: Array,
    start: int,
    stop: int,
    starts: Array,
    postings: Array,
    idf: Array,
    norms: Array,
    closeness: Array,
    bursts: Array,
    pair_records: Array,
    pair_postings: Array,
    pair_photos: Array,
    weights: Array,
) -> int:
    """Pair the query's rows from `start` to `stop`; return the number of pairs."""
    count = first = 0
    for row in range(start, stop):
        word, signature, before = words[row], signatures[row], count
        for posting in range(starts[word], starts[word + 1]):
            # Written always and kept sometimes, which is quicker than a branch.
            pair_postings[u(count)] = posting
            count += bit_count(postings[u(posting)]["signature"] ^ signature) <= MAX_DISTANCE
        for pair in range(before, count):
            found = postings[u(pair_postings[pair])]
            weights[pair] = closeness[bit_count(found["signature"] ^ signature)] * idf[word] ** 2
            pair_records[pair], pair_photos[pair] = row, found["key"]
            bursts[found["key"]] += weights[pair]
        if row + 1 < stop and keypoints[row + 1] == keypoints[row]:
            continue
        # Burstiness: a keypoint that matches all over one photo, as a brick does, or in many
        # photos, as a letter does, says less with each match.
        overall = 0.0
        for pair in range(first, count):
            weights[pair] *= np.sqrt(weights[pair] / bursts[i64(pair_photos[pair])])
            overall += weights[pair]
        for pair in range(first, count):
            weights[pair] *= np.sqrt(weights[pair] / overall) / norms[i64(pair_photos[pair])]
            bursts[i64(pair_photos[pair])] = 0
        first = count
    return count
