"""LinearSVR against scikit-learn, and against a lower bound from its dual."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn import svm

from linclf._linear import LinearSVR

losses = pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])


def regression(n=60, d=4, density=None):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d))
    if density:
        X = sp.csr_matrix(X * (rng.random((n, d)) < density))
    return X, X @ rng.normal(size=d) + rng.normal(size=n)


def objective(model, X, y):
    power = 1 if model.loss == "epsilon_insensitive" else 2
    loss = np.maximum(np.abs(model.predict(X) - y) - model.epsilon, 0) ** power
    return model.C * loss.sum() + (model.coef_ @ model.coef_ + model.intercept_[0] ** 2) / 2


def dual_bound(model, X, y):
    """Any feasible dual point bounds the optimum from below. SciPy finds a good one."""
    n, plain, scale = len(y), model.loss == "epsilon_insensitive", y.std()
    C, epsilon, y = model.C / scale if plain else model.C, model.epsilon / scale, y / scale
    ridge = 0 if plain else 0.5 / C

    def negated(parts):
        beta = parts[:n] - parts[n:]
        slope = X @ (X.T @ beta) + beta.sum() + ridge * beta
        value = beta @ (slope / 2 - y) + epsilon * parts.sum()
        return value, np.r_[slope - y, y - slope] + epsilon

    bounds = [(0, C if plain else None)] * (2 * n)
    options = {"ftol": 0, "gtol": 1e-9, "maxiter": 5000}
    found = minimize(negated, np.zeros(2 * n), jac=True, bounds=bounds, options=options)
    return -found.fun * scale**2


@losses
@pytest.mark.parametrize("epsilon", [0, 0.5])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (100, 1), (0, 1e3), (0, 0.05)])
@pytest.mark.parametrize("shape", [(30, 3), (600, 5), (60, 900, 0.02)], ids=str)
def test_reaches_the_optimum(loss, epsilon, offset, scale, shape):
    X, y = regression(*shape)
    y = offset + scale * y
    model = LinearSVR(loss=loss, epsilon=epsilon * scale, C=0.5).fit(X, y)
    assert_allclose(objective(model, X, y), dual_bound(model, X, y), rtol=1e-4)


@losses
@pytest.mark.parametrize(
    "params", [{}, {"epsilon": 0.3}, {"fit_intercept": False}, {"intercept_scaling": 3}], ids=str
)
def test_parity(loss, params):
    X, y = regression()
    weights = np.arange(len(y)) % 3 + 0.5
    params = {"loss": loss, "tol": 1e-10, "max_iter": 10**6, "random_state": 0, **params}
    ours, theirs = (cls(**params).fit(X, y, weights) for cls in (LinearSVR, svm.LinearSVR))
    for name in ("coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5, strict=True)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4, strict=True)


def test_defaults():
    assert LinearSVR().get_params() == svm.LinearSVR().get_params()
