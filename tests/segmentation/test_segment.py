import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab
from skimage.metrics import peak_signal_noise_ratio
from sklearn.cluster import KMeans

import imgquant as iq
from imgquant.color import to_space
from imgquant.palettes.histogram import Histogram


def disc(size=40):
    y, x = np.ogrid[:size, :size]
    return (y - size // 2) ** 2 + (x - size // 2) ** 2 < (size // 3) ** 2


def test_a_case_done_by_hand():
    result = iq.segment(np.array([[200, 0], [4, 202]], np.uint8), 2)
    assert result.labels.tolist() == [[2, 1], [1, 2]]
    assert result.palette.tolist() == [[2], [201]]
    assert result.image.tolist() == [[201, 2], [2, 201]]
    assert result.psnr == pytest.approx(10 * np.log10(255**2 / 2.5))
    assert result.nominal_bpp == 1


@pytest.mark.parametrize("k", [1, 2, 3, 10, 64, 255, 256, 700])
def test_is_converged_k_means_on_every_pixel(photo, k):
    result = iq.segment(photo, k)
    pixels, rows = photo.reshape(-1, 3), result.labels.ravel() - 1
    assert (rows == cdist(pixels, result.palette, "sqeuclidean").argmin(axis=1)).all()
    assert (np.bincount(rows) == result.counts).all()
    assert result.counts.all() and len(result.counts) == k
    means = np.column_stack([np.bincount(rows, channel) / result.counts for channel in pixels.T])
    assert np.abs(means - result.palette).max() <= 0.5
    assert (np.diff(result.palette @ [0.299, 0.587, 0.114]) > -1e-9).all()
    assert result.psnr == pytest.approx(peak_signal_noise_ratio(photo, result.image))


@pytest.mark.parametrize("k", [2, 3, 10])
def test_no_worse_than_ten_runs_of_scikit_learn(photo, k):
    model = KMeans(k, n_init=10, random_state=0).fit(photo.reshape(-1, 3))
    theirs = np.rint(model.cluster_centers_)[model.labels_].reshape(photo.shape)
    ours = iq.segment(photo, k).image.astype(float)
    assert np.square(ours - photo).sum() <= 1.005 * np.square(theirs - photo).sum()


@pytest.mark.parametrize(("dtype", "channels"), [("u1", 1), ("u2", 1), ("u1", 3)])
@pytest.mark.parametrize("count", [1, 33, 5000, 2_200_001])
def test_the_histogram_counts_exactly(rng, dtype, channels, count):
    colors = rng.integers(0, np.iinfo(dtype).max + 1, (3000, channels), dtype)
    pixels = colors[(rng.random(count) ** 6 * 3000).astype(int)]
    histogram = Histogram(pixels)
    rows = histogram.paint(np.arange(len(histogram.colors), dtype=np.uint16))
    assert (histogram.colors[rows] == pixels).all()
    assert (np.bincount(rows) == histogram.counts).all()
    assert len(np.unique(histogram.colors, axis=0)) == len(histogram.colors)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_one_odd_pixel_in_millions_gets_its_cluster(dtype):
    image = np.full((1500, 1500, 3), 200, dtype)
    image[701, 3] = 201, 200, 200
    assert iq.segment(image, 3).counts.tolist() == [1500 * 1500 - 1, 1]


def test_plain_white_is_one_cluster():
    result = iq.segment(np.full((9, 9, 3), 255, np.uint8), 4)
    assert (result.hex, result.psnr, result.nominal_bpp) == (["#ffffff"], np.inf, 2)


def test_a_12_bit_ramp_gives_even_bands():
    result = iq.segment(np.tile(np.arange(4096, dtype=np.uint16), (4, 1)), 32)
    assert (np.diff(result.labels[0].astype(int)) != 0).sum() == 31
    assert result.image.dtype == np.uint16
    assert np.abs(result.counts / 4 - 128).max() < 26


@pytest.mark.parametrize("scale", [1e-30, 1, -4000, 1e30])
def test_floats_keep_their_units(scale):
    image = np.array([[0, 0.2, 0.8, 1, np.nan]], np.float32) * np.float32(scale)
    result = iq.segment(image, 2)
    np.testing.assert_allclose(result.palette[:, 0], sorted([0.1 * scale, 0.9 * scale]), 1e-6)
    assert result.labels[0, 4] == 0 and np.isnan(result.image[0, 4])


def test_hidden_colours_play_no_part(rng):
    image = np.zeros((40, 40, 4), np.uint8)
    image[..., 1] = 255
    image[disc()] = 255, 0, 0, 0
    image[disc(), 3] = rng.integers(1, 256, disc().sum())
    result = iq.segment(image, 3)
    assert (result.hex, result.shares.tolist()) == (["#ff0000"], [1])
    assert (result.image[..., 3] == image[..., 3]).all()
    assert ((result.labels > 0) == disc()).all()
    assert not result.image[..., 1].any()


def test_arrays_of_every_layout_agree(photo):
    expected = iq.segment(photo, 5)
    frozen = photo.copy()
    frozen.flags.writeable = False
    reversed_view = photo[::-1, :, ::-1].copy()[::-1, :, ::-1]
    others = np.asfortranarray(photo), frozen, reversed_view, photo.astype(int), photo.tolist()
    for other in (*others, Image.fromarray(photo)):
        assert (iq.segment(other, 5).image == expected.image).all()
    assert iq.segment(disc(), 2).hex == ["#000000", "#ffffff"]
    assert iq.segment(photo / 255, 5).psnr == pytest.approx(expected.psnr, abs=0.05)
    deep = (photo.astype(np.uint16) * 257).astype(">u2")
    assert iq.segment(deep, 5).psnr == pytest.approx(expected.psnr, abs=0.05)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((3, 20, 20)), {}, "channels come first"),
        (np.zeros((0, 4)), {}, "no pixels"),
        (np.zeros(5), {}, "shape"),
        (np.zeros((2, 2), complex), {}, "real numbers"),
        (np.zeros((2, 2, 4), np.uint8), {}, "transparent"),
        (np.zeros((2, 2)), {"mask": np.zeros((2, 2), bool)}, "masked"),
        (np.zeros((2, 2)), {"mask": np.ones((3, 2), bool)}, "mask is 2×3"),
        (np.full((2, 2), 255.0), {"space": "lab"}, "from 0 to 1"),
        (np.zeros((2, 2)), {"k": 0}, "k must"),
        (np.zeros((2, 2)), {"k": None}, "give k"),
        (np.zeros((2, 2)), {"ignore": "#12"}, "not a colour"),
        (np.zeros((2, 2)), {"pin": ["red", "blue", "lime"]}, "pinned"),
        (np.zeros((2, 2)), {"dither": True, "min_size": 5}, "dither"),
    ],
)
def test_what_is_ambiguous_names_its_cause(image, options, cause):
    with pytest.raises(iq.ImgquantError, match=cause):
        iq.segment(image, **{"k": 2, **options})


