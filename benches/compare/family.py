"""The family suite: the other support vector machines, with everyone making the same call."""

from collections.abc import Iterator

import numpy as np

from .contestants import blas_variants, estimator_class
from .data import Split
from .fitting import fit_call
from .measure import first_run, least_time
from .objectives import prediction_error
from .race import Data, Entry, Options, Race, Result, Suite
from .runner import fastest_of_each

MAGIC = Data("magic", "std", 15_000)
CALIFORNIA = Data("california", "std", 16_000, regression=True)
NARROW = Data("narrow", "std", 12_000)
FRIEDMAN = Data("friedman", "std", 8_000, regression=True)
# Enough passes for scikit-learn to stop on its tolerance.
LINEAR = {"max_iter": 100_000, "random_state": 0}
SQUARED = LINEAR | {"loss": "squared_epsilon_insensitive", "epsilon": 0.1}

RACES = [
    Race("nusvc-magic", "NuSVC", {"nu": 0.35}, MAGIC),
    Race("nusvc-letter", "NuSVC", {"nu": 0.1}, Data("letter", "std", 16_000)),
    Race("nusvr-california", "NuSVR", {}, CALIFORNIA),
    Race("oneclass-magic", "OneClassSVM", {"nu": 0.1}, MAGIC),
    Race("lsvr-california", "LinearSVR", LINEAR, CALIFORNIA),
    Race("lsvr-squared-california", "LinearSVR", SQUARED, CALIFORNIA),
    Race("nusvc-gen-narrow", "NuSVC", {}, NARROW),
    Race("nusvr-gen-friedman", "NuSVR", {}, FRIEDMAN),
    Race("oneclass-gen-narrow", "OneClassSVM", {"nu": 0.1}, NARROW),
    Race("lsvr-gen-friedman", "LinearSVR", LINEAR, FRIEDMAN),
]


def time_fit(race: Race, entry: Entry, split: Split) -> Iterator[Result]:
    fit = fit_call(race, entry, split)
    first = first_run(fit)
    time = least_time(fit, first.time)
    truth = split.y_test
    if race.estimator == "OneClassSVM":
        judge = estimator_class("sklearn", race.estimator)(**race.params)
        truth = judge.fit(split.X_train).predict(split.X_test)
    error = prediction_error(race, np.asarray(first.value.predict(split.X_test)), truth)
    yield Result(entry.contestant, entry.label, time, memory=first.memory, error=error)


def run(race: Race, options: Options) -> list[Result]:
    entries = [Entry("linclf", race.params), Entry("sklearn", race.params)]
    if race.estimator in ("NuSVC", "NuSVR"):
        entries += blas_variants(Entry("intelex", race.params))
    return fastest_of_each(time_fit, race, entries, options)


SUITE = Suite(
    "family",
    "Other support vector machines",
    RACES,
    run,
    ("Fit", "Ratio", "Memory", "Test error"),
    "A regression's error is the root mean square. OneClassSVM's is the share of test rows on "
    "which it disagrees with scikit-learn.",
    gated=False,
)
