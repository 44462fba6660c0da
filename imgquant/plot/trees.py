"""Hierarchies of clusters."""

from typing import Any

import numpy as np

from imgquant._types import Array
from imgquant.errors import ImgquantError, whole_number
from imgquant.plot.canvas import COLORS, MARKERS, given_or_new
from imgquant.plot.checks import numbers


def dendrogram(tree: Array, k: int, axes: Any = None) -> Any:
    """Draw SciPy's linkage matrix `tree` (n − 1, 4), and the cut that leaves `k` clusters.

    Each cluster has the colour and marker that `clusters` gives to its label from SciPy's
    `cut_tree(tree, k)`.
    """
    from scipy.cluster import hierarchy  # SciPy is slow to import.

    tree = numbers("tree", tree, 2).astype(float)
    if not hierarchy.is_valid_linkage(tree):
        raise ImgquantError("tree must be a linkage matrix, as SciPy's linkage returns")
    count = len(tree) + 1
    k = whole_number("k", k, 1, count)
    axes = given_or_new(axes, (7, 3.6))
    leaves = hierarchy.cut_tree(tree, k)[:, 0]
    labels = leaves.tolist()
    x = np.argsort(hierarchy.leaves_list(tree)).astype(float).tolist()
    heights = [0.0] * count
    for shape in np.unique(leaves % len(MARKERS)):
        chosen = np.flatnonzero(leaves % len(MARKERS) == shape)
        colors = np.take(COLORS, leaves[chosen], mode="wrap")
        axes.scatter(np.take(x, chosen), 0 * chosen, c=colors, marker=MARKERS[shape], s=20)
    for first, second, height, _ in tree:
        a, b = int(first), int(second)
        label = labels[a] if labels[a] == labels[b] else -1
        color = "#555555" if label < 0 else COLORS[label % len(COLORS)]
        axes.plot([x[a], x[a], x[b], x[b]], [heights[a], height, height, heights[b]], color=color)
        labels.append(label)
        x.append((x[a] + x[b]) / 2)
        heights.append(height)
    if k > 1:
        cut = (heights[-k] + heights[1 - k]) / 2
        axes.axhline(cut, color="black", linestyle="--", linewidth=1, label=f"cut at K = {k}")
        axes.legend()
    axes.set(xticks=[], xlabel="Points", ylabel="Distance at the merge")
    return axes