@pytest.mark.parametrize("k", [2, 3, 10, 17, 256, 257])
@pytest.mark.parametrize("alpha", [None, "cut-out", "soft"])
def test_the_png_holds_the_image_exactly(photo, rng, k, alpha):
    if alpha:
        levels = rng.choice([0, 255] if alpha == "cut-out" else 256, photo.shape[:2])
        photo = np.dstack([photo, levels.astype(np.uint8)])
    result = iq.segment(photo, k)
    written = Image.open(io.BytesIO(result.encode()))
    assert (np.array(written.convert("RGBA" if alpha else "RGB")) == result.image).all()
    assert (written.mode == "P") == (alpha != "soft" and k + bool(alpha) <= 256)


def test_perceptual_spaces(rng):
    colors = rng.integers(0, 256, (500, 3), np.uint8)
    np.testing.assert_allclose(to_space(colors, "lab"), rgb2lab(colors), atol=0.02)
    red_and_white = to_space(np.array([[255, 0, 0], [255, 255, 255]], np.uint8), "oklab")
    np.testing.assert_allclose(red_and_white, [[0.628, 0.2249, 0.1258], [1, 0, 0]], atol=1e-4)


def test_lab_minimises_the_error_in_lab(photo):
    def error(space):
        return np.square(rgb2lab(iq.segment(photo, 8, space=space).image) - rgb2lab(photo)).sum()

    assert error("lab") < 0.9 * error("rgb")


def test_correlation_follows_hue_and_keeps_greys_apart():
    shades = np.arange(1, 6)[:, None, None]
    image = (shades * np.array([[40, 0, 0], [0, 0, 40], [30, 30, 30]])).astype(np.uint8)
    labels = iq.segment(image, 3, metric="correlation").labels
    assert (labels == labels[0]).all() and len(set(labels[0])) == 3


def test_manhattan_gives_medians_and_mahalanobis_takes_grey(photo):
    line = np.array([[0, 1, 2, 3, 200]], np.uint8)
    assert iq.segment(line, 1, metric="manhattan").palette.tolist() == [[2]]
    grey = photo[..., :1].repeat(3, axis=2)
    whitened = iq.segment(grey, 4, metric="mahalanobis")
    assert whitened.psnr == pytest.approx(iq.segment(grey, 4).psnr, abs=0.05)


