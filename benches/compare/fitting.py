"""The usual task of a worker: fit one estimator, time it, and judge the model."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .contestants import estimator_class
from .data import Split
from .measure import FirstRun, first_run, least_time, timed
from .objectives import objective, prediction_error
from .race import Entry, Race, Result


def fit_call(race: Race, entry: Entry, split: Split) -> Callable[[], Any]:
    """A call that fits a new model, with the imports already done."""
    cls = estimator_class(entry.contestant, race.estimator)
    return lambda: cls(**entry.params).fit(split.X_train, split.y_train)


def judge(race: Race, entry: Entry, split: Split, first: FirstRun, model: Any) -> Result:
    value = objective(race, model, split.X_train, split.y_train)
    if not math.isfinite(value):
        raise ArithmeticError(f"the objective is {value}")
    n_iter = getattr(model, "n_iter_", None)
    return Result(
        entry.contestant,
        entry.label,
        time=first.time,
        memory=first.memory,
        objective=value,
        error=prediction_error(race, model.predict(split.X_test), split.y_test),
        n_iter=None if n_iter is None else int(np.max(n_iter)),
    )


def time_fit(race: Race, entry: Entry, split: Split, *, predict: bool = False) -> Iterator[Result]:
    fit = fit_call(race, entry, split)
    first = first_run(fit)
    fit_time, predict_time = least_time(fit, first.time), None
    if predict:

        def call() -> np.ndarray:
            return first.value.predict(split.X_test)

        predict_time = least_time(call, timed(call)[1])
    # Judged last, because NumPy's BLAS threads keep spinning for a while afterwards.
    result = judge(race, entry, split, first, first.value)
    result.time, result.predict_time = fit_time, predict_time
    yield result
