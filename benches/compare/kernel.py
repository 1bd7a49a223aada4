"""The kernel suite: SVC and SVR, with every contestant making the same call."""

from functools import partial

from .contestants import blas_variants
from .fitting import time_fit
from .race import Data, Entry, Options, Race, Result, Suite
from .runner import fastest_of_each

MAGIC = Data("magic", "std", 15_000)
MNIST = Data("mnist10k", "unit", 8_000)

RACES = [
    Race("svc-cancer", "SVC", {"C": 3}, Data("cancer", "std", 455), -80.3119),
    Race("svc-magic", "SVC", {}, MAGIC, -4848.35),
    Race("svc-magic-C100", "SVC", {"C": 100}, MAGIC, -366833),
    Race("svc-magic-linear", "SVC", {"kernel": "linear"}, MAGIC, -7168.83),
    Race("svc-ijcnn1", "SVC", {"C": 32, "gamma": 2}, Data("ijcnn1", "raw", 50_000), -23995.4),
    Race("svc-a9a", "SVC", {}, Data("a9a", "raw", 32_561), -10337.7),
    Race("svc-letter", "SVC", {"C": 10}, Data("letter", "std", 16_000), -40028.9),
    Race("svc-covtype", "SVC", {"C": 10}, Data("covtype100k", "std", 30_000), -164376),
    Race("svc-mnist", "SVC", {"C": 10}, MNIST, -4483.08),
    Race("svc-mnist-poly", "SVC", {"kernel": "poly", "coef0": 1}, MNIST, -800.593),
    Race("svc-news20", "SVC", {}, Data("news20", "tfidf", 6_000, halves=True), -1519.74),
    Race("svr-california", "SVR", {}, Data("california", "std", 16_000, regression=True), -3995.85),
    Race("svc-gen-narrow", "SVC", {}, Data("narrow", "std", 12_000)),
    Race("svc-gen-linear", "SVC", {"kernel": "linear"}, Data("narrow", "std", 6_000)),
    Race("svc-gen-wide", "SVC", {"C": 10}, Data("wide", "std", 4_000)),
    Race("svc-gen-poly", "SVC", {"kernel": "poly", "coef0": 1}, Data("wide", "std", 4_000)),
    Race("svc-gen-classes", "SVC", {"C": 10}, Data("classes", "std", 10_000)),
    Race("svc-gen-onehot", "SVC", {}, Data("onehot", "raw", 8_000)),
    Race("svc-gen-text", "SVC", {}, Data("text", "tfidf", 2_500, halves=True)),
    Race("svc-gen-unscaled", "SVC", {}, Data("unscaled", "raw", 8_000)),
    Race("svr-gen-friedman", "SVR", {}, Data("friedman", "std", 8_000, regression=True)),
]


def run(race: Race, options: Options) -> list[Result]:
    entries = [
        Entry("linclf", race.params),
        Entry("sklearn", race.params),  # LIBSVM uses one thread whatever the setting
        *blas_variants(Entry("intelex", race.params)),
    ]
    return fastest_of_each(partial(time_fit, predict=True), race, entries, options)


SUITE = Suite(
    "kernel",
    "Kernel SVMs",
    RACES,
    run,
    ("Fit", "Ratio", "Predict", "Predict ratio", "Memory", "Objective", "Excess", "Test error"),
    "The objective is the dual, summed over class pairs. Prediction is of the test rows, against "
    "the fastest peer whatever its objective. SVR's error is the root mean square.",
)
