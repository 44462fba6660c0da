import dataclasses
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, measure

import imgquant as iq
from imgquant.cluster.tiles import Tiles
from imgquant.labels.cells import blur
from imgquant.regiontree import score
from imgquant.regiontree.borders import border_odds
from imgquant.regiontree.graph import AREA, Graph
from imgquant.regiontree.merging import ODDS_CUE, merge_all
from imgquant.regiontree.pieces import cut_into_pieces
from imgquant.regiontree.sketch import Sketch
from imgquant.regiontree.superpixels import WindowedAssignment


def assert_sound(result, counted=None):
    """Labels run from 1 by falling size, cover what counts, and are 4-connected."""
    labels = result.labels
    assert np.array_equal(labels > 0, np.ones(labels.shape, bool) if counted is None else counted)
    assert np.array_equal(np.bincount(labels.ravel())[1:], result.counts)
    assert (np.diff(result.counts) <= 0).all() and result.counts[-1] > 0
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        assert ndimage.label(labels[box] == label)[1] == 1


def same_partition(one, other):
    pairs = np.unique(one.astype(np.int64) << 20 | other)
    return len(pairs) == len(np.unique(one)) == len(np.unique(other))


def drawing(height, width):
    """A disc, a slanted bar and a faint square on white; also their labels."""
    y, x = np.mgrid[:height, :width] / height
    shapes = np.zeros((height, width), np.uint8)
    shapes[np.hypot(y - 0.3, x - 0.3) < 0.2] = 1
    shapes[(abs(y - 0.6 * x) < 0.1) & (abs(x - 0.95) < 0.25)] = 2
    shapes[(abs(y - 0.8) < 0.12) & (abs(x - 0.3) < 0.12)] = 3
    colors = np.array([[255, 255, 255], [200, 30, 30], [30, 30, 200], [235, 235, 235]], np.uint8)
    return colors[shapes], shapes


def test_two_halves_by_hand():
    image = np.zeros((40, 60), np.uint8)
    image[:, 40:] = 200
    result = iq.regions(image)
    assert result.psnr == np.inf
    assert np.array_equal(result.image, image)
    assert result.table()[1] == {
        "label": 2, "hex": "#c8c8c8", "value": [200], "pixels": 800, "share": 1 / 3,
        "centroid_y": 19.5, "centroid_x": 49.5,
        "bbox_top": 0, "bbox_left": 40, "bbox_bottom": 40, "bbox_right": 60,
    }  # fmt: skip
    assert np.flatnonzero(result.boundaries().all(axis=0)).tolist() == [39]
    assert np.flatnonzero(result.boundaries(3).any(axis=0)).tolist() == [38, 39, 40]
    assert result.overlay("red")[0, 38:41].tolist() == [[0, 0, 0], [255, 0, 0], [200, 200, 200]]
    assert result.with_count(1).palette.tolist() == [[67]]


@pytest.mark.parametrize("size", [(150, 200), (450, 601), (1500, 2003)])
def test_a_drawing_is_recovered_to_the_pixel(size):
    image, shapes = drawing(*size)
    result = iq.regions(image)
    assert result.n == 4
    for shape, allowed in (
        (1, 0),
        (2, 0),
        (3, 0.04),
    ):  # The faint square's edge may stray a little.
        found = result.mask(np.bincount(result.labels[shapes == shape]).argmax())
        assert np.count_nonzero(found != (shapes == shape)) <= allowed * found.sum()


def test_texture_alone_divides(rng):
    y, x = np.mgrid[:200, :300]
    stripes = np.where(x < 150, np.sin(x * 1.3), np.sin(y * 1.3))
    image = (128 + 50 * stripes + rng.normal(0, 5, x.shape)).astype(np.uint8)
    agreeing = np.mean((iq.regions(image, 2).labels == 1) == (x < 150))
    assert max(agreeing, 1 - agreeing) > 0.95


def test_every_coin_is_a_region():
    result = iq.regions(data.coins())
    assert 23 <= np.count_nonzero((result.counts > 800) & (result.counts < 4000)) <= 25


@pytest.mark.parametrize("n", [1, 2, 17, 255, 256, 1500, 4096])
def test_exact_counts(photo, n):
    result = iq.regions(photo, n)
    assert result.n == n
    assert result.labels.dtype == (np.uint8 if n < 256 else np.uint16)
    assert_sound(result)


