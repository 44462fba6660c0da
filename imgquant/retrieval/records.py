"""Keypoints as an index keeps them: 18 bytes each."""

import numpy as np

from imgquant._types import Array
from imgquant.retrieval.features import Features
from imgquant.retrieval.signatures import sign
from imgquant.retrieval.vocabulary import Vocabulary, descriptors_of

# Part of the file format. `key` is the word; in the inverted file it is the photo.
RECORD = np.dtype(
    [("signature", "<i8"), ("key", "<u4"), ("x", "<u2"), ("y", "<u2"), ("size", "u1"),
     ("angle", "u1")]
)  # fmt: skip
_STEPS_PER_SIDE = 65535
_STEPS_PER_OCTAVE = 16
# A query's keypoint also takes those of its next words that are nearly as close as the first.
_NEARLY_AS_CLOSE = 1.2


def encode(features: Features, vocabulary: Vocabulary, choices: int = 1) -> tuple[Array, Array]:
    """Records (m,) for up to `choices` words of each keypoint, and the keypoint (m,) of each."""
    descriptors = descriptors_of(features)
    labels, costs = vocabulary.tree.nearest(descriptors, choices)
    keypoints, choice = np.nonzero(costs <= costs[:, :1] * _NEARLY_AS_CLOSE**2)
    words, side = labels[keypoints, choice], max(features.shape)
    records = np.empty(len(words), RECORD)
    records["key"] = words
    records["signature"] = sign(
        descriptors[keypoints], vocabulary.centers[words], vocabulary.projection
    )
    places = np.rint(features.positions[keypoints].clip(0, side) * (_STEPS_PER_SIDE / side))
    records["x"], records["y"] = places.T
    octaves = np.log2(side / features.sizes[keypoints])
    records["size"] = np.rint(octaves * _STEPS_PER_OCTAVE).clip(0, 255)
    records["angle"] = np.rint(features.angles[keypoints] * (128 / np.pi)) % 256
    return records, keypoints


_SIZES = np.exp2(-np.arange(256) / _STEPS_PER_OCTAVE)
_DIRECTIONS = np.exp(1j * np.pi / 128 * np.arange(256))


def places(records: Array) -> Array:
    """(n,) x + iy, in units of the image's longer side."""
    return (records["x"] + 1j * records["y"]) / _STEPS_PER_SIDE


def frames(records: Array) -> Array:
    """(n,) complex, whose modulus is a keypoint's size and whose argument is its direction."""
    return _SIZES.take(records["size"]) * _DIRECTIONS.take(records["angle"])
