"""Linear classification by stochastic gradient descent."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from linclf._compat import Interval, StrOptions
from linclf._dask.dispatch import lazy_on_dask
from linclf._estimator import only_if, public
from linclf._linear.online import OnlineClassifier
from linclf._typing import MatrixLike, Reals

_LOSSES = {
    "hinge",
    "log_loss",
    "modified_huber",
    "squared_hinge",
    "perceptron",
    "squared_error",
    "huber",
    "epsilon_insensitive",
    "squared_epsilon_insensitive",
}
_LEARNING_RATES = {"constant", "optimal", "invscaling", "adaptive", "pa1", "pa2"}


def _require_probability(model: Any) -> bool:
    if model.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(f"probability estimates are not available for loss={model.loss!r}")
    return True


@public
class SGDClassifier(OnlineClassifier):
    """Linear classifier fitted by SGD, a drop-in for ``sklearn.linear_model.SGDClassifier``.

    Minimises ``mean(loss) + alpha * penalty`` by a gradient step on one row at a time. With more
    than two classes it fits each against the rest. Scale the features first: a run that diverges
    ends with a ``ConvergenceWarning``.

    Parameters
    ----------
    loss : str, default="hinge"
        The loss of a row with score ``f`` and label ``y`` of -1 or 1:

        - "hinge": ``max(0, 1 - y * f)``, a linear SVM.
        - "log_loss": ``log(1 + exp(-y * f))``, logistic regression. Gives probabilities.
        - "modified_huber": "squared_hinge", but linear below ``y * f = -1``. Gives probabilities.
        - "squared_hinge": the square of "hinge".
        - "perceptron": ``max(0, -y * f)``.
        - "squared_error": ``(y - f)**2 / 2``.
        - "huber": "squared_error", but linear beyond ``|y - f| = epsilon``.
        - "epsilon_insensitive": ``max(0, |y - f| - epsilon)``.
        - "squared_epsilon_insensitive": the square of "epsilon_insensitive".

    penalty : {"l2", "l1", "elasticnet"} or None, default="l2"
        "l2" is ``|w|**2 / 2``; "l1" is ``sum(|w|)``, which drives coefficients to zero;
        "elasticnet" mixes the two. The intercept is never penalised.

    alpha : float, default=0.0001
        Factor on the penalty. Must not be negative.

    l1_ratio : float, default=0.15
        Share of "l1" in the "elasticnet" penalty, from 0 to 1. Other penalties ignore it.

    fit_intercept : bool, default=True
        Whether to learn an intercept. On sparse input its steps are multiplied by 0.01.

    max_iter : int, default=1000
        Most epochs (passes over the rows) in ``fit``. ``partial_fit`` always runs one.

    tol : float or None, default=1e-3
        An epoch stalls if it fails to improve by this much on the best objective so far, or on
        the best validation accuracy with ``early_stopping``. None runs all ``max_iter`` epochs.

    shuffle : bool, default=True
        Whether to reorder the rows before each epoch.

    verbose : int, default=0
        If true, show a progress bar with the epochs, summed over one-vs-rest problems, and the mean
        loss.

    epsilon : float, default=0.1
        Threshold of the "huber" loss and the two epsilon-insensitive ones.

    n_jobs : int or None, default=None
        Most threads over which to spread the classes. None is every core that
        ``OMP_NUM_THREADS`` and threadpoolctl allow; -1 is every core, -2 all but one, and so on.
        The result does not depend on it.

    random_state : int, RandomState instance or None, default=None
        Seeds the shuffle and the validation split. The same value gives the same order of rows
        as in scikit-learn.

    learning_rate : str, default="optimal"
        The size of step number ``t``:

        - "constant": ``eta0``.
        - "optimal": ``1 / (alpha * (t0 + t - 1))``, with ``t0`` set from ``alpha`` and the loss.
          Needs a positive ``alpha``.
        - "invscaling": ``eta0 / t**power_t``.
        - "adaptive": starts at ``eta0`` and, while above 1e-6, is divided by 5 where the fit
          would otherwise stop.
        - "pa1": ``min(eta0, loss / |x|**2)``, passive-aggressive. For the "hinge" loss only.
        - "pa2": ``loss / (|x|**2 + 1 / (2 * eta0))``, likewise.

    eta0 : float, default=0.01
        Scale of every learning rate but "optimal". Must be positive.

    power_t : float, default=0.5
        Exponent of the "invscaling" rate. Negative values are deprecated.

    early_stopping : bool, default=False
        Whether to hold out a stratified sample of the rows, and stop on its accuracy.

    validation_fraction : float, default=0.1
        Share of the rows that ``early_stopping`` holds out, strictly between 0 and 1.

    n_iter_no_change : int, default=5
        The fit stops after this many stalled epochs in a row.

    class_weight : dict or "balanced", default=None
        Factor on the steps of each class, 1 where none is given. "balanced" is
        ``n_samples / (n_classes * np.bincount(y))``. With more than two classes, a weight applies
        only in that class's own problem.

    warm_start : bool, default=False
        Whether ``fit`` starts from the current coefficients. ``t_`` restarts either way.

    average : bool or int, default=False
        Whether ``coef_`` and ``intercept_`` are the mean of the models after each step. An
        integer is the step at which the mean starts.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.

    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        Weights of the features: one row for two classes, or else one a class. They are float32
        if the training X was.

    intercept_ : ndarray of shape (1,) or (n_classes,)
        Constant term of each score.

    n_iter_ : int
        Epochs run in the last call, by the class that needed the most.

    t_ : float
        Number of the next step: 1 plus ``n_iter_ * n_samples``, summed over the last ``fit`` and
        each ``partial_fit`` since.

    n_features_in_ : int
        Number of columns seen in ``fit``.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    See Also
    --------
    Perceptron : The same loop, with the perceptron's loss and a constant rate.
    SVC : The hinge loss with a kernel, solved to its optimum.

    Examples
    --------
    >>> from linclf import SGDClassifier
    >>> X, y = [[-2, -1], [-1, -1], [1, 1], [2, 1]], ["low", "low", "high", "high"]
    >>> model = SGDClassifier(loss="log_loss", random_state=0).fit(X, y)
    >>> model.predict([[-1, -2], [2, 2]]).tolist()
    ['low', 'high']
    >>> model.partial_fit([[3, 1]], ["high"]).predict_proba([[2, 2]]).round(2).tolist()
    [[1.0, 0.0]]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **OnlineClassifier._parameter_constraints,
        "loss": [StrOptions(_LOSSES)],
        "l1_ratio": [Interval(Real, 0, 1, closed="both"), None],
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "learning_rate": [StrOptions(_LEARNING_RATES)],
        "power_t": [Interval(Real, None, None, closed="neither")],
        "average": [Interval(Integral, 0, None, closed="neither"), "boolean"],
    }

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: bool | int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        learning_rate: str = "optimal",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.average = average

    @only_if(_require_probability)
    @lazy_on_dask
    def predict_proba(self, X: MatrixLike) -> Reals:
        """Estimate the probability of each class. Needs the "log_loss" or "modified_huber" loss.

        A score ``f`` becomes ``1 / (1 + exp(-f))`` or ``(clip(f, -1, 1) + 1) / 2`` respectively.
        With more than two classes, these are then divided by their sum.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``, and each row sums to 1.
        """
        return self._values(X, "ovr_logistic" if self.loss == "log_loss" else "modified_huber")

    @only_if(_require_probability)
    @lazy_on_dask
    def predict_log_proba(self, X: MatrixLike) -> Reals:
        """Estimate the log-probability of each class, for the losses of ``predict_proba``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            Natural logarithms, in the order of ``classes_``. Finite with "log_loss"; with
            "modified_huber", ``-inf`` where the probability is exactly 0.
        """
        if self.loss == "log_loss":
            return self._values(X, "log_ovr_logistic")
        with np.errstate(divide="ignore"):
            return np.log(self._values(X, "modified_huber"))
