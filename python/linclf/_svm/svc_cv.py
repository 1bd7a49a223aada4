"""Support vector classification with C and gamma chosen by cross-validation."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import ClassifierMixin
from sklearn.utils import metadata_routing
from sklearn.utils.validation import check_is_fitted

from linclf._compat import Interval, validate_parameter_constraints
from linclf._dask.dispatch import lazy_on_dask, scores_on_dask
from linclf._estimator import Estimator, guarded_fit, only_if, public
from linclf._folds import make_folds, search_router, warn_if_unranked
from linclf._progress import watching
from linclf._svm.base import KernelFunction
from linclf._svm.classifier import KernelClassifier, require_probability
from linclf._svm.results import report_failures, tabulate, warn_on_edge
from linclf._svm.search import Search
from linclf._svm.svc import SVC
from linclf._threads import threads_for_jobs
from linclf._typing import Floats, MatrixLike

_SHARED = {
    name: constraint
    for name, constraint in KernelClassifier._parameter_constraints.items()
    if name != "gamma"
}

# The default grids, as powers. They span under- and overfitting on standardised features.
_LOG10_CS, _LOG2_GAMMA_FACTORS = (-2, 3), (-4, 4)


def _require_refit(model: Any) -> bool:
    if not model.refit:
        raise AttributeError("Prediction is not available when refit=False")
    return True


@public
class SVCCV(ClassifierMixin, Estimator):
    """Support vector classifier that chooses ``C`` and ``gamma`` by cross-validation.

    Gives the scores of ``GridSearchCV(SVC(), {"C": Cs, "gamma": gammas})``, up to rows within
    ``tol`` of the boundary, in less time: each fit starts from that of the next smaller ``C``, and
    the folds share kernel values where those are costly. Of three or more values, it warns if only
    the least or the greatest reaches the best score. A precomputed or callable kernel is taken to
    be positive semi-definite.

    Parameters
    ----------
    Cs : int or array-like of float, default=6
        The values of ``C`` to try, or how many to space geometrically from 0.01 to 1000. A
        count of one gives 1.

    gammas : int or array-like of {"scale", "auto"} or float, default=5
        The values of ``gamma`` to try, or how many to space geometrically from 1/16 to 16 times
        the "scale" of all the rows. A listed "scale" is computed in each fold. A count gives
        "scale" alone if it is one, or if the kernel has no ``gamma``.

    cv : int, splitter or iterable of (train, test), default=None
        The folds. A number gives that many stratified folds, and None gives five.

    scoring : str or callable, default=None
        The name of a scikit-learn scorer, or ``scoring(estimator, X, y)``; higher is better. A
        callable is called from several threads at once. None is accuracy, which is the fastest.

    refit : bool, default=True
        Whether to fit ``best_estimator_`` on all the rows. Prediction needs it.

    n_jobs : int, default=None
        Threads of the search. None is every allowed thread, and -1 is every core.

    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"} or callable, default="rbf"
        The similarity between two rows ``x`` and ``z``:

        - "linear": ``x @ z``
        - "poly": ``(gamma * x @ z + coef0) ** degree``
        - "rbf": ``exp(-gamma * |x - z|**2)``
        - "sigmoid": ``tanh(gamma * x @ z + coef0)``
        - "precomputed": X holds kernel values, with a column for each training row.
        - callable: ``kernel(A, B)`` returns the matrix of values between the rows of A and B.
          It is called from several threads at once.

    degree : int, default=3
        Exponent of the "poly" kernel. Must not be negative.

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
        Most memory to spend on cached kernel values, in MB, for each fit that is running. A whole
        kernel matrix of up to this size may be shared by the folds.

    class_weight : dict or "balanced", default=None
        Factor on ``C`` for each class, 1 where none is given. "balanced" gives every class the
        same total sample weight.

    verbose : bool or int, default=False
        If true, show a progress bar with the fits finished, over all folds and grid points.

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
    C_ : float
        The best ``C``. Among equal scores, the first in ``cv_results_`` wins.

    gamma_ : float or str
        The best ``gamma``, as it stands in ``gammas_``.

    Cs_ : ndarray of shape (n_Cs,)
        The values of ``C`` tried.

    gammas_ : list
        The values of ``gamma`` tried.

    best_params_ : dict
        ``{"C": C_, "gamma": gamma_}``.

    best_score_ : float
        Mean held-out score of the best point.

    best_index_ : int
        Position of the best point in ``cv_results_``.

    best_estimator_ : SVC
        The best point, fitted on all the rows. Absent with ``refit=False``.

    cv_results_ : dict
        The keys and order of ``GridSearchCV.cv_results_``. The time of a path is split evenly
        among its values of ``C``. A fit that fails scores NaN, with a ``FitFailedWarning``.

    n_iter_ : ndarray of shape (n_Cs, n_gammas, n_splits)
        Solver steps of each fit of the search, summed over the pairs of classes.

    n_splits_ : int
        Number of folds.

    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.

    n_features_in_ : int
        Number of columns seen in ``fit``. Absent with a callable kernel.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    See Also
    --------
    SVC : One fit, with ``C`` and ``gamma`` given.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from linclf import SVCCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = SVCCV(Cs=[0.01, 10], gammas=[0.1, 100]).fit(X, y)
    >>> model.best_params_
    {'C': 10.0, 'gamma': 0.1}
    >>> model.predict(X[:2]).tolist()
    [0, 0]
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **_SHARED,
        "Cs": [Interval(Integral, 1, None, closed="left"), "array-like"],
        "gammas": [Interval(Integral, 1, None, closed="left"), "array-like"],
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
        "refit": ["boolean"],
        "n_jobs": [Integral, None],
    }

    # Only the splitter reads them, so it is the splitter that asks for them.
    __metadata_request__fit: ClassVar[dict[str, str]] = {"groups": metadata_routing.UNUSED}

    def __init__(
        self,
        *,
        Cs: int | ArrayLike = 6,
        gammas: int | Sequence[float | str] | Floats = 5,
        cv: Any = None,
        scoring: str | Callable[..., float] | None = None,
        refit: bool = True,
        n_jobs: int | None = None,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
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
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.n_jobs = n_jobs
        self.kernel = kernel
        self.degree = degree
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = SVC(kernel=self.kernel).__sklearn_tags__().input_tags
        return tags

    @guarded_fit
    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search the grid and refit. If this raises, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows; with ``kernel="precomputed"``, their square kernel matrix.

        y : array-like of shape (n_samples,)
            Class labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Factor on ``C`` for each row, and its weight in the score if the scorer takes one.

        groups : array-like of shape (n_samples,), default=None
            Group of each row, for a splitter such as ``GroupKFold``.

        Returns
        -------
        self : SVCCV
            The fitted estimator.
        """
        shared = {name: getattr(self, name) for name in _SHARED}
        shared["verbose"] = False  # the search has the only bar
        split_params, weighs_scores = self._route(sample_weight, groups)
        search = Search(SVC(**shared), X, y, sample_weight, self.scoring, weighs_scores)
        self.Cs_, self.gammas_ = self._grid(search)
        folds = make_folds(self.cv, X, search.y, **split_params)
        paths = search.run(
            self.Cs_, self.gammas_, folds, threads_for_jobs(self.n_jobs), watching(self)
        )
        report_failures([path for row in paths for path in row])

        self.n_splits_ = len(folds)
        self.cv_results_ = tabulate(self.Cs_, self.gammas_, paths)
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_score_ = float(self.cv_results_["mean_test_score"][self.best_index_])
        self.best_params_ = dict(self.cv_results_["params"][self.best_index_])
        self.C_, self.gamma_ = self.best_params_["C"], self.best_params_["gamma"]
        warn_if_unranked(self.cv_results_["mean_test_score"])
        warn_on_edge("C", self.cv_results_)
        if search.has_gamma:
            warn_on_edge("gamma", self.cv_results_)

        self.classes_ = search.classes
        for name in ("n_features_in_", "feature_names_in_", "best_estimator_"):
            self.__dict__.pop(name, None)
            if hasattr(search.template, name):
                setattr(self, name, getattr(search.template, name))
        self.n_iter_ = np.array([[path.n_iter for path in row] for row in paths]).transpose(2, 0, 1)
        if self.refit:
            self.best_estimator_ = SVC(**shared, **self.best_params_).fit(
                X, search.y, sample_weight
            )
        return self

    @only_if(_require_refit)
    @lazy_on_dask
    def decision_function(self, X: MatrixLike) -> Floats:
        """Compute the decision values of ``best_estimator_``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            As in ``SVC.decision_function``.
        """
        return self._best().decision_function(X)

    @only_if(_require_refit)
    @lazy_on_dask
    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """Predict the class of each row with ``best_estimator_``.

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
        return self._best().predict(X)

    @only_if(_require_refit)
    @only_if(require_probability)
    @lazy_on_dask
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
        return self._best().predict_proba(X)

    @only_if(_require_refit)
    @only_if(require_probability)
    @lazy_on_dask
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
        return self._best().predict_log_proba(X)

    @only_if(_require_refit)
    @scores_on_dask
    def score(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score ``best_estimator_`` by ``scoring``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        y : array-like of shape (n_samples,)
            Their true labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Weight of each row in the score.

        Returns
        -------
        score : float
            The accuracy, unless ``scoring`` names another measure.
        """
        from sklearn.metrics import check_scoring

        best = self._best()
        weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
        if self.scoring is None:
            return float(best.score(X, y, **weighted))
        return float(check_scoring(best, self.scoring)(best, X, y, **weighted))

    def get_metadata_routing(self) -> Any:
        """Describe how metadata reaches the splitter and the scorer.

        Returns
        -------
        routing : MetadataRouter
            ``fit`` feeds ``groups`` to the splitter, and ``sample_weight`` to the scorer.
        """
        from sklearn.metrics import get_scorer  # slow to import

        return search_router(self, get_scorer(self.scoring), ("fit",))

    def _route(self, sample_weight: Any, groups: Any) -> tuple[dict[str, Any], bool]:
        """Return the splitter's arguments, and whether the scorer is to have the weights."""
        if not get_config()["enable_metadata_routing"]:
            return {"groups": groups}, True
        given = {"sample_weight": sample_weight, "groups": groups}
        given = {name: value for name, value in given.items() if value is not None}
        routed = metadata_routing.process_routing(self, "fit", **given)
        return routed.splitter.split, self.scoring is None or "sample_weight" in routed.scorer.score

    def _best(self) -> SVC:
        check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def _grid(self, search: Search) -> tuple[Floats, list[Any]]:
        Cs: Any = self.Cs
        gammas: Any = self.gammas
        if isinstance(Cs, Integral):
            Cs = np.logspace(*_LOG10_CS, int(Cs)) if int(Cs) > 1 else [1.0]
        if isinstance(gammas, Integral):
            count, gammas = int(gammas), ["scale"]
            if count > 1 and search.has_gamma:
                gammas = search.scale_gamma() * np.logspace(*_LOG2_GAMMA_FACTORS, count, base=2)
        for name, values in (("C", Cs), ("gamma", gammas)):
            if np.ndim(values) != 1 or len(values) == 0:
                raise ValueError(f"{name}s must be a count or a flat, non-empty list: {values!r}.")
            for value in values:
                validate_parameter_constraints(
                    SVC._parameter_constraints, {name: value}, caller_name="SVCCV"
                )
        return np.array(Cs, np.float64), [
            str(g) if isinstance(g, str) else float(g) for g in gammas
        ]
