"""The solvers that each peer has for a linear race, and how to call the foreign ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .contestants import CORES, blas_variants
from .data import Split
from .fitting import fit_call
from .race import Entry, Race

# The tolerance or the time limit should end a fit, never the iteration count.
UNLIMITED = {"max_iter": 1_000_000}

# newton-cholesky factors a dense Hessian with a row for each coefficient.
MAX_HESSIAN_ROWS = 10_000

# Where the intercept is a penalised column, scaling that column up all but frees it, at some
# cost in conditioning. Which is better depends on the data.
INTERCEPT_SCALINGS = (1.0, 10.0)


class Solver(NamedTuple):
    name: str
    entry: Entry  # everything but the tolerance
    loosest: float = 1.0  # where its ladder starts


@dataclass
class LinearModel:
    """Coefficients in scikit-learn's layout."""

    coef_: np.ndarray
    intercept_: np.ndarray
    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        scores = X @ self.coef_.T + self.intercept_
        chosen = scores[:, 0] > 0 if len(self.coef_) == 1 else scores.argmax(axis=1)
        return self.classes_[chosen.astype(np.intp)]


def solvers(race: Race, split: Split) -> list[Solver]:
    """Every solver of the race's own objective; a peer's most reliable one comes first."""
    if race.estimator == "LinearSVC":
        return _svm_solvers(race)
    return _logistic_solvers(race, split)


def _svm_solvers(race: Race) -> list[Solver]:
    loss = race.params.get("loss", "squared_hinge")
    hinge = loss == "hinge"
    found = _liblinear(race, ["-s 3"] if hinge else ["-s 2", "-s 1"])
    for dual in [True] if hinge else [False, True]:
        found.append(_sklearn(race, "dual" if dual else "primal", dual=dual))
    return found + _snapml(race, "dual", loss=loss)


def _logistic_solvers(race: Race, split: Split) -> list[Solver]:
    l1 = bool(race.params.get("l1_ratio"))
    classes = len(np.unique(split.y_train))
    coefficients = (split.X_train.shape[1] + 1) * (classes if classes > 2 else 1)
    # LIBLINEAR and Snap ML are one-vs-rest, which with more classes is another objective.
    binary = classes == 2

    found = _liblinear(race, ["-s 6 -R"] if l1 else ["-s 0 -R", "-s 7"]) if binary else []
    if not l1:
        cholesky = ["newton-cholesky"] if coefficients <= MAX_HESSIAN_ROWS else []
        for name in [*cholesky, "newton-cg", "lbfgs"]:
            found += _with_blas(_sklearn(race, name, solver=name))
    if not l1 and not sp.issparse(split.X_train):  # otherwise intelex calls scikit-learn
        for name, env in [("lbfgs", {}), ("newton-cg", {"SKLEARNEX_PREVIEW": "1"})]:
            entry = Entry("intelex", race.params | UNLIMITED | {"solver": name}, name, env)
            # Its tolerance is on the summed gradient, not the mean.
            found += _with_blas(Solver(name, entry, loosest=1000.0))
    for scaling in INTERCEPT_SCALINGS if binary else []:
        for dual in [False] if l1 else [False, True]:
            form = "dual" if dual else "primal"
            name = form if scaling == 1 else f"{form}, intercept_scaling={scaling:g}"
            params = {"dual": dual, "intercept_scaling": scaling}
            found.append(_sklearn(race, f"liblinear, {name}", solver="liblinear", **params))
            found += _snapml(race, name, penalty="l1" if l1 else "l2", **params)
    return found + [_sklearn(race, n, solver=n) for n in (["saga"] if l1 else ["sag", "saga"])]


def _with_blas(solver: Solver) -> list[Solver]:
    return [solver._replace(entry=entry) for entry in blas_variants(solver.entry)]


def _sklearn(race: Race, name: str, **params: Any) -> Solver:
    params = race.params | UNLIMITED | {"random_state": 0} | params
    return Solver(name, Entry("sklearn", params, name), loosest=3.0)


def _liblinear(race: Race, names: list[str]) -> list[Solver]:
    found = []
    for name in names:
        # With -m, even -m 1, the dual solvers switch to another algorithm; -s 7 has no such form.
        for flags in [name] if name == "-s 7" else [f"{name} -m {CORES}", name]:
            params = {"flags": f"{flags} -c {race.params.get('C', 1)} -B 1 -q"}
            found.append(Solver(name, Entry("liblinear", params, flags), loosest=3.0))
    return found


def _snapml(race: Race, name: str, **params: Any) -> list[Solver]:
    params |= UNLIMITED | {"regularizer": 1.0 / race.params.get("C", 1), "fit_intercept": True}
    return [
        Solver(name, Entry("snapml", params | {"n_jobs": jobs}, f"{name}, n_jobs={jobs}"))
        for jobs in sorted({1, CORES}, reverse=True)
    ]


class Trainer(NamedTuple):
    """A fit split in three, so that only the library's own work is timed."""

    at: Callable[[float], Callable[[], Any]]  # tolerance to the call that is timed
    model: Callable[[Any], Any]  # that call's value to something like an estimator


def trainer(race: Race, entry: Entry, split: Split) -> Trainer:
    if entry.contestant == "liblinear":
        return _liblinear_trainer(entry, split)
    if entry.contestant == "snapml":
        return _snapml_trainer(race, entry, split)
    return Trainer(
        lambda tol: fit_call(race, replace(entry, params=entry.params | {"tol": tol}), split),
        lambda model: model,
    )


def _liblinear_trainer(entry: Entry, split: Split) -> Trainer:
    from liblinear.liblinearutil import parameter, problem, train

    rows = problem(split.y_train, sp.csr_matrix(split.X_train), bias=1)

    def at(tol: float) -> Callable[[], Any]:
        settings = parameter(f"{entry.params['flags']} -e {tol}")
        return lambda: train(rows, settings)

    def model(fitted: Any) -> LinearModel:
        labels = np.array(fitted.get_labels())  # in order of appearance
        shape = (split.X_train.shape[1] + 1, len(labels) if len(labels) > 2 else 1)
        w = np.ctypeslib.as_array(fitted.w, shape).T
        # A binary model scores its first label.
        w = w[np.argsort(labels)] if len(labels) > 2 else w * np.sign(labels[0] - labels[1])
        return LinearModel(w[:, :-1], w[:, -1], np.sort(labels))

    return Trainer(at, model)


def _snapml_trainer(race: Race, entry: Entry, split: Split) -> Trainer:
    import snapml

    svm = race.estimator == "LinearSVC"
    cls = snapml.SupportVectorMachine if svm else snapml.LogisticRegression
    classes, y = np.unique(split.y_train, return_inverse=True)

    def at(tol: float) -> Callable[[], Any]:
        def fit() -> Any:
            estimator = cls(**entry.params, tol=tol)
            estimator.fit(split.X_train, y)
            return estimator

        return fit

    def model(fitted: Any) -> LinearModel:
        # Its intercept_ is the weight of the constant column, before scaling.
        intercept = np.ravel(fitted.intercept_) * fitted.intercept_scaling
        return LinearModel(np.atleast_2d(fitted.coef_), intercept, classes)

    return Trainer(at, model)