def test_other_counts_nest_and_equal_a_fresh_run(photo):
    result = iq.regions(photo)
    coarse, fine = result.with_count(4), result.with_count(40)
    assert np.array_equal(fine.labels, iq.regions(photo, 40).labels)
    assert len(np.unique(fine.labels.astype(int) << 8 | coarse.labels)) == 40
    assert same_partition(result.with_count(result.tree.most).labels, result.tree.pieces)
    with pytest.raises(iq.ImgquantError, match="call regions"):
        result.with_count(result.tree.most + 1)


@pytest.mark.parametrize(
    "options", [{"smooth": 3}, {"min_size": 200}, {"smooth": 6, "min_size": 90}]
)
def test_finished_regions_are_sound_and_exactly_measured(photo, options):
    first = iq.regions(photo, n=8, **options)
    assert (first.n, first.with_count(25).n) == (8, 25)
    for result in first, first.with_count(25), first.with_count(900):
        assert_sound(result)
        assert result.counts[-1] >= options.get("min_size", 1)
        found = measure.regionprops(result.labels, photo)
        assert np.allclose(result.centroids, [region.centroid for region in found])
        assert np.array_equal(result.boxes, [region.bbox for region in found])
        assert np.allclose(result.palette, [region.intensity_mean for region in found], atol=0.5)


def test_smoothing_shortens_boundaries(photo):
    rough, smooth = (iq.regions(photo, n=30, smooth=scale).boundaries().sum() for scale in (0, 3))
    assert smooth < 0.95 * rough


def test_the_least_size_is_exact_and_spares_islands():
    image, shapes = drawing(90, 120)
    smallest = int(np.bincount(shapes.ravel()).min())
    assert [iq.regions(image, min_size=size).n for size in (smallest, smallest + 1)] == [4, 3]
    assert iq.regions(image, n=5, min_size=10**9).n == 1
    islands = iq.regions(image, mask=shapes > 0, min_size=10**9, smooth=9)
    assert same_partition(islands.labels, shapes)


def test_a_result_does_not_follow_the_callers_array(photo):
    image = photo.copy()
    result = iq.regions(image)
    before, image[:] = result.overlay(), 0
    assert np.array_equal(result.overlay(), before)


def test_measurements_match_scikit_image():
    image = data.astronaut()
    result = iq.regions(image, 30)
    assert_sound(result)
    found = measure.regionprops(result.labels, image)
    assert np.allclose(result.centroids, [region.centroid for region in found])
    assert np.array_equal(result.boxes, [region.bbox for region in found])
    assert np.allclose(result.palette, [region.intensity_mean for region in found], atol=0.5)
    error = np.mean((result.image - image.astype(float)) ** 2)
    assert result.psnr == pytest.approx(10 * np.log10(255**2 / error))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1, 3), (70, 90, 3), (500, 430)])
@pytest.mark.parametrize("value", [np.uint8(0), np.uint16(777), np.float32(0.3), -1e30 / 7])
def test_a_flat_image_is_one_region(shape, value):
    image = np.full(shape, value)
    result = iq.regions(image)
    assert (result.n, result.psnr) == (1, np.inf)
    assert np.array_equal(result.image, image)
    assert result.with_count(5).n == min(5, result.labels.size)


