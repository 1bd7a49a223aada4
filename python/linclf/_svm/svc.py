"""C-support vector classification."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from linclf import _linclf
from linclf._compat import Hidden, Interval, StrOptions
from linclf._estimator import guarded_fit, only_if, public
from linclf._svm.base import ALTERED, KernelFunction, KernelSVM
from linclf._targets import encode_classes
from linclf._threads import thread_count
from linclf._typing import Floats, MatrixLike
from linclf._weights import class_weights

if TYPE_CHECKING:
    from linclf._linclf import _Output

# scikit-learn 1.9's default for `probability`. It means False, and arrives with get_params().
_PROBABILITY_UNSET = "deprecated"


def _wants_probability(model: Any) -> bool:
    return bool(model.probability) and model.probability != _PROBABILITY_UNSET


def _require_probability(model: Any) -> bool:
    if not _wants_probability(model):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@public
class SVC(ClassifierMixin, KernelSVM):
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
        Accepted for compatibility; nothing is printed.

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
        **KernelSVM._parameter_constraints,
        "C": [Interval(Real, 0, None, closed="right")],
        "probability": ["boolean", Hidden(StrOptions({_PROBABILITY_UNSET}))],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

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

    @guarded_fit
    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier. If this raises, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows; with ``kernel="precomputed"``, their square kernel matrix.

        y : array-like of shape (n_samples,)
            Class labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Factor on ``C`` for each row. A weight of k equals k copies of the row, and a
            negative weight counts as zero.

        Returns
        -------
        self : SVC
            The fitted estimator.
        """
        X, y, weights = self._prepare_fit(X, y, sample_weight)
        self.classes_, labels = encode_classes(y)
        n_classes = len(self.classes_)
        if n_classes < 2:
            raise ValueError(
                f"The number of classes has to be greater than one; got {n_classes} class"
            )
        kernel = self._resolve_kernel(X, weights)
        self.class_weight_ = class_weights(self.class_weight, self.classes_, labels, weights)
        if self.class_weight is not None:
            weights = weights * np.maximum(self.class_weight_, 0.0)[labels]

        solution = _linclf.fit_svc(
            X,
            labels,
            n_classes,
            weights,
            float(self.C),
            kernel,
            self._settings(),
            self._probability_seed(),
            thread_count(),
        )
        self.n_iter_ = solution["n_iter"]
        self.probA_ = solution["prob_a"]
        self.probB_ = solution["prob_b"]
        self._store(X, kernel, solution)
        return self

    def decision_function(self, X: MatrixLike) -> Floats:
        """Compute the decision values of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, one score, positive for ``classes_[1]``. With more, "ovr" gives
            each class's votes plus a confidence within 1/3 of zero, and "ovo" gives each pair's
            score, positive for its first class.
        """
        self._check_fitted()
        if len(self.classes_) == 2:
            return self._scores(X, "pairs").ravel()
        return self._scores(X, "ovr" if self.decision_function_shape == "ovr" else "pairs")

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """Predict the class of each row from the decision values.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The class with the most votes.
        """
        self._check_fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(self.classes_) > 2:
            winners = self._scores(X, "ovr").argmax(axis=1)
        else:
            winners = self._scores(X, "vote").ravel().astype(np.intp)
        predictions: NDArray[Any] = self.classes_[winners]
        return predictions

    @only_if(_require_probability)
    def predict_proba(self, X: MatrixLike) -> Floats:
        """Estimate the probability of each class. Needs ``probability=True``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``, and each row sums to 1.
        """
        self._check_fitted()
        if len(self.probA_) == 0:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._scores(X, "proba")

    @only_if(_require_probability)
    def predict_log_proba(self, X: MatrixLike) -> Floats:
        """Estimate the log-probability of each class. Needs ``probability=True``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            Natural logarithms, in the order of ``classes_``.
        """
        return np.log(self.predict_proba(X))

    def _probability_seed(self) -> int | None:
        if not _wants_probability(self):
            return None
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

    def _scores(self, X: MatrixLike, output: _Output) -> Floats:
        if len(self.classes_) != len(self.n_support_):
            raise ValueError(f"{ALTERED}: classes_ and n_support_ differ in length")
        return self._evaluate(X, output, self.probA_, self.probB_)
