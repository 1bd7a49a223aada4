"""Recognises Dask input, and diverts it before NumPy can gather it."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

import numpy as np

_Method = TypeVar("_Method", bound=Callable[..., Any])


def is_dask(value: object) -> bool:
    """Tell whether a value is a Dask collection, without importing Dask."""
    cls = type(value)
    if cls is np.ndarray or value is None or not hasattr(cls, "__dask_graph__"):
        return False
    # xarray's objects have the method whether or not Dask backs them.
    return cls.__module__.startswith("dask") or cast("Any", value).__dask_graph__() is not None


def any_dask(values: Iterable[object]) -> bool:
    """Tell whether any of the values is a Dask collection."""
    for value in values:  # noqa: SIM110 (a generator would slow a one-row partial_fit)
        if type(value) is not np.ndarray and is_dask(value):
            return True
    return False


def check_distributed(estimator: Any) -> None:
    """Refuse to fit Dask input, unless the estimator can do it where the rows lie."""
    advice = estimator._instead_of_dask()
    if advice is not None:
        raise TypeError(
            f"{type(estimator).__name__} cannot fit Dask input: {advice} If the data fits in "
            "memory, call .compute() on it first."
        )


def lazy_on_dask(method: _Method) -> _Method:
    """Make a prediction method return a lazy Dask array for Dask input."""

    @functools.wraps(method)
    def dispatched(self: Any, X: Any) -> Any:
        if type(X) is np.ndarray or not is_dask(X):
            return method(self, X)
        from linclf._dask.predict import predict_lazily

        return predict_lazily(self, method.__name__, X)

    return cast("_Method", dispatched)


def scores_on_dask(method: _Method) -> _Method:
    """Make ``score`` add up its sums on the workers for Dask input."""

    @functools.wraps(method)
    def dispatched(self: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
        if not any_dask((X, y, sample_weight, *params.values())):
            return method(self, X, y, sample_weight, **params)
        from linclf._dask.predict import score

        return score(self, X, y, sample_weight, **params)

    return cast("_Method", dispatched)
