import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage

import imgquant as iq
from imgquant import plot

TREE = linkage(np.array([[0], [10], [1], [13]]), "single")


def test_merges_are_drawn_at_their_heights_and_cut_between_them():
    *merges, cut = plot.dendrogram(TREE, 2).lines
    assert [max(line.get_ydata()) for line in merges] == [1, 3, 9]
    assert [line.get_color() for line in merges[:2]] == list(plot.COLORS[:2])
    assert [abs(np.ptp(line.get_xdata())) for line in merges] == [1, 1, 2]  # None cross.
    assert cut.get_ydata()[0] == 6


def test_the_extreme_cuts():
    assert len(plot.dendrogram(TREE, 1).lines) == len(TREE)
    assert plot.dendrogram(TREE, 4).lines[-1].get_ydata()[0] == 0.5
    with pytest.raises(iq.ImgquantError, match="from 1 to 4"):
        plot.dendrogram(TREE, 5)
