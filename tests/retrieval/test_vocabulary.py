import numpy as np
import pytest
from fresh import python
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import imgquant as iq
from imgquant.retrieval.signatures import fit_projection, sign
from imgquant.retrieval.tree import PROBES, Tree


def bag(descriptors):
    count = len(descriptors)
    ones = np.ones(count, np.float32)
    return iq.Features(np.ones((count, 2)), ones, ones, np.asarray(descriptors, np.uint8), (9, 9))


def flat(*levels):
    return bag(np.repeat(levels, 128).reshape(-1, 128))


@pytest.fixture
def cloud(rng):
    """Descriptors near a space of few dimensions, as real ones are."""
    return np.rint(128 + rng.normal(size=(6000, 6)) @ rng.normal(0, 8, (6, 128))).clip(0, 255)


@pytest.mark.parametrize("sizes", [[1], [3], [32], [33, 1, 64], [5, 40, 7, 2, 9, 31, 1, 70, 12]])
def test_the_tree_finds_the_nearest_words_in_the_nearest_branches(rng, sizes):
    words, branches, points = (
        rng.integers(256, size=(n, 128)) for n in (sum(sizes), len(sizes), 50)
    )
    labels, costs = Tree(branches, np.array(sizes), words).nearest(points, 3)
    probed = cdist(points, branches).argsort(axis=1).argsort(axis=1) < PROBES
    expected = np.where(probed.repeat(sizes, axis=1), cdist(points, words, "sqeuclidean"), np.inf)
    known = min(3, len(words))
    assert np.array_equal(labels[:, :known], expected.argsort(axis=1)[:, :3])
    assert np.array_equal(costs[:, :known], np.sort(expected, axis=1)[:, :3])
    assert (labels[:, known:] == -1).all()


def test_signatures_are_the_signs_of_projected_residuals(rng, cloud):
    projection = fit_projection(cloud, rng)
    descriptors, centers = rng.integers(256, size=(2, 40, 128), dtype=np.uint8)
    centers[0] = descriptors[0]
    signs = (descriptors.astype(int) - centers) @ projection.T > 0
    expected = np.packbits(signs, axis=1, bitorder="little").view("<i8")[:, 0]
    assert np.array_equal(sign(descriptors, centers, projection), expected)


def test_words_and_histograms_by_hand():
    vocabulary = iq.train_vocabulary([flat(10, 12), flat(), flat(200, 204)], 2)
    order = vocabulary.centers[:, 0].argsort()
    assert vocabulary.centers[order, 0].tolist() == [11, 202]
    assert vocabulary.histogram(flat(0, 100, 110, 20))[order].tolist() == [3, 1]
    shares = vocabulary.transform([flat(0, 100, 110, 20), flat()])
    assert shares[:, order].tolist() == [[0.75, 0.25], [0, 0]]


def test_a_tree_is_about_as_good_as_flat_k_means(cloud):
    vocabulary = iq.train_vocabulary([bag(cloud)], 300)
    assert len(vocabulary) == 300 and len(vocabulary.branches) > 1
    error = np.square(cloud - vocabulary.centers[vocabulary.words(bag(cloud))]).sum()
    assert error < 1.08 * KMeans(300, random_state=0).fit(cloud.astype(np.float32)).inertia_


def test_the_thread_count_changes_nothing():
    code = """
import hashlib, numpy as np, imgquant as iq
from imgquant._kernels.threads import thread_count
descriptors = np.random.default_rng(0).integers(0, 60, (20_000, 128), np.uint8)
blank = np.zeros(len(descriptors), np.float32)
features = iq.Features(np.column_stack([blank, blank]), blank, blank, descriptors, (9, 9))
vocabulary = iq.train_vocabulary([features], 300)
print(thread_count(), hashlib.sha256(vocabulary.centers).hexdigest())
"""
    (one, first), (three, second) = (python(code, NUMBA_NUM_THREADS=n).stdout.split() for n in "13")
    assert (one, three) == ("1", "3") and first == second


@pytest.mark.parametrize("words", [None, 5, 1000])
def test_there_are_no_more_words_than_distinct_descriptors(words):
    assert len(iq.train_vocabulary([flat(*[1, 2, 3] * 400)], words)) == 3


def test_histograms_feed_scikit_learn():
    images = [flat(0, 0, 250), flat(0, 5), flat(250, 250, 0), flat(255)]
    words = FunctionTransformer(iq.train_vocabulary(images, 2).transform)
    model = make_pipeline(words, LogisticRegression()).fit(images, list("ddll"))
    assert model.predict([flat(3), flat(240)]).tolist() == ["d", "l"]


@pytest.mark.parametrize(
    ("images", "words", "message"),
    [
        ([], None, "no keypoints"),
        ([flat()], None, "no keypoints"),
        ([flat(1)], 0, "words must be"),
        ("photo.png", 2, "a list of images"),
        (np.zeros((9, 9, 3)), 2, "a list of images"),
        ([bag(np.zeros((2, 64)))], 2, r"must be \(n, 128\)"),
    ],
)
def test_bad_input(images, words, message):
    with pytest.raises(iq.ImgquantError, match=message):
        iq.train_vocabulary(images, words)