@pytest.mark.parametrize("shape", [(1, 200_000), (170_000, 2)])
def test_a_long_strip(shape):
    image = np.zeros(shape, np.uint8)
    image.ravel()[image.size * 3 // 4 :] = 255
    assert np.array_equal(iq.regions(image).image, image)


def test_depth_and_units_do_not_matter():
    image, shapes = drawing(90, 120)
    for values in (
        image * np.uint16(257),
        image * np.uint16(16),
        image / 255,
        image * 1e-30 - 4e-28,
    ):
        result = iq.regions(values)
        assert same_partition(result.labels, shapes)
        assert np.array_equal(result.image, values)


def test_grey_is_like_three_equal_channels(photo):
    grey = photo[..., 1]
    assert np.array_equal(iq.regions(grey).labels, iq.regions(np.dstack([grey] * 3)).labels)


@pytest.mark.parametrize("zoom", [1, 5])
def test_pixels_left_out_have_no_say(photo, rng, zoom):
    photo = photo.repeat(zoom, axis=0).repeat(zoom, axis=1)
    y, x = np.indices(photo.shape[:2]) / zoom
    inside = np.hypot(y - 50, (x - 75) / 1.5) < 49
    result = iq.regions(photo, 6, mask=inside)
    assert_sound(result, inside)
    noisy = np.where(inside[..., None], photo, rng.integers(0, 256, photo.shape, np.uint8))
    cut_out = iq.regions(np.dstack([noisy, inside * np.uint8(255)]), 6)
    assert np.array_equal(cut_out.labels, result.labels)
    assert np.array_equal(cut_out.image[..., 3] > 0, inside)
    assert_sound(iq.regions(np.where(inside[..., None], photo / 255, np.nan), 6), inside)


def test_each_island_is_at_least_one_region():
    image, shapes = drawing(90, 120)
    result = iq.regions(image, 1, ignore="white")
    assert result.n == result.tree.fewest == 3
    assert same_partition(result.labels, shapes)
    assert iq.regions(image, 1, ignore="white", tolerance=25).n == 2


def test_a_hairline_mask_on_a_large_image():
    image = data.astronaut().repeat(2, axis=0).repeat(2, axis=1)
    mask = np.zeros(image.shape[:2], bool)
    mask[0], mask[:, 0] = True, True
    for n in (1, 2000):
        result = iq.regions(image, n, mask=mask)
        assert result.n == n
        assert_sound(result, mask)


@pytest.mark.parametrize("seed", range(25))
def test_any_image_mask_and_count(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, rng.choice([6, 100, 700]), 2)
    image = ndimage.uniform_filter(rng.random((*size, 3)), (seed % 9 + 1, 3, 1))
    mask = ndimage.uniform_filter(rng.random(size), seed % 4 * 4 + 3) > rng.uniform(0.3, 0.5)
    mask[0, 0] = True
    n = int(rng.integers(1, rng.choice([5, 500])))
    result = iq.regions(image[::-1], n, mask=mask)
    assert result.n == min(max(n, ndimage.label(mask)[1]), mask.sum())
    assert_sound(result, mask)


def test_threads_do_not_change_the_result():
    script = """
import hashlib, threading, imgquant, skimage.data
image = skimage.data.coffee().repeat(2, axis=1)
tree = imgquant.regions(image).tree
digest = hashlib.sha256(tree.pieces.tobytes() + tree.scores.tobytes())
print(threading.active_count(), digest.hexdigest())
"""
    runs = [
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_NUM_THREADS": threads}
        ).split()
        for threads in "13"
    ]
    assert int(runs[0][0]) == 1 < int(runs[1][0])
    assert runs[0][1] == runs[1][1]


