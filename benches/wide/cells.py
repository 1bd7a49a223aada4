"""The calls that are timed."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from .inputs import Input

LINEAR = ("LogisticRegression", "LinearSVC", "SGDClassifier", "Perceptron")
KERNEL_INPUT, LINEAR_INPUT = Input(4000), Input(50_000, 40)
REGRESSION = Input(4000, classes=0)


@dataclass(frozen=True)
class Cell:
    estimator: str
    data: Input
    params: dict[str, Any] = field(default_factory=dict)
    call: str = "fit"  # a method, "weighted fit", or a wrapper that runs the fit
    batch: int = 0  # the rows passed to a method of the fitted model; 0 for all
    limit: str = ""  # "one thread" for every contestant, or "AVX2" for linclf

    def __str__(self) -> str:
        params = ", ".join(f"{name}={value!r}" for name, value in self.params.items())
        notes = [self.call, f"batch of {self.batch}" * bool(self.batch), self.limit]
        return f"`{self.estimator}({params})` | {', '.join(filter(None, notes))} | {self.data}"


def shapes() -> Iterator[Cell]:
    for name in LINEAR:
        for data in (
            Input(100),
            Input(5_000_000, 8),
            Input(300_000, 2),
            Input(300, 20_000),
            Input(5000, 1000),
            Input(30_000, 2**20, per_row=60),
            Input(10_000, 30, classes=200),
            Input(200_000, rare=0.001),
        ):
            yield Cell(name, data)
    for data in (
        Input(100),
        Input(10_000, 2),
        Input(300, 20_000),
        Input(3000, 2**20, per_row=60),
        Input(4000, classes=200),
        Input(50_000, rare=0.001),
    ):
        yield Cell("SVC", data)
    for name in ("SVR", "NuSVR", "LinearSVR"):
        yield from (Cell(name, data) for data in (REGRESSION, Input(100, classes=0)))
    yield from (Cell(name, KERNEL_INPUT) for name in ("NuSVC", "OneClassSVM"))
    yield Cell("LogisticRegressionCV", Input(10_000))


def real_sets() -> Iterator[Cell]:
    for name, rows in (("skin", 245_057), ("w8a", 49_749), ("mammography", 11_183)):
        yield from (Cell(estimator, Input(rows, name=name)) for estimator in LINEAR[:3])
        yield Cell("SVC", Input(min(rows, 20_000), name=name))
    yield from (Cell(name, Input(50_000, name="kddcup99")) for name in (*LINEAR[:3], "SVC"))
    yield from (Cell(name, Input(7089, name="svmguide1")) for name in ("SVC", "NuSVC"))
    yield from (Cell(n, Input(4177, classes=0, name="abalone")) for n in ("SVR", "LinearSVR"))


def forms_and_wrappers() -> Iterator[Cell]:
    for name in ("SVC", *LINEAR[:3]):
        data = KERNEL_INPUT if name == "SVC" else LINEAR_INPUT
        for form in ("f32", "Fortran", "CSC", "pandas", "polars", "text labels"):
            yield Cell(name, replace(data, form=form))
        for call in ("weighted fit", "Pipeline", "cross_val_score", "GridSearchCV"):
            yield Cell(name, data, call=call)
        yield from (Cell(name, data, limit=limit) for limit in ("one thread", "AVX2"))


def parameters() -> Iterator[Cell]:
    for params in (
        *({"C": C} for C in (1e-3, 1e2, 1e4)),
        *({"gamma": gamma} for gamma in (1e-6, 10.0)),
        *({"kernel": kernel} for kernel in ("linear", "poly", "sigmoid")),
        {"probability": True},
    ):
        yield Cell("SVC", KERNEL_INPUT, params)
    yield Cell("SVC", Input(4000, 200), {"cache_size": 1})
    yield Cell("SVC", replace(KERNEL_INPUT, form="Gram matrix"), {"kernel": "precomputed"})
    for name in LINEAR[:2]:
        yield from (Cell(name, LINEAR_INPUT, {"C": C}) for C in (1e-3, 1e4))
    yield Cell("LogisticRegression", LINEAR_INPUT, {"l1_ratio": 1.0, "solver": "liblinear"})
    yield Cell("LogisticRegression", Input(10_000, classes=5), {"l1_ratio": 0.5, "solver": "saga"})
    yield Cell("LinearSVC", LINEAR_INPUT, {"loss": "hinge"})
    yield Cell("LinearSVC", LINEAR_INPUT, {"penalty": "l1"})
    yield Cell("LinearSVC", Input(5000, classes=5), {"multi_class": "crammer_singer"})
    for params in ({"penalty": "l1"}, {"average": True}, {"early_stopping": True}):
        yield Cell("SGDClassifier", LINEAR_INPUT, params)


def serving() -> Iterator[Cell]:
    many = Input(4000, classes=10)
    for batch in (1, 100, 0):
        for data in (KERNEL_INPUT, Input(2000, 500), Input(2000, 2**20, per_row=60)):
            yield Cell("SVC", data, call="predict", batch=batch)
        yield Cell("SVC", many, call="decision_function", batch=batch)
        yield Cell("SVC", many, {"probability": True}, "predict_proba", batch)
        yield Cell("SVR", REGRESSION, call="predict", batch=batch)
    for batch in (1, 100):
        for call in ("predict", "predict_proba", "decision_function"):
            yield Cell("LogisticRegression", many, call=call, batch=batch)
        yield Cell("LogisticRegression", replace(many, form="pandas"), {}, "predict", batch)
        yield Cell("LinearSVC", Input(2000, 2**20, 5, per_row=60), {}, "predict", batch)
        yield from (Cell(name, many, {}, "partial_fit", batch) for name in LINEAR[2:])


CELLS = [*shapes(), *real_sets(), *forms_and_wrappers(), *parameters(), *serving()]
