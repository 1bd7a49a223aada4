"""C-support vector classification."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from linclf._compat import Interval
from linclf._estimator import public
from linclf._svm.base import KernelFunction
from linclf._svm.classifier import KernelClassifier

if TYPE_CHECKING:
    from linclf._linclf import _Formulation


@public
class SVC(KernelClassifier):
    """Support vector classifier, a drop-in for ``sklearn.svm.SVC``.

    Minimises ``|w|**2 / 2 + C * sum(max(0, 1 - y * f(x)))`` in the kernel's feature space. With
    more than two classes it fits one model for each pair, and the pairs vote.

    Parameters
    ----------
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

    probability : bool, default=False
        Whether to fit ``predict_proba``, by Platt scaling on five internal folds. This takes
        several times as long, and the likeliest class may differ from that of ``predict``.

    tol : float, default=1e-3
        The solver stops when the largest violation of the KKT conditions is below this.

    cache_size : float, default=200
        Most memory to spend on cached kernel values, in MB.

    class_weight : dict or "balanced", default=None
        Factor on ``C`` for each class, 1 where none is given. "balanced" gives every class the
        same total sample weight.

    verbose : bool or int, default=False
        If true, show a progress bar with the class pairs finished, and the KKT violation against
        ``tol``.

    max_iter : int, default=-1
        Most solver steps for each pair of classes, or -1 for no limit.

    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With more than two classes, whether ``decision_function`` has a column for each class or
        for each pair. Training is one-vs-one either way.

    break_ties : bool, default=False
        Whether ``predict`` settles a tied vote by the decision values, instead of taking the
        first tied class. Needs ``decision_function_shape="ovr"``.

    random_state : int, RandomState instance or None, default=None
        Seeds the folds of ``probability=True``. Nothing else is random.

    warm_start : bool, default=False
        Whether ``fit`` starts from the current dual coefficients, matched by row number. It
        saves time after a small change of the parameters. The optimum is the same, unless the
        kernel is indefinite, as "sigmoid" can be.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels. Pairs are ordered (0, 1), (0, 2), ..., (1, 2), ..., and there
        are ``n_pairs = n_classes * (n_classes - 1) / 2`` of them.

    class_weight_ : ndarray of shape (n_classes,)
        The factor on ``C`` of each class.

    support_ : ndarray of shape (n_SV,)
        Row numbers of the support vectors in the training X, grouped by class.

    support_vectors_ : {ndarray, sparse matrix} of shape (n_SV, n_features)
        The support vectors, as float64; sparse after a sparse fit. Empty with a precomputed or
        callable kernel.

    n_support_ : ndarray of shape (n_classes,)
        Number of support vectors in each class.

    dual_coef_ : {ndarray, sparse matrix} of shape (n_classes - 1, n_SV)
        Signed coefficient of each support vector against each other class, in order. Sparse
        after a sparse fit.

    coef_ : {ndarray, sparse matrix} of shape (n_pairs, n_features)
        Read-only weights of the features. Present only with the linear kernel.

    intercept_ : ndarray of shape (n_pairs,)
        Constant term of each pair's decision function.

    probA_ : ndarray of shape (n_pairs,)
        Slope of each pair's Platt sigmoid. Empty unless ``probability=True``.

    probB_ : ndarray of shape (n_pairs,)
        Offset of each pair's Platt sigmoid. Empty unless ``probability=True``.

    n_iter_ : ndarray of shape (n_pairs,)
        Solver steps taken for each pair.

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
    SVCCV : Chooses ``C`` and ``gamma`` by cross-validation.
    NuSVC : Bounds the share of margin errors instead of pricing them.
    SVR : The same kernels, for regression.

    Examples
    --------
    >>> from linclf import SVC
    >>> X = [[0, 0], [1, 1], [0, 1], [1, 0]]
    >>> model = SVC(C=10).fit(X, ["same", "same", "differ", "differ"])
    >>> model.predict([[0.9, 0.8], [0.1, 0.9]]).tolist()
    ['same', 'differ']
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelClassifier._parameter_constraints,
        "C": [Interval(Real, 0, None, closed="right")],
        "warm_start": ["boolean"],
    }

    warm_start = False  # for pickles older than the parameter

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.warm_start = warm_start

    def _margin(self) -> _Formulation:
        return {"cs": [float(self.C)]}
