"""Kernel problems that defeat SMO, certified by their duality gaps."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer

from linclf import SVC, SVR


def overlapping(n, scale=1.0, offset=0.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 4))
    return X * scale + offset, (X[:, 0] + X[:, 3] + rng.normal(size=n) > 0).astype(int)


def gram(model, X):
    X = X.astype(float)
    if model.kernel == "rbf":
        return np.exp(-model.gamma * cdist(X, model.support_vectors_, "sqeuclidean"))
    products = X @ model.support_vectors_.T
    return products if model.kernel == "linear" else (model.gamma * products) ** model.degree


def duality_gap(model, X, y):
    beta = model.dual_coef_[0]
    assert np.abs(beta).max() <= model.C
    assert abs(beta.sum()) <= 1e-9 * np.abs(beta).sum()
    expansion = gram(model, X) @ beta
    half_norm, scores = beta @ expansion[model.support_] / 2, expansion + model.intercept_[0]
    if isinstance(model, SVR):
        losses = np.maximum(0, np.abs(y - scores) - model.epsilon)
        gain = y[model.support_] @ beta - model.epsilon * np.abs(beta).sum()
    else:
        losses, gain = np.maximum(0, 1 - (2 * y - 1) * scores), np.abs(beta).sum()
    primal = half_norm + model.C * losses.sum()
    return (primal - gain + half_norm) / primal


PROBLEMS = {
    "cancer": (load_breast_cancer(return_X_y=True), {"kernel": "linear"}),
    "scales": (overlapping(3000, [1, 10, 1e3, 1e4]), {"kernel": "linear"}),
    "offset": (overlapping(300, offset=1e4), {"kernel": "linear"}),
    "huge_C": (overlapping(300), {"kernel": "linear", "C": 1e8}),
    "poly_offset": (overlapping(300, offset=100), {"kernel": "poly", "gamma": 0.01, "degree": 2}),
    "poly_scales": (overlapping(300, [1, 3, 10, 30]), {"kernel": "poly", "gamma": 0.1}),
    "rbf_huge_C": (overlapping(400), {"gamma": 0.25, "C": 1e7}),
    "rbf_far_apart": (overlapping(300, offset=np.arange(300)[:, None] % 2 * 1e9), {"gamma": 0.5}),
}


@pytest.mark.parametrize("estimator", [SVC, SVR])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("name", PROBLEMS)
def test_duality_gap_closes(estimator, dtype, name):
    (X, y), params = PROBLEMS[name]
    X = X.astype(dtype)
    assert abs(duality_gap(estimator(**params).fit(X, y), X, y)) < 1e-3


@pytest.mark.parametrize("estimator", [SVC, SVR])
def test_linear_kernel_with_a_timestamp_column(estimator):
    # Beyond a point, stretching a column only removes its weight's share of the penalty.
    X, y = overlapping(1000, [1, 1, 1, 1e3])
    stamped = X * [1, 1, 1, 3e4] + [0, 0, 0, 1.7e9]
    model, expected = (estimator(kernel="linear").fit(A, y) for A in (stamped, X))
    np.testing.assert_allclose(model.coef_ * [1, 1, 1, 3e4], expected.coef_, rtol=1e-2, atol=1e-4)
    np.testing.assert_allclose(
        stamped @ model.coef_[0] + model.intercept_,
        X @ expected.coef_[0] + expected.intercept_,
        atol=1e-2,
    )
