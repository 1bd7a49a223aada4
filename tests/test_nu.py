"""NuSVC, NuSVR and OneClassSVM: parity, optimality and the meaning of nu."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm

from linclf import NuSVC, NuSVR, OneClassSVM
from problems import KERNELS, STORAGES, classification, large, problem_for, to_classes
from reference import assert_same_scores, assert_svc_optimal, assert_svr_optimal, dense, gram


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
@pytest.mark.parametrize("nu", [0.3, 0.6])
@pytest.mark.parametrize("cls", [NuSVC, NuSVR, OneClassSVM])
def test_parity(cls, nu, kernel, storage):
    X, y = problem_for(cls)
    X, weights = STORAGES[storage](X), np.random.default_rng(0).uniform(0.5, 2, len(y))
    params = {"nu": nu, "tol": 1e-8, **KERNELS[kernel]}
    ours = cls(**params).fit(X, y, weights)
    theirs = getattr(svm, cls.__name__)(**params).fit(X, y, weights)
    assert_same_scores(ours, theirs, X, atol=2e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-3)
    assert ours.n_support_.shape == theirs.n_support_.shape
    assert type(ours.n_iter_) is type(theirs.n_iter_)


@pytest.mark.parametrize("n", [150, 2400])
class TestOptimality:
    def test_nu_svc_is_an_optimal_svc(self, n):
        X, target = large("narrow", n)
        y = to_classes(target)
        model = NuSVC(nu=0.5, gamma=1.0, tol=1e-6).fit(X, y)
        C = np.abs(model.dual_coef_).sum() / (0.5 * n)
        assert_svc_optimal(SimpleNamespace(**vars(model) | {"C": C, "tol": 1e-4}), gram(X, X), y)

    def test_nu_svr_is_an_optimal_svr(self, n):
        X, y = large("narrow", n)
        model = NuSVR(nu=0.4, gamma=1.0, tol=1e-6).fit(X, y)
        beta = np.abs(model.dual_coef_[0])
        assert_allclose(beta.sum(), 0.4 * n)
        free = model.support_[beta < 1 - 1e-6]
        epsilon = np.median(np.abs(y - model.predict(X))[free])
        as_svr = SimpleNamespace(**vars(model) | {"epsilon": epsilon, "tol": 1e-5})
        assert_svr_optimal(as_svr, gram(X, X), y)

    def test_one_class(self, n):
        X, _ = large("narrow", n)
        model = OneClassSVM(nu=0.2, gamma=1.0).fit(X)
        alpha = np.zeros(n)
        alpha[model.support_] = dense(model.dual_coef_)[0]
        assert_allclose(alpha.sum(), 0.2 * n)
        assert np.all((alpha >= 0) & (alpha <= 1))
        values = gram(X, X) @ alpha - model.offset_
        assert values[alpha > 0].max() <= 2 * model.tol
        assert values[alpha < 1].min() >= -2 * model.tol


def test_infeasible_nu():
    X, _ = classification(100)
    y = np.arange(100) < 10
    NuSVC(nu=0.15).fit(X, y)
    with pytest.raises(ValueError, match="nu is infeasible"):
        NuSVC(nu=0.25).fit(X, y)


def test_class_weight_multiplies_the_sample_weights():
    X, y = classification()
    weighted = NuSVC(tol=1e-8).fit(X, y, np.where(y, 2.0, 1.0))
    by_class = NuSVC(tol=1e-8, class_weight={1: 2}, gamma=weighted._gamma).fit(X, y)
    assert_same_scores(by_class, weighted, X, atol=1e-6)


def test_a_score_of_zero_is_an_outlier():
    model = OneClassSVM(kernel="linear").fit(np.zeros((4, 1)))
    assert_array_equal(model.decision_function([[0]]), [0])
    assert_array_equal(model.predict([[0]]), [-1])
