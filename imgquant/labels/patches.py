"""The connected patches of a label image, and the colours under them."""

import numpy as np

from imgquant._kernels.compile import inline, kernel, u
from imgquant._types import Array


def connected_patches(labels: Array) -> tuple[Array, int]:
    """Number the 4-connected patches of equal, nonzero `labels` (H, W) from 1; also their count.

    The numbers are int32, in the order in which a reader of rows meets the patches.
    """
    patches = labels.astype(np.int32, order="C")
    parents = np.empty(labels.size + 1, np.int32)
    rows = np.zeros((2, labels.shape[1]), np.int32)
    return patches, _number_patches(patches, parents, rows)


def patch_labels(patches: Array, count: int, labels: Array) -> Array:
    """The label (count + 1,) int32 of each of the `patches` (H, W) of `labels` (H, W)."""
    owners = np.zeros(count + 1, labels.dtype)
    owners[patches] = labels
    return owners.astype(np.int32)


def patch_sizes(patches: Array, count: int) -> Array:
    """The pixels (count + 1,) in each of `patches` (H, W), with no wide copy as in `bincount`."""
    sizes = np.zeros(count + 1, np.int64)
    _count_pixels(patches, sizes)
    return sizes


def as_bands(picture: Array) -> Array:
    """`picture` (H, W[, C]) as (H, W, C), in one of the few forms that kernels are compiled for."""
    dtype = picture.dtype if picture.dtype in (np.uint8, np.uint16, np.float32) else np.float64
    bands = np.ascontiguousarray(picture, dtype).reshape(*picture.shape[:2], -1)
    bands.flags.writeable = False
    return bands


def color_sums(groups: Array, count: int, bands: Array) -> Array:
    """The total (count + 1, C) of `bands` (H, W, C) over each of `groups` (H, W) but 0."""
    sums = np.zeros((count + 1, bands.shape[2]))
    _add_colors(groups, bands, sums)
    return sums


@inline
def find_root(parents: Array, item: int) -> int:
    """The item that stands for the set of `item`, in a union-find forest."""
    while parents[u(item)] != item:
        parents[u(item)] = parents[u(parents[u(item)])]
        item = parents[u(item)]
    return item


@kernel
def _number_patches(image: Array, parents: Array, rows: Array) -> int:
    """Replace the labels in `image` by patch numbers. `rows` keeps the last two rows' labels."""
    height, width = image.shape
    parents[0] = runs = 0
    for y in range(height):
        here, above = rows[y & 1], rows[(y + 1) & 1]
        left = run = 0
        for x in range(width):
            label = here[x] = image[y, x]
            if label == 0:
                run = 0
            elif label != left:
                if label == above[x]:
                    run = image[y - 1, x]
                else:
                    run = runs = runs + 1
                    parents[run] = run
            elif label == above[x] and label != above[x - 1]:
                one, other = find_root(parents, run), find_root(parents, image[y - 1, x])
                parents[max(one, other)] = min(one, other)
            image[y, x], left = run, label
    count = 0
    for run in range(1, runs + 1):  # A parent comes before its children, so has its number by now.
        if parents[run] == run:
            count += 1
            parents[run] = count
        else:
            parents[run] = parents[parents[run]]
    for y in range(height):
        for x in range(width):
            image[y, x] = parents[u(image[y, x])]
    return count


@kernel
def _count_pixels(patches: Array, sizes: Array) -> None:
    for y in range(patches.shape[0]):
        for x in range(patches.shape[1]):
            sizes[u(patches[y, x])] += 1


@kernel
def _add_colors(groups: Array, bands: Array, sums: Array) -> None:
    for y in range(groups.shape[0]):
        for x in range(groups.shape[1]):
            if groups[y, x]:
                for band in range(bands.shape[2]):
                    sums[u(groups[y, x]), band] += bands[y, x, band]
