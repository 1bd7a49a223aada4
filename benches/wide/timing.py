"""Timing one contestant on one cell, in a process of its own."""

import multiprocessing
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benches.compare.contestants import MissingEstimatorError, estimator_class

from .cells import Cell

REPEAT_SECONDS = 0.15
# Forking a process that has only imported the libraries costs far less than starting one.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__, "linclf", "sklearnex.svm", "sklearnex.linear_model"])


def _call(cell: Cell, model: Any, X: Any, y: np.ndarray) -> Callable[[], object]:
    if cell.call == "fit":
        return lambda: model.fit(X, y)
    if cell.call == "weighted fit":
        weights = np.random.default_rng(0).uniform(0.1, 2, len(y))
        return lambda: model.fit(X, y, sample_weight=weights)
    if cell.call == "Pipeline":
        return lambda: make_pipeline(StandardScaler(), model).fit(X, y)
    if cell.call == "cross_val_score":
        return lambda: cross_val_score(model, X, y, cv=3)
    if cell.call == "GridSearchCV":
        grid = {"C": [0.1, 1, 10]} if "C" in model.get_params() else {"alpha": [1e-5, 1e-4, 1e-3]}
        search = GridSearchCV(model, grid, cv=3, n_jobs=2)
        return lambda: search.fit(X, y)
    method, rows = getattr(model.fit(X, y), cell.call), slice(cell.batch or None)
    batch = (X[rows], y[rows]) if cell.call == "partial_fit" else (X[rows],)
    return lambda: method(*batch)


def _measure(cell: Cell, contestant: str, data_dir: Path | None, pipe: Any) -> None:
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    if cell.limit == "AVX2":
        os.environ["LINCLF_SIMD"] = "avx2"
    try:
        model = estimator_class(contestant, cell.estimator)(**cell.params)
    except (MissingEstimatorError, ImportError):
        return
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    call = _call(cell, model, *cell.data.load(data_dir))
    pipe.send(None)
    with threadpool_limits(1 if cell.limit == "one thread" else None):
        # A first run pays for starting threads and workers, so a short one is never the only one.
        times: list[float] = []
        while sum(times[1:]) < REPEAT_SECONDS and sum(times) < (5 if len(times) == 1 else 60):
            start = perf_counter()
            call()
            times.append(perf_counter() - start)
            if len(times) == 1 and times[0] > 1 and cell.call != "GridSearchCV":
                break
    pipe.send(min(times))
    if cell.call == "GridSearchCV":
        get_reusable_executor().shutdown(kill_workers=True)


def seconds(cell: Cell, contestant: str, data_dir: Path | None, limit: float) -> float | None:
    """The least time of a call; infinity past `limit`; None if the contestant cannot make it."""
    receiver, sender = CONTEXT.Pipe(duplex=False)
    process = CONTEXT.Process(target=_measure, args=(cell, contestant, data_dir, sender))
    process.start()
    sender.close()
    try:
        receiver.recv()
        if not receiver.poll(limit * (4 if cell.call == "GridSearchCV" else 1)):
            return float("inf")
        result: float = receiver.recv()
        process.join(2)
        return result
    except EOFError:
        return None
    finally:
        process.kill()
