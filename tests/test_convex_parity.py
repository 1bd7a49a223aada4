"""LogisticRegression and LinearSVC have scikit-learn's parameters, attributes and results."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax
from sklearn import linear_model, svm

from convex import make
from linclf import LinearSVC, LogisticRegression
from problems import STORAGES, classification

SOLVERS = ["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"]


def fit_both(estimator, X, y, weights=None, **params):
    params = {"tol": 1e-9, "max_iter": 100_000, "random_state": 0} | params
    theirs = getattr(svm if estimator is LinearSVC else linear_model, estimator.__name__)(**params)
    with warnings.catch_warnings(action="ignore"):
        theirs.fit(X, y, weights)
    return estimator(**params).fit(X, y, weights), theirs


def assert_same_model(ours, theirs, X, atol=1e-3):
    for name in ["coef_", "intercept_", "classes_", "n_features_in_", "n_iter_"]:
        actual, expected = getattr(ours, name), getattr(theirs, name)
        assert type(actual) is type(expected), name
        slack = ours.max_iter if name == "n_iter_" else atol
        assert_allclose(actual, expected, atol=slack, err_msg=name, strict=True)
    for name in ["decision_function", "predict_proba", "predict_log_proba"]:
        assert hasattr(ours, name) == hasattr(theirs, name), name
        if hasattr(theirs, name):
            actual, expected = getattr(ours, name)(X), getattr(theirs, name)(X)
            assert_allclose(actual, expected, rtol=1e-3, atol=5 * atol, err_msg=name, strict=True)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}], ids=str)
@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        (LogisticRegression, {}),
        (LogisticRegression, {"penalty": None}),
        (LogisticRegression, {"penalty": "l1", "l1_ratio": 1, "solver": "saga", "C": 0.3}),
        (LogisticRegression, {"penalty": "elasticnet", "l1_ratio": 0.4, "solver": "saga"}),
        (LinearSVC, {"intercept_scaling": 3.0}),
        (LinearSVC, {"penalty": "l1", "C": 0.3}),
        (LinearSVC, {"loss": "hinge"}),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_same_model(estimator, params, class_weight, fit_intercept, k):
    X, y = classification(k=k)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    params = params | {"class_weight": class_weight, "fit_intercept": fit_intercept}
    assert_same_model(*fit_both(estimator, X, y, weights, **params), X)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_same_crammer_singer_model(k, fit_intercept):
    X, y = classification(k=k)
    params = {"multi_class": "crammer_singer", "fit_intercept": fit_intercept}
    assert_same_model(*fit_both(LinearSVC, X, y, penalty="l1", loss="hinge", **params), X)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("solver", [*SOLVERS, None])
def test_same_types(solver, fit_intercept, dtype, storage):
    X, y = classification()
    X = STORAGES[storage](X.astype(dtype))
    estimator, params = (LogisticRegression, {"solver": solver}) if solver else (LinearSVC, {})
    both = fit_both(estimator, X, y, fit_intercept=fit_intercept, tol=1e-6, C=0.1, **params)
    assert_same_model(*both, X, atol=3e-3)  # saga stops short on sparse input


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l2"}, {}),
        ({"penalty": "l2", "l1_ratio": None, "dual": True, "n_jobs": 1, "verbose": 1}, {}),
        ({"penalty": "l1"}, {"l1_ratio": 1}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None}, {"C": np.inf}),
    ],
    ids=str,
)
def test_both_spellings_with_any_solver(old, new, solver):
    X, y = classification()
    first, second = (LogisticRegression(solver=solver, **p).fit(X, y) for p in (old, new))
    assert_array_equal(first.coef_, second.coef_)


@pytest.mark.parametrize(
    ("params", "same", "message"),
    [
        ({"penalty": "l1", "l1_ratio": 0.5}, {"l1_ratio": 1}, "l1_ratio parameter is only used"),
        ({"penalty": None, "C": 3}, {"C": np.inf}, "will ignore the C"),
    ],
)
def test_an_overridden_parameter_warns(params, same, message):
    X, y = classification()
    with pytest.warns(UserWarning, match=message):
        model = LogisticRegression(**params).fit(X, y)
    assert_array_equal(model.coef_, LogisticRegression(**same).fit(X, y).coef_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(solver="liblinear"), "does not support multiclass"),
        (LogisticRegression("elasticnet", l1_ratio=None), "l1_ratio must be specified"),
        (LinearSVC("l1", "hinge"), "penalty='l1' and loss='hinge' is not supported"),
    ],
)
def test_refused_combinations(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*classification(k=3))


@pytest.mark.parametrize("k", [2, 3])
def test_log_probabilities_far_from_the_data(k):
    X, y = classification(k=k)
    model = LogisticRegression().fit(X, y)
    scores = model.decision_function(1000 * X)
    expected = log_softmax(np.c_[0 * scores, scores] if k == 2 else scores, axis=1)
    assert_allclose(model.predict_log_proba(1000 * X), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["logistic_l2", "logistic_l1", "squared_hinge_l2"])
def test_empty_columns_change_nothing(name):
    X, y = classification(k=3)
    columns = np.array([7, 900, 20_000, 20_001, 59_999])
    wide = sp.lil_matrix((len(X), 60_000))
    wide[:, columns] = X
    model = make(name, warm_start=True).fit(wide.tocsr(), y).fit(wide.tocsr(), y)
    expected = np.zeros(model.coef_.shape)
    expected[:, columns] = make(name).fit(X, y).coef_
    np.testing.assert_allclose(model.coef_, expected, atol=1e-3)
