"""Choices that must not change the model."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from convex import PENALISED, make
from linclf import SVC
from problems import (
    KERNELS,
    LARGE_SHAPES,
    classification,
    convex_problem,
    large,
    problem_for,
    to_classes,
)
from reference import assert_same_scores, dense, scores


def large_problem_for(estimator, shape):
    X, target = large(shape)
    return X, to_classes(target) if estimator is SVC else target


@pytest.mark.parametrize("n", [300, 2400])
def test_shrinking(estimator, n):
    X, y = problem_for(estimator, n=n)
    on, off = (estimator(C=3, tol=1e-5, shrinking=flag).fit(X, y) for flag in (True, False))
    assert_same_scores(on, off, X[:100], 1e-3)


@pytest.mark.parametrize("shape", ["cached", "wide_csr"])
def test_cache_size(estimator, shape):
    X, y = large_problem_for(estimator, shape)
    roomy = estimator(cache_size=1e15).fit(X, y)
    for size in [1e-4, 2]:
        assert_same_scores(estimator(cache_size=size).fit(X, y), roomy, X[:100], 1e-2)


@pytest.mark.parametrize("kernel", KERNELS)
def test_small_dense_equals_sparse(estimator, kernel):
    X, y = problem_for(estimator)
    X[np.abs(X) < 0.5] = 0
    models = [estimator(**KERNELS[kernel]).fit(A, y) for A in (X, sp.csr_array(X))]
    assert_array_equal(models[0].support_, models[1].support_)
    assert_allclose(models[0].dual_coef_, dense(models[1].dual_coef_), atol=1e-7)
    for model in models:
        for A in (X, sp.csr_array(X)):
            assert_allclose(scores(model, A), scores(models[0], X), atol=1e-7)


@pytest.mark.parametrize("shape", ["narrow_csr", "mostly_zero"])
def test_large_dense_equals_sparse(estimator, shape):
    X, y = large_problem_for(estimator, shape)
    on_dense, on_sparse = estimator().fit(dense(X), y), estimator().fit(sp.csr_array(X), y)
    for A in (dense(X[:100]), sp.csr_array(X[:100])):
        assert_same_scores(on_sparse, on_dense, A, 1e-2)


@pytest.mark.parametrize("shape", ["small", "tall_csr", "wide_csr"])
@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("name", PENALISED)
def test_dense_equals_sparse_in_a_convex_model(name, k, shape):
    X, y = convex_problem(shape, k)
    params = {"tol": 1e-9, "max_iter": 1000}
    on_sparse = make(name, **params).fit(sp.csr_array(X), y)
    for order in "CF":
        on_dense = make(name, **params).fit(np.asarray(dense(X), order=order), y)
        assert_same_scores(on_dense, on_sparse, X[:100], 2e-3)


@pytest.mark.parametrize("k", [2, 4])
def test_empty_columns_leave_the_linear_weights_alone(k):
    X, y = classification(k=k)
    wide = sp.csr_array(X)
    wide.resize(len(y), 50_000_000)
    narrow_model, wide_model = (SVC(kernel="linear", tol=1e-8).fit(A, y) for A in (X, wide))
    coef = wide_model.coef_
    assert coef.shape == (k * (k - 1) // 2, wide.shape[1])
    assert_allclose(dense(coef[:, : X.shape[1]]), narrow_model.coef_, atol=1e-5)
    assert_allclose(scores(wide_model, wide), scores(narrow_model, X), atol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("shape", "n"), [("narrow", 200), *((s, 2400) for s in LARGE_SHAPES)])
def test_prediction_does_not_depend_on_the_batch(shape, n, kernel):
    X, target = large(shape, n)
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X, to_classes(target, 3))
    together = model.decision_function(X)
    for rows in [slice(0, 1), slice(77, 78), slice(3, 10), slice(50, 181), slice(None, None, -7)]:
        assert_array_equal(model.decision_function(X[rows]), together[rows])
