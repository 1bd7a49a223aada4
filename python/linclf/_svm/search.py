"""The grid search behind SVCCV: one warm-started path along C for each gamma and fold.

A fold's rows are not copied: the held-out ones get a weight of zero, which the solver skips. Both
shortcuts are dropped wherever they could change a score.
"""

from __future__ import annotations

import copy
import time
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.utils import indexable

from linclf import _linclf
from linclf._compat import scorer_takes_weights, take_rows
from linclf._folds import Fold, Rows, accuracy
from linclf._progress import Watch
from linclf._svm import layout
from linclf._svm.base import NO_SIGMOIDS
from linclf._svm.svc import SVC
from linclf._targets import encode_classes
from linclf._tasks import Progress, run_tasks
from linclf._threads import thread_count
from linclf._typing import Floats, Matrix, MatrixLike
from linclf._weights import check_sample_weight

if TYPE_CHECKING:
    from linclf._linclf import _Kernel, _Output, _Solution

# With fewer non-zeros a row, computing a kernel value costs no more than fetching it.
_MIN_SHARED_COLUMNS = 50
# The rows from which that count is estimated.
_SAMPLED_ROWS = 64
_MEGABYTE = 2**20
_PRECOMPUTED: _Kernel = ("precomputed", 0.0, 0.0, 0)


@dataclass
class Path:
    """The outcome at each C, for one gamma and fold."""

    scores: Floats
    fit_times: Floats
    score_times: Floats
    n_iter: NDArray[np.int64]
    errors: list[Exception] = field(default_factory=list)
    stopped_early: int = 0


class _Task(NamedTuple):
    gamma: float | str
    fold: Fold
    gram: Floats | None  # the kernel matrix of all the rows, if the folds share one


