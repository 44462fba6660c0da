"""Absorbing patches that are too small to matter.

Patches are merged cheapest first, at the price of the squared error that the merger adds. A group
of specks keeps the total of its pixels' colours, so it pays for all of them whenever it changes
label, and no pixel drifts from its own colour through a chain of small steps.
"""

import numpy as np

from imgquant._kernels.compile import i64, inline, kernel, u
from imgquant._types import Array
from imgquant.labels.patches import (
    as_bands,
    color_sums,
    connected_patches,
    find_root,
    patch_labels,
    patch_sizes,
)

__all__ = ["absorb_specks", "connected_patches"]

# Each round allows mergers this many times as dear as the last. Less keeps closer to the order of
# price, in more rounds.
_PRICE_STEP = 2.0
# The first round's limit, as a share of the squared span of the labels' colours.
_FIRST_PRICE = 1 / 256


def absorb_specks(
    labels: Array, vectors: Array | None, min_size: int, picture: Array | None = None
) -> Array:
    """`labels` (H, W) with no 4-connected patch under `min_size` pixels, unless it touches none.

    Label 0 is left alone. Give `vectors`, `picture` or both.

    Args:
        vectors: (k, C) the colour of each label from 1. By default, the mean of its pixels.
        picture: (H, W[, C]) the colour of each pixel. By default, that of its label.
    """
    patches, count = connected_patches(labels)
    sizes = patch_sizes(patches, count)
    owners = patch_labels(patches, count, labels)
    if count < 2 or sizes[1:].min() >= min_size:
        return labels.copy()
    colors, sums = _colors(patches, owners, sizes, vectors, picture)

    pairs = np.empty((2 * labels.size, 2), np.int32)  # Only the part that is written takes memory.
    pairs = pairs[: _list_neighbours(patches, sizes < min_size, pairs)]
    roots = np.arange(count + 1, dtype=np.int32)
    targets, prices = np.zeros_like(roots), np.full(count + 1, np.inf)
    limit = _FIRST_PRICE
    while len(pairs):
        state = roots, sizes, owners, sums, colors, min_size, targets, prices
        pairs = pairs[: _choose_targets(pairs, *state)]
        _merge(pairs, *state, limit)
        limit *= _PRICE_STEP
    while not np.array_equal(roots, grandparents := roots[roots]):
        roots = grandparents
    return owners[roots].astype(labels.dtype)[patches]


def _colors(
    patches: Array, owners: Array, sizes: Array, vectors: Array | None, picture: Array | None
) -> tuple[Array, Array]:
    """The colour (k + 1, C) of each label and the total (n + 1, C) of each patch, spanning 1."""
    if picture is not None:
        sums = color_sums(patches, len(sizes) - 1, as_bands(picture))
    if vectors is None:
        totals = np.column_stack([np.bincount(owners, band) for band in sums.T])
        colors = totals / np.bincount(owners, sizes).clip(1)[:, None]
    else:
        colors = np.vstack([vectors[:1], vectors]).astype(np.float64)  # Row 0 is never read.
    if picture is None:
        sums = colors[owners] * sizes[:, None]
    span = np.ptp(colors[np.flatnonzero(np.bincount(owners[1:]))], axis=0).max() or 1
    sums /= span
    return np.ascontiguousarray(colors / span), sums


@kernel
def _list_neighbours(patches: Array, is_speck: Array, pairs: Array) -> int:
    """List the touching patches of which one is a speck, some more than once; return how many."""
    height, width = patches.shape
    count = 0
    for y in range(height):
        for x in range(width):
            here = patches[y, x]
            left = patches[y, x - 1] if x else here
            above = patches[y - 1, x] if y else here
            if here == 0 or (here == left and here == above):
                continue
            diagonal = patches[y - 1, x - 1] if x and y else -1
            # Where a border runs straight on, the pixel before has listed its two sides.
            for other, beside in ((left, above), (above, left)):
                is_new = other != here and not (beside == here and diagonal == other)
                if other and is_new and (is_speck[u(here)] or is_speck[u(other)]):
                    pairs[count, 0], pairs[count, 1] = here, other
                    count += 1
    return count


@inline
def _price(
    speck: int, label: int, sizes: Array, owners: Array, sums: Array, colors: Array
) -> float:
    """The squared error that is added if `speck` takes `label`; the least of all if it has it."""
    own = owners[u(speck)]
    if own == label:
        return -1.0
    price = 0.0
    for band in range(colors.shape[1]):
        old, new = colors[u(own), band], colors[u(label), band]
        price += (new - old) * (sizes[u(speck)] * (new + old) - 2 * sums[u(speck), band])
    return price if price > 0 else 0.0


@kernel
def _choose_targets(
    pairs: Array, roots: Array, sizes: Array, owners: Array, sums: Array, colors: Array,
    min_size: int, targets: Array, prices: Array,
) -> int:  # fmt: skip
    """Find each speck's cheapest neighbour. Keep the `pairs` with a speck, and return how many."""
    kept = 0
    for row in range(len(pairs)):
        one, other = find_root(roots, pairs[row, 0]), find_root(roots, pairs[row, 1])
        if one == other or min(sizes[u(one)], sizes[u(other)]) >= min_size:
            continue
        pairs[kept, 0], pairs[kept, 1] = one, other
        kept += 1
        for speck, host in ((one, other), (other, one)):
            if sizes[u(speck)] < min_size:
                price = _price(speck, owners[u(host)], sizes, owners, sums, colors)
                if price < prices[u(speck)] or targets[u(speck)] == 0:
                    targets[u(speck)], prices[u(speck)] = host, price
    return kept


@kernel
def _merge(
    pairs: Array, roots: Array, sizes: Array, owners: Array, sums: Array, colors: Array,
    min_size: int, targets: Array, prices: Array, limit: float,
) -> None:  # fmt: skip
    """Let each speck join its target, if that still costs at most `limit`."""
    for end in range(2 * len(pairs)):
        speck = i64(pairs[end >> 1, end & 1])
        target, targets[u(speck)] = targets[u(speck)], 0
        if target == 0 or prices[u(speck)] > limit or sizes[u(speck)] >= min_size:
            continue
        host = find_root(roots, target)
        if host == speck or _price(speck, owners[u(host)], sizes, owners, sums, colors) > limit:
            continue
        roots[u(speck)] = host
        sizes[u(host)] += sizes[u(speck)]
        for band in range(sums.shape[1]):
            sums[u(host), band] += sums[u(speck), band]
