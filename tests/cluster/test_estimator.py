import numpy as np
import pytest
from fresh import python
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import imgquant as iq


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learns_checks():
    reason = "a repeated row draws other random numbers than a weight does"
    check_estimator(
        iq.KMeans(),
        expected_failed_checks={"check_sample_weight_equivalence_on_dense_data": reason},
    )


def test_it_works_in_a_pipeline_and_a_search():
    points, truth = make_blobs(300, 4, centers=3, random_state=1)
    model = make_pipeline(StandardScaler(), iq.KMeans(3))
    assert adjusted_rand_score(model.fit_predict(points), truth) == 1
    search = GridSearchCV(model, {"kmeans__n_clusters": [2, 3]}, scoring="adjusted_rand_score")
    assert search.fit(points, truth).best_params_ == {"kmeans__n_clusters": 3}


@pytest.mark.parametrize("scale", [1, 1e9])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "correlation", "mahalanobis"])
def test_new_points_are_measured_as_scipy_does(rng, metric, scale):
    points, others = rng.normal(size=(2, 200, 4)) * [1, 2, 3, 4] * scale
    model = iq.KMeans(5, metric=metric).fit(points)
    options = {"VI": np.linalg.inv(np.cov(points.T))} if metric == "mahalanobis" else {}
    expected = cdist(
        others, model.cluster_centers_, metric.replace("manhattan", "cityblock"), **options
    )
    assert model.transform(others) == pytest.approx(expected)
    assert np.array_equal(model.predict(others), expected.argmin(axis=1))
    assert np.array_equal(
        iq.kmeans(points, 5, metric=metric).predict(others), model.predict(others)
    )
    assert model.score(points) == pytest.approx(-model.inertia_)


def test_weights_count():
    model = iq.KMeans(1).fit([[0], [4]], sample_weight=[3, 1])
    assert (model.cluster_centers_.tolist(), model.score([[3]], sample_weight=[2])) == ([[1]], -8)


def test_predict_takes_one_point_or_numbers_and_results_keep_their_own_copy():
    points = np.array([[0.0, 0], [9, 9]])
    result = iq.kmeans(points, 2)
    points[:] = 5
    assert result.points.tolist() == [[0, 0], [9, 9]] and result.predict([8, 8]) == result.labels[1]
    assert iq.kmeans([0, 9], 2).predict([8, 1, 2]).tolist() == [1, 0, 0]
    with pytest.raises(iq.ImgquantError, match="2 columns"):
        result.predict([[1, 2, 3]])


def test_scikit_learn_is_optional():
    code = """
import sys
sys.modules["sklearn"] = None
from imgquant.cluster.estimator import ImgquantError, KMeans, kmeans
kmeans([1, 2, 9], 2)
try:
    KMeans(2)
except ImgquantError as error:
    print(error)
"""
    assert "needs scikit-learn" in python(code).stdout


def test_a_mask_is_not_read_through():
    with pytest.raises(iq.ImgquantError, match="masked"):
        iq.KMeans(2).fit(np.ma.masked_greater([[0], [1], [1e6]], 5))
