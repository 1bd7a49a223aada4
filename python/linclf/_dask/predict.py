"""Predictions and scores on Dask input, for every estimator."""

from __future__ import annotations

import copy
import functools
import math
import operator
import uuid
from typing import Any

import dask.array as da
import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted

from linclf._dask.blocks import Blocks, graph_and_keys, is_frame, row_chunks, whole_rows
from linclf._targets import encode_real_targets
from linclf._typing import Floats


def predict_lazily(model: Any, method: str, X: Any) -> Any:
    """Return a Dask array of ``method`` on each block, by the model as it is now."""
    check_is_fitted(model)
    X = whole_rows(X)
    # One row shows the shape and type of the result, and raises now what every block would.
    empty = getattr(model, method)(_blank_row(model, X))[:0]
    graph, keys = graph_and_keys(X)
    token = uuid.uuid4().hex
    source, name = f"linclf-model-{token}", f"linclf-{method}-{token}"
    graph[source] = copy.deepcopy(model)  # partial_fit changes coef_ in place
    predict = functools.partial(_predict, method, empty)
    for i, key in enumerate(keys):
        graph[(name, i, 0)[: 1 + empty.ndim]] = (predict, source, key)
    chunks = (row_chunks(X), *((width,) for width in empty.shape[1:]))
    return da.Array(graph, name, chunks, meta=empty)


def score(model: Any, X: Any, y: Any, sample_weight: Any, **params: Any) -> float:
    """Return the accuracy or the R^2, from sums over the blocks."""
    check_is_fitted(model)
    if params or getattr(model, "scoring", None) not in (None, "warn", "accuracy"):
        raise TypeError(
            f"{type(model).__name__}.score cannot use a custom scorer on Dask input. Call "
            ".compute() on the predictions, and give those to the metric."
        )
    blocks = Blocks(X, y, sample_weight)
    if is_classifier(model):
        total, hits = blocks.reduce(_hits, model, operator.add)
    else:
        total, _, spread, error = blocks.reduce(_errors, model, _merge_errors)
    if total == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    if is_classifier(model):
        return float(hits / total)
    return float(1 - error / spread) if spread else float(error == 0)


def _blank_row(model: Any, X: Any) -> Any:
    if is_frame(X):
        return X._meta.reindex([0], fill_value=0)
    shape = 1, model.n_features_in_ if math.isnan(X.shape[1]) else X.shape[1]
    # A callable kernel may divide by a row's norm, so the row is not of zeros.
    row = np.ones(shape, X.dtype)
    return sp.csr_array(row) if sp.issparse(X._meta) else row


def _predict(method: str, empty: NDArray[Any], model: Any, X: Any) -> Any:
    return getattr(model, method)(X) if X.shape[0] else empty


def _hits(model: Any, X: Any, y: NDArray[Any], weights: Floats | None) -> Floats:
    total = len(y) if weights is None else weights.sum()
    if weights is not None and not weights.any():
        return np.zeros(2)
    hits = accuracy_score(y, model.predict(X), normalize=False, sample_weight=weights)
    return np.array([total, hits], np.float64)


def _errors(model: Any, X: Any, y: NDArray[Any], weights: Floats | None) -> Floats:
    """Return the total weight, the mean of y, and the squares about it and about the model."""
    y, weights = encode_real_targets(y), np.ones(len(y)) if weights is None else weights
    total = weights.sum()
    mean = y[0] + weights @ (y - y[0]) / total if total else 0.0
    return np.array([total, mean, weights @ (y - mean) ** 2, weights @ (y - model.predict(X)) ** 2])


def _merge_errors(a: Floats, b: Floats) -> Floats:
    total, step = a[0] + b[0], b[1] - a[1]
    share = b[0] / total if total else 0.0
    return np.array([total, a[1] + share * step, a[2] + b[2] + a[0] * share * step**2, a[3] + b[3]])
