import lzma

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import entropy
from skimage import data
from skimage.metrics import peak_signal_noise_ratio
from sklearn.cluster import KMeans

import imgquant as iq
from imgquant.blocks import Blocks


def test_blocks_by_hand():
    planes = np.arange(6).reshape(2, 3, 1)
    assert Blocks(planes, (2, 2))[:].tolist() == [[0, 1, 3, 4], [2, 2, 5, 5]]


def test_hidden_pixels_take_the_mean_of_their_block():
    planes = np.array([[10, 99, 99, 99, 7], [99, 31, 99, 99, 99]], np.uint8)[..., None]
    blocks = Blocks(planes, (2, 2), planes[..., 0] != 99)
    assert blocks.shown.tolist() == [True, False, True]
    assert blocks[np.array([1, 0])].tolist() == [[7, 7, 7, 7], [10, 20, 20, 31]]


@pytest.mark.parametrize(("codewords", "nominal"), [(200, 1.91), (4, 0.5), (1, 0)])
def test_the_rates_are_those_of_the_file(codewords, nominal):
    image = data.camera()
    result = iq.compress(image, codewords)
    decoded = iq.decompress(result.data)
    blocks = Blocks(decoded[..., None], (2, 2))[:]
    words, indices, counts = np.unique(blocks, axis=0, return_inverse=True, return_counts=True)
    assert len(words) == codewords
    assert round(result.nominal_bpp, 2) == nominal
    assert result.bpp == len(result.data) * 8 / image.size
    assert result.entropy_bpp == pytest.approx(entropy(counts, base=2) / 4)
    assert result.psnr == pytest.approx(peak_signal_noise_ratio(image, decoded))
    distances = cdist(Blocks(image[..., None], (2, 2))[:], words, "sqeuclidean")
    assert (distances[np.arange(len(blocks)), indices] == distances.min(axis=1)).all()


def test_beats_scikit_learn_and_xz():
    image = data.camera()[:256]
    blocks = Blocks(image[..., None], (2, 2))[:]
    model = KMeans(200, random_state=0).fit(blocks)
    theirs = np.rint(model.cluster_centers_)[model.labels_].astype(np.uint8)
    ranks = np.argsort(np.argsort(model.cluster_centers_.sum(axis=1))).astype(np.uint8)
    result = iq.compress(image)
    assert result.psnr > peak_signal_noise_ratio(blocks, theirs) - 0.02
    assert len(result.data) < 0.95 * (len(lzma.compress(ranks[model.labels_].tobytes())) + 800)


@pytest.mark.parametrize("seed", range(40))
def test_few_distinct_blocks_come_back_exactly(seed):
    rng = np.random.default_rng(seed)
    size, block = rng.integers(1, 24, 2), tuple(rng.choice([1, 2, 2, 3, 8, 16], 2))
    dtype, channels = rng.choice(["u1", "u2"]), rng.choice([1, 2, 3, 4])
    image = rng.integers(1, np.iinfo(dtype).max + 1, (*size, channels), dtype)
    codewords = int(np.prod(-(-size // block))) + rng.choice([0, 1, 3000])
    result = iq.compress(image, codewords, block, alpha=bool(channels in (2, 4)))
    expected = image[..., 0] if channels == 1 else image
    np.testing.assert_array_equal(iq.decompress(result.data), expected, strict=True)
    assert result.psnr == np.inf


def test_rare_blocks_of_a_large_image_come_back_exactly(rng):
    image = np.zeros((1701, 1601), np.uint8)
    image[rng.integers(0, 1701, 150), rng.integers(0, 1601, 150)] = rng.integers(1, 256, 150)
    assert np.array_equal(iq.compress(image).image, image)


def test_the_largest_codebook_on_noise(rng):
    image = rng.integers(0, 256, (181, 183, 3), np.uint8)
    result = iq.compress(image, 4096)
    assert iq.info(result.data).codewords == 4096
    assert result.psnr == pytest.approx(peak_signal_noise_ratio(image, result.image))


@pytest.mark.parametrize("options", [{}, {"psnr": 36}, {"quality": 70}], ids=str)
def test_hidden_colours_play_no_part(photo, rng, options):
    alpha = rng.choice(np.array([0, 0, 9, 255], np.uint8), photo.shape[:2])
    alpha[:30] = 0
    image = np.dstack([photo, alpha])
    other = image.copy()
    other[alpha == 0, :3] = 0, 255, 0
    result = iq.compress(image, **options)
    assert np.array_equal(result.image, iq.compress(other, **options).image)
    assert (result.image[..., 3] == alpha).all()
    seen = alpha > 0
    assert result.psnr == pytest.approx(
        peak_signal_noise_ratio(photo[seen], result.image[seen, :3])
    )


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((2, 2), np.float32), {}, "float32"),
        (np.zeros((2, 2, 4), np.uint8), {"alpha": True}, "transparent"),
        (np.ones((2, 2, 5), np.uint8), {}, "5 bands"),
        (np.ones((2, 2, 2), np.uint8), {"alpha": False}, "2 bands"),
        (np.zeros((2, 2), np.uint8), {"codewords": 4097}, "codewords"),
        (np.zeros((2, 2), np.uint8), {"block": (0, 2)}, "side"),
        (np.zeros((2, 2), np.uint8), {"block": "2x2"}, "block"),
    ],
)
def test_bad_input_names_its_cause(image, options, cause):
    with pytest.raises(iq.ImgquantError, match=cause):
        iq.compress(image, **options)


def test_a_large_odd_image_of_few_blocks_comes_back_exactly(rng):
    image = rng.integers(0, 2, (1501, 1003), np.uint8) * np.uint8(200)
    assert np.array_equal(iq.compress(image, 64, (3, 2)).image, image)


def test_the_largest_codebook_beats_plain_k_means():
    image = data.astronaut()
    blocks = Blocks(image, (2, 2))[:].astype(np.float32)
    model = KMeans(4096, init="random", max_iter=5, random_state=0).fit(blocks)
    result = iq.compress(image, 4096)
    assert iq.info(result.data).codewords == 4096
    assert result.psnr > 10 * np.log10(255**2 * blocks.size / model.inertia_) + 1
