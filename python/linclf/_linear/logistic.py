"""Logistic regression."""

from __future__ import annotations

import math
import warnings
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from linclf._compat import DEPRECATED, Hidden, Interval, StrOptions
from linclf._dask.dispatch import lazy_on_dask
from linclf._estimator import guarded_fit, public
from linclf._linear.base import FLOAT32
from linclf._linear.convex import ConvexClassifier, follow, previous_fit, solve, warn_unless_optimal
from linclf._threads import threads_for_jobs
from linclf._typing import Floats, MatrixLike, Reals

if TYPE_CHECKING:
    from linclf._dask.fit import DaskProblem
    from linclf._linclf import _LinearFit
    from linclf._linear.convex import Problem
    from linclf._tasks import Progress

_SOLVERS = {"lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"}


@public
class LogisticRegression(ConvexClassifier):
    """Logistic regression, a drop-in for ``sklearn.linear_model.LogisticRegression``.

    Minimises ``C * sum(weight * log_loss) + (1 - l1_ratio) * |w|^2 / 2 + l1_ratio * |w|_1``. With
    more than two classes the loss is multinomial (softmax). The fit reaches the optimum however
    the features are scaled, or else warns.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet"} or None, default="deprecated"
        Another way to choose the penalty. "l2" and "l1" override ``l1_ratio``, "elasticnet" uses
        it, and None overrides ``C`` too. The default, which is scikit-learn's marker for "not
        given", leaves the choice to those two. Every value is supported.

    C : float, default=1.0
        Factor on the loss: smaller values penalise more. Positive; ``np.inf`` is no penalty.

    l1_ratio : float, default=0.0
        Share of L1 in the penalty, from 0 (pure L2) to 1 (pure L1).

    dual : bool, default=False
        Ignored: linclf picks the method.

    tol : float, default=1e-4
        The fit may stop once its objective is within this fraction of the optimum. Small problems
        go on to about ``tol ** 2``, which makes their coefficients accurate to about ``tol``.

    fit_intercept : bool, default=True
        Whether to add an intercept to the scores.

    intercept_scaling : float, default=1
        With ``solver="liblinear"``, the intercept is penalised as if it came from a column of this
        value, so larger values penalise it less. Ignored otherwise.

    class_weight : dict or "balanced", default=None
        Non-negative factor on the weight of each class's rows, as ``{label: factor}``. "balanced"
        gives every class the same total weight.

    random_state : int, RandomState instance or None, default=None
        Ignored: the fit is deterministic.

    solver : {"lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"}, default="lbfgs"
        linclf picks the method, and any penalty works with any name. Only "liblinear" changes the
        result: it penalises the intercept, and takes two classes only.

    max_iter : int, default=100
        Limit on iterations. Each is one Newton step or one cycle of quasi-Newton steps.

    verbose : int, default=0
        If true, show a progress bar with the iterations, and the relative gap to the optimum
        against ``tol``.

    warm_start : bool, default=False
        Whether ``fit`` starts from the current ``coef_`` and ``intercept_``. Ignored with
        ``solver="liblinear"``.

    n_jobs : int, default=None
        Number of threads for ``fit``. None is every allowed thread, -1 every core, -2 all but one.
        The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        Weights of the features: one row for two classes, else one a class. float32 if X was,
        unless ``solver="liblinear"``.

    intercept_ : ndarray of shape (1,) or (n_classes,)
        Constant terms of the scores. Zeros without ``fit_intercept``, or then the number 0.0 with
        ``solver="liblinear"``.

    n_iter_ : ndarray of shape (1,)
        Number of iterations taken.

    n_features_in_ : int
        Number of columns seen in ``fit``.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    See Also
    --------
    LinearSVC : A linear classifier with a hinge loss.
    SGDClassifier : With ``loss="log_loss"``, logistic regression that learns from a stream.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from linclf import LogisticRegression
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LogisticRegression().fit(X, y)
    >>> model.predict(X[[0, 50, 100]]).tolist()
    [0, 1, 2]
    >>> model.predict_proba(X[:1]).round(2).tolist()
    [[0.98, 0.02, 0.0]]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **ConvexClassifier._parameter_constraints,
        "penalty": [StrOptions({"l1", "l2", "elasticnet"}), None, Hidden(StrOptions({DEPRECATED}))],
        "C": [Interval(Real, 0, None, closed="right")],
        "l1_ratio": [Interval(Real, 0, 1, closed="both"), None],
        "dual": ["boolean"],
        "tol": [Interval(Real, 0, None, closed="left")],
        "solver": [StrOptions(_SOLVERS)],
        "warm_start": ["boolean"],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        penalty: str | None = DEPRECATED,
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: bool | int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.solver != "liblinear"
        return tags

    @guarded_fit
    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients that minimise the objective.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. Contiguous arrays and CSR matrices of float32 or float64 are read in
            place. A Dask array or data frame stays on its workers, unless the penalty has L1.

        y : array-like of shape (n_samples,)
            Class labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row. A weight of k equals k copies of the row.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        C, l1_ratio = self._resolve_penalty()
        problem = self._any_problem(X, y, sample_weight)
        self._check_solver()
        liblinear, shape = self.solver == "liblinear", self._coef_shape()
        start = None if liblinear else previous_fit(self, shape)
        threads = threads_for_jobs(self.n_jobs)
        (fit,) = self._solve(problem, [C], l1_ratio, start, threads, follow(self, shape))

        self.coef_, self.intercept_ = fit["coef"], fit["intercept"]
        if liblinear and not self.fit_intercept:
            self.intercept_ = 0.0
        elif not liblinear and problem.dtype == FLOAT32:
            self.coef_, self.intercept_ = (
                self.coef_.astype(FLOAT32),
                self.intercept_.astype(FLOAT32),
            )
        self.n_iter_ = np.array([fit["n_iter"]], np.int32)
        warn_unless_optimal(self, fit)
        return self

    @lazy_on_dask
    def predict_proba(self, X: MatrixLike) -> Reals:
        """Estimate the probability of each class: the sigmoid of one score, or the softmax of many.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``, and each row sums to 1.
        """
        return self._values(X, "softmax")

    @lazy_on_dask
    def predict_log_proba(self, X: MatrixLike) -> Reals:
        """Estimate the log-probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            Natural logarithms, in the order of ``classes_``. They stay finite where the
            probabilities underflow to 0.
        """
        return self._values(X, "log_softmax")

    def _max_subtasks(self) -> int | None:
        return max(int(self.max_iter), 1) + 1

    def _instead_of_dask(self) -> str | None:
        mixed = self.penalty in (DEPRECATED, "elasticnet") and self.l1_ratio
        if (self.penalty == "l1" or mixed) and math.isfinite(self.C):
            return (
                "an L1 penalty is not distributed. Use L2 (l1_ratio=0), or "
                "SGDClassifier.partial_fit on one block at a time."
            )
        return None

    def _solve(
        self,
        problem: Problem | DaskProblem,
        cs: list[float],
        l1_ratio: float,
        start: tuple[Floats, Floats] | None,
        threads: int,
        progress: Progress,
    ) -> list[_LinearFit]:
        return solve(
            self,
            problem,
            "logistic" if len(self.classes_) == 2 else "multinomial",
            cs,
            l1_ratio=l1_ratio,
            intercept_scaling=self.intercept_scaling if self.solver == "liblinear" else math.inf,
            start=start,
            progress=progress,
            threads=threads,
        )

    def _check_solver(self) -> None:
        if self.solver == "liblinear" and len(self.classes_) > 2:
            raise ValueError(
                "Only binary classification is supported. The 'liblinear' solver does not support "
                "multiclass classification: leave solver at its default for a multinomial model, "
                "or use OneVsRestClassifier."
            )

    def _resolve_penalty(self) -> tuple[float, float]:
        """Return the C and the l1_ratio that either spelling of the penalty stands for."""
        penalty, given = self.penalty, self.l1_ratio
        if penalty == "elasticnet" and given is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        if penalty in (DEPRECATED, "elasticnet"):
            return self.C, given or 0.0

        l1_ratio = 1.0 if penalty == "l1" else 0.0
        if given and given != l1_ratio:
            warnings.warn(
                "l1_ratio parameter is only used when penalty is 'elasticnet'. "
                f"Got (penalty={penalty}), which overrides l1_ratio={given}.",
                stacklevel=4,
            )
        if penalty is None and self.C not in (1.0, math.inf):
            warnings.warn(
                "Setting penalty=None will ignore the C and l1_ratio parameters.", stacklevel=4
            )
        return (math.inf if penalty is None else self.C), l1_ratio
