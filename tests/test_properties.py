"""On any small problem a fit is optimal, or warns, or is refused; on a benign one it is optimal."""

import warnings
from contextlib import suppress

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from convex import PENALISED, assert_scipy_finds_no_better, make
from linclf import SVC, SVR, Perceptron, SGDClassifier
from reference import assert_svc_optimal, assert_svr_optimal, dense, gram, pair_problems

repeatable = settings(
    max_examples=20,
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
both_regimes = pytest.mark.parametrize("benign", [True, False], ids=["benign", "harsh"])


def powers(reach):
    return st.integers(-reach, reach).map(lambda exponent: 10.0**exponent)


def problems(reach):
    """Arguments for `build`, with scales within `reach` powers of ten."""
    return st.fixed_dictionaries(
        {
            "n": st.integers(4, 50),
            "d": st.integers(1, 10),
            "k": st.integers(2, 4),
            "density": st.sampled_from([1.0, 0.3]),
            "scale": powers(reach),
            "ties": st.booleans(),
            "weighted": st.booleans(),
            "storage": st.sampled_from(["C", "F", "csr", "csc"]),
            "seed": st.integers(0, 999),
        }
    )


def build(n, d, k, density, scale, ties, weighted, storage, seed):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % k
    X = (rng.normal(size=(n, d)) + rng.normal(size=(k, d))[y]) * (rng.random((n, d)) < density)
    X = (X.round() if ties else X) * scale
    weights = rng.choice([0.0, 0.1, 1.0, 5.0], n) if weighted else np.ones(n)
    weights[:k] = 1
    if storage in ("C", "F"):
        return np.asarray(X, order=storage), y, weights
    return sp.coo_matrix(X).asformat(storage), y, weights


def fits(model, X, y, weights, benign):
    """Whether the fit ends without complaint, which a benign one must."""
    with warnings.catch_warnings(), suppress(*() if benign else (ValueError, ConvergenceWarning)):
        warnings.simplefilter("error", ConvergenceWarning)
        model.fit(X, y, sample_weight=weights)
        return True
    return False


def dual_objective(model, K, y):
    if isinstance(model, SVR):
        rows, beta = model.support_, dense(model.dual_coef_)[0]
        gain = y[rows] @ beta - model.epsilon * np.abs(beta).sum()
        return gain - beta @ K[np.ix_(rows, rows)] @ beta / 2
    pairs = pair_problems(model, y)
    return sum(sign @ b - b @ K[np.ix_(rows, rows)] @ b / 2 for rows, sign, b, _ in pairs)


@both_regimes
@pytest.mark.parametrize("name", PENALISED)
@repeatable
@given(data=st.data())
def test_convex_model(name, benign, data):
    X, y, weights = build(**data.draw(problems(1 if benign else 8)))
    C, fit_intercept = data.draw(st.tuples(powers(1 if benign else 6), st.booleans()))
    model = make(name, C=C, fit_intercept=fit_intercept)
    if fits(model, X, y, weights, benign):
        assert_scipy_finds_no_better(model, X, y, weights)


@both_regimes
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize("machine", [SVC, SVR])
@repeatable
@given(data=st.data())
def test_kernel_model(machine, kernel, benign, data):
    problem = data.draw(problems(0 if benign else 6))
    X, y, weights = build(**problem)
    C, gamma, shrinking = data.draw(st.tuples(powers(1 if benign else 2), powers(1), st.booleans()))
    if kernel == "linear":
        C /= max(1, problem["scale"]) ** 2
    params = {"kernel": kernel, "gamma": 0.1 * gamma / problem["scale"] ** 2}
    params |= {"degree": 2, "coef0": 1.0}
    model = machine(C=C, shrinking=shrinking, **params)
    tight = clone(model).set_params(tol=1e-8)
    if fits(model, X, y, weights, benign) and fits(tight, X, y, weights, benign):
        # tol bounds the KKT violation, not the relative gap, which on a few separable rows is
        # far larger. So certify a tight fit, and hold the default one to its dual objective.
        K = gram(X, X, **params)
        certify = assert_svc_optimal if machine is SVC else assert_svr_optimal
        certify(tight.set_params(tol=1e-5), K, y, weights)
        assert dual_objective(model, K, y) == pytest.approx(dual_objective(tight, K, y), rel=1e-4)


@both_regimes
@pytest.mark.parametrize("loss", ["hinge", "log_loss", "modified_huber", "perceptron"])
@repeatable
@given(data=st.data())
def test_online_model(loss, benign, data):
    """These promise no optimum: the model is finite, and its scores are those of its weights."""
    X, y, weights = build(**data.draw(problems(1 if benign else 300)))
    penalty = data.draw(st.sampled_from([None, "l2", "l1", "elasticnet"]))
    alpha = 1e-3 * data.draw(powers(2 if benign else 100))
    params = {"penalty": penalty, "alpha": alpha, "tol": None, "max_iter": 5, "random_state": 0}
    model = Perceptron(**params) if loss == "perceptron" else SGDClassifier(loss, **params)
    if fits(model, X, y, weights, benign):
        assert np.isfinite(np.c_[model.coef_, model.intercept_]).all()
        X = dense(X) / max(1, abs(X).max())
        expected = X @ model.coef_.T + model.intercept_
        size = np.abs(X) @ np.abs(model.coef_.T) + np.abs(model.intercept_)
        error = np.abs(model.decision_function(X).reshape(expected.shape) - expected)
        assert np.all(error <= 1e-12 * size + 1e-300)