def test_auto_finds_five_noisy_patches(rng):
    colors = [[200, 40, 40], [40, 160, 60], [50, 60, 200], [230, 220, 70], [30, 30, 30]]
    image = np.repeat(colors, 30, axis=0) + rng.normal(0, 10, (40, 150, 3))
    assert iq.segment(image.clip(0, 255).astype(np.uint8), "auto").counts.tolist() == [1200] * 5


def test_position_parts_like_colours():
    image = np.zeros((10, 100), np.uint8)
    image[:, 40:60] = 255
    labels = iq.segment(image, 3, spatial=0.5).labels
    assert (labels == np.repeat(labels[0, [0, 50, 99]], [40, 20, 40])).all()
    assert len(np.unique(labels)) == 3


def test_a_speck_joins_the_neighbour_of_nearest_colour():
    image = np.array([[0] * 4 + [200] + [255] * 4] * 2, np.uint8)
    result = iq.segment(image, 3, min_size=3)
    assert result.labels[0].tolist() == [1] * 4 + [3] * 5
    assert result.counts.tolist() == [8, 0, 10]


@pytest.mark.parametrize("min_size", [2, 30, 400])
def test_no_speck_is_left_even_in_noise(rng, min_size):
    image = rng.integers(0, 256, (60, 70, 3), np.uint8)
    inside = np.ones((60, 70), bool)
    inside[20:30, 20:50] = False
    result = iq.segment(image, 6, min_size=min_size, mask=inside)
    assert ((result.labels > 0) == inside).all()
    for label in np.flatnonzero(result.counts) + 1:
        assert np.bincount(ndimage.label(result.mask(label))[0].ravel())[1:].min() >= min_size
    assert (np.bincount(result.labels[inside], minlength=7)[1:] == result.counts).all()


def test_dithering_is_floyd_steinberg(rng):
    image = rng.integers(0, 256, (12, 15), np.uint8)
    wanted, expected = np.pad(image.astype(float), 1), np.zeros_like(image)
    for y, x in np.ndindex(image.shape):
        expected[y, x] = 255 * (wanted[y + 1, x + 1] > 127.5)
        spread = np.array([[0, 0, 7], [3, 5, 1]]) / 16
        wanted[y + 1 : y + 3, x : x + 3] += spread * (wanted[y + 1, x + 1] - expected[y, x])
    result = iq.segment(image, palette="black,white", dither=True)
    assert (result.image == expected).all()
    assert result.counts[1] == np.count_nonzero(expected)


@pytest.mark.parametrize("depth", [np.uint8(1), np.uint16(257), np.float32(1 / 255)])
def test_an_ignored_background_is_out_of_the_shares(depth):
    image = np.array([[[255] * 3, [245, 255, 250], [244] * 3, [0] * 3]], np.uint8) * depth
    result = iq.segment(image, 3, ignore="white", tolerance=10)
    assert result.labels.tolist() == [[0, 0, 2, 1]]
    assert result.shares.tolist() == [0.5, 0.5]


def test_masks_as_people_make_them(photo):
    image, inside = photo[:40, :40], disc()
    stream = io.BytesIO()
    Image.fromarray(inside).convert("RGB").save(stream, "JPEG", quality=80)
    cut_out = np.dstack([np.zeros_like(image), inside * np.uint8(255)])
    for mask in (inside, inside.astype(np.uint8), inside * 1.0, Image.open(stream), cut_out):
        assert ((iq.segment(image, 2, mask=mask).labels > 0) == inside).all()


@pytest.mark.parametrize("space", ["rgb", "lab"])
def test_pinned_colours_stay_even_if_unused(photo, space):
    result = iq.segment(photo, 5, pin=["#00ff00", (150, 110, 80)], space=space)
    assert len(result.hex) == 5 and {"#00ff00", "#966e50"} <= set(result.hex)
    assert result.counts[result.hex.index("#00ff00")] == 0
    assert np.count_nonzero(result.counts) == 4


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_large_noise_is_labelled_and_written_exactly(rng, tmp_path, dtype):
    image = rng.integers(0, np.iinfo(dtype).max, (1800, 1800, 3), dtype, endpoint=True)
    result = iq.segment(image, 8)
    nearest = cdist(image[::7, ::7].reshape(-1, 3), result.palette).argmin(axis=1) + 1
    assert np.array_equal(result.labels[::7, ::7].ravel(), nearest)
    assert np.array_equal(result.counts, np.bincount(result.labels.ravel())[1:])
    assert result.psnr == pytest.approx(10 * np.log10(48), abs=0.05)  # Eight equal cubes.
    result.save(tmp_path / "noise.png")
    assert np.array_equal(iq.read_image(tmp_path / "noise.png"), result.palette[result.labels - 1])
