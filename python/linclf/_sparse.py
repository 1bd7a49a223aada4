"""Conversion of any SciPy sparse matrix to the CSR that Rust reads.

SciPy trusts the indices when it converts, and bad ones can crash it, so they are checked first.
"""

import copy
from typing import Any

import numpy as np

from linclf._typing import Matrix

_FLOAT_TYPES = (np.dtype(np.float64), np.dtype(np.float32))
_INDEX_TYPES = (np.dtype(np.int32), np.dtype(np.int64))


def is_plain_csr(X: Any) -> bool:
    """Tell whether Rust can read a sparse matrix in place. Rust checks the indices itself."""
    return (
        X.format == "csr"
        and X.ndim == 2
        and X.data.dtype in _FLOAT_TYPES
        and X.indices.dtype in _INDEX_TYPES
        and X.indptr.dtype == X.indices.dtype
        and all(
            part.ndim == 1 and part.flags.c_contiguous and part.flags.aligned
            for part in (X.data, X.indices, X.indptr)
        )
    )


def to_plain_csr(X: Any) -> Matrix:
    """Convert a sparse matrix of any format and real dtype, leaving the original as it is."""
    if is_plain_csr(X):
        return X
    check_structure(X)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")

    # Not astype, which sums the duplicates of its input in place.
    csr = copy.copy(X.tocsr())
    float_type = csr.data.dtype if csr.data.dtype in _FLOAT_TYPES else np.float64
    index_type = np.int32 if csr.indices.dtype == csr.indptr.dtype == np.int32 else np.int64
    csr.data = np.require(csr.data, float_type, ("C", "A"))
    csr.indices = np.require(csr.indices, index_type, ("C", "A"))
    csr.indptr = np.require(csr.indptr, index_type, ("C", "A"))
    return csr


def check_structure(X: Any) -> None:
    """Raise ValueError unless SciPy can convert the matrix safely."""
    if X.ndim != 2:
        raise ValueError(f"Expected 2D input, got a sparse array with shape {X.shape}.")
    n_rows, n_columns = X.shape
    match X.format:
        case "csr":
            _check_compressed(X, n_rows, n_columns, data_ndim=1)
        case "csc":
            _check_compressed(X, n_columns, n_rows, data_ndim=1)
        case "bsr":
            _require(X.data.ndim == 3 and 0 not in X.data.shape[1:], "data must hold 2D blocks")
            height, width = X.data.shape[1:]
            _require(n_rows % height == n_columns % width == 0, "the blocks must tile the shape")
            _check_compressed(X, n_rows // height, n_columns // width, data_ndim=3)
        case "coo":
            _require(X.row.shape == X.col.shape == X.data.shape, "each value needs a position")
            _check_indices(X.row, n_rows)
            _check_indices(X.col, n_columns)
        case "dia":
            _require(
                X.data.ndim == 2 and X.offsets.shape == X.data.shape[:1],
                "each diagonal needs an offset",
            )
            _require(len(np.unique(X.offsets)) == len(X.offsets), "an offset is repeated")
        case "lil":
            _require(
                len(X.rows) == n_rows and list(map(len, X.rows)) == list(map(len, X.data)),
                "each value needs a position",
            )
            _require(
                all(min(row) >= 0 and max(row) < n_columns for row in X.rows if row),
                "an index is out of range",
            )
        case _:
            check_structure(X.tocoo())


def _check_compressed(X: Any, n_major: int, n_minor: int, data_ndim: int) -> None:
    indptr = X.indptr
    _require(
        indptr.dtype.kind in "iu" and indptr.shape == (n_major + 1,),
        f"indptr must hold {n_major + 1} integers",
    )
    _require(
        X.data.ndim == data_ndim and X.indices.shape == X.data.shape[:1],
        "indices and data differ in length",
    )
    _require(
        indptr[0] == 0 and indptr[-1] <= len(X.indices) and (indptr[:-1] <= indptr[1:]).all(),
        "indptr must rise from 0 to the number of stored values",
    )
    _check_indices(X.indices[: indptr[-1]], n_minor)


def _check_indices(indices: Any, size: int) -> None:
    _require(indices.ndim == 1 and indices.dtype.kind in "iu", "indices must be 1D integers")
    _require(
        indices.size == 0 or (indices.min() >= 0 and indices.max() < size),
        "an index is out of range",
    )


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(f"Invalid sparse matrix: {problem}.")
