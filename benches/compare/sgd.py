"""The SGD suite: at default settings, and at equal epochs, where stopping rules play no part."""

from dataclasses import replace

import numpy as np

from .data import prepare
from .fitting import time_fit
from .race import Data, Entry, Options, Race, Result, Suite
from .runner import fastest_of_each

HINGE = {"random_state": 0}
LOG = {"loss": "log_loss", "random_state": 0}
EQUAL_EPOCHS = {"tol": None, "max_iter": 10}

IJCNN1 = Data("ijcnn1", "std", 130_000)
MNIST = Data("mnist10k", "unit", 8_000)
NEWS20 = Data("news20", "tfidf", 15_000)
NARROW = Data("narrow", "std", 100_000)
WIDE = Data("wide", "std", 5_000)
TEXT = Data("text", "tfidf", 10_000)

RACES = [
    Race("sgd-hinge-ijcnn1", "SGDClassifier", HINGE, IJCNN1),
    Race("sgd-log-ijcnn1", "SGDClassifier", LOG, IJCNN1),
    Race("sgd-hinge-covtype", "SGDClassifier", HINGE, Data("covtype100k", "std", 90_000)),
    Race("sgd-log-mnist", "SGDClassifier", LOG, MNIST),
    Race("sgd-hinge-news20", "SGDClassifier", HINGE, NEWS20),
    Race("sgd-log-news20-binary", "SGDClassifier", LOG, replace(NEWS20, halves=True)),
    Race("perceptron-mnist", "Perceptron", {}, MNIST),
    Race("sgd-hinge-gen-narrow", "SGDClassifier", HINGE, NARROW),
    Race("sgd-log-gen-wide", "SGDClassifier", LOG, WIDE),
    Race("sgd-hinge-gen-classes", "SGDClassifier", HINGE, Data("classes", "std", 12_000)),
    Race("sgd-log-gen-onehot", "SGDClassifier", LOG, Data("onehot", "raw", 25_000)),
    Race("sgd-hinge-gen-text", "SGDClassifier", HINGE, TEXT),
    Race("perceptron-gen-wide", "Perceptron", {}, WIDE),
]


def run(race: Race, options: Options) -> list[Result]:
    entries = [Entry("linclf", race.params), Entry("sklearn", race.params)]
    # n_jobs spreads the classes over threads, so a binary fit ignores it.
    if len(np.unique(prepare(race.data, options.data_dir).y_train)) > 2:
        entries.append(Entry("sklearn", race.params | {"n_jobs": -1}, "n_jobs=-1"))
    return fastest_of_each(time_fit, race, entries, options)


DEFAULTS = Suite(
    "sgd",
    "SGD at default settings",
    RACES,
    run,
    ("Fit", "Ratio", "n_iter_", "Memory", "Objective", "Excess", "Test error"),
    "scikit-learn runs at its best `n_jobs`. The objective is the mean loss plus the penalty, "
    "summed over classes; SGD stops short of the optimum, so every time counts.",
    gated=False,
)

EPOCHS = replace(
    DEFAULTS,
    title="SGD at equal epochs (`tol=None, max_iter=10`)",
    races=[replace(r, name=f"{r.name}-10-epochs", params=r.params | EQUAL_EPOCHS) for r in RACES],
)
