"""Fits satisfy the KKT conditions and close the duality gap, by an independent calculation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from linclf import SVC, SVR
from problems import (
    KERNELS,
    LARGE_SHAPES,
    classification,
    large,
    problem_for,
    regression,
    to_classes,
)
from reference import assert_svc_optimal, assert_svr_optimal, dense, gram, scores


def some_weights(n):
    return np.random.default_rng(1).choice([0.0, 0.5, 1.0, 3.0], n)


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
@pytest.mark.parametrize("C", [0.01, 1.0, 10.0])
@pytest.mark.parametrize("kernel", KERNELS)
class TestSmall:
    @pytest.mark.parametrize("k", [2, 3])
    def test_svc(self, kernel, C, tol, k):
        X, y = classification(k=k)
        weights = some_weights(len(y))
        model = SVC(C=C, tol=tol, **KERNELS[kernel]).fit(X, y, weights)
        assert_svc_optimal(model, gram(X, X, **KERNELS[kernel]), y, weights)

    def test_svr(self, kernel, C, tol):
        X, y = regression()
        weights = some_weights(len(y))
        model = SVR(C=C, tol=tol, **KERNELS[kernel]).fit(X, y, weights)
        assert_svr_optimal(model, gram(X, X, **KERNELS[kernel]), y, weights)


@pytest.mark.parametrize(
    ("shape", "kernel"),
    [(shape, kernel) for shape in LARGE_SHAPES for kernel in ["rbf", "linear"]]
    + [(shape, kernel) for shape in ["narrow", "wide_csr"] for kernel in ["poly", "sigmoid"]],
)
def test_large(shape, kernel):
    X, target = large(shape)
    params = KERNELS[kernel]
    K = gram(X, X, **params)
    y = to_classes(target)
    classifier, regressor = SVC(**params).fit(X, y), SVR(**params).fit(X, target)
    assert_svc_optimal(classifier, K, y)
    assert_svr_optimal(regressor, K, target)
    for model in (classifier, regressor):
        expected = K[:300, model.support_] @ dense(model.dual_coef_)[0] + model.intercept_
        assert_allclose(scores(model, X[:300]), expected, atol=model.tol)


@pytest.mark.parametrize("shape", ["narrow", "cached", "wide_csr"])
def test_large_with_weights_and_many_classes(shape):
    X, target = large(shape, n=3200)
    y, weights = to_classes(target, 3), some_weights(len(target))
    assert_svc_optimal(SVC(C=5, gamma=1.0).fit(X, y, weights), gram(X, X), y, weights)


def test_large_precomputed():
    X, target = large("narrow")
    K, y = gram(X, X), to_classes(target)
    assert_svc_optimal(SVC(kernel="precomputed").fit(K, y), K, y)
    assert_svr_optimal(SVR(kernel="precomputed").fit(K, target), K, target)


@pytest.mark.parametrize("params", [{"tol": 1e-7}, {"C": 300.0}])
def test_large_where_single_precision_is_not_enough(params):
    X, target = large("narrow")
    y = to_classes(target)
    assert_svc_optimal(SVC(gamma=1.0, **params).fit(X, y), gram(X, X), y)


def test_more_free_variables_than_a_working_set_holds():
    X, target = large("narrow", n=4000)
    params, y = {"C": 30.0, "gamma": 6.0}, to_classes(target + np.resize([1, -1], len(X)))
    K = gram(X, X, gamma=params["gamma"])
    classifier, regressor = SVC(**params).fit(X, y), SVR(**params).fit(X, target)
    for model in (classifier, regressor):
        assert np.sum(np.abs(model.dual_coef_) < model.C) > 1024
    assert_svc_optimal(classifier, K, y)
    assert_svr_optimal(regressor, K, target)


@pytest.mark.parametrize("n", [150, 2400])
def test_rbf_ignores_an_offset(n):
    X, y = classification(n)
    X = np.round(X * 256) / 256  # so that adding the offset is exact
    model, K = SVC(gamma=0.3).fit(X + 2.0**30, y), gram(X, X, gamma=0.3)
    assert_svc_optimal(model, K, y)
    expected = K[:, model.support_] @ model.dual_coef_[0] + model.intercept_
    assert_allclose(model.decision_function(X + 2.0**30), expected, atol=1e-3)


def test_rbf_with_clusters_far_apart():
    X, y = classification(2400)
    X[::2] += 1000
    assert_svc_optimal(SVC(gamma=0.3).fit(X, y), gram(X, X, gamma=0.3), y)


def test_max_iter_warns_at_the_call_site(estimator):
    X, y = problem_for(estimator)
    with pytest.warns(ConvergenceWarning, match=r"early \(max_iter=2\).*KKT violation") as caught:
        model = estimator(max_iter=2).fit(X, y)
    assert caught[0].filename == __file__
    assert model.fit_status_ == 1
    assert np.all(model.n_iter_ == 2)
    assert np.isfinite(scores(model, X)).all()
