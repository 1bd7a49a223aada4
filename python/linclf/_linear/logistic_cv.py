"""Logistic regression with its penalty chosen by cross-validation."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn import get_config
from sklearn.utils import metadata_routing

from linclf._compat import (
    CHANGING,
    DEPRECATED,
    Hidden,
    Interval,
    StrOptions,
    scorer_with_labels,
    validate_parameter_constraints,
)
from linclf._dask.dispatch import scores_on_dask
from linclf._estimator import guarded_fit, public
from linclf._folds import Fold, make_folds, metadata_for, search_router, warn_if_unranked
from linclf._linear.convex import Problem, is_optimal, warn_unless_optimal
from linclf._linear.logistic import LogisticRegression
from linclf._progress import watching
from linclf._sparse import check_structure
from linclf._tasks import Progress, run_tasks
from linclf._threads import threads_for_jobs
from linclf._typing import Floats, MatrixLike

if TYPE_CHECKING:
    from linclf._linclf import _LinearFit

# The fits along C, and their accuracies if those are the scores.
_Path = tuple[list["_LinearFit"], list[float]]


class _Table(NamedTuple):
    """A search's results, by fold, ratio and C."""

    coefs: Floats
    intercepts: Floats
    scores: Floats
    n_iter: Any
    unfinished: list[tuple[_LinearFit, str]]  # each with its place in the search