class Search:
    """The checked data of one search. ``template`` has every parameter but C and gamma."""

    def __init__(
        self,
        template: SVC,
        X: MatrixLike,
        y: Any,
        sample_weight: Any,
        scoring: Any,
        weighs_scores: bool,
    ) -> None:
        from sklearn.metrics import check_scoring  # slow to import

        template._check_tie_breaking()
        self.template = template
        self.X, self.y, self.weights = template._prepare_fit(X, y, sample_weight)
        self.classes, self.labels = encode_classes(self.y)
        self.has_gamma = template.kernel in ("rbf", "poly", "sigmoid")
        self._X_as_passed, (self.given_y,) = X, indexable(y)
        self.scorer = None if scoring in (None, "accuracy") else check_scoring(template, scoring)
        self.has_own_scorer = callable(scoring)
        self.probability_seed = None if self.scorer is None else template._probability_seed()
        self.score_weights = None
        if sample_weight is not None and weighs_scores:
            if self.scorer is None or scorer_takes_weights(self.scorer):
                self.score_weights = check_sample_weight(sample_weight, len(self.y))
            else:
                warnings.warn(
                    f"The scorer {scoring!r} takes no sample_weight, so the fits are weighted "
                    "and the scores are not.",
                    UserWarning,
                    stacklevel=4,  # the caller of fit
                )
        self._config = get_config()  # it is local to a thread

    @cached_property
    def given_X(self) -> Any:
        """The caller's X in a form that has rows. That can take a copy, which few searches need."""
        return indexable(self._X_as_passed)[0]

    def scale_gamma(self) -> float:
        """Return ``gamma="scale"`` for all the rows."""
        return _linclf.scale_gamma(self.X, self.weights, thread_count())

    def run(
        self, Cs: Floats, gammas: list[Any], folds: list[Fold], threads: int, watch: Watch | None
    ) -> list[list[Path]]:
        """Return the paths by gamma, then fold."""
        if not self.has_gamma and len(gammas) > 1:
            return self.run(Cs, gammas[:1], folds, threads, watch) * len(gammas)
        advance = None if watch is None else watch.paths(len(gammas) * len(folds), len(Cs))

        def tasks(gamma: float | str, gram: Floats | None) -> list[_Task]:
            return [_Task(gamma, fold, gram) for fold in folds]

        def path(task: _Task, threads: int, progress: Progress) -> Path:
            with config_context(**self._config):
                result = self._path(Cs, task, threads, progress)
            if advance is not None:
                advance()
            return result

        def with_shared_matrix(gamma: float | str) -> list[Path]:
            gram = None
            if gamma != "scale":  # which differs from fold to fold
                kernel = self._model(gamma)._resolve_kernel(self.X, self.weights)
                gram = _linclf.kernel_matrix(self.X, kernel, threads)
            return run_tasks(path, tasks(gamma, gram), threads)

        can_share = not (self._start_matters() or all(map(self._needs_own_rows, folds)))
        if can_share and self._sharing_pays():
            return [with_shared_matrix(gamma) for gamma in gammas]
        paths = run_tasks(path, [task for gamma in gammas for task in tasks(gamma, None)], threads)
        return [paths[first : first + len(folds)] for first in range(0, len(paths), len(folds))]

    def _sharing_pays(self) -> bool:
        n_rows = len(self.y)
        matrix_bytes = np.float64().itemsize * n_rows**2
        if not self.has_gamma or matrix_bytes > self.template.cache_size * _MEGABYTE:
            return False
        if not isinstance(self.X, np.ndarray):
            return bool(self.X.nnz > _MIN_SHARED_COLUMNS * n_rows)
        sample = self.X[:: 1 + n_rows // _SAMPLED_ROWS]
        return bool(np.count_nonzero(sample) > _MIN_SHARED_COLUMNS * len(sample))

    def _start_matters(self) -> bool:
        """Tell whether a fit's result depends on where it starts: it is cut short or not convex."""
        model = self.template
        indefinite = model.kernel == "sigmoid" or (model.kernel == "poly" and model.coef0 < 0)
        return indefinite or model.max_iter != -1

    def _needs_own_rows(self, fold: Fold) -> bool:
        """Tell whether rows of zero weight would show in the fold's scores."""
        kernel = self.template.kernel
        if callable(kernel) or (kernel == "precomputed" and self.has_own_scorer):
            return True
        # Platt's folds, and a solver's path, follow the order and the repeats of the rows.
        follows_order = self.probability_seed is not None or self._start_matters()
        return follows_order and not (np.diff(fold.train) > 0).all()

    def _model(self, gamma: float | str) -> SVC:
        model = copy.copy(self.template)
        model.gamma = gamma
        return model

    def _given_rows(self, rows: Rows, train: Rows) -> Any:
        """Return rows for a model that was fitted on a copy of ``train``."""
        if self.template.kernel == "precomputed":
            return self.X[np.ix_(rows, train)]
        return take_rows(self.given_X, rows)

    def _weighted_problem(
        self, model: SVC, train: Rows
    ) -> tuple[Matrix, NDArray[np.int64], Floats, _Kernel]:
        """As ``model._problem`` on the rows ``train``, but in terms of all the rows."""
        # A class without training rows is unknown to this fold's model.
        present = np.bincount(self.labels[train], minlength=len(self.classes)) > 0
        model.classes_ = self.classes[present]
        labels = np.maximum(present.cumsum(dtype=np.int64) - 1, 0)[self.labels]
        weights = self.weights * np.bincount(train, minlength=len(labels))
        kernel = model._resolve_kernel(self.X, weights)
        return self.X, labels, model._weigh_classes(labels, weights), kernel

    def _path(self, Cs: Floats, task: _Task, threads: int, progress: Progress) -> Path:
        (gamma, (train, test), gram), count = task, len(Cs)
        path = Path(
            np.full(count, np.nan), np.zeros(count), np.zeros(count), np.zeros(count, np.int64)
        )
        started, order, model = time.perf_counter(), Cs.argsort(), self._model(gamma)
        own_rows = self._needs_own_rows(task.fold)
        try:
            if own_rows:
                rows = self._given_rows(train, train)
                X, labels, weights, kernel = model._problem(
                    rows, self.y[train], self.weights[train]
                )
            else:
                X, labels, weights, kernel = self._weighted_problem(model, train)
            source, source_kernel = (
                (X, kernel) if gram is None or own_rows else (gram, _PRECOMPUTED)
            )
            formulation = model._formulation(labels, self.probability_seed)
            solutions = [
                solution
                for run in np.split(Cs[order], count if self._start_matters() else 1)
                for solution in _linclf.fit_svm(
                    source,
                    formulation | {"cs": run.tolist()},
                    weights,
                    source_kernel,
                    model._settings(),
                    None,
                    progress,
                    threads,
                )
            ]
        except ValueError as error:
            path.errors = [error] * count
            return path
        path.fit_times[:] = (time.perf_counter() - started) / count
        path.n_iter[order] = [solution["n_iter"].sum() for solution in solutions]
        path.stopped_early = sum(solution["status"] != "converged" for solution in solutions)

        bare = self.scorer is None and not own_rows
        if own_rows:
            held_out = self._given_rows(test, train)
        else:
            held_out = source[test] if bare else take_rows(self.given_X, test)
        score_weights = None if self.score_weights is None else self.score_weights[test]
        for index, solution in zip(order, solutions, strict=True):
            if progress is not None:
                progress()
            started = time.perf_counter()
            try:
                if bare:
                    winners = self._winners(model, held_out, source_kernel, solution, threads)
                    hits = model.classes_[winners] == self.y[test]
                    path.scores[index] = accuracy(hits, score_weights)
                else:
                    fitted = copy.copy(model)
                    fitted.C = float(Cs[index])
                    fitted._store(X, kernel, solution)
                    path.scores[index] = self._score(fitted, held_out, test, score_weights)
            except Exception as error:  # as in GridSearchCV, one bad fold does not end the search
                path.errors.append(error)
            path.score_times[index] = time.perf_counter() - started
        return path

    def _score(self, model: SVC, X: Any, rows: Rows, weights: Floats | None) -> Any:
        if self.scorer is None:
            return accuracy(model.predict(X) == self.y[rows], weights)
        extra = {} if weights is None else {"sample_weight": weights}
        return self.scorer(model, X, take_rows(self.given_y, rows), **extra)

    def _winners(
        self, model: SVC, X: Matrix, kernel: _Kernel, solution: _Solution, threads: int
    ) -> NDArray[np.intp]:
        """Return the index of each row's class, without the cost of building an estimator."""
        support = solution["support"]

        def evaluate(output: _Output) -> Floats:
            return _linclf.predict_svm(
                X,
                kernel,
                None if kernel[0] == "precomputed" else layout.support_vectors(self.X, support),
                support,
                solution["n_support"],
                solution["dual_coef"],
                solution["intercept"],
                solution["coef"],
                NO_SIGMOIDS,
                NO_SIGMOIDS,
                solution["single_precision"],
                output,
                threads,
            )

        return model._winners(evaluate)
