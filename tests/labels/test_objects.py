import tracemalloc

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label, regionprops

from imgquant.imagefile.metadata import PixelSize
from imgquant.labels.objects import find_objects


def blotches(seed, shape=(70, 90)):
    """Three classes and gaps, from single pixels to large shapes with holes."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=(4, *shape)), (0, seed % 3, seed % 3))
    return field.argmax(axis=0).astype(np.uint8), rng.integers(0, 256, (*shape, 3), np.uint8)


def discs(*places, shape=(80, 120)):
    y, x = np.indices(shape)
    inside = [np.hypot(y - row, x - column) < radius for row, column, radius in places]
    return np.any(inside, axis=0).astype(np.uint8)


def measure(labels, *size, **options):
    return find_objects(labels, labels[..., None], *size, **options)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("size", [None, PixelSize(0.25, 0.25, "um"), PixelSize(2.0, 0.5, "m")])
def test_every_measure_is_scikit_images(seed, size):
    labels, color = blotches(seed)
    found, numbers = find_objects(labels, color, size), label(labels)
    assert np.array_equal(found.numbers, numbers)
    across, down, unit = size or (1, 1, "px")
    scaled, plain = regionprops(numbers, color, spacing=(down, across)), regionprops(numbers)
    for row, true, in_pixels in zip(found.table(), scaled, plain, strict=True):
        assert (row["object"], row["pixels"], row["unit"]) == (true.label, in_pixels.area, unit)
        assert row["label"] == labels[tuple(true.coords[0])]
        assert row["area"] == pytest.approx(true.area)
        assert row["length"] == pytest.approx(true.axis_major_length, abs=1e-6)
        assert row["width"] == pytest.approx(true.axis_minor_length, abs=1e-5)
        assert (row["centroid_y"], row["centroid_x"]) == pytest.approx(in_pixels.centroid)
        means = [row[f"mean_{channel}"] for channel in ("red", "green", "blue")]
        assert means == pytest.approx(true.intensity_mean)
        assert row["touches_edge"] == ((true.coords == 0) | (true.coords == (69, 89))).any()
        if across == down:
            assert row["perimeter"] == pytest.approx(true.perimeter)


def test_the_perimeter_follows_pixels_that_are_not_square():
    box = np.pad(np.ones((5, 11), np.uint8), 2)
    assert measure(box, PixelSize(2.0, 0.5, "m")).perimeters == pytest.approx([2 * (20 + 2)])
    y, x = np.indices((21, 21))
    diamond = (abs(y - 10) + abs(x - 10) <= 6).astype(np.uint8)
    assert measure(diamond, PixelSize(3.0, 4.0, "m")).perimeters == pytest.approx([4 * 6 * 5])


@pytest.mark.parametrize("min_size", [2, 9, 10**12])
def test_smaller_objects_are_dropped_and_the_rest_renumbered(min_size):
    labels, color = blotches(1)
    every, kept = find_objects(labels, color), find_objects(labels, color, min_size=min_size)
    large = np.flatnonzero(every.pixels >= min_size)
    assert len(kept) == len(kept.table()) == len(large) < len(every)
    assert np.array_equal(kept.perimeters, every.perimeters[large])
    assert np.array_equal(kept.numbers > 0, np.isin(every.numbers, large + 1))


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (5, 5)])
@pytest.mark.parametrize("split", [False, True])
def test_an_image_of_one_label_is_one_object_or_none(shape, split):
    assert measure(np.zeros(shape, np.uint8), split=split).table() == []
    (row,) = measure(np.full(shape, 300, np.uint16), split=split).table()
    assert (row["label"], row["area"], row["mean"]) == (300, np.prod(shape), 300)


def test_classes_and_bands_name_their_cells_and_columns():
    labels = np.array([[2, 0, 1]], np.uint8)
    color = np.array([[[1, 2], [np.nan, np.nan], [3, 4]]])
    rows = find_objects(labels, color, names=["", "rust"], bands=(2, 5)).table()
    assert [(row["class"], row["mean_2"], row["mean_5"]) for row in rows] == [
        ("rust", 1, 2),
        ("1", 3, 4),
    ]


@pytest.mark.parametrize("radius", [5, 9, 18])
def test_touching_discs_are_parted_at_their_neck(radius):
    second = 30.4 + 1.7 * radius
    labels = discs((40.2, 30.4, radius), (41, second, radius), (8, 105, 6))
    assert len(measure(labels)) == 2
    found = measure(labels, split=True)
    assert np.sort(found.centroids[:, 1]) == pytest.approx([30.4, second, 105], abs=0.8)
    assert np.array_equal(found.numbers > 0, labels > 0)


def test_single_ovals_stay_whole_at_any_angle():
    y, x = np.indices((90, 90)) - 44.3
    for angle in np.linspace(0, np.pi, 19):
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        for length, width in (6, 3), (12, 5), (40, 6), (40, 25):
            oval = (np.hypot(along / length, across / width) < 1).astype(np.uint8)
            assert len(measure(oval, split=True)) == 1


def test_discs_are_parted_inside_another_class_and_in_tall_pixels():
    labels = discs((40, 40, 15), (40, 66, 15))
    assert np.count_nonzero(measure(labels + 1, split=True).labels == 2) == 2
    assert len(measure(labels[::3], PixelSize(1.0, 3.0, "um"), split=True)) == 2


def test_parting_takes_little_memory():
    labels = (np.indices((600, 800)) % 50 > 2).all(axis=0).astype(np.uint8)
    measure(labels[:60, :60], split=True)
    tracemalloc.start()
    try:
        assert len(measure(labels, split=True)) == 12 * 16
        assert tracemalloc.get_traced_memory()[1] < 21 * labels.size
    finally:
        tracemalloc.stop()