@public
class LogisticRegressionCV(LogisticRegression):
    """Cross-validated logistic regression, a drop-in for scikit-learn's of the same name.

    On each fold, and for each L1 ratio, it fits the whole path of Cs from the smallest up, each
    fit starting from the one before. Every point reaches its optimum, or else ``fit`` warns.

    Parameters
    ----------
    Cs : int or array-like of float, default=10
        Positive values of C to try, or how many to space evenly in log from 1e-4 to 1e4.

    l1_ratios : array-like of float or None, default="warn"
        Shares of L1 in the penalty to try, from 0 to 1. None is L2 alone. So is the default,
        which is scikit-learn's marker for "not given" and does not warn here.

    fit_intercept : bool, default=True
        Whether to add an intercept to the scores.

    cv : int, splitter or iterable of (train, test), default=None
        The folds. A number is that many stratified folds, and None is five.

    dual : bool, default=False
        Ignored: linclf picks the method.

    penalty : {"l2", "l1", "elasticnet"}, default="deprecated"
        Another way to choose the penalty: "l2" and "l1" override ``l1_ratios``, and "elasticnet"
        needs it. The default leaves the choice to ``l1_ratios``. Every value is supported.

    scoring : str, callable or None, default="warn"
        A scorer's name, or ``scorer(model, X, y)``; higher is better. None and the default are
        accuracy. In the search, the positive class of a metric such as "f1" is ``classes_[1]``.

    solver : {"lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"}, default="lbfgs"
        linclf picks the method, and any penalty works with any name. Only "liblinear" changes the
        result: it penalises the intercept, and takes two classes only.

    tol : float, default=1e-4
        Each fit may stop once its objective is within this fraction of the optimum.

    max_iter : int, default=100
        Limit on the iterations of each fit.

    class_weight : dict or "balanced", default=None
        Non-negative factor on the weight of each class's rows, as ``{label: factor}``. "balanced"
        gives every class the same total weight over all the rows, not in each fold.

    n_jobs : int, default=None
        Number of threads, shared among the paths. None is every allowed thread, -1 every core, -2
        all but one. The result does not depend on it.

    verbose : int, default=0
        If true, show a progress bar with the fits finished, over all folds and grid points.

    refit : bool, default=True
        Whether to fit all the rows at the point with the best mean score. If False, the
        coefficients, C and L1 ratio are the means of each fold's own best.

    intercept_scaling : float, default=1.0
        With ``solver="liblinear"``, the intercept is penalised as if it came from a column of this
        value. Ignored otherwise.

    random_state : int, RandomState instance or None, default=None
        Ignored: the fit is deterministic.

    use_legacy_attributes : bool, default="warn"
        Which of the two layouts below the attributes have. The default is the legacy one.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.

    coef_ : ndarray of shape (n_rows, n_features)
        Weights of the features, in float64. ``n_rows`` is 1 for two classes, else ``n_classes``.

    intercept_ : ndarray of shape (n_rows,)
        Constant terms of the scores; zeros without ``fit_intercept``.

    Cs_ : ndarray of shape (n_cs,)
        The values of C that were tried, in the order given.

    l1_ratios_ : ndarray of shape (n_l1_ratios,)
        The L1 ratios that were tried; ``[None]`` if none were given.

    C_ : float or ndarray of shape (n_rows,)
        The chosen C. The legacy layout repeats it in an array.

    l1_ratio_ : float or ndarray of shape (n_rows,)
        The chosen L1 ratio. The legacy layout repeats it in an array.

    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_cs, n_rows, n_dof) or dict
        Each fit's coefficients, followed by its intercept if it has one. The legacy layout maps
        each class (of two, the second only) to an array of shape (n_folds, n_cs, n_l1_ratios,
        n_dof). Legacy attributes lack the ``n_l1_ratios`` axis if no ratios were given.

    scores_ : ndarray of shape (n_folds, n_l1_ratios, n_cs) or dict
        Each fit's score on its held-out rows. The legacy layout maps each class to the same
        scores, of shape (n_folds, n_cs, n_l1_ratios).

    n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_cs)
        Each fit's iterations; of shape (1, n_folds, n_cs, n_l1_ratios) in the legacy layout.

    n_features_in_ : int
        Number of columns seen in ``fit``.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    See Also
    --------
    LogisticRegression : One fit, at a given penalty.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from linclf import LogisticRegressionCV
    >>> X, y = load_iris(return_X_y=True)
    >>> model = LogisticRegressionCV(Cs=[0.001, 0.1, 10], use_legacy_attributes=False).fit(X, y)
    >>> model.C_, model.scores_.shape
    (10.0, (5, 1, 3))
    """

    # The weights given to score belong to the scorer.
    __metadata_request__score: ClassVar = {"sample_weight": metadata_routing.UNUSED}

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{
            name: constraints
            for name, constraints in LogisticRegression._parameter_constraints.items()
            if name not in ("C", "l1_ratio", "warm_start")
        },
        "Cs": [Interval(Integral, 1, None, closed="left"), "array-like"],
        "l1_ratios": ["array-like", None, Hidden(StrOptions({CHANGING}))],
        "cv": ["cv_object"],
        "penalty": [StrOptions({"l1", "l2", "elasticnet"}), Hidden(StrOptions({DEPRECATED}))],
        "scoring": [str, callable, None],
        "refit": ["boolean"],
        "use_legacy_attributes": ["boolean", Hidden(StrOptions({CHANGING}))],
    }

    C_: Any
    l1_ratio_: Any
    coefs_paths_: Any
    scores_: Any

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = CHANGING,
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = DEPRECATED,
        scoring: Any = CHANGING,
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: int | np.random.RandomState | None = None,
        use_legacy_attributes: bool | str = CHANGING,
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    @guarded_fit
    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Score every penalty on every fold, and keep the best.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. Each running path holds a copy of its fold's rows.

        y : array-like of shape (n_samples,)
            Class labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weight of each row, in the fits and in the scores.

        **params : dict
            Metadata for the splitter and the scorer, such as ``groups``. Needs
            ``sklearn.set_config(enable_metadata_routing=True)``.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_routing(params, "fit")
        cs, (given, ratios) = self._resolve_cs(), self._resolve_ratios()
        problem = self._problem(X, y, sample_weight)
        self._check_solver()
        if not isinstance(problem.X, np.ndarray):
            check_structure(problem.X)  # SciPy takes rows on trust
        threads = threads_for_jobs(self.n_jobs)

        split_params: dict[str, Any] = {}
        score_params = {} if sample_weight is None else {"sample_weight": problem.weights}
        if get_config()["enable_metadata_routing"]:
            routed = metadata_routing.process_routing(self, "fit", **score_params, **params)
            split_params, score_params = routed.splitter.split, routed.scorer.score
        y = self.classes_[np.asarray(problem.targets, np.intp)]
        folds = make_folds(self.cv, problem.X, y, **split_params)
        coefs, intercepts, scores, n_iter, unfinished = self._search(
            problem, folds, (ratios, cs), score_params, threads
        )
        warn_if_unranked(scores.mean(axis=0) if self.refit else scores)

        # A tie goes to the earlier C, and then to the earlier ratio. NaN never wins.
        ranked = np.where(np.isnan(scores), -np.inf, scores).swapaxes(1, 2).reshape(len(folds), -1)
        best = np.full(len(folds), ranked.sum(axis=0).argmax()) if self.refit else ranked.argmax(1)
        best_c, best_ratio = np.divmod(best, len(ratios))
        chosen = np.arange(len(folds)), best_ratio, best_c
        self.coef_, self.intercept_ = coefs[chosen].mean(axis=0), intercepts[chosen].mean(axis=0)
        if self.refit:
            C, ratio = float(cs[best_c[0]]), float(ratios[best_ratio[0]])
            (fit,) = self._solve(problem, [C], ratio, (self.coef_, self.intercept_), threads, None)
            self.coef_, self.intercept_ = fit["coef"], fit["intercept"]
            if not is_optimal(fit):
                unfinished = [(fit, "")]
        else:
            C, ratio = float(cs[best_c].mean()), float(ratios[best_ratio].mean())

        if self.fit_intercept:
            coefs = np.concatenate([coefs, intercepts[..., None]], axis=-1)
        self.Cs_, self.l1_ratios_ = cs, ratios if given else np.array([None])
        self.C_, self.l1_ratio_ = C, ratio
        self.coefs_paths_, self.scores_, self.n_iter_ = coefs, scores, n_iter
        if self.use_legacy_attributes:
            self._to_legacy_layout(given)
        if unfinished:
            warn_unless_optimal(self, *max(unfinished, key=lambda entry: entry[0]["gap"]))
        return self

    @scores_on_dask
    def score(self, X: MatrixLike, y: Any, sample_weight: Any = None, **score_params: Any) -> float:
        """Score the model by ``scoring``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate.

        y : array-like of shape (n_samples,)
            Their true labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Weight of each row.

        **score_params : dict
            Metadata for the scorer. Needs ``sklearn.set_config(enable_metadata_routing=True)``.

        Returns
        -------
        score : float
            Higher is better.
        """
        self._check_routing(score_params, "score")
        if sample_weight is not None:
            score_params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            routed = metadata_routing.process_routing(self, "score", **score_params)
            score_params = routed.scorer.score
        score: float = self._get_scorer()(self, X, y, **score_params)
        return score

    def get_metadata_routing(self) -> Any:
        """Describe how metadata reaches the splitter and the scorer.

        Returns
        -------
        routing : MetadataRouter
            ``fit`` feeds both, and ``score`` the scorer.
        """
        return search_router(self, self._get_scorer(), ("score", "fit"))

    def _max_subtasks(self) -> int | None:
        return None

    def _instead_of_dask(self) -> str | None:
        return (
            "its folds are not distributed. Use LogisticRegression at each C, with "
            "warm_start=True, and score it on held-out blocks."
        )

    def _get_scorer(self) -> Any:
        from sklearn.metrics import get_scorer, get_scorer_names  # slow to import

        if isinstance(self.scoring, str) and self.scoring != CHANGING:
            names = {"scoring": [StrOptions(set(get_scorer_names())), callable, None]}
            validate_parameter_constraints(names, {"scoring": self.scoring}, type(self).__name__)
        return get_scorer("accuracy" if self.scoring in (None, CHANGING) else self.scoring)

    def _check_routing(self, params: dict[str, Any], method: str) -> None:
        if params and not get_config()["enable_metadata_routing"]:
            raise ValueError(
                f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                f"supported if enable_metadata_routing=True, but got {sorted(params)}. Turn it on "
                "with sklearn.set_config."
            )

    def _resolve_cs(self) -> Floats:
        if isinstance(self.Cs, Integral):
            return np.logspace(-4, 4, int(self.Cs))
        cs = np.array(self.Cs, np.float64)
        if cs.ndim != 1 or not cs.size or not (cs > 0).all():
            raise ValueError(f"Cs must be a count or a list of positive numbers; got {self.Cs!r}.")
        return cs

    def _resolve_ratios(self) -> tuple[bool, Floats]:
        """Return whether ratios were given, and those that either spelling stands for."""
        given = self.l1_ratios is not None and not isinstance(self.l1_ratios, str)
        if self.penalty in ("l1", "l2") or (self.penalty == DEPRECATED and not given):
            if given:
                warnings.warn(
                    "l1_ratios parameter is only used when penalty is 'elasticnet'. "
                    f"Got (penalty={self.penalty}).",
                    stacklevel=4,
                )
            count = max(len(self.l1_ratios), 1) if given else 1
            return given, np.full(count, float(self.penalty == "l1"))
        ratios = np.array(self.l1_ratios if given else [])
        is_list = ratios.ndim == 1 and ratios.size and ratios.dtype.kind in "biuf"
        if not (is_list and ((ratios >= 0) & (ratios <= 1)).all()):
            raise ValueError(
                "l1_ratios must be an array-like of numbers between 0 and 1; "
                f"got (l1_ratios={self.l1_ratios if given else None!r})."
            )
        return True, ratios.astype(np.float64)

    def _search(
        self,
        problem: Problem,
        folds: list[Fold],
        grid: tuple[Floats, Floats],
        score_params: dict[str, Any],
        threads: int,
    ) -> _Table:
        """Fit and score the path along C for each fold and ratio."""
        ratios, cs = grid
        order, shape = np.argsort(cs, kind="stable"), (len(folds), len(ratios), len(cs))
        watch = watching(self)
        advance = None if watch is None else watch.paths(len(folds) * len(ratios), len(cs))
        # Under metadata routing a named scorer may have declined the weights.
        plain = self.scoring in (None, CHANGING) or (
            self.scoring == "accuracy" and problem.weights is None
        )
        scorer = None if plain else scorer_with_labels(self._get_scorer(), self.classes_)

        def path(task: tuple[Fold, float], threads: int, progress: Progress) -> _Path:
            fold, ratio = task
            ascending = self._solve(
                problem.subset(fold.train), cs[order].tolist(), ratio, None, threads, progress
            )
            fits, scores = [ascending[i] for i in order.argsort()], []
            if plain:
                held_out = problem.subset(fold.test)
                scores = [held_out.accuracy(fit, threads) for fit in fits]
            if advance is not None:
                advance()
            return fits, scores

        tasks = [(fold, ratio) for fold in folds for ratio in ratios.tolist()]
        paths = run_tasks(path, tasks, threads)
        fits = [fit for fits, _ in paths for fit in fits]
        coefs = np.reshape([fit["coef"] for fit in fits], shape + self._coef_shape())
        intercepts = np.reshape([fit["intercept"] for fit in fits], (*shape, -1))
        scores = (
            [scores for _, scores in paths]
            if plain
            else [
                self._score_fold(scorer, problem, fold, coefs[i], intercepts[i], cs, score_params)
                for i, fold in enumerate(folds)
            ]
        )
        n_iter = np.array([fit["n_iter"] for fit in fits], np.int32).reshape(shape)
        unfinished = [
            (fit, f" at C={cs[index % len(cs)]:.3g} in fold {index // (len(ratios) * len(cs))}")
            for index, fit in enumerate(fits)
            if not is_optimal(fit)
        ]
        return _Table(coefs, intercepts, np.reshape(scores, shape), n_iter, unfinished)

    def _score_fold(
        self,
        scorer: Any,
        problem: Problem,
        fold: Fold,
        coefs: Floats,
        intercepts: Floats,
        cs: Floats,
        params: dict[str, Any],
    ) -> Floats:
        """Score a fold's fits. This is on the calling thread, so a scorer need not be safe."""
        X, labels, _, _ = problem.subset(fold.test)
        y, n_samples = self.classes_[np.asarray(labels, np.intp)], len(problem.targets)
        params = {name: metadata_for(value, fold.test, n_samples) for name, value in params.items()}
        scores = np.empty(coefs.shape[:2])
        model = LogisticRegression(solver=self.solver)
        model.classes_, model.n_features_in_ = self.classes_, self.n_features_in_
        for point in np.ndindex(scores.shape):
            model.C = float(cs[point[1]])
            model.coef_, model.intercept_ = coefs[point], intercepts[point]
            scores[point] = scorer(model, X, y, **params)
        return scores

    def _to_legacy_layout(self, ratios_given: bool) -> None:
        def by_c(values: Any) -> Any:
            return values.swapaxes(1, 2) if ratios_given else values[:, 0]

        classes = self.classes_[-len(self.coef_) :]
        paths, scores = by_c(self.coefs_paths_), by_c(self.scores_)
        self.coefs_paths_ = {label: paths[..., i, :] for i, label in enumerate(classes)}
        self.scores_ = {label: scores.copy() for label in classes}
        self.n_iter_ = by_c(self.n_iter_)[None]
        self.C_ = np.full(len(classes), self.C_)
        unknown = self.refit and not ratios_given
        self.l1_ratio_ = np.full(len(classes), None if unknown else self.l1_ratio_)
