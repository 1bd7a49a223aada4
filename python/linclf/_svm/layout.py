"""scikit-learn's layout of a kernel SVM's fitted arrays, dense and sparse."""

from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from linclf._compat import csr_type
from linclf._sparse import check_structure
from linclf._typing import Floats, Matrix


def support_vectors(X: Matrix, support: NDArray[np.int32]) -> Matrix:
    """Copy the given rows as float64, in the storage of X."""
    rows = X[support]
    if isinstance(rows, np.ndarray):
        return np.ascontiguousarray(rows, dtype=np.float64)
    values = rows.data.astype(np.float64, copy=False)
    vectors = csr_type()((values, rows.indices, rows.indptr), shape=rows.shape)
    vectors.sum_duplicates()
    return vectors


def sparse_dual_coef(dual_coef: Floats) -> Matrix:
    """Store every entry as CSR, zeros too, so that the dense form is a view of the data."""
    n_rows, n_columns = dual_coef.shape
    indices = np.tile(np.arange(n_columns), n_rows)
    indptr = np.arange(n_rows + 1) * n_columns
    return csr_type()((dual_coef.ravel(), indices, indptr), shape=dual_coef.shape)


def dense_dual_coef(dual_coef: Any) -> Any:
    """Undo ``sparse_dual_coef``; return anything that is not sparse as it is."""
    if type(dual_coef) is np.ndarray or not sp.issparse(dual_coef):
        return dual_coef
    n_rows, n_columns = dual_coef.shape
    if dual_coef.format == "csr" and dual_coef.data.size == n_rows * n_columns:
        return dual_coef.data.reshape(n_rows, n_columns)
    check_structure(dual_coef)
    return dual_coef.toarray(order="C")


def dual_coef_by_pair(dual_coef: Floats, n_support: NDArray[np.int32]) -> Matrix:
    """Spread the dual coefficients into CSR with one row for each pair of classes."""
    if len(dual_coef) == 1:
        return sp.csr_array(dual_coef)
    members = np.split(np.arange(dual_coef.shape[1]), np.cumsum(n_support)[:-1])
    values, columns, indptr = [], [], [0]
    for first, second in combinations(range(len(members)), 2):
        # A support vector has a row for each other class, in order.
        values += [dual_coef[second - 1, members[first]], dual_coef[first, members[second]]]
        columns += [members[first], members[second]]
        indptr.append(indptr[-1] + len(members[first]) + len(members[second]))
    shape = (len(indptr) - 1, dual_coef.shape[1])
    return sp.csr_array((np.concatenate(values), np.concatenate(columns), indptr), shape=shape)
