"""The grid search behind SVCCV: one warm-started path along C for each gamma and fold.

No fold copies its training rows. The held-out ones get a weight of zero, which the solver skips.
"""

from __future__ import annotations

import copy
import time
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context, get_config
from sklearn.utils import _safe_indexing, indexable

from linclf import _linclf
from linclf._compat import scorer_takes_weights
from linclf._folds import Fold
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
    from linclf._linclf import _Kernel, _Solution

# With fewer non-zeros a row, computing a kernel value costs no more than fetching it.
_MIN_SHARED_COLUMNS = 50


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
    probability_seed: int | None
    gram: Floats | None  # the kernel matrix of all the rows, if the folds share one


class Search:
    """The checked data of one search. ``template`` has every parameter but C and gamma."""

    def __init__(
        self, template: SVC, X: MatrixLike, y: Any, sample_weight: Any, scoring: Any
    ) -> None:
        from sklearn.metrics import check_scoring  # slow to import

        self.template = template
        self.X, self.y, self.weights = template._prepare_fit(X, y, sample_weight)
        self.classes, self.labels = encode_classes(self.y)
        self.has_gamma = template.kernel in ("rbf", "poly", "sigmoid")
        self.scorer = None
        if scoring not in (None, "accuracy"):
            self.scorer = check_scoring(template, scoring)
            (self.given_X,) = indexable(X)
        self.score_weights = None
        if sample_weight is not None:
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

        seeds = [None if self.scorer is None else self.template._probability_seed() for _ in folds]

        def tasks(gamma: float | str, gram: Floats | None) -> list[_Task]:
            return [_Task(gamma, *pair, gram) for pair in zip(folds, seeds, strict=True)]

        def path(task: _Task, threads: int, progress: Progress) -> Path:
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

        if self._sharing_pays():
            return [with_shared_matrix(gamma) for gamma in gammas]
        paths = run_tasks(path, [task for gamma in gammas for task in tasks(gamma, None)], threads)
        return [paths[first : first + len(folds)] for first in range(0, len(paths), len(folds))]

    def _sharing_pays(self) -> bool:
        n_rows = len(self.y)
        if not self.has_gamma or 8 * n_rows**2 > self.template.cache_size * 2**20:
            return False
        stored = np.count_nonzero(self.X) if isinstance(self.X, np.ndarray) else self.X.nnz
        return bool(stored > _MIN_SHARED_COLUMNS * n_rows)

    def _model(self, gamma: float | str) -> SVC:
        model = copy.copy(self.template)
        model.gamma = gamma
        return model

    def _path(self, Cs: Floats, task: _Task, threads: int, progress: Progress) -> Path:
        gamma, fold, probability_seed, gram = task
        path = Path(
            np.full(len(Cs), np.nan),
            np.zeros(len(Cs)),
            np.zeros(len(Cs)),
            np.zeros(len(Cs), np.int64),
        )
        started, order, model = time.perf_counter(), Cs.argsort(), self._model(gamma)
        X = self.X if gram is None else gram
        # A class without training rows is unknown to this fold's model.
        present = np.bincount(self.labels[fold.train], minlength=len(self.classes)) > 0
        model.classes_ = self.classes[present]
        labels = np.maximum(present.cumsum(dtype=np.int64) - 1, 0)[self.labels]
        try:
            weights = self.weights * np.bincount(fold.train, minlength=len(labels))
            kernel = model._resolve_kernel(self.X, weights)
            weights = model._weigh_classes(labels, weights)
            solved_kernel = kernel if gram is None else ("precomputed", 0.0, 0.0, 0)
            formulation = {
                "cs": Cs[order].tolist(),
                "labels": labels,
                "n_classes": len(model.classes_),
                "probability_seed": probability_seed,
            }
            solutions = _linclf.fit_svm(
                X,
                formulation,
                weights,
                solved_kernel,
                model._settings(),
                None,
                progress,
                threads,
            )
        except ValueError as error:
            path.errors = [error] * len(Cs)
            return path
        path.fit_times[:] = (time.perf_counter() - started) / len(Cs)
        path.n_iter[order] = [solution["n_iter"].sum() for solution in solutions]
        path.stopped_early = sum(solution["status"] != "converged" for solution in solutions)

        held_out = X[fold.test] if self.scorer is None else _safe_indexing(self.given_X, fold.test)
        truth, known = self.labels[fold.test], np.flatnonzero(present)
        score_weights = None if self.score_weights is None else self.score_weights[fold.test]
        for index, solution in zip(order, solutions, strict=True):
            if progress is not None:
                progress()
            started = time.perf_counter()
            try:
                if self.scorer is None:
                    winners = self._predict(held_out, solved_kernel, solution, threads)
                    path.scores[index] = np.average(known[winners] == truth, weights=score_weights)
                else:
                    fitted = copy.copy(model)
                    fitted.C = float(Cs[index])
                    fitted._store(self.X, kernel, solution)
                    extra = {} if score_weights is None else {"sample_weight": score_weights}
                    with config_context(**self._config):
                        path.scores[index] = self.scorer(
                            fitted, held_out, self.y[fold.test], **extra
                        )
            except Exception as error:  # as in GridSearchCV, one bad fold does not end the search
                path.errors.append(error)
            path.score_times[index] = time.perf_counter() - started
        return path

    def _predict(
        self, X: Matrix, kernel: _Kernel, solution: _Solution, threads: int
    ) -> NDArray[np.intp]:
        """Return the index of each row's class, without the cost of building an estimator."""
        support = solution["support"]
        break_ties = self.template.break_ties and len(solution["n_support"]) > 2
        values = _linclf.predict_svm(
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
            "ovr" if break_ties else "vote",
            threads,
        )
        winners: NDArray[np.intp] = (
            values.argmax(axis=1) if break_ties else values.ravel().astype(np.intp)
        )
        return winners
