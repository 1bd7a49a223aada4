"""Loading, preparing and splitting a race's data."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler

from .generated import GENERATED, Arrays
from .race import Data

MAX_TEST_ROWS = 10_000

BUNDLED = {"cancer": lambda: load_breast_cancer(return_X_y=True)}

SCALINGS = {
    "raw": lambda X: X,
    "std": lambda X: StandardScaler().fit_transform(X),
    "unit": lambda X: X / 255.0,
    "tfidf": lambda X: TfidfTransformer().fit_transform(X),
}


class Split(NamedTuple):
    """X is f64, in C order or CSR."""

    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray


def needs_file(data: Data) -> bool:
    return data.name not in BUNDLED and data.name not in GENERATED


def prepare(data: Data, directory: Path | None) -> Split:
    """Scale the whole set, shuffle it, and split it."""
    X, y = _load(data, directory)
    X = SCALINGS[data.scaling](X.astype(np.float64, copy=False))
    if data.regression:
        y = y.astype(np.float64)
        y = (y - y.mean()) / y.std()
    elif data.halves:
        labels = np.unique(y)
        y = (y >= labels[len(labels) // 2]).astype(np.int64)
    else:
        y = y.astype(np.int64)

    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[: data.rows], order[data.rows : data.rows + MAX_TEST_ROWS]
    return Split(_take(X, train), y[train], _take(X, test), y[test])


def _load(data: Data, directory: Path | None) -> Arrays:
    if not needs_file(data):
        return (BUNDLED | GENERATED)[data.name]()
    if directory is None:
        raise ValueError(f"the directory that holds {data.name}.npz must be given")
    with np.load(directory / f"{data.name}.npz") as file:
        if "X" in file:
            return file["X"], file["y"]
        parts = file["data"], file["indices"], file["indptr"]
        return sp.csr_matrix(parts, shape=tuple(file["shape"])), file["y"]


def _take(X: Any, rows: np.ndarray) -> Any:
    if sp.issparse(X):
        # Sorted here, so that nobody is timed sorting.
        return sp.csr_matrix(X[rows]).sorted_indices()
    return np.ascontiguousarray(X[rows])
