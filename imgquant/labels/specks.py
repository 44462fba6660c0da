"""Absorbing patches that are too small to matter."""

import numpy as np

from imgquant._kernels.compile import inline, kernel
from imgquant._types import Array


def absorb_specks(labels: Array, vectors: Array, min_size: int) -> Array:
    """`labels` (H, W) with no 4-connected patch under `min_size` pixels, unless it touches none.

    A speck joins the larger neighbour whose colour, a row of `vectors` (k, d), is nearest.
    Label 0 is left alone.
    """
    patches, count = connected_patches(labels)
    sizes = np.bincount(patches.ravel(), minlength=count + 1)
    owners = np.zeros(count + 1, np.int32)
    owners[patches.ravel()] = labels.ravel()
    roots = np.arange(count + 1, dtype=np.int32)
    targets, prices = np.empty_like(roots), np.empty(count + 1)
    rows = np.ones(len(labels), bool)
    vectors = np.vstack([vectors[:1], vectors]).astype(np.float64)  # Row 0 is never read.
    vectors /= np.ptp(vectors) or 1
    while _absorb(patches, rows, roots, sizes, owners, vectors, min_size, targets, prices):
        pass
    return owners[roots].astype(labels.dtype)[patches]


def connected_patches(labels: Array) -> tuple[Array, int]:
    """Number the 4-connected patches of equal, nonzero `labels` (H, W) from 1; also their count."""
    from skimage.measure import label  # Slow to import.

    patches, count = label(labels, connectivity=1, return_num=True)
    return patches.astype(np.int32), count


@inline
def _offer(
    one: int, other: int, sizes: Array, owners: Array, vectors: Array, min_size: int,
    targets: Array, prices: Array,
) -> bool:  # fmt: skip
    """Let the smaller of two touching patches consider the larger; return whether it is a speck."""
    is_smaller = sizes[one] < sizes[other] or (sizes[one] == sizes[other] and one < other)
    speck, host = (one, other) if is_smaller else (other, one)
    if sizes[speck] >= min_size:
        return False
    price = 0.0
    for axis in range(vectors.shape[1]):
        gap = vectors[owners[speck], axis] - vectors[owners[host], axis]
        price += gap * gap
    if price < prices[speck]:
        targets[speck], prices[speck] = host, price
    return True


@kernel
def _absorb(
    patches: Array, rows: Array, roots: Array, sizes: Array, owners: Array, vectors: Array,
    min_size: int, targets: Array, prices: Array,
) -> int:  # fmt: skip
    """One round, in which each speck with a larger neighbour joins one. Returns how many did."""
    for patch in range(len(roots)):
        prices[patch] = np.inf
    height, width = patches.shape
    for y in range(height):
        if not rows[y]:
            continue  # It had no speck in the last round.
        has_speck = False
        for x in range(width):
            here = roots[np.uint32(patches[y, x])]
            left = roots[np.uint32(patches[y, x - 1])] if x else here
            above = roots[np.uint32(patches[y - 1, x])] if y else here
            for other in (left, above):
                if here and other and other != here:
                    has_speck |= _offer(
                        here, other, sizes, owners, vectors, min_size, targets, prices
                    )
        rows[y] = has_speck
    joined = 0
    for patch in range(len(roots)):
        if prices[patch] < np.inf:
            roots[patch] = targets[patch]
            joined += 1
    for patch in range(len(roots)):
        root = roots[patch]
        while roots[root] != root:
            root = roots[root]
        roots[patch] = root
        if prices[patch] < np.inf:
            sizes[root] += sizes[patch]
    return joined
