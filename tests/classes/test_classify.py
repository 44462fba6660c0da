import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from specimens import flat_scene, leaf, strokes, textures

from imgquant._kernels import threads
from imgquant.classes import labelling
from imgquant.classes.classify import classify, empty_classification, preview_labels
from imgquant.classes.learn import learn
from imgquant.errors import ImgquantError
from imgquant.imagefile.read import as_picture


@pytest.fixture(scope="module")
def woven():
    image, truth = textures(0)
    return learn([image], [strokes(truth)])


@pytest.fixture(scope="module")
def spotted():
    image, truth = leaf(0)
    numbers = np.array([0, 2, 7, 300])[truth]
    return learn([image], [strokes(numbers)], names="paper,leaf,rust", background="paper")


def test_textures_of_one_mean_are_told_apart_in_another_picture(woven):
    image, truth = textures(1)
    assert abs(image[truth == 1].mean() - image[truth == 2].mean()) < 1
    assert (classify(image, woven).labels == truth).mean() > 0.96


def test_labels_are_the_examples_numbers_and_the_table_leaves_out_the_background(spotted):
    image, truth = leaf(1)
    result = classify(image, spotted)
    assert (result.labels == np.array([0, 2, 7, 300])[truth]).mean() > 0.999
    leaf_row, rust_row = result.table()
    assert [(row["label"], row["name"]) for row in result.table()] == [(7, "leaf"), (300, "rust")]
    green, rust = result.mask(7), result.mask(300)
    assert (leaf_row["pixels"], rust_row["pixels"]) == (green.sum(), rust.sum())
    assert rust_row["share"] == pytest.approx(rust.sum() / (green.sum() + rust.sum()))
    assert rust_row["value"] == pytest.approx(image[rust].mean(axis=0), rel=1e-5)
    assert result.counts.sum() == truth.size and result.shares[1] == 0
    assert "#{:02x}{:02x}{:02x}".format(*result.image[rust][0]) == spotted.colors[2]
    error = np.mean((image - result.means[result.labels - 1]) ** 2)
    assert result.psnr == pytest.approx(10 * np.log10(255**2 / error))


def test_an_absent_class_keeps_its_row(spotted):
    image, _ = leaf(1, spots=0)
    row = classify(image, spotted).table()[1]
    assert (row["name"], row["pixels"], row["share"], row["value"]) == ("rust", 0, 0, None)


def test_small_spots_and_thin_lines_are_kept_where_colour_is_enough():
    image, truth = flat_scene([60, 120, 180], [1, 1, 1])
    classes = learn([image], [strokes(truth)])
    truth = np.ones_like(truth)
    truth[20:26, 20:26], truth[50:54, 60:64], truth[80:82, 10:110] = 2, 3, 3
    result = classify((60 * truth).astype(np.uint8), classes)
    assert np.array_equal(result.labels, truth)


def test_thin_classes_are_smoothed_less_than_broad_ones(woven, rng):
    truth = np.ones((160, 160), np.uint8)
    truth[:, np.arange(160) % 20 < 3] = 2
    ground = np.repeat(np.repeat(rng.uniform(90, 190, (16, 16)), 10, axis=0), 10, axis=1)
    image = (ground - 30 * (truth == 2) + rng.normal(0, 4, truth.shape)).astype(np.uint8)
    classes = learn([image], [truth * (np.arange(160) % 9 == 0)[:, None]])
    smoothed = classify(image, replace(classes, detail=woven.detail)).labels
    assert (classify(image, classes).labels != truth).sum() < 0.7 * (smoothed != truth).sum()


@pytest.mark.parametrize("step", [1, 4])
def test_blocks_and_tiles_leave_no_seams(woven, monkeypatch, step):
    picture = as_picture(np.tile(textures(1)[0], (3, 3))[:451, :443])
    whole = preview_labels(picture, woven, step)
    monkeypatch.setattr(labelling, "_BLOCK_BYTES", 100_000)
    monkeypatch.setattr(labelling, "_TILE", (24, 32))
    assert np.array_equal(preview_labels(picture, woven, step), whole)


def test_results_do_not_depend_on_threads(monkeypatch):
    image, truth = textures(0)
    results = []
    for count in (1, 4):
        monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
        classes = learn([image], [strokes(truth)])
        results.append((classes.encode(), classify(np.tile(image, (2, 2)), classes).encode()))
    assert results[0] == results[1]


