"""The libraries that race, and the environment that each runs in."""

import os
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

from .race import Entry


class Library(NamedTuple):
    title: str
    package: str
    distribution: str
    modules: tuple[str, ...]  # where its estimators are


LIBRARIES = {
    "linclf": Library("linclf", "linclf", "linclf", ("linclf",)),
    "sklearn": Library(
        "scikit-learn", "sklearn", "scikit-learn", ("sklearn.svm", "sklearn.linear_model")
    ),
    "intelex": Library(
        "intelex", "sklearnex", "scikit-learn-intelex", ("sklearnex.svm", "sklearnex.linear_model")
    ),
    "liblinear": Library("LIBLINEAR", "liblinear", "liblinear-multicore", ()),
    "snapml": Library("Snap ML", "snapml", "snapml", ()),
}

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

# These pin OpenBLAS to generic kernels, which would slow the peers.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class MissingEstimatorError(LookupError):
    """The library has no estimator for the race."""


def installed(contestant: str) -> bool:
    return find_spec(LIBRARIES[contestant].package) is not None


def estimator_class(contestant: str, name: str) -> Any:
    for module in LIBRARIES[contestant].modules:
        if found := getattr(import_module(module), name, None):
            return found
    raise MissingEstimatorError(f"no {name}")


def environment(entry: Entry, threads: int | None) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in UNSET}
    if entry.contestant == "linclf" and threads is not None:
        env["OMP_NUM_THREADS"] = str(threads)
    return env | entry.env


def blas_variants(entry: Entry) -> list[Entry]:
    """The entry with all BLAS threads and with one: on small products, one is often faster."""
    one = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    return [entry, replace(entry, label=join(entry.label, "one BLAS thread"), env=entry.env | one)]


def join(*labels: str) -> str:
    return ", ".join(filter(None, labels))
