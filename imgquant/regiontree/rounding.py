"""Smoothing regions, so that each stays one connected region."""

import numpy as np

from imgquant._types import Array
from imgquant.labels.patches import connected_patches, patch_labels
from imgquant.labels.smoothing import smooth_labels
from imgquant.labels.specks import absorb_specks
from imgquant.options.labelling import Finishing
from imgquant.regiontree.graph import touching_pairs

_LEAST_KEPT = 0.5  # Of a region's pixels. More would leave more ragged regions as they are.


def rounded(labels: Array, color: Array, options: Finishing) -> tuple[Array, int]:
    """The regions `labels` (H, W) of `color` (H, W, C), smoothed and numbered afresh; their count.

    A region that smoothing would wear to a stump, or to under the least size, keeps its pixels.
    """
    least = np.maximum(_LEAST_KEPT * np.bincount(labels.ravel()), options.min_size)
    smoothed = _without_strays(smooth_labels(labels, color, options.smooth))
    is_worn = np.bincount(smoothed.ravel(), minlength=len(least)) < least
    if is_worn[1:].any():
        smoothed = _without_strays(np.where(is_worn[labels], labels, smoothed))
    if options.min_size > 1:
        smoothed = absorb_specks(smoothed, None, options.min_size, color)
    return connected_patches(smoothed)


def _without_strays(labels: Array) -> Array:
    """`labels` (H, W), in which all but each label's largest patch have joined a neighbour."""
    patches, count = connected_patches(labels)
    owners = patch_labels(patches, count, labels)
    by_size = np.argsort(-np.bincount(patches.ravel()), kind="stable")
    is_settled = np.zeros(count + 1, bool)
    is_settled[by_size[np.unique(owners[by_size], return_index=True)[1]]] = True
    if is_settled.all():
        return labels
    pairs = np.column_stack(np.divmod(touching_pairs(patches), 1 << 32))
    strays, hosts = np.vstack([pairs, pairs[:, ::-1]]).T
    while (can_join := ~is_settled[strays] & is_settled[hosts]).any():
        joining, first = np.unique(strays[can_join], return_index=True)
        owners[joining], is_settled[joining] = owners[hosts[can_join][first]], True
    return owners.astype(labels.dtype)[patches]
