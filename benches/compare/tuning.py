"""The tuning suite: a whole cross-validated search, with its refit."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from .contestants import CORES, blas_variants, estimator_class
from .data import Split
from .measure import first_run, least_time
from .objectives import prediction_error
from .race import Data, Entry, Options, Race, Result, Suite
from .runner import fastest_of_each

JOBS = sorted({1, CORES})
CS = [0.25, 1.0, 4.0, 16.0, 64.0, 256.0]
# Multiples of gamma="scale".
GAMMAS = [1 / 16, 1 / 4, 1.0, 4.0, 16.0]
GRID = {"Cs": CS, "cv": 5}
PATH = {"l1_ratios": (0.0,), "scoring": "accuracy", "use_legacy_attributes": False}
L1_PATH = PATH | {"l1_ratios": (1.0,), "solver": "liblinear", "random_state": 0}
LR = "LogisticRegressionCV"

KERNEL_RACES = [
    Race("svccv-svmguide1", "SVCCV", GRID, Data("svmguide1", "std", 3_000)),
    Race("svccv-magic", "SVCCV", GRID, Data("magic", "std", 15_000)),
    Race("svccv-letter", "SVCCV", GRID, Data("letter", "std", 5_000)),
    Race("svccv-mnist", "SVCCV", GRID, Data("mnist10k", "unit", 5_000)),
    Race("svccv-gen-narrow", "SVCCV", GRID, Data("narrow", "std", 3_000)),
    Race("svccv-gen-classes", "SVCCV", GRID, Data("classes", "std", 3_000)),
]
LOGISTIC_RACES = [
    Race("lrcv-ijcnn1", LR, PATH, Data("ijcnn1", "raw", 50_000)),
    Race("lrcv-letter", LR, PATH, Data("letter", "std", 16_000)),
    Race("lrcv-l1-a9a", LR, L1_PATH, Data("a9a", "raw", 32_561)),
    Race("lrcv-gen-narrow", LR, PATH, Data("narrow", "std", 50_000)),
    Race("lrcv-gen-classes", LR, PATH, Data("classes", "std", 12_000)),
    Race("lrcv-l1-gen-onehot", LR, L1_PATH, Data("onehot", "raw", 25_000)),
]


def searcher(race: Race, entry: Entry, split: Split) -> Any:
    params = entry.params
    if race.estimator == LR:
        return estimator_class(entry.contestant, LR)(**params)
    gammas = [gamma / (split.X_train.shape[1] * split.X_train.var()) for gamma in GAMMAS]
    if "n_jobs" not in params:
        return estimator_class(entry.contestant, "SVCCV")(gammas=gammas, **params)
    svc, grid = estimator_class(entry.contestant, "SVC")(), {"C": params["Cs"], "gamma": gammas}
    if entry.contestant == "linclf":
        return GridSearchCV(svc, grid, cv=params["cv"], n_jobs=params["n_jobs"])
    first = next(StratifiedKFold(params["cv"]).split(split.X_train, split.y_train))
    return GridSearchCV(svc, grid, cv=[first], n_jobs=params["n_jobs"], refit=False)


def time_search(race: Race, entry: Entry, split: Split) -> Iterator[Result]:
    model = searcher(race, entry, split)

    def fit() -> Any:
        return model.fit(split.X_train, split.y_train)

    time = least_time(fit, first_run(fit).time)
    if not model.refit:
        yield Result(entry.contestant, entry.label, time * entry.params["cv"])
        return
    score = np.mean(model.scores_, axis=0).max() if race.estimator == LR else model.best_score_
    error = prediction_error(race, model.predict(split.X_test), split.y_test)
    yield Result(entry.contestant, entry.label, time, error=error, cv_score=float(score))


def at_each_n_jobs(contestant: str, race: Race, label: str = "") -> list[Entry]:
    return [Entry(contestant, race.params | {"n_jobs": n}, f"{label}n_jobs={n}") for n in JOBS]


def run_kernel(race: Race, options: Options) -> list[Result]:
    label = "GridSearchCV, "
    rows = fastest_of_each(time_search, race, [Entry("linclf", race.params, "SVCCV")], options)
    grid = fastest_of_each(time_search, race, at_each_n_jobs("linclf", race, label), options)
    # LIBSVM uses one thread, so its best is always a job for each core.
    peers = at_each_n_jobs("sklearn", race, label)[-1:] + at_each_n_jobs("intelex", race, label)
    rows += [replace(row, baseline=True) for row in grid]
    return rows + fastest_of_each(time_search, race, peers, options)


def run_logistic(race: Race, options: Options) -> list[Result]:
    serial, *parallel = at_each_n_jobs("sklearn", race)
    entries = [Entry("linclf", race.params), *blas_variants(serial), *parallel]
    return fastest_of_each(time_search, race, entries, options)


COLUMNS = ("Fit", "Ratio", "CV score", "Test error")
KERNEL = Suite(
    "tuning",
    "Tuning C and gamma",
    KERNEL_RACES,
    run_kernel,
    COLUMNS,
    "Six values of C by five of gamma, on five folds; `GridSearchCV` runs at its best `n_jobs`. "
    "A peer's whole search takes many minutes, so its time is five times that of the first fold, "
    "without a refit.",
    gated=False,
)
LOGISTIC = Suite(
    "tuning",
    "Tuning logistic regression",
    LOGISTIC_RACES,
    run_logistic,
    COLUMNS,
    "Ten values of C on five folds. scikit-learn runs at its best `n_jobs` and its default "
    "tolerance, which may stop short of the optimum.",
    gated=False,
)
