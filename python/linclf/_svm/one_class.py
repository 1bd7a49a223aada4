"""One-class support vector machine."""

from __future__ import annotations

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from linclf._compat import Interval, num_samples
from linclf._dask.dispatch import lazy_on_dask
from linclf._estimator import guarded_fit, public
from linclf._svm.base import NO_SIGMOIDS, KernelFunction, KernelSVM
from linclf._typing import Floats, MatrixLike


@public
class OneClassSVM(OutlierMixin, KernelSVM):
    """Outlier detector, a drop-in for ``sklearn.svm.OneClassSVM``.

    Separates the training rows from the origin of the kernel's feature space by the widest
    margin that leaves at most a share ``nu`` of them on the origin's side.

    Parameters
    ----------
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"} or callable, default="rbf"
        The similarity between two rows ``x`` and ``z``:

        - "linear": ``x @ z``
        - "poly": ``(gamma * x @ z + coef0) ** degree``
        - "rbf": ``exp(-gamma * |x - z|**2)``
        - "sigmoid": ``tanh(gamma * x @ z + coef0)``
        - "precomputed": X holds kernel values, with a column for each training row.
        - callable: ``kernel(A, B)`` returns the matrix of values between the rows of A and B.

    degree : int, default=3
        Exponent of the "poly" kernel. Must not be negative.

    gamma : {"scale", "auto"} or float, default="scale"
        Scale of the "rbf", "poly" and "sigmoid" kernels. "scale" is
        ``1 / (n_features * X.var())``, with the variance taken under the sample weights;
        "auto" is ``1 / n_features``. A number must not be negative.

    coef0 : float, default=0.0
        Constant term of the "poly" and "sigmoid" kernels.

    tol : float, default=1e-3
        The solver stops when the largest violation of the KKT conditions is below this.

    nu : float, default=0.5
        In (0, 1]. At most this share of the training weight lies outside the boundary, and at
        least this share is on support vectors.

    shrinking : bool, default=True
        Whether to set aside, while solving, rows that seem settled. It changes the speed, not
        the optimum.

    cache_size : float, default=200
        Most memory to spend on cached kernel values, in MB.

    verbose : bool or int, default=False
        If true, show a progress bar with the KKT violation against ``tol``.

    max_iter : int, default=-1
        Most solver steps, or -1 for no limit.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        Row numbers of the support vectors in the training X.

    support_vectors_ : {ndarray, sparse matrix} of shape (n_SV, n_features)
        The support vectors, as float64; sparse after a sparse fit. Empty with a precomputed or
        callable kernel.

    n_support_ : ndarray of shape (1,)
        Number of support vectors.

    dual_coef_ : {ndarray, sparse matrix} of shape (1, n_SV)
        Coefficient of each support vector. Sparse after a sparse fit.

    coef_ : {ndarray, sparse matrix} of shape (1, n_features)
        Read-only weights of the features. Present only with the linear kernel.

    intercept_ : ndarray of shape (1,)
        Constant term of the decision function.

    offset_ : ndarray of shape (1,)
        Minus ``intercept_``: the value of ``score_samples`` on the boundary.

    n_iter_ : int
        Solver steps taken.

    fit_status_ : int
        0 if the solver converged; 1 if it stopped early, with a ``ConvergenceWarning``.

    n_features_in_ : int
        Number of columns seen in ``fit``. Absent with a callable kernel.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    shape_fit_ : tuple of int
        Shape of the training X.

    See Also
    --------
    NuSVC : The same bound, for labelled classes.

    Examples
    --------
    >>> import numpy as np
    >>> from linclf import OneClassSVM
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> OneClassSVM(nu=0.2, gamma=0.1).fit(X).predict([[0, 0], [5, 5]]).tolist()
    [1, -1]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelSVM._parameter_constraints,
        "nu": [Interval(Real, 0, 1, closed="right")],
    }

    def __init__(
        self,
        *,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    @guarded_fit
    def fit(self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the boundary. If this raises, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows; with ``kernel="precomputed"``, their square kernel matrix.

        y : object, default=None
            Ignored.

        sample_weight : array-like of shape (n_samples,), default=None
            Factor on the loss of each row. A weight of k equals k copies of the row, and a
            negative weight counts as zero.

        Returns
        -------
        self : OneClassSVM
            The fitted estimator.
        """
        X, _, weights = self._prepare_fit(X, np.ones(num_samples(X)), sample_weight)
        self._solve(X, {"nu": float(self.nu)}, weights, self._resolve_kernel(X, weights))
        self.offset_ = -self.intercept_
        return self

    @lazy_on_dask
    def decision_function(self, X: MatrixLike) -> Floats:
        """Compute the decision value of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Positive inside the boundary, negative outside.
        """
        self._check_fitted()
        return self._evaluate(X, "pairs", NO_SIGMOIDS, NO_SIGMOIDS).ravel()

    @lazy_on_dask
    def score_samples(self, X: MatrixLike) -> Floats:
        """Compute the decision value of each row without its constant term.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            ``decision_function(X) + offset_``; lower for a more unusual row.
        """
        return self.decision_function(X) + self.offset_

    @lazy_on_dask
    def predict(self, X: MatrixLike) -> NDArray[np.intp]:
        """Tell inliers from outliers.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            1 where the decision value is above 0, and -1 elsewhere.
        """
        return np.where(self.decision_function(X) > 0, 1, -1)
