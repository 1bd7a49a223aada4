"""Epsilon-support vector regression."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

from linclf._compat import Interval
from linclf._estimator import public
from linclf._svm.base import KernelFunction
from linclf._svm.regressor import KernelRegressor

if TYPE_CHECKING:
    from linclf._linclf import _Formulation


@public
class SVR(KernelRegressor):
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
        If true, show a progress bar with the KKT violation against ``tol``.

    max_iter : int, default=-1
        Most solver steps, or -1 for no limit.

    warm_start : bool, default=False
        Whether ``fit`` starts from the current dual coefficients, matched by row number. It
        saves time after a small change of the parameters. The optimum is the same, unless the
        kernel is indefinite, as "sigmoid" can be.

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
    NuSVR : Finds ``epsilon`` from a bound on the share of errors.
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
        **KernelRegressor._parameter_constraints,
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "warm_start": ["boolean"],
    }

    warm_start = False  # for pickles older than the parameter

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
        warm_start: bool = False,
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
        self.warm_start = warm_start

    def _margin(self) -> _Formulation:
        return {"epsilon": float(self.epsilon)}
