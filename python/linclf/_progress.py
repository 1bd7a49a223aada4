"""Progress of a fit, passed from Rust's monitor to a tqdm bar and to scikit-learn's callbacks.

``guarded_fit`` opens a `Watch` only if someone is listening. An estimator asks `watching` for it,
says what kind of steps it takes, and hands the resulting function to Rust.
"""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from typing import Any

import numpy as np
from sklearn import config_context, get_config

from linclf import _compat
from linclf._typing import Floats

# Builds the attributes that make a copy of the estimator predict from the current iterate.
_Snapshot = Callable[[], dict[str, Any]] | None

_current: ContextVar[Watch | None] = ContextVar("linclf_watch", default=None)


class Watch:
    """The bar and the callbacks of one fit. Steps may be reported from any thread.

    No solver knows that a step is its last until it has tried to take another. So each subtask
    begins as the one before it ends, and a fit that runs its course closes with an empty one.
    """

    def __init__(
        self, estimator: Any, fit: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        given = inspect.signature(fit).bind(estimator, *args, **kwargs).arguments
        weights = given.get("sample_weight")
        self.estimator = estimator
        self.stopped = False
        self._name = "fit" if fit.__name__ == "fit" else "partial_fit"
        self._hook_arguments = {
            "estimator": estimator,
            "X": given.get("X"),
            "y": given.get("y"),
            "metadata": None if weights is None else {"sample_weight": weights},
        }
        self._config = get_config()  # it is local to a thread
        self._lock = threading.Lock()
        self._bar: Any = None
        self._root: Any = None
        self._subtask: Any = None

    def __enter__(self) -> None:
        with ExitStack() as stack:
            stack.callback(_current.reset, _current.set(self))
            if _compat.has_callbacks(self.estimator):
                self._root = stack.enter_context(
                    _compat.root_task(self.estimator, self._name, self.estimator._max_subtasks())
                )
                self._root.call_on_fit_task_begin(**self._hook_arguments)
            self._cleanup = stack.pop_all()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        with self._cleanup:
            if error_type is not None:
                return
            if self._bar is not None and self._bar.total is not None and not self.stopped:
                if self._may_end_early:
                    self._bar.total = self._bar.n
                self._bar.update(self._bar.total - self._bar.n)
            if self._subtask is not None:
                self._subtask.call_on_fit_task_end(**self._hook_arguments)
            if self._root is not None:
                self._root.call_on_fit_task_end(
                    **self._hook_arguments, reconstruction_attributes={}
                )

    def iterations(self, shape: tuple[int, ...]) -> Callable[..., bool]:
        """Follow a convex fit whose ``coef_`` has this shape."""
        self._start("iteration", None)
        gaps: dict[int, float] = {}
        models: dict[int, tuple[Floats, Floats]] = {}

        def snapshot() -> dict[str, Any]:
            coef = np.zeros(shape)
            rows = coef.reshape(-1, shape[-1])
            intercept = np.zeros(len(rows))
            for first, (flat, bias) in models.items():
                own = flat.reshape(-1, shape[-1])
                if len(own) > len(rows):  # Crammer-Singer has a score for each of two classes
                    own, bias = np.diff(own, axis=0), np.diff(bias)
                rows[first : first + len(own)] = own
                intercept[first : first + len(bias)] = bias
            return {"coef_": coef, "intercept_": intercept}

        def progress(problem: int, gap: float, model: tuple[Floats, Floats]) -> bool:
            with self._lock:
                gaps[problem] = gap
                if self._root is not None:
                    models[problem] = model
                return self._step(1, self._against_tol("gap", max(gaps.values())), snapshot)

        return progress

    def epochs(self, n_problems: int, max_iter: int) -> Callable[..., bool]:
        """Follow SGD. Each one-vs-rest problem has epochs of its own."""
        self._start("epoch", n_problems * max_iter, may_end_early=True)
        losses: dict[int, float] = {}

        def progress(problem: int, loss: float, _: None) -> bool:
            with self._lock:
                losses[problem] = loss
                return self._step(1, f"loss={sum(losses.values()) / len(losses):.4g}")

        return progress

    def pairs(self, n_classes: int) -> Callable[..., None]:
        """Follow a kernel fit, which reports at intervals of time and cannot stop early."""
        total = n_classes * (n_classes - 1) // 2
        self._start("pair" if total > 1 else "problem", total, subtask="interval", can_stop=False)
        counted = 0

        def progress(finished: int, violation: float, _: None) -> None:
            nonlocal counted
            with self._lock:
                new = max(min(finished, total) - counted, 0)
                counted += new
                self._step(new, self._against_tol("violation", violation))

        return progress

    def paths(self, n_paths: int, length: int) -> Callable[[], None]:
        """Follow a search, which cannot stop early. Call the result after each path along C."""
        self._start("fit", n_paths * length, subtask="path", can_stop=False)

        def advance() -> None:
            with self._lock:
                self._step(length, "")

        return advance

    def show_gap(self, gap: float) -> None:
        """Show the gap of the result, which may be well below the last one reported."""
        if self._bar is not None:
            self._bar.set_postfix_str(self._against_tol("gap", gap), refresh=False)

    def _against_tol(self, name: str, value: float) -> str:
        return f"{name}={value:.2g}, tol={float(self.estimator.tol):.2g}"

    def _start(
        self,
        unit: str,
        total: int | None,
        *,
        subtask: str | None = None,
        can_stop: bool = True,
        may_end_early: bool = False,
    ) -> None:
        self._subtask_name = subtask or unit
        self._can_stop, self._may_end_early = can_stop, may_end_early
        if self.estimator.verbose and self._bar is None:
            from tqdm.auto import tqdm  # slow to import

            self._bar = tqdm(
                desc=type(self.estimator).__name__,
                total=total,
                unit=f" {unit}s",
                miniters=0,  # redraw when only the measure has moved
                leave=self._name == "fit",  # a stream would leave a line for each batch
            )
            self._cleanup.callback(self._bar.close)
        if self._root is not None and self._subtask is None:
            self._begin_subtask(None)

    def _begin_subtask(self, snapshot: _Snapshot) -> None:
        self._subtask = self._root.subcontext(task_name=self._subtask_name)
        self._subtask.call_on_fit_task_begin(
            **self._hook_arguments, reconstruction_attributes=snapshot
        )

    def _step(self, count: int, measure: str, snapshot: _Snapshot = None) -> bool:
        """Record a step, with the lock held, and return whether the fit should stop."""
        if self._bar is not None:
            self._bar.set_postfix_str(measure, refresh=False)
            self._bar.update(count)
        # After a stop or an error there is no subtask, though other threads may still report.
        ended, self._subtask = self._subtask, None
        if ended is not None:
            with config_context(**self._config):
                stop = ended.call_on_fit_task_end(
                    **self._hook_arguments, reconstruction_attributes=snapshot
                )
                self.stopped = bool(stop) and self._can_stop
                if not self.stopped:
                    self._begin_subtask(snapshot)
        return self.stopped


def watching(estimator: object) -> Watch | None:
    """Return the watch on this estimator's fit, if any. Ask on the thread that called ``fit``."""
    watch = _current.get()
    return watch if watch is not None and watch.estimator is estimator else None
