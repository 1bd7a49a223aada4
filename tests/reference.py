"""Kernels and optimality certificates in plain float64 NumPy, independent of any solver."""

from itertools import combinations

import numpy as np
import scipy.sparse as sp
from numpy.testing import assert_allclose


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else np.asarray(matrix)


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_same_scores(actual, expected, X, atol):
    assert_allclose(scores(actual, X), scores(expected, X), rtol=0, atol=atol)


def gram(A, B, kernel="rbf", gamma=1.0, coef0=0.0, degree=3):
    A, B = A.astype(np.float64), B.astype(np.float64)
    products = dense(A @ B.T)
    if kernel == "linear":
        return products
    if kernel == "poly":
        return (gamma * products + coef0) ** degree
    if kernel == "sigmoid":
        return np.tanh(gamma * products + coef0)
    return np.exp(-gamma * (_squared_norms(A)[:, None] + _squared_norms(B) - 2 * products))


def _squared_norms(A):
    return np.asarray((A.multiply(A) if sp.issparse(A) else A * A).sum(axis=1)).ravel()


def pair_problems(model, y):
    """Yield the rows, signs, coefficients and intercept of each pair of classes."""
    k = len(model.classes_)
    labels = np.searchsorted(model.classes_, y)
    coefficients = np.zeros((k - 1, len(y)))
    coefficients[:, model.support_] = dense(model.dual_coef_)
    for (first, second), intercept in zip(combinations(range(k), 2), model.intercept_, strict=True):
        (rows,) = np.nonzero((labels == first) | (labels == second))
        in_first = labels[rows] == first
        beta = np.where(in_first, coefficients[second - 1, rows], coefficients[first, rows])
        # A binary model is positive for its second class, a pair of many for its first.
        sign = np.where(in_first == (k > 2), 1.0, -1.0)
        yield rows, sign, beta, intercept


def assert_svc_optimal(model, K, y, weights=1.0):
    cost = model.C * np.broadcast_to(weights, len(y))
    for rows, sign, beta, intercept in pair_problems(model, y):
        low, high = np.minimum(0, sign * cost[rows]), np.maximum(0, sign * cost[rows])
        _assert_optimal(K[np.ix_(rows, rows)], sign, beta, intercept, low, high, 0.0, model.tol)


def assert_svr_optimal(model, K, y, weights=1.0):
    cost = model.C * np.broadcast_to(weights, len(y))
    beta = np.zeros(len(y))
    beta[model.support_] = dense(model.dual_coef_)[0]
    _assert_optimal(K, y, beta, model.intercept_[0], -cost, cost, model.epsilon, model.tol)


def _assert_optimal(K, target, beta, intercept, low, high, epsilon, tol):
    """Certify beta for: max target'b - epsilon |b|_1 - b'Kb / 2, low <= b <= high, sum b = 0."""
    rounding = 1e-9 * (high - low)
    assert np.all((beta >= low - rounding) & (beta <= high + rounding)), "outside the box"
    assert abs(beta.sum()) <= 1e-8 * max(1, np.abs(beta).sum()), "off the equality constraint"

    f = K @ beta
    residual = target - f - intercept
    gain_up = (residual - np.where(beta >= -rounding, epsilon, -epsilon))[beta < high - rounding]
    gain_down = (-residual - np.where(beta <= rounding, epsilon, -epsilon))[beta > low + rounding]
    violation = max(gain_up.max(initial=0), gain_down.max(initial=0))
    # Single-precision kernel values may add up to another tol.
    assert violation <= 2 * tol, f"KKT violation {violation:.3g}"

    loss = high @ np.maximum(0, residual - epsilon) - low @ np.maximum(0, -residual - epsilon)
    primal = beta @ f / 2 + loss
    dual = target @ beta - epsilon * np.abs(beta).sum() - beta @ f / 2
    gap = (primal - dual) / primal
    assert -1e-8 <= gap <= 10 * tol, f"relative duality gap {gap:.3g}"