@pytest.mark.parametrize("step", [1, 2, 3, 4, 8, 64])
def test_a_preview_is_nearly_every_nth_label(woven, step):
    image = np.tile(textures(1)[0], (2, 2))[:-1, :-3]
    full = classify(image, woven).labels[::step, ::step]
    preview = preview_labels(as_picture(image), woven, step)
    assert preview.shape == full.shape
    assert (preview == full).mean() >= (1 if step == 1 else 0.95 if step < 64 else 0.8)


def test_memory_grows_slowly_with_the_image(woven, monkeypatch):
    monkeypatch.setattr(labelling, "_BLOCK_BYTES", 1 << 21)
    monkeypatch.setattr(threads, "thread_count", lambda: 1)
    tile, peaks = textures(1)[0], []
    classify(tile, woven)
    for image in (np.tile(tile, (5, 5)), np.tile(tile, (10, 10))):
        tracemalloc.start()
        classify(image, woven)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert (peaks[1] - peaks[0]) / (75 * tile.size) < 8


@pytest.mark.parametrize("size", [(1, 1), (1, 70), (70, 1), (2, 33), (97, 225)])
def test_any_size(woven, size):
    image = np.tile(textures(1)[0], (1, 2))[: size[0], : size[1]]
    labels = classify(image, woven).labels
    assert labels.shape == size and set(labels.ravel()) <= {1, 2}


KINDS = {
    "16-bit grey": lambda rgb: rgb[..., 0] * np.uint16(16),
    "16-bit colour": lambda rgb: rgb * np.uint16(257),
    "float colour": lambda rgb: (rgb / 255).astype(np.float32),
    "float grey": lambda rgb: (rgb[..., 0] - 150.0) * 1e20,
    "8-bit with 5 bands": lambda rgb: rgb[..., [0, 1, 2, 0, 1]],
    "8-bit with 12 bands": lambda rgb: np.dstack([rgb[::-1] // 8] * 3 + [rgb]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_image_works_and_is_refused_by_another(kind, spotted):
    image, truth = leaf(0)
    classes = learn([KINDS[kind](image)], [strokes(truth)])
    image, truth = leaf(1)
    assert (classify(KINDS[kind](image), classes).labels == truth).mean() > 0.98
    with pytest.raises(ImgquantError, match=f"is {kind}, but the classes are for 8-bit colour"):
        classify(KINDS[kind](image), spotted)


def test_the_bands_that_were_learnt_from_are_chosen_again():
    image, truth = leaf(0)
    stack = np.dstack([image[::-1], image])
    classes = learn([stack], [strokes(truth)], bands="4-6")
    stack[..., :3] = 0
    result = classify(stack, classes)
    assert (result.labels == truth).mean() > 0.99
    assert result.table()[0]["band_4"] == pytest.approx(image[result.mask(1), 0].mean(), rel=1e-5)


def test_a_mask_only_leaves_pixels_out(spotted):
    image, _ = leaf(1)
    mask = np.zeros(image.shape[:2], bool)
    mask[40:90, 50:100] = True
    whole = classify(image, spotted).labels
    assert np.array_equal(classify(image, spotted, mask=mask).labels, whole * mask)


def test_what_is_under_transparency_has_no_effect(woven, rng):
    image, _ = textures(1)
    alpha = np.full_like(image, 255)
    alpha[30:90, 50:120] = 0
    junk = np.where(alpha, image, rng.integers(0, 256, image.shape, np.uint8))
    one, other = (classify(np.dstack([grey, alpha]), woven).labels for grey in (image, junk))
    assert np.array_equal(one, other) and np.array_equal(one > 0, alpha > 0)


def test_no_data_spoils_no_neighbour():
    image, truth = textures(0)
    image = image / np.float32(255)
    image[60:70, 20:30], image[5, 5], image[100, 140] = np.nan, np.inf, -3e38
    result = classify(image, learn([image], [strokes(truth)]))
    assert np.array_equal(result.labels > 0, np.isfinite(image))
    assert (result.labels == truth).mean() > 0.95


def test_finishing_clears_specks(spotted):
    image, _ = leaf(1)
    plain = classify(image, spotted).counts[299]
    assert classify(image, spotted, min_size=2000).counts[299] == 0
    assert classify(image, spotted, smooth=8).counts[299] != plain


def test_a_blank_frame_has_empty_rows(spotted):
    result = empty_classification(as_picture(leaf(0)[0]), spotted)
    assert [(row["pixels"], row["share"]) for row in result.table()] == [(0, 0), (0, 0)]


def test_classes_can_be_sent_to_another_process(woven):
    image, _ = textures(1)
    expected = classify(image, woven).labels
    assert np.array_equal(classify(image, pickle.loads(pickle.dumps(woven))).labels, expected)
