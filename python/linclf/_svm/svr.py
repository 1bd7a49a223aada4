"""Epsilon-support vector regression."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from linclf import _linclf
from linclf._compat import Interval
from linclf._estimator import guarded_fit, public
from linclf._svm.base import KernelFunction, KernelSVM
from linclf._targets import encode_real_targets
from linclf._threads import thread_count
from linclf._typing import Floats, MatrixLike

_NO_SIGMOIDS = np.empty(0)


@public
class SVR(RegressorMixin, KernelSVM):
    """Support vector regressor, a drop-in for ``sklearn.svm.SVR``.

    Minimises ``|w|**2 / 2 + C * sum(max(0, |y - f(x)| - epsilon))`` in the kernel's feature space.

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

    C : float, default=1.0
        Cost of each unit of loss, against half the squared norm of the weights. A larger value
        fits the training rows more closely. Must be positive.

    epsilon : float, default=0.1
        Errors up to this size cost nothing. In the units of y; must not be negative.

    shrinking : bool, default=True
        Whether to set aside, while solving, rows that seem settled. It changes the speed, not
        the optimum.

    cache_size : float, default=200
        Most memory to spend on cached kernel values, in MB.

    verbose : bool or int, default=False
        Accepted for compatibility; nothing is printed.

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
        Signed coefficient of each support vector. Sparse after a sparse fit.

    coef_ : {ndarray, sparse matrix} of shape (1, n_features)
        Read-only weights of the features. Present only with the linear kernel.

    intercept_ : ndarray of shape (1,)
        Constant term of the prediction.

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
    SVC : The same kernels, for classification.

    Examples
    --------
    >>> import numpy as np
    >>> from linclf import SVR
    >>> x = np.linspace(0, 6, 100)
    >>> model = SVR(C=10, epsilon=0.01).fit(x[:, None], np.sin(x))
    >>> model.predict([[np.pi / 6], [np.pi / 2]]).round(1).tolist()
    [0.5, 1.0]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelSVM._parameter_constraints,
        "C": [Interval(Real, 0, None, closed="right")],
        "epsilon": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        *,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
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
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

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
        self : SVR
            The fitted estimator.
        """
        X, y, weights = self._prepare_fit(X, y, sample_weight)
        targets = encode_real_targets(y)
        kernel = self._resolve_kernel(X, weights)
        solution = _linclf.fit_svr(
            X,
            targets,
            weights,
            float(self.C),
            float(self.epsilon),
            kernel,
            self._settings(),
            thread_count(),
        )
        self.n_iter_ = int(solution["n_iter"][0])
        self._store(X, kernel, solution)
        return self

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
        return self._evaluate(X, "pairs", _NO_SIGMOIDS, _NO_SIGMOIDS).ravel()
