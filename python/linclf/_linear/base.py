"""Prediction for every linear model, from ``coef_`` and ``intercept_`` as they stand."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from linclf import _linclf
from linclf._compat import csr_type
from linclf._dask.dispatch import lazy_on_dask, scores_on_dask
from linclf._estimator import Estimator
from linclf._sparse import check_structure, to_plain_csr
from linclf._threads import thread_count
from linclf._typing import Floats, Matrix, MatrixLike, Reals
from linclf._validation import check_predict_input

if TYPE_CHECKING:
    from linclf._linclf import _LinearOutput

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class LinearModel(Estimator):
    """Base of the models that score a row as ``coef_ @ x + intercept_``.

    ``coef_`` may be one-dimensional or sparse, and ``intercept_`` may be a single number.
    """

    coef_: Matrix
    intercept_: Any
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "coef_" in self.__dict__

    def sparsify(self) -> Self:
        """Store ``coef_`` as a CSR matrix, which saves memory when most of it is zero.

        Returns
        -------
        self : object
            The same estimator.
        """
        check_is_fitted(self, msg="Estimator, %(name)s, must be fitted before sparsifying.")
        self.coef_ = csr_type()(self.coef_)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as a NumPy array, as ``fit`` does. This undoes ``sparsify``.

        Returns
        -------
        self : object
            The same estimator.
        """
        check_is_fitted(self, msg="Estimator, %(name)s, must be fitted before densifying.")
        self.coef_ = to_dense(self.coef_)
        return self

    def _values(self, X: MatrixLike, output: _LinearOutput) -> Reals:
        """Return a row of ``output`` for each row of X; float32 if X and the model both are."""
        X, coef, intercept = self._operands(X)
        values = _linclf.linear_values(X, coef, intercept, output, thread_count())
        if X.dtype == FLOAT32 and np.result_type(X.dtype, coef, self.intercept_) == FLOAT32:
            return values.astype(FLOAT32)
        return values

    def _operands(self, X: MatrixLike) -> tuple[Matrix, Reals, Floats]:
        """Return X, the coefficients and the intercepts in the forms that Rust reads."""
        if "coef_" not in self.__dict__:
            check_is_fitted(self)
        X = check_predict_input(self, X)
        coef = self.coef_
        if not is_plain_coef(coef):
            if sp.issparse(coef):
                X = _sparse_product(X, coef)
                coef = np.identity(X.shape[1], X.dtype)
            else:
                coef = np.atleast_2d(coef)
                coef = np.require(coef, FLOAT32 if coef.dtype == FLOAT32 else FLOAT64, ("C", "A"))
        if coef.shape[1:] != X.shape[1:]:
            raise _shape_mismatch(X, coef)
        if coef.dtype == FLOAT32 and X.dtype == FLOAT64:
            coef = coef.astype(FLOAT64)

        intercept = np.array(self.intercept_, FLOAT64)
        if intercept.shape != coef.shape[:1]:
            if intercept.size != 1:
                raise ValueError(
                    f"intercept_ has shape {intercept.shape}, but coef_ has {len(coef)} rows."
                )
            intercept = intercept.repeat(len(coef))
        return X, coef, intercept


class LinearClassifier(ClassifierMixin, LinearModel):
    """A linear model with one score for two classes, or else one score a class."""

    classes_: NDArray[Any]

    score = scores_on_dask(ClassifierMixin.score)

    @lazy_on_dask
    def decision_function(self, X: MatrixLike) -> Reals:
        """Compute the scores ``X @ coef_.T + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one score, positive for ``classes_[1]``. With more, one a class.
        """
        scores = self._values(X, "scores")
        return scores.ravel() if scores.shape[1] == 1 else scores

    @lazy_on_dask
    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The class with the highest score; the first of them in a tie.
        """
        X, coef, intercept = self._operands(X)
        classes = np.asarray(self.classes_)
        if len(classes) != max(len(coef), 2):
            raise ValueError(f"classes_ has {len(classes)} labels, but coef_ has {len(coef)} rows.")
        return classes[_linclf.linear_labels(X, coef, intercept, thread_count())]


def is_plain_coef(coef: Any) -> bool:
    """Tell whether Rust can read the coefficients in place."""
    if type(coef) is not np.ndarray:
        return False
    flags = coef.flags
    return (
        coef.ndim == 2 and flags.c_contiguous and flags.aligned and coef.dtype in (FLOAT64, FLOAT32)
    )


def to_dense(coef: Any) -> Any:
    """Return sparse coefficients as a new array, and anything else as it is."""
    if not sp.issparse(coef):
        return coef
    if coef.ndim == 2:
        check_structure(coef)
    return coef.toarray()


def _sparse_product(X: Matrix, coef: Any) -> Reals:
    """Return ``X @ coef.T``, after the checks that Rust would make and SciPy does not."""
    coef = to_plain_csr(coef.reshape(1, -1) if coef.ndim == 1 else coef)
    check_structure(coef)
    if sp.issparse(X):
        check_structure(X)
    assert_all_finite(X, input_name="X")
    if coef.shape[1] != X.shape[1]:
        raise _shape_mismatch(X, coef)
    product: Reals = np.ascontiguousarray(to_dense(X @ coef.T))
    return product


def _shape_mismatch(X: Matrix, coef: Any) -> ValueError:
    return ValueError(f"X has {X.shape[1]} features, but coef_ has shape {coef.shape}.")
