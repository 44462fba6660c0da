import numpy as np
import pytest
from scipy import ndimage, special
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression

from imgquant.classes import guided
from imgquant.classes.algebra import Factor, discriminants, untiled
from imgquant.classes.channels import Channels, Mixing
from imgquant.classes.experts import Expert
from imgquant.classes.features import Features
from imgquant.classes.filters import described, halved
from imgquant.classes.light import Correction
from imgquant.classes.regression import fit_logistic
from imgquant.classes.sampling import Level, sample_grid, sample_points

BLUR = np.outer([1, 2, 1], [1, 2, 1]) / 16


def test_filters_match_scipy(rng):
    plane = rng.normal(size=(20, 26)).astype(np.float32)
    blurred = ndimage.correlate(plane, BLUR)

    def slope(weights):
        return ndimage.correlate(blurred, np.atleast_2d(weights))

    xx, yy = slope([1, -2, 1]), slope([[1], [-2], [1]])
    xy = slope(np.outer([-1, 0, 1], [-1, 0, 1]) / 4)
    lower, upper = np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]]).transpose(2, 3, 0, 1)).T
    gradient = np.hypot(slope([-1, 0, 1]), slope([[-1], [0], [1]]))
    inner = np.s_[:, 2:-2, 2:-2]
    expected = np.array([blurred, gradient, upper.T, lower.T])
    np.testing.assert_allclose(described(plane[None], 1)[inner], expected[inner], atol=1e-5)

    binomial = np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 64
    expected = [
        ndimage.correlate(values, binomial)[3:-2:2, 3:-2:2]
        for values in (plane, np.sqrt(abs(plane - blurred)))
    ]
    np.testing.assert_allclose(halved(plane[None], 1), expected, atol=1e-4)


@pytest.mark.parametrize("is_centered", [True, False])
@pytest.mark.parametrize("number", [0, 1, 3])
def test_sampling_is_bilinear(rng, number, is_centered):
    level = Level(rng.normal(size=(2, 50, 80)).astype(np.float32), -2, -1, number, is_centered)
    rows, columns = np.arange(1, 40, 3), np.arange(64)
    y, x = (axis.ravel() for axis in np.meshgrid(rows, columns, indexing="ij"))
    shift = (2**number - 1) / 2 * is_centered
    places = (y - shift) / 2**number + 2, (x - shift) / 2**number + 1
    expected = np.array([ndimage.map_coordinates(plane, places, order=1) for plane in level.planes])
    on_grid = sample_grid([level], rows, columns).swapaxes(2, 3).reshape(-1, 2)
    np.testing.assert_allclose(on_grid, expected.T, atol=1e-5)
    assert np.array_equal(sample_points([level], y, x), on_grid)


def test_a_pixel_has_the_same_features_in_learning_and_in_labelling(photo, rng):
    photo = np.tile(photo, (2, 2, 1))[:199, :301]
    mixing = Mixing(np.full(3, 128.0), rng.normal(size=(3, 3)) / 50)
    features = Features(Channels(photo, None, Correction.none(3), mixing))
    rows, columns = np.arange(199), np.arange(320).clip(0, 300)
    everywhere = sample_grid(features.levels(0, 198, 0, 300), rows, columns)
    y, x = (np.append(rng.integers(side, size=40), [0, side - 1]) for side in (199, 301))
    assert np.array_equal(features.at(y, x), everywhere[y, x // 32, :, x % 32])


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 7, 32), (8, 40, 75)])
def test_products(rng, shape):
    left, right = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    np.testing.assert_allclose(Factor(right).after(left), left @ right, atol=1e-4)


def test_discriminants_give_mahalanobis_distance(rng):
    within, between = np.cov(rng.normal(size=(4, 30))), np.cov(rng.normal(size=(4, 3)))
    axes = discriminants(within, within + between)
    np.testing.assert_allclose(axes.T @ axes, np.linalg.inv(within), atol=1e-2)
    assert (np.diff(np.diag(axes @ between @ axes.T)) < 1e-3).all()


def test_the_regression_matches_scikit_learn(rng):
    classes = np.repeat([0, 1, 2], [40, 100, 200])
    inputs = rng.normal(size=(340, 5)) + rng.normal(size=(3, 5))[classes]
    peer = LogisticRegression(C=1 / (0.01 * 340), fit_intercept=False, class_weight="balanced")
    expected = peer.set_params(tol=1e-8).fit(inputs, classes).coef_
    np.testing.assert_allclose(fit_logistic(inputs.T, classes, 0.01), expected, atol=5e-3)


def test_an_expert_scores_as_the_manual_says(rng):
    shapes = (6,), (4, 6), (9, 4), (3, 14)
    origin, whitening, words, weights = (rng.normal(size=s).astype(np.float32) for s in shapes)
    features = rng.normal(size=(64, 8))
    points = (features[:, :6] - origin) @ whitening.T
    distances = cdist(points, words)
    nearness = np.maximum(0, distances.mean(axis=1, keepdims=True) - distances)
    scores = Expert(1, origin, whitening, words, weights).scores(Factor(features.T).tiles)
    expected = weights @ np.column_stack([points, np.ones(64), nearness]).T
    np.testing.assert_allclose(untiled(scores, 64), expected, atol=1e-3)


def test_the_guided_filter_fits_ridge_regressions(rng):
    scores, guide = (rng.normal(size=(16, 1, n, 32)).astype(np.float32) for n in (4, 3))
    present = (rng.random((16, 1, 32)) < 0.8).astype(np.float32)
    # With so wide a radius, every cell is fitted to all of the pixels.
    functions = guided.fit_cells(guided.cell_moments(scores, guide, present, 8), 4)
    scores, guide = (array.swapaxes(2, 3)[present > 0] for array in (scores, guide))
    terms = np.column_stack([np.ones(len(guide)), guide])
    normal = terms.T @ terms / len(terms) + np.diag([0, 0.02, 0.02, 0.02])
    expected = np.linalg.solve(normal, terms.T @ special.softmax(scores, axis=1) / len(terms))
    np.testing.assert_allclose(functions[:, 1, 2], expected.T.ravel(), atol=4e-3)
