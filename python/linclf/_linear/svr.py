"""Linear support vector regression."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import RegressorMixin

from linclf._compat import Interval, StrOptions
from linclf._dask.dispatch import lazy_on_dask, scores_on_dask
from linclf._estimator import guarded_fit, public
from linclf._linear.base import LinearModel
from linclf._linear.convex import Problem, follow, solve, warn_unless_optimal
from linclf._targets import encode_real_targets
from linclf._threads import thread_count
from linclf._typing import MatrixLike, Reals
from linclf._validation import check_fit_input
from linclf._weights import check_sample_weight


@public
class LinearSVR(RegressorMixin, LinearModel):
    """Linear support vector regression, a drop-in for ``sklearn.svm.LinearSVR``.

    Minimises ``C * sum(weight * loss) + |w|^2 / 2``. Unlike ``SVR(kernel="linear")``, it
    penalises the intercept. The fit reaches the optimum however the features are scaled, or else
    warns.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size, in the units of y, cost nothing. Non-negative.

    tol : float, default=1e-4
        The fit may stop once its objective is within this fraction of the optimum.

    C : float, default=1.0
        Factor on the loss: smaller values penalise more. Positive and finite.

    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        ``max(0, |error| - epsilon)``, or its square.

    fit_intercept : bool, default=True
        Whether to add an intercept to the predictions.

    intercept_scaling : float, default=1.0
        The intercept is penalised as if it came from a column of this value, so larger values
        penalise it less. Raise it, or centre y, if y is far from zero.

    dual : "auto" or bool, default="auto"
        Ignored: linclf picks the method.

    verbose : int, default=0
        If true, show a progress bar with the iterations, and the relative gap to the optimum
        against ``tol``.

    random_state : int, RandomState instance or None, default=None
        Ignored: the fit is deterministic.

    max_iter : int, default=1000
        Limit on iterations. Each is one Newton step or one cycle of cheaper steps.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        Weights of the features, in float64.

    intercept_ : ndarray of shape (1,)
        Constant term of the predictions; the number 0.0 without ``fit_intercept``.

    n_iter_ : int
        Number of iterations taken.

    n_features_in_ : int
        Number of columns seen in ``fit``.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    See Also
    --------
    SVR : The same loss with a kernel and a free intercept.
    LinearSVC : The counterpart for classification.

    Examples
    --------
    >>> from linclf import LinearSVR
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 50, 7, 9]
    >>> model = LinearSVR(C=10).fit(X, y)  # the outlier does not move the line
    >>> model.predict([[5]]).round(1).tolist()
    [11.0]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "epsilon": [Interval(Real, 0, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "C": [Interval(Real, 0, None, closed="neither")],
        "loss": [StrOptions({"epsilon_insensitive", "squared_epsilon_insensitive"})],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [Interval(Real, 0, None, closed="neither")],
        "dual": ["boolean", StrOptions({"auto"})],
        "verbose": ["verbose"],
        "random_state": ["random_state"],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
    }

    score = scores_on_dask(RegressorMixin.score)

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    @guarded_fit
    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> Self:
        """Find the coefficients that minimise the objective.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. Contiguous arrays and CSR matrices of float32 or float64 are read in
            place.

        y : array-like of shape (n_samples,)
            Real targets.

        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row. A weight of k equals k copies of the row.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X, y = check_fit_input(self, X, y)
        weights = None if sample_weight is None else check_sample_weight(sample_weight, len(y))
        (fit,) = solve(
            self,
            Problem(X, encode_real_targets(y), None, weights),
            "hinge" if self.loss == "epsilon_insensitive" else "squared_hinge",
            [self.C],
            l1_ratio=0.0,
            intercept_scaling=self.intercept_scaling,
            epsilon=self.epsilon,
            progress=follow(self, (X.shape[1],)),
            threads=thread_count(),
        )
        self.coef_ = fit["coef"].ravel()
        self.intercept_ = fit["intercept"] if self.fit_intercept else 0.0
        self.n_iter_ = fit["n_iter"]
        warn_unless_optimal(self, fit)
        return self

    @lazy_on_dask
    def predict(self, X: MatrixLike) -> Reals:
        """Predict ``X @ coef_ + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            One value a row.
        """
        return self._values(X, "scores").ravel()
