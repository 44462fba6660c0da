"""Bands and dim data as colours."""

from itertools import combinations

import numpy as np

from imgquant.imagefile.display import Look, to_display
from imgquant.imagefile.picture import Picture


def test_clusters_that_differ_little_get_clearly_different_colours():
    palette = np.array([[0, 0], [10, 10], [20, 10], [4000, 4000]], np.uint16)
    colors = Look(bands=(1, 2)).colors(palette).astype(int)
    assert min(np.linalg.norm(a - b) for a, b in combinations(colors, 2)) >= 90


def test_pixels_without_data_do_not_set_the_contrast_of_bands():
    row = np.array([[0, 0, 0], [1000, 1000, 65535], [1100, 1100, 65535]], np.uint16)
    shown = to_display(Picture(np.stack([row] * 9), bands=(1, 2)))
    assert shown[0, 1:].tolist() == [[0, 0, 0, 255], [255, 255, 255, 255]]


def test_twelve_bits_are_shown_with_their_own_white():
    assert to_display(np.array([[0, 2048, 4095]], np.uint16))[0, :, 0].tolist() == [0, 128, 255]
