"""LogisticRegression and LinearSVC end at the optimum, or say why not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import ConvergenceWarning

from convex import (
    MODELS,
    PENALISED,
    Objective,
    assert_certified,
    assert_scipy_finds_no_better,
    make,
)
from linclf import LogisticRegression
from problems import CONVEX_SHAPES, STORAGES, classification, convex_problem, mostly_zero

two_and_three_classes = pytest.mark.parametrize("k", [2, 3])
each_model = pytest.mark.parametrize("name", MODELS)


def with_outlier(X):
    X[7, 0] = 1e9
    return X


HARD_COLUMNS = {
    "plain": lambda X: X,
    "timestamps": lambda X: X * [3e6, 60, 1, 1, 1] + [1.7e9, 1.7e9, 0, 0, 0],
    "mixed_scales": lambda X: X * [1e8, 1e-5, 1e4, 1e-2, 1],
    "collinear": lambda X: np.c_[X, X[:, 0], X[:, 1] - 2 * X[:, 2], np.full(len(X), 3.0)],
    "one_hot": lambda X: np.c_[X, np.eye(4)[np.arange(len(X)) % 4]],
    "outlier": with_outlier,
}


@each_model
@two_and_three_classes
@pytest.mark.parametrize("shape", CONVEX_SHAPES)
def test_certificate(name, k, shape):
    if shape.startswith("wide") and name not in PENALISED:
        pytest.skip("wide data is separable")
    assert_certified(make(name), *convex_problem(shape, k))


@each_model
@two_and_three_classes
@pytest.mark.parametrize(
    "params", [{"fit_intercept": False}, {"intercept_scaling": 7.0, "C": 0.05}], ids=str
)
def test_certificate_with_weights(name, k, params):
    X, y = classification(k=k)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y))
    assert_certified(make(name, class_weight={0: 3.0, 1: 0.5}, **params), X + 1, y, weights)


@pytest.mark.parametrize("k", [2, 3, 11])
@pytest.mark.parametrize("shape", ["wide", "wide_csr"])
@pytest.mark.parametrize(
    "params",
    [{}, {"fit_intercept": False}, {"C": 1e-3}, {"C": 1e4}, {"class_weight": {0: 30}}],
    ids=str,
)
def test_wide_logistic_regression_with_weights(k, shape, params):
    X, y = convex_problem(shape, k)
    weights = np.random.default_rng(0).choice([0, 0.2, 1, 5], len(y))
    assert_certified(LogisticRegression(**params), X, y, weights)


@pytest.mark.parametrize("change", ["rare_class", "offset", "one_huge_row", "empty_rows"])
@two_and_three_classes
def test_wide_logistic_regression_on_uneven_data(k, change):
    X, y = convex_problem("wide", k)
    if change == "rare_class":
        y = np.where(np.arange(len(y)) < 2, k - 1, y % (k - 1))
    X += 30 * (change == "offset")
    X[3] *= 1e4 if change == "one_huge_row" else 1
    X[::4] *= change != "empty_rows"
    assert_certified(LogisticRegression(), X, y)


@pytest.mark.parametrize("C", [0.01, 0.1, 10])
@pytest.mark.parametrize("start", ["cold", "warm"])
def test_wide_data_with_a_class_of_one_row(C, start):
    X = mostly_zero(3000, 5000, 25)
    y = np.r_[2, np.random.default_rng(0).integers(0, 2, 2999)]
    model = LogisticRegression(C=C, warm_start=True)
    if start == "warm":
        model.coef_, model.intercept_ = np.zeros((3, 5000)), np.zeros(3)
    assert_certified(model, X, y)


@two_and_three_classes
def test_separable_classes_at_a_huge_scale(k):
    X, y = classification(k=k)
    X[:, :k] += 12 * np.eye(k)[y]
    assert_array_equal(LogisticRegression().fit(1e8 * X, y).predict(1e8 * X), y)


@pytest.mark.parametrize("max_iter", [2, 5])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_few_iterations_on_wide_data_come_close(max_iter):
    X, y = convex_problem("wide_csr")
    few, full = (LogisticRegression(max_iter=n).fit(30 * X, y) for n in (max_iter, 100))
    objective = Objective(full, 30 * X, y)
    assert objective.value(objective.point(few)) < 1.05 * objective.value(objective.point(full))


@pytest.mark.parametrize("l1_ratio", [0.5, 1.0])
@pytest.mark.parametrize("signal", [1, 20])
def test_weak_l1_with_many_classes(l1_ratio, signal):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 30)) + 5 * rng.normal(size=(600, 1))
    y = (signal * X @ rng.normal(size=(30, 12)) / 28 + rng.gumbel(size=(600, 12))).argmax(axis=1)
    y[:12] = range(12)
    assert_certified(LogisticRegression(C=1000, l1_ratio=l1_ratio), X, y)


def test_l1_on_nearly_separable_collinear_columns():
    X, y = (part[114:] for part in load_breast_cancer(return_X_y=True))
    model = LogisticRegression(C=1e4, l1_ratio=1).fit(X, y)
    assert model.n_iter_[0] < 50
    assert_scipy_finds_no_better(model, X, y)


@pytest.mark.parametrize("scaling", [0.01, 1.0, 50.0])
def test_wide_liblinear_intercept(scaling):
    model = LogisticRegression(solver="liblinear", intercept_scaling=scaling)
    assert_certified(model, *convex_problem("wide_csr"))


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
def test_liblinear_penalises_the_intercept(l1_ratio):
    X, y = classification()
    model = LogisticRegression(solver="liblinear", l1_ratio=l1_ratio, C=0.2, intercept_scaling=2)
    assert_certified(model, X + np.array([3, -3, 0, 0, 0]), y)


@each_model
@two_and_three_classes
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("columns", HARD_COLUMNS)
def test_hard_columns(name, k, columns, storage):
    X, y = classification(200, k=k)
    X = HARD_COLUMNS[columns](X)
    assert_scipy_finds_no_better(make(name).fit(STORAGES[storage](X), y), X, y)


@each_model
@pytest.mark.parametrize("columns", ["timestamps", "mixed_scales", "outlier"])
def test_hard_columns_on_many_rows(name, columns):
    X, y = classification(50_000)
    X = HARD_COLUMNS[columns](X)
    assert_scipy_finds_no_better(make(name).fit(X, y), X, y)


@each_model
@two_and_three_classes
@pytest.mark.parametrize("spread", ["all_huge", "uneven"])
def test_huge_weights(name, k, spread):
    X, y = classification(400, k=k)
    weights = np.full(len(y), 1e12) if spread == "all_huge" else np.logspace(0, 8, len(y))
    assert_scipy_finds_no_better(make(name).fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize("name", PENALISED)
@two_and_three_classes
@pytest.mark.parametrize("C", [1e-6, 1e4, 1e10])
@pytest.mark.parametrize("separable", [False, True])
def test_extreme_C(name, k, C, separable):
    X, y = classification(k=k)
    X[:, :k] += 8 * separable * np.eye(k)[y]
    assert_scipy_finds_no_better(make(name, C=C).fit(X, y), X, y)


@each_model
@two_and_three_classes
def test_rare_class(name, k):
    X, y = classification(3000, k=k - 1)
    y[:3] = k - 1
    assert_scipy_finds_no_better(make(name).fit(X, y), X, y)


@pytest.mark.parametrize("name", PENALISED)
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_unscaled_real_data(name, load):
    X, y = load(return_X_y=True)
    assert_scipy_finds_no_better(make(name).fit(X, y), X, y)


@two_and_three_classes
@pytest.mark.parametrize("shape", ["small", "tall", "wide", "wide_csr"])
def test_separable_classes_without_a_penalty(shape, k):
    X, y = convex_problem(shape, k)
    if not shape.startswith("wide"):
        X[:, :k] += 12 * np.eye(k)[y]
    with pytest.warns(ConvergenceWarning, match="separable"):
        model = LogisticRegression(penalty=None).fit(X, y)
    assert model.n_iter_[0] < model.max_iter
    assert np.isfinite(model.coef_).all()
    assert_array_equal(model.predict(X), y)


@each_model
@pytest.mark.parametrize("max_iter", [0, 1])
def test_max_iter_warns_with_the_distance(name, max_iter):
    message = f"failed to converge in max_iter={max_iter} .* above the optimum"
    with pytest.warns(ConvergenceWarning, match=message) as seen:
        model = make(name, max_iter=max_iter, tol=1e-10).fit(*classification(k=3))
    assert [warning.filename for warning in seen] == [__file__]
    assert model.n_iter_ == max_iter


@each_model
@two_and_three_classes
def test_warm_start(name, k):
    X, y = classification(k=k)
    model = make(name, warm_start=True).fit(X, y)
    objective, coef, cold_iterations = Objective(model, X, y), model.coef_, model.n_iter_
    model.fit(X, y)
    assert model.n_iter_ <= (cold_iterations if objective.kinked else 2)
    assert_allclose(model.coef_, coef, atol=1e-3)

    saved = coef.copy()
    model.coef_ = coef
    assert_scipy_finds_no_better(model.set_params(C=0.02).fit(X, y), X, y)
    assert_array_equal(coef, saved)
    model.coef_ += 50
    assert_scipy_finds_no_better(model.sparsify().fit(X, y), X, y)


@pytest.mark.parametrize("storage", STORAGES)
def test_l1_that_removes_every_feature_leaves_the_log_odds(storage):
    X, y = classification(200)[0], np.arange(200) < 20
    model = LogisticRegression(l1_ratio=1, C=1e-3).fit(STORAGES[storage](X), y)
    assert not model.coef_.any()
    assert_allclose(model.intercept_, [np.log(20 / 180)], atol=1e-3)