@pytest.mark.parametrize(
    ("bands", "size"),
    [(2, (90, 120)), (3, (90, 120)), (4, (420, 560)), (7, (420, 560)), (300, (90, 120))],
)
def test_any_band_may_tell_regions_apart(bands, size, rng):
    shapes = drawing(*size)[1]
    spectra = np.full((4, bands), 1000)
    spectra[1, -1], spectra[2, bands // 2 - 1], spectra[3, -1] = 2500, 3000, 100
    image = (spectra[shapes] + rng.integers(0, 20, (*size, bands))).astype("u2")
    result = iq.regions(image, alpha=False)
    assert same_partition(result.labels, shapes)
    assert result.table()[0]["value"][-1] == pytest.approx(1009.5, abs=2)
    assert result.overlay().shape == (*size, 3)


def test_only_the_chosen_bands_count():
    image = np.zeros((60, 80, 5), np.uint8)
    image[:30, :, 0] = image[:, :40, 4] = 200
    assert iq.regions(image).n == 4
    assert same_partition(iq.regions(image, bands=(2, 5)).labels, image[..., 4])


def test_the_result_is_frozen_portable_and_leaves_the_input_alone(photo):
    before, photo.flags.writeable = photo.copy(), False
    result = iq.regions(photo)
    assert np.array_equal((result.overlay("magenta") != before).any(axis=2), result.boundaries())
    assert np.array_equal(photo, before)
    assert result._repr_png_().startswith(b"\x89PNG")
    assert pickle.loads(pickle.dumps(result)).with_count(3).n == 3
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.labels = None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 0}, "n must be"),
        ({"n": 2.5}, "n must be"),
        ({"n": 4097}, "4,096"),
        ({"seed": -1}, "seed"),
        ({"mask": np.ones((3, 3), bool)}, "the mask is 3×3"),
        ({"ignore": "black"}, "no pixel is left"),
        ({"mask": np.indices((400, 400)).sum(axis=0) % 2 == 0}, "too many separate islands"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(iq.ImgquantError, match=message):
        iq.regions(np.zeros((400, 400), np.uint8), **arguments)


def test_blur_matches_scipy(rng):
    planes = rng.random((2, 9, 13), np.float32)
    weights = np.array([1, 0, 0, 2, 0, 0, 1]) / 4
    expected = ndimage.convolve(planes, np.outer(weights, weights)[None], mode="nearest")
    assert np.allclose(blur(planes, 3), expected, atol=1e-6)


def test_the_window_holds_back_only_distant_centres(rng):
    points, centers = rng.random((500, 5), np.float32), rng.random((70, 5), np.float32)
    wide = WindowedAssignment(Tiles.pack(points), 2.0)
    wide.assign(centers)
    expected = np.square(points[:, None] - centers).sum(axis=2).argmin(axis=1)
    assert np.array_equal(wide.points.flat(wide.labels), expected)

    narrow = WindowedAssignment(Tiles.pack(np.array([[0, 0, 9]], np.float32)), 1.0)
    assert narrow.assign(np.array([[0, 3, 9], [0, 1, 0]], np.float32)) == 82


def test_a_score_is_a_quadratic_of_clipped_cues(rng):
    model = rng.normal(size=(34, 32)).astype(np.float32)
    cues = rng.normal(size=(5, 32)).astype(np.float32)
    scaled = ((cues - model[0]) * model[1]).clip(-1, 1)
    expected = np.einsum("ni,ij,nj->n", scaled, model[2:], scaled)
    assert np.allclose(score.log_odds(model, cues), expected, atol=1e-3)


def test_a_graph_by_hand(rng):
    pieces = np.array([[1, 1, 2], [1, 1, 2], [3, 3, 3]], np.int32)
    grey = np.array([0, 0, 51, 255], np.uint8)[pieces][..., None]
    graph = Graph.of(pieces, 3, Sketch.of(grey, None), rng)
    assert graph.sums[:, AREA].tolist() == [4, 2, 3]
    assert graph.ends.tolist() == [[0, 1], [0, 2], [1, 2]]
    assert graph.lengths.tolist() == [2, 2, 1]
    assert np.allclose(graph.steps[:, 0, 0], [40, 200, 80])


def test_merging_by_mean_odds_equals_plain_average_linkage(rng):
    color = rng.integers(0, 256, (7, 9, 3), np.uint8)
    sketch = Sketch.of(color, None)
    graph = Graph.of(*cut_into_pieces(color, None, sketch, 1, rng), sketch, rng)
    odds = border_odds(graph, score.fitted_models()).clip(-9, 9) + rng.random(len(graph.ends))
    model = np.zeros((34, 32), np.float32)
    model[1, [0, ODDS_CUE]], model[2, ODDS_CUE] = (1, 0.1), 10
    merges = merge_all(graph, odds, model)

    owners = np.arange(len(graph.sums))
    assert len(merges.pairs) == len(owners) - 1
    for (keeper, joiner), price in zip(merges.pairs, merges.scores, strict=True):
        ends = np.sort(owners[graph.ends])
        means = {(a, b): odds[(ends == (a, b)).all(axis=1)].mean() for a, b in ends if a != b}
        assert min(means, key=means.get) == tuple(sorted((keeper, joiner)))
        assert price == pytest.approx(min(means.values()), abs=1e-4)
        owners[owners == joiner] = keeper


@pytest.mark.parametrize("scale", [1, 3, 10])
def test_smoothing_wears_no_region_down_to_a_stump(photo, scale):
    rough = iq.regions(photo, n=60)
    smooth = iq.regions(photo, n=60, smooth=scale)
    assert smooth.n == 60
    assert (smooth.counts >= rough.counts / 2).all()
