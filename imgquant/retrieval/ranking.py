"""From a query's features to a score for every photo."""

import numpy as np

from imgquant._types import Array
from imgquant.retrieval.features import Features
from imgquant.retrieval.geometry import agreeing
from imgquant.retrieval.inverted import InvertedFile, Pairs
from imgquant.retrieval.overlays import overlay_keypoints
from imgquant.retrieval.records import encode
from imgquant.retrieval.vocabulary import Vocabulary

CHECKED = 100
WORD_CHOICES = 5
_PAIRS_PER_PHOTO = 300
# Some two pairs nearly always agree, so only more than that raise a score.
_FREE_INLIERS = 2
_INLIER_BONUS = 10.0
# A few more agree by chance now and then, so it takes this many to call a match confirmed.
MIN_INLIERS = 8
_MAX_OVERLAYS = (
    3  # The check finds one map for each photo, so a second overlay takes a second round.
)


def rank(
    features: Features, vocabulary: Vocabulary, inverted: InvertedFile, checked: int = CHECKED
) -> tuple[Array, Array]:
    """Score all the photos by their words, then raise those of the best `checked` that align.

    Returns the scores (photos,), which are 0 where nothing is in common, and the numbers of
    places (photos,) that passed the geometric check, which are 0 where too few did.
    """
    query, keypoints = encode(features, vocabulary, WORD_CHOICES)
    pairs = inverted.match(query, keypoints)
    scores, inliers, agreed = _score(query, pairs, inverted, checked)
    for _ in range(_MAX_OVERLAYS):
        is_overlay = overlay_keypoints(query, keypoints, features.shape, pairs, agreed, inverted)
        if not is_overlay.any():
            break
        pairs = pairs.select(~is_overlay.take(pairs.records))
        scores, inliers, agreed = _score(query, pairs, inverted, checked)
    return scores, inliers * (inliers >= MIN_INLIERS)


def _score(
    query: Array, pairs: Pairs, inverted: InvertedFile, checked: int
) -> tuple[Array, Array, Array]:
    """Each photo's score and places that line up (photos,), and the rows of `pairs` that do."""
    photos = inverted.photos
    scores = np.bincount(pairs.photos, pairs.weights, photos).astype(float)
    chosen, edges = _strongest_pairs(pairs, np.argsort(-scores, kind="stable")[:checked], photos)
    ours, theirs = query.take(pairs.records[chosen]), inverted.postings.take(pairs.postings[chosen])
    agrees = agreeing(ours, theirs, pairs.weights[chosen], edges)
    chosen, owners = chosen[agrees], pairs.photos[chosen[agrees]]
    inliers = np.minimum(*(_places(side[agrees], owners, photos) for side in (ours, theirs)))
    support = np.bincount(owners, pairs.weights[chosen], photos)
    scores += _INLIER_BONUS * support * (inliers > _FREE_INLIERS)
    return scores, inliers, chosen


def _strongest_pairs(pairs: Pairs, shortlist: Array, photos: int) -> tuple[Array, Array]:
    """Rows of `pairs`, photo by photo and strongest first, and the edges between the photos."""
    is_listed = np.zeros(photos, bool)
    is_listed[shortlist] = True
    rows = np.flatnonzero(is_listed.take(pairs.photos))
    # One sort does for both keys: positive floats are in the order of their bits.
    strengths = pairs.weights[rows].astype(np.float32).view(np.int32)
    rows = rows[np.argsort((pairs.photos[rows].astype(np.int64) << 32) - strengths, kind="stable")]
    counts = np.bincount(pairs.photos[rows])
    positions = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    edges = np.append(0, np.cumsum(counts[counts > 0].clip(max=_PAIRS_PER_PHOTO)))
    return rows[positions < _PAIRS_PER_PHOTO], edges


def _places(records: Array, owners: Array, photos: int) -> Array:
    """(photos,) how many distinct places each owner's `records` lie at."""
    codes = owners.astype(np.int64) << 32 | records["x"].astype(np.int64) << 16 | records["y"]
    codes.sort()  # Several times quicker than np.unique's hash table.
    return np.bincount(codes[np.diff(codes, prepend=-1) > 0] >> 32, minlength=photos)
