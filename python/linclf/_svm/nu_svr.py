"""Nu-support vector regression."""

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
class NuSVR(KernelRegressor):
    """Nu-support vector regressor, a drop-in for ``sklearn.svm.NuSVR``.

    Minimises ``|w|**2 / 2 + C * sum(nu * epsilon + max(0, |y - f(x)| - epsilon))`` in the
    kernel's feature space, over ``epsilon`` too.

    Parameters
    ----------
    nu : float, default=0.5
        In (0, 1]. At most this share of the weight has an error above ``epsilon``, and at least
        this share is on support vectors.

    C : float, default=1.0
        Cost of each unit of loss, against half the squared norm of the weights. A larger value
        fits the training rows more closely. Must be positive.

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

    shrinking : bool, default=True
        Whether to set aside, while solving, rows that seem settled. It changes the speed, not
        the optimum.

    tol : float, default=1e-3
        The solver stops when the largest violation of the KKT conditions is below this.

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
    SVR : The same models, with ``epsilon`` given.

    Examples
    --------
    >>> import numpy as np
    >>> from linclf import NuSVR
    >>> x = np.linspace(0, 6, 100)
    >>> model = NuSVR(C=10).fit(x[:, None], np.sin(x))
    >>> model.predict([[np.pi / 6], [np.pi / 2]]).round(1).tolist()
    [0.5, 1.0]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelRegressor._parameter_constraints,
        "nu": [Interval(Real, 0, 1, closed="right")],
    }

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _margin(self) -> _Formulation:
        return {"nu": float(self.nu)}
