"""What the kernel regressors share."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from linclf._compat import Interval
from linclf._dask.dispatch import lazy_on_dask, scores_on_dask
from linclf._estimator import guarded_fit
from linclf._svm.base import NO_SIGMOIDS, KernelSVM
from linclf._targets import encode_real_targets
from linclf._typing import Floats, MatrixLike

if TYPE_CHECKING:
    from linclf._linclf import _Formulation


class KernelRegressor(RegressorMixin, KernelSVM):
    """Base of the regressors whose loss is zero within a tube around the prediction."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelSVM._parameter_constraints,
        "C": [Interval(Real, 0, None, closed="right")],
    }

    C: float

    score = scores_on_dask(RegressorMixin.score)

    @guarded_fit
    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the regressor. If this raises, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows; with ``kernel="precomputed"``, their square kernel matrix.

        y : array-like of shape (n_samples,)
            Target values.

        sample_weight : array-like of shape (n_samples,), default=None
            Factor on ``C`` for each row. A weight of k equals k copies of the row, and a
            negative weight counts as zero.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X, y, weights = self._prepare_fit(X, y, sample_weight)
        formulation = {**self._margin(), "targets": encode_real_targets(y), "c": float(self.C)}
        self._solve(X, formulation, weights, self._resolve_kernel(X, weights))
        return self

    @lazy_on_dask
    def predict(self, X: MatrixLike) -> Floats:
        """Predict the target of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The predicted values.
        """
        self._check_fitted()
        return self._evaluate(X, "pairs", NO_SIGMOIDS, NO_SIGMOIDS).ravel()

    def _margin(self) -> _Formulation:
        """Return the key of the formulation that sets the width of the tube."""
        raise NotImplementedError
