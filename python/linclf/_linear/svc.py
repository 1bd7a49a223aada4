"""Linear support vector classification."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from linclf._compat import Interval, StrOptions
from linclf._estimator import guarded_fit, public
from linclf._linear.convex import ConvexClassifier, follow, previous_fit, solve, warn_unless_optimal
from linclf._threads import thread_count
from linclf._typing import MatrixLike

if TYPE_CHECKING:
    from linclf._linclf import _ConvexLoss

# The Crammer-Singer optimum for two classes is two opposite rows, whose difference is coef_.
_HALVES = np.array([-0.5, 0.5])


@public
class LinearSVC(ConvexClassifier):
    """Linear support vector classifier, a drop-in for ``sklearn.svm.LinearSVC``.

    Minimises ``C * sum(weight * loss) + penalty``. Unlike ``SVC(kernel="linear")``, it squares
    the hinge by default, penalises the intercept, and fits each class against the rest. The fit
    reaches the optimum however the features are scaled, or else warns.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ``|w|^2 / 2``, or ``|w|_1``, which sets some coefficients to zero and needs the squared
        hinge.

    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The hinge is ``max(0, 1 - margin)``.

    dual : "auto" or bool, default="auto"
        Ignored: linclf picks the method.

    tol : float, default=1e-4
        The fit may stop once its objective is within this fraction of the optimum. Small problems
        go on to about ``tol ** 2``, which makes their coefficients accurate to about ``tol``.

    C : float, default=1.0
        Factor on the loss: smaller values penalise more. Positive and finite.

    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        "ovr" fits each class against the rest. "crammer_singer" fits all together, with a hinge
        on the margin over the best wrong class and an L2 penalty; it ignores ``loss`` and
        ``penalty``.

    fit_intercept : bool, default=True
        Whether to add an intercept to the scores.

    intercept_scaling : float, default=1
        The intercept is penalised as if it came from a column of this value, so larger values
        penalise it less.

    class_weight : dict or "balanced", default=None
        Non-negative factor on the weight of each class's rows, as ``{label: factor}``. "balanced"
        makes it inverse to the class's total weight. Against the rest, a class's factor applies
        in that class's own problem only.

    verbose : int, default=0
        If true, show a progress bar with the iterations, and the relative gap to the optimum
        against ``tol``.

    random_state : int, RandomState instance or None, default=None
        Ignored: the fit is deterministic.

    max_iter : int, default=1000
        Limit on iterations. Each is one Newton step or one cycle of cheaper steps.

    warm_start : bool, default=False
        Whether ``fit`` starts from the current ``coef_`` and ``intercept_``. scikit-learn's
        estimator does not have this parameter.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        Weights of the features, in float64: one row for two classes, else one a class.

    intercept_ : ndarray of shape (1,) or (n_classes,)
        Constant terms of the scores; the number 0.0 without ``fit_intercept``.

    n_iter_ : int
        Most iterations that any class's problem took.

    n_features_in_ : int
        Number of columns seen in ``fit``.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    See Also
    --------
    SVC : The hinge loss with a kernel and a free intercept.
    LogisticRegression : A linear classifier that estimates probabilities.

    Examples
    --------
    >>> from linclf import LinearSVC
    >>> X, y = [[-2, -1], [-1, -1], [1, 1], [2, 1]], ["low", "low", "high", "high"]
    >>> model = LinearSVC().fit(X, y)
    >>> model.predict([[-1, -2], [2, 2]]).tolist()
    ['low', 'high']
    >>> model.coef_.round(2).tolist()
    [[-0.44, -0.44]]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **ConvexClassifier._parameter_constraints,
        "penalty": [StrOptions({"l1", "l2"})],
        "loss": [StrOptions({"hinge", "squared_hinge"})],
        "dual": ["boolean", StrOptions({"auto"})],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "C": [Interval(Real, 0, None, closed="neither")],
        "multi_class": [StrOptions({"ovr", "crammer_singer"})],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.warm_start = warm_start

    @guarded_fit
    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients that minimise the objective.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. Contiguous arrays and CSR matrices of float32 or float64 are read in
            place. A Dask array or data frame stays on its workers, for the default objective.

        y : array-like of shape (n_samples,)
            Class labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row. A weight of k equals k copies of the row.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        loss, l1_ratio = self._resolve_objective()
        problem = self._any_problem(X, y, sample_weight)
        two_rows = loss == "crammer_singer" and len(self.classes_) == 2
        start = previous_fit(self, self._coef_shape())
        if two_rows and start is not None:
            start = _HALVES[:, None] * start[0], _HALVES * start[1]
        (fit,) = solve(
            self,
            problem,
            loss,
            [self.C],
            l1_ratio=l1_ratio,
            intercept_scaling=self.intercept_scaling,
            start=start,
            progress=follow(self, self._coef_shape()),
            threads=thread_count(),
        )

        coef, intercept = fit["coef"], fit["intercept"]
        if two_rows:
            coef, intercept = coef[1:] - coef[:1], intercept[1:] - intercept[:1]
        self.coef_ = coef
        self.intercept_ = intercept if self.fit_intercept else 0.0
        self.n_iter_ = fit["n_iter"]
        warn_unless_optimal(self, fit)
        return self

    def _instead_of_dask(self) -> str | None:
        if (self.loss, self.penalty, self.multi_class) == ("squared_hinge", "l2", "ovr"):
            return None
        return (
            "only loss='squared_hinge' with penalty='l2' and multi_class='ovr' is distributed. "
            "Use those, or SGDClassifier.partial_fit on one block at a time."
        )

    def _resolve_objective(self) -> tuple[_ConvexLoss, float]:
        """Return the loss and the share of L1 in the penalty."""
        if self.multi_class == "crammer_singer":
            return "crammer_singer", 0.0
        if self.loss == "squared_hinge":
            return "squared_hinge", 1.0 if self.penalty == "l1" else 0.0
        if self.penalty == "l1":
            raise ValueError(
                "Unsupported set of arguments: The combination of penalty='l1' and loss='hinge' "
                "is not supported. Use loss='squared_hinge' or penalty='l2'."
            )
        return "hinge", 0.0
