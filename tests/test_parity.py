"""The same models and attributes as scikit-learn's."""

import inspect

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm

from linclf import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from problems import (
    KERNELS,
    LARGE_SHAPES,
    STORAGES,
    classification,
    large,
    problem_for,
    regression,
    to_classes,
)
from reference import assert_same_scores, dense, gram

TIGHT = {"tol": 1e-8}
# scikit-learn keeps kernel values in float32, which limits the agreement.
ATOL = 1e-3


def fit_both(estimator, X, y, sample_weight=None, **params):
    ours = estimator(**params).fit(X, y, sample_weight)
    theirs = getattr(svm, estimator.__name__)(**params).fit(X, y, sample_weight)
    return ours, theirs


def assert_same_attributes(ours, theirs):
    exact = ["support_", "n_support_", "support_vectors_", "classes_", "class_weight_"]
    for name in [*exact, "dual_coef_", "intercept_", "coef_"]:
        assert hasattr(ours, name) == hasattr(theirs, name), name
        if hasattr(theirs, name):
            actual, expected = getattr(ours, name), getattr(theirs, name)
            assert sp.issparse(actual) == sp.issparse(expected), name
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), name
            atol = 0 if name in exact else 1e-2
            assert_allclose(dense(actual), dense(expected), atol=atol, err_msg=name)
    for name in ["fit_status_", "shape_fit_", "n_features_in_"]:
        assert getattr(ours, name, None) == getattr(theirs, name, None), name
    assert type(ours.n_iter_) is type(theirs.n_iter_)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)


@pytest.mark.parametrize("estimator", [SVC, SVR, NuSVC, NuSVR, OneClassSVM])
def test_parameters_and_defaults(estimator):
    def defaults(cls):
        return [(p.name, p.kind, p.default) for p in inspect.signature(cls).parameters.values()]

    expected = [
        (name, kind, False if name == "probability" else default)
        for name, kind, default in defaults(getattr(svm, estimator.__name__))
    ]
    if estimator in (SVC, SVR):
        expected.append(("warm_start", inspect.Parameter.KEYWORD_ONLY, False))
    assert defaults(estimator) == expected


def test_accepts_the_parameters_of_a_scikit_learn_estimator():
    model = SVC(**svm.SVC().get_params()).fit(*classification())
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_svc(kernel, k, storage):
    X, y = classification(k=k)
    X, Z = STORAGES[storage](X), STORAGES[storage](classification(seed=1)[0])
    ours, theirs = fit_both(SVC, X, y, **KERNELS[kernel], **TIGHT)
    assert_same_attributes(ours, theirs)
    assert_array_equal(ours.predict(Z), theirs.predict(Z))
    for shape in ["ovr", "ovo"]:
        ours.decision_function_shape = theirs.decision_function_shape = shape
        assert_same_scores(ours, theirs, Z, ATOL)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("kernel", KERNELS)
def test_svr(kernel, storage):
    X, y = regression()
    X, Z = STORAGES[storage](X), STORAGES[storage](regression(seed=1)[0])
    ours, theirs = fit_both(SVR, X, y, **KERNELS[kernel], **TIGHT)
    assert_same_attributes(ours, theirs)
    assert_same_scores(ours, theirs, Z, ATOL)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("gamma", ["scale", "auto", 0.05])
def test_gamma(estimator, gamma, storage):
    X, y = problem_for(estimator)
    X = STORAGES[storage](3 * np.maximum(X, 0))
    assert_same_scores(*fit_both(estimator, X, y, gamma=gamma, **TIGHT), X, ATOL)


@pytest.mark.parametrize("storage", STORAGES)
def test_sample_weight(estimator, storage):
    X, y = problem_for(estimator)
    X, weights = STORAGES[storage](X), np.random.default_rng(0).uniform(0.1, 4, len(y))
    ours, theirs = fit_both(estimator, X, y, weights, gamma=0.3, **TIGHT)
    assert_same_attributes(ours, theirs)
    assert_same_scores(ours, theirs, X, ATOL)


@pytest.mark.parametrize("class_weight", ["balanced", {1: 4}, {0: 0.5, 1: 2, 2: 3, 9: 7}, {}])
def test_class_weight(class_weight):
    X, y = classification(k=3)
    ours, theirs = fit_both(SVC, X, y, class_weight=class_weight, **TIGHT)
    assert_same_attributes(ours, theirs)
    assert_same_scores(ours, theirs, X, ATOL)


def test_precomputed_kernel(estimator):
    (X, y), (Z, _) = problem_for(estimator), problem_for(estimator, n=30, seed=1)
    ours, theirs = fit_both(estimator, gram(X, X, gamma=0.3), y, kernel="precomputed", **TIGHT)
    assert_same_attributes(ours, theirs)
    assert_same_scores(ours, theirs, gram(Z, X, gamma=0.3), ATOL)


@pytest.mark.parametrize("storage", STORAGES)
def test_callable_kernel(estimator, storage):
    (X, y), (Z, _) = problem_for(estimator), problem_for(estimator, n=30, seed=1)
    X, Z = STORAGES[storage](X), STORAGES[storage](Z)
    ours, theirs = fit_both(estimator, X, y, kernel=lambda A, B: A @ B.T, **TIGHT)
    assert_same_attributes(ours, theirs)
    assert_same_scores(ours, theirs, Z, ATOL)


def test_break_ties():
    rng = np.random.default_rng(0)
    X, y, Z = rng.normal(size=(60, 2)), np.arange(60) % 5, rng.normal(size=(300, 2))
    ours, theirs = fit_both(SVC, X, y, C=10, gamma=0.5, **TIGHT)
    by_order = ours.predict(Z)
    assert_array_equal(by_order, theirs.predict(Z))
    ours.break_ties = theirs.break_ties = True
    assert_array_equal(ours.predict(Z), theirs.predict(Z))
    assert (ours.predict(Z) != by_order).any()
    with pytest.raises(ValueError, match="break_ties must be False"):
        ours.set_params(decision_function_shape="ovo").predict(Z)


@pytest.mark.parametrize("shape", LARGE_SHAPES)
def test_large_problem_at_default_settings(shape):
    X, target = large(shape)
    ours, theirs = fit_both(SVC, X, to_classes(target, 3), decision_function_shape="ovo")
    assert_same_scores(ours, theirs, X[:200], 1e-2)
    assert_allclose(ours.n_support_, theirs.n_support_, rtol=0.02)
