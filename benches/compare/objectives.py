"""Objectives recomputed in f64 from a model's coefficients, so that no library marks itself."""

from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from .race import Race

# The kernel matrix is formed this many entries (32 MB) at a time.
CHUNK = 4_000_000

LOSSES = {
    "hinge": lambda margin: np.maximum(0.0, 1.0 - margin),
    "squared_hinge": lambda margin: np.maximum(0.0, 1.0 - margin) ** 2,
    "log_loss": lambda margin: np.logaddexp(0.0, -margin),
    "perceptron": lambda margin: np.maximum(0.0, -margin),
}


def objective(race: Race, model: Any, X: Any, y: np.ndarray) -> float:
    """The value that the race's estimator minimises."""
    return float(_OBJECTIVES[race.estimator](race.params, model, X, y))


def prediction_error(race: Race, predicted: np.ndarray, y: np.ndarray) -> float:
    """The share misclassified, or the root mean squared error."""
    if race.data.regression:
        return float(np.sqrt(np.mean((predicted - y) ** 2)))
    return float(np.mean(predicted != y))


def _dense(array: Any) -> np.ndarray:
    return np.asarray(array.toarray() if sp.issparse(array) else array, dtype=np.float64)


def _resolve_gamma(params: dict, X: Any) -> dict:
    if "gamma" in params:
        return params
    variance = X.multiply(X).mean() - X.mean() ** 2 if sp.issparse(X) else X.var()
    return params | {"gamma": 1.0 / (X.shape[1] * variance)}


def _quadratic(params: dict, X: Any, rows: np.ndarray, coef: np.ndarray) -> float:
    """Half of coef' K coef, where K is the kernel matrix of X[rows]."""
    vectors, coef = X[rows[coef != 0]], coef[coef != 0]
    kernel, gamma = params.get("kernel", "rbf"), params["gamma"]
    if kernel == "linear":
        return 0.5 * np.sum((vectors.T @ coef) ** 2)

    squares = vectors.multiply(vectors) if sp.issparse(X) else vectors**2
    norms = np.asarray(squares.sum(axis=1)).ravel()
    total, step = 0.0, max(1, CHUNK // max(1, len(coef)))
    for start in range(0, len(coef), step):
        part = slice(start, start + step)
        dots = _dense(vectors[part] @ vectors.T)
        if kernel == "rbf":
            block = np.exp(-gamma * np.maximum(norms[part, None] + norms - 2.0 * dots, 0.0))
        elif kernel == "poly":
            block = (gamma * dots + params.get("coef0", 0.0)) ** params.get("degree", 3)
        else:
            raise ValueError(f"no objective for the {kernel} kernel")
        total += coef[part] @ block @ coef
    return 0.5 * total


def _svc(params: dict, model: Any, X: Any, y: np.ndarray) -> float:
    params = _resolve_gamma(params, X)
    dual, support = _dense(model.dual_coef_), np.asarray(model.support_, dtype=np.intp)
    members = [np.flatnonzero(y[support] == label) for label in np.unique(y)]
    total = 0.0
    for i, j in combinations(range(len(members)), 2):
        # LIBSVM's layout: a vector has a row for each other class, in order.
        coef = np.concatenate([dual[j - 1, members[i]], dual[i, members[j]]])
        rows = support[np.concatenate([members[i], members[j]])]
        total += _quadratic(params, X, rows, coef) - np.abs(coef).sum()
    return total


def _svr(params: dict, model: Any, X: Any, y: np.ndarray) -> float:
    coef, support = _dense(model.dual_coef_).ravel(), np.asarray(model.support_, dtype=np.intp)
    linear = params.get("epsilon", 0.1) * np.abs(coef).sum() - y[support] @ coef
    return _quadratic(_resolve_gamma(params, X), X, support, coef) + linear


def _weights(model: Any) -> tuple[np.ndarray, np.ndarray]:
    return np.atleast_2d(_dense(model.coef_)), _dense(model.intercept_).ravel()


def _one_vs_rest(loss: str, scores: np.ndarray, y: np.ndarray) -> float:
    positives = np.unique(y)[-scores.shape[1] :]
    return LOSSES[loss](np.where(y[:, None] == positives, scores, -scores)).sum()


def _logistic(params: dict, model: Any, X: Any, y: np.ndarray) -> float:
    w, b = _weights(model)
    scores = X @ w.T + b
    if len(w) == 1:
        loss = _one_vs_rest("log_loss", scores, y)
    else:
        own = scores[np.arange(len(y)), np.unique(y, return_inverse=True)[1]]
        loss = np.sum(logsumexp(scores, axis=1) - own)
    l1 = params.get("l1_ratio", 0.0)
    return params.get("C", 1.0) * loss + l1 * np.abs(w).sum() + 0.5 * (1.0 - l1) * np.sum(w**2)


def _linear_svc(params: dict, model: Any, X: Any, y: np.ndarray) -> float:
    w, b = _weights(model)
    loss = _one_vs_rest(params.get("loss", "squared_hinge"), X @ w.T + b, y)
    # LinearSVC alone penalises the intercept.
    return params.get("C", 1.0) * loss + 0.5 * (np.sum(w**2) + np.sum(b**2))


def _sgd(params: dict, model: Any, X: Any, y: np.ndarray) -> float:
    w, b = _weights(model)
    loss = _one_vs_rest(params.get("loss", "hinge"), X @ w.T + b, y)
    return loss / len(y) + 0.5 * params.get("alpha", 1e-4) * np.sum(w**2)


def _perceptron(params: dict, model: Any, X: Any, y: np.ndarray) -> float:
    return _sgd({"loss": "perceptron", "alpha": 0.0}, model, X, y)


_OBJECTIVES = {
    "SVC": _svc,
    "SVR": _svr,
    "LogisticRegression": _logistic,
    "LinearSVC": _linear_svc,
    "SGDClassifier": _sgd,
    "Perceptron": _perceptron,
}
