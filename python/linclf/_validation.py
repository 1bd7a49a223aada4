"""Checks of X and y.

scikit-learn's validation costs more than a small fit, so input that Rust can read in place skips
it. Everything else, including whatever is wrong, goes through it and gets its messages. Rust
checks that X is finite as it reads.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_array, validate_data

from linclf._frames import column_values, frame_values
from linclf._sparse import is_plain_csr, to_plain_csr
from linclf._typing import Matrix, MatrixLike

_FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_X_OPTIONS = {"accept_sparse": "csr", "dtype": _FLOAT_TYPES, "ensure_all_finite": False}


def check_fit_input(estimator: Any, X: MatrixLike, y: Any) -> tuple[Matrix, NDArray[Any]]:
    """Return X for Rust and a finite 1D y; record the number and names of the features."""
    (values, names), y = _plain_values(X), column_values(y)
    if values is not None and _is_plain_target(y, values.shape[0]):
        estimator.__dict__.pop("feature_names_in_", None)
        if names is not None:
            estimator.feature_names_in_ = np.array(names, object)
        estimator.n_features_in_ = values.shape[1]
        return values, y
    X, y = validate_data(estimator, _safe_for_scipy(X), y, **_X_OPTIONS)
    return _to_plain_matrix(X), y


def check_partial_fit_input(estimator: Any, X: MatrixLike, y: Any) -> tuple[Matrix, NDArray[Any]]:
    """Return X for Rust and a finite 1D y, having compared the features with those seen before."""
    # A list is the usual way to pass the label of one row.
    values, y = _known_values(estimator, X), np.asarray(y) if type(y) is list else column_values(y)
    if values is not None and _is_plain_target(y, values.shape[0]):
        return values, y
    X, y = validate_data(estimator, _safe_for_scipy(X), y, reset=False, **_X_OPTIONS)
    return _to_plain_matrix(X), y


def check_predict_input(estimator: Any, X: MatrixLike) -> Matrix:
    """Return X for Rust, having compared its features with those seen in ``fit``."""
    if (values := _known_values(estimator, X)) is not None:
        return values
    if _is_plain_matrix(X) and X.shape[1] != estimator.__dict__.get("n_features_in_"):
        assert_all_finite(X, input_name="X")  # scikit-learn reports this first
    return _to_plain_matrix(validate_data(estimator, _safe_for_scipy(X), reset=False, **_X_OPTIONS))


def check_target_alone(estimator: Any, y: Any) -> NDArray[Any]:
    """Return a finite 1D y for a fit whose X has no features, and forget any earlier ones."""
    estimator.__dict__.pop("n_features_in_", None)
    checked: NDArray[Any] = validate_data(estimator, y=y)
    return checked


def check_matrix(X: MatrixLike) -> Matrix:
    """Return for Rust a matrix that has no bearing on an estimator's features."""
    if _is_plain_matrix(X):
        return X
    return _to_plain_matrix(check_array(_safe_for_scipy(X), **_X_OPTIONS))


def _plain_values(X: MatrixLike) -> tuple[Matrix | None, list[str] | None]:
    """Return X for Rust and its column names, or no X if scikit-learn must look at it."""
    if _is_plain_matrix(X):
        return X, None
    frame = frame_values(X)
    return (None, None) if frame is None else (_to_plain_matrix(frame[0]), frame[1])


def _known_values(estimator: Any, X: MatrixLike) -> Matrix | None:
    """Return X for Rust if it is plain, and has exactly the features seen in ``fit``."""
    (values, names), fitted = _plain_values(X), estimator.__dict__
    if values is None or values.shape[1] != fitted.get("n_features_in_"):
        return None
    known = fitted.get("feature_names_in_")
    return values if names == (None if known is None else list(known)) else None


def _is_plain_matrix(X: MatrixLike) -> bool:
    if type(X) is np.ndarray:
        flags = X.flags
        return (
            X.ndim == 2 and X.size > 0 and X.dtype in _FLOAT_TYPES and flags.forc and flags.aligned
        )
    return sp.issparse(X) and is_plain_csr(X) and 0 not in X.shape


def _is_plain_target(y: Any, n_samples: int) -> bool:
    if type(y) is not np.ndarray or y.shape != (n_samples,):
        return False
    return y.dtype.kind in "biuU" or (y.dtype.kind == "f" and bool(np.isfinite(y).all()))


def _safe_for_scipy(X: MatrixLike) -> MatrixLike:
    return to_plain_csr(X) if sp.issparse(X) else X


def _to_plain_matrix(X: Any) -> Matrix:
    if sp.issparse(X):
        return to_plain_csr(X)
    return np.require(X, requirements=("F" if X.flags.f_contiguous else "C", "A"))
