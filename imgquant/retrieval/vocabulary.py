"""A dictionary of visual words, and an image as a histogram of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError
from imgquant.imagefile.read import ImageLike
from imgquant.retrieval.features import DIMENSIONS, Features, as_features
from imgquant.retrieval.tree import Tree


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """K-Means centres of descriptors, numbered from 0. `train_vocabulary` makes one.

    Attributes:
        centers: (words, 128) uint8, branch by branch.
        branches: (b, 128) uint8, the upper level of the tree. A small vocabulary has one branch.
        branch_sizes: (b,) the number of words in each.
        projection: (64, 128) int8, the axes of the binary signatures.
    """

    centers: Array
    branches: Array
    branch_sizes: Array
    projection: Array

    def __len__(self) -> int:
        return len(self.centers)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.branches, self.branch_sizes, self.centers)

    def words(self, image: ImageLike | Features) -> Array:
        """(n,) the word of each of an image's keypoints."""
        return self.tree.nearest(descriptors_of(image))[0][:, 0]

    def histogram(self, image: ImageLike | Features) -> Array:
        """(words,) how often each word occurs in an image."""
        return np.bincount(self.words(image), minlength=len(self))

    def transform(self, images: Iterable[ImageLike | Features]) -> Array:
        """(images, words) float32 features for scikit-learn: each word's share of each image."""
        counts = np.array([self.histogram(image) for image in several(images)], np.float32)
        counts = counts.reshape(-1, len(self))
        return counts / counts.sum(axis=1, keepdims=True).clip(1)


def several(images: Iterable[ImageLike | Features]) -> Iterable[ImageLike | Features]:
    """`images`, unless it is one image, whose rows or letters would pass for several."""
    is_one_array = isinstance(images, np.ndarray) and (
        images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4)
    )
    if is_one_array or isinstance(images, str | bytes) or not isinstance(images, Iterable):
        raise ImgquantError("give a list of images, even if there is only one")
    return images


def descriptors_of(image: ImageLike | Features) -> Array:
    """(n, 128) uint8, checked: the kernels trust it, and anyone can build a `Features`."""
    descriptors = np.asarray(as_features(image).descriptors)
    if descriptors.shape[1:] != (DIMENSIONS,) or descriptors.dtype != np.uint8:
        found = f"{descriptors.shape} {descriptors.dtype}"
        raise ImgquantError(f"descriptors must be (n, {DIMENSIONS}) uint8, not {found}")
    return descriptors
