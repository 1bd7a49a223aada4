"""The serving suite: the cost of one call to a model that already exists."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np

from .contestants import blas_variants, estimator_class
from .data import Split
from .measure import least_time, timed
from .race import Data, Entry, Options, Race, Result, Suite
from .runner import fastest_of_each

DENSE = Data("large", "raw", 8_192)
LARGE = Data("large", "raw", 400_000)  # 320 MB, well beyond the processor's caches
HASHED = Data("hashed", "tfidf", 8_192)

# Race: method, rows a call, data.
CALLS = {
    "partial-fit-row": ("partial_fit", 1, DENSE),
    "partial-fit-256": ("partial_fit", 256, DENSE),
    "partial-fit-256-hashed": ("partial_fit", 256, HASHED),
    "predict-row": ("predict", 1, DENSE),
    "predict-large": ("predict", LARGE.rows, LARGE),
}

# Calls are timed a round at a time: one alone is too near the clock's resolution, and the same
# batch over and over would stay in cache.
ROUND = 32


def time_calls(race: Race, entry: Entry, split: Split) -> Iterator[Result]:
    method, rows, _ = CALLS[race.name]
    X, y = split.X_train, split.y_train
    model = estimator_class(entry.contestant, race.estimator)(**entry.params)
    model.partial_fit(X[:256], y[:256], classes=np.unique(y))

    arrays = (X, y) if method == "partial_fit" else (X,)
    batches = [tuple(a[i : i + rows] for a in arrays) for i in range(0, len(y), rows)]
    calls = min(ROUND, len(batches))
    one_round = partial(_call_each, getattr(model, method), cycle(batches), calls)
    time = least_time(one_round, timed(one_round)[1]) / calls
    yield Result(entry.contestant, entry.label, time, bytes_read=X.nbytes if calls == 1 else None)


def _call_each(method: Callable[..., Any], batches: Iterator[tuple], calls: int) -> None:
    for batch in islice(batches, calls):
        method(*batch)


def run(race: Race, options: Options) -> list[Result]:
    entries = [Entry("linclf", race.params), *blas_variants(Entry("sklearn", race.params))]
    return fastest_of_each(time_calls, race, entries, options)


SUITE = Suite(
    "serving",
    "Serving",
    [Race(name, "SGDClassifier", {"random_state": 0}, data) for name, (*_, data) in CALLS.items()],
    run,
    ("Call", "Ratio", "GB/s of X"),
    "A binary `SGDClassifier`. Dense rows have 100 columns and hashed text has 2^20; the large "
    "array has 400,000 rows.",
    gated=False,
)
