"""Seeded data sets. Sizes above 2,000 rows reach the solver's single-precision paths."""

import numpy as np
import scipy.sparse as sp

KERNELS = {
    "rbf": {"kernel": "rbf", "gamma": 0.3},
    "linear": {"kernel": "linear"},
    "poly": {"kernel": "poly", "gamma": 0.3, "coef0": 1.0, "degree": 3},
    # Mild enough to be nearly convex, so that two solvers reach the same optimum.
    "sigmoid": {"kernel": "sigmoid", "gamma": 0.02, "coef0": -0.5},
}

STORAGES = {"dense": np.asarray, "csr": sp.csr_matrix}


def classification(n=120, d=5, k=2, seed=0):
    """Overlapping classes."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, (X[:, :k] + 0.6 * rng.normal(size=(n, k))).argmax(axis=1)


def regression(n=120, d=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=n)


def problem_for(estimator, **size):
    """Three classes for a classifier class, a smooth target for a regressor class."""
    if hasattr(estimator, "decision_function"):
        return classification(k=3, **size)
    return regression(**size)


def seeded(estimator, **params):
    """An instance of the class with a fixed seed, and those of the parameters that it takes."""
    known = estimator().get_params()
    params = {"random_state": 0} | params
    return estimator(**{name: value for name, value in params.items() if name in known})


def mostly_zero(n, d, per_row, seed=0):
    """CSR rows of unit length whose low columns are the most frequent, like words."""
    rng = np.random.default_rng(seed)
    rows = np.arange(n).repeat(per_row)
    columns = (d * rng.random(n * per_row) ** 3).astype(int)
    X = sp.csr_matrix((rng.random(n * per_row) + 0.1, (rows, columns)), shape=(n, d))
    X.data /= np.sqrt(np.add.reduceat(X.data**2, X.indptr[:-1])).repeat(np.diff(X.indptr))
    return X


def large(shape, n=2400, seed=0):
    """X, in one of LARGE_SHAPES, and a noisy real target that is centred on zero."""
    rng = np.random.default_rng(seed)
    X = {
        "narrow": lambda: rng.normal(size=(n, 6)) / 6**0.5,
        "narrow_float32": lambda: (rng.normal(size=(n, 6)) / 6**0.5).astype(np.float32),
        "narrow_csr": lambda: mostly_zero(n, 12, 6, seed),
        "cached": lambda: rng.normal(size=(n, 70)) / 70**0.5,
        "mostly_zero": lambda: mostly_zero(n, 300, 8, seed).toarray(),
        "wide_csr": lambda: mostly_zero(n, 50_000, 25, seed),
    }[shape]()
    signal = X @ rng.normal(size=X.shape[1])
    signal = (signal - np.median(signal)) / signal.std()
    return X, signal + 0.3 * rng.normal(size=n)


LARGE_SHAPES = ["narrow", "narrow_float32", "narrow_csr", "cached", "mostly_zero", "wide_csr"]


def to_classes(target, k=2):
    """Cut a real target into k classes of equal size."""
    return np.digitize(target, np.quantile(target, np.arange(1, k) / k))


def convex_problem(shape, k=2, seed=0):
    """X, in one of CONVEX_SHAPES, and k classes. Each shape takes another linear method."""
    rng = np.random.default_rng(seed)
    X = {
        "small": lambda: rng.normal(size=(150, 6)),
        "tall": lambda: rng.normal(size=(50_000, 12)),
        "tall_float32": lambda: np.asfortranarray(rng.normal(size=(50_000, 12)), np.float32),
        "tall_csr": lambda: mostly_zero(50_000, 60, 6, seed),
        "many_columns": lambda: rng.normal(size=(4000, 150)) + rng.normal(size=(4000, 1)),
        "wide": lambda: rng.normal(size=(200, 700)),
        "wide_csr": lambda: mostly_zero(500, 4000, 25, seed),
    }[shape]()
    signal = X @ rng.normal(size=(X.shape[1], k))
    signal = (signal - signal.mean(axis=0)) / signal.std(axis=0)
    return X, (signal + rng.normal(size=signal.shape)).argmax(axis=1)


CONVEX_SHAPES = ["small", "tall", "tall_float32", "tall_csr", "many_columns", "wide", "wide_csr"]
