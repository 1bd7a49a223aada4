"""Dask collections as aligned blocks of rows, and reductions over them."""

from __future__ import annotations

import functools
import math
import uuid
from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

import dask.array as da
import dask.base
import dask.core
import dask.threaded
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, column_or_1d

from linclf._dask.dispatch import is_dask
from linclf._typing import Floats
from linclf._weights import check_sample_weight

_Result = TypeVar("_Result")

# Results merged by one task. More would hold more of them in memory; fewer would add tasks.
_FAN_IN = 8
_ALIGN = "Give X, y and sample_weight the same chunks or partitions."


class Blocks:
    """X, y and the sample weights, cut at the same rows. Nothing here persists or gathers X."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        if not is_dask(X):
            raise TypeError(
                "y or sample_weight is a Dask collection, but X is not. Call .compute() on them, "
                "or pass X as a Dask array."
            )
        if y is None:
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        self.X = whole_rows(X)
        # Chosen here, since Rust may ask for a pass from a thread that has no current client.
        self._get = dask.base.get_scheduler(collections=[self.X]) or dask.threaded.get
        # Optimising each collection apart could repartition or reorder one and not the others.
        self._graph, self._x_keys = graph_and_keys(self.X)
        self._keys = list(
            zip(
                self._x_keys,
                self._align(y, "y"),
                [sample_weight] * len(self._x_keys)
                if sample_weight is None or isinstance(sample_weight, Real)
                else self._align(sample_weight, "sample_weight"),
                strict=True,
            )
        )

    def reduce(
        self,
        function: Callable[[Any, Any, NDArray[Any], Floats | None], _Result],
        message: object,
        merge: Callable[[_Result, _Result], _Result],
    ) -> _Result:
        """Merge ``function(message, X, y, weights)`` of every block that has rows.

        The order of merging depends on the number of blocks alone, so the result is the same
        whichever workers compute it, and however often.
        """
        token = uuid.uuid4().hex
        source = f"linclf-message-{token}"
        graph = {**self._graph, source: _Sealed(message)}
        visit = functools.partial(_visit, function)
        tasks: list[tuple[Any, ...]] = [(visit, source, *keys) for keys in self._keys]
        name, depth = f"linclf-block-{token}", 0
        while True:
            level = [(name, depth, i) for i in range(len(tasks))]
            graph.update(zip(level, tasks, strict=True))
            if len(level) == 1:
                break
            fold = functools.partial(_fold, merge)
            tasks = [(fold, *level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
            name, depth = f"linclf-merge-{token}", depth + 1
        result: _Result | None = self._get(graph, level)[0]
        if result is None:
            raise ValueError("Found array with 0 sample(s) while a minimum of 1 is required.")
        return result

    @functools.cached_property
    def _lengths(self) -> tuple[int, ...]:
        """The rows of each block of X, which costs a pass if Dask does not know them."""
        lengths = row_chunks(self.X)
        if _known(lengths):
            return lengths
        name = f"linclf-length-{uuid.uuid4().hex}"
        tasks = {(name, i): (_length, key) for i, key in enumerate(self._x_keys)}
        return tuple(self._get(self._graph | tasks, list(tasks)))

    def _align(self, values: Any, name: str) -> list[Any]:
        """Add a value for each row to the graph, and return its key for each block of X."""
        if not is_dask(values):
            values = np.asarray(values)
            self._check_length(len(values) if values.ndim else 0, name)
            chunks = (self._lengths, *values.shape[1:])
            # Sent to the workers once, not with every pass.
            values = da.from_array(values, chunks=chunks, name=False).persist()
        _check_collection(values, name)
        if values.ndim not in (1, 2) or (values.ndim == 2 and values.shape[1] > 1):
            raise ValueError(f"{name} should be a 1d array, with one value for each row of X.")
        chunks = row_chunks(values)
        paired = len(chunks) == len(self._x_keys)
        if _known(chunks) and (not paired or _known(row_chunks(self.X))):
            self._check_length(sum(chunks), name)
            values = values.rechunk({0: self._lengths})
        graph, keys = graph_and_keys(values)
        if len(keys) != len(self._x_keys):
            raise ValueError(f"X has {len(self._x_keys)} blocks and {name} {len(keys)}. {_ALIGN}")
        self._graph.update(graph)
        return keys

    def _check_length(self, length: int, name: str) -> None:
        if length != sum(self._lengths):
            raise ValueError(
                "Found input variables with inconsistent numbers of samples: X has "
                f"{sum(self._lengths)} and {name} has {length}."
            )


def whole_rows(X: Any) -> Any:
    """Return X with every column in each block."""
    _check_collection(X, "X")
    if X.ndim != 2:
        raise ValueError(f"Expected 2D array, got {X.ndim}D array instead.")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def row_chunks(collection: Any) -> tuple[Any, ...]:
    """Return the number of rows in each block, NaN where it is not known."""
    if isinstance(collection, da.Array):
        return tuple(collection.chunks[0])
    return (math.nan,) * len(_keys(collection))


def graph_and_keys(collection: Any) -> tuple[dict[Any, Any], list[Any]]:
    """Return a collection's tasks, and the key of each of its blocks."""
    return dict(collection.__dask_graph__()), _keys(collection)


def is_frame(collection: Any) -> bool:
    """Tell a Dask data frame or series, without importing pandas."""
    return hasattr(type(collection), "map_partitions") and hasattr(collection, "_meta")


class _Sealed:
    """Keeps Dask from searching a value for keys and tasks."""

    def __init__(self, value: object) -> None:
        self.value = value


def _keys(collection: Any) -> list[Any]:
    return list(dask.core.flatten(collection.__dask_keys__()))


def _check_collection(value: Any, name: str) -> None:
    if not (isinstance(value, da.Array) or is_frame(value)):
        raise TypeError(f"{name} must be a Dask array or data frame, not {type(value).__name__}.")


def _known(chunks: tuple[Any, ...]) -> bool:
    return not math.isnan(sum(chunks))


def _length(block: Any) -> int:
    return int(block.shape[0])


def _visit(function: Callable[..., Any], message: _Sealed, X: Any, y: Any, weights: Any) -> Any:
    n_rows = X.shape[0]
    lengths = [n_rows, *(len(part) for part in (y, weights) if np.ndim(part))]
    if len(set(lengths)) > 1:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples in a block: {lengths}. "
            + _ALIGN
        )
    if n_rows == 0:
        return None
    if type(y) is not np.ndarray or y.ndim != 1 or y.dtype.kind == "c":
        y = column_or_1d(y, warn=True)
    assert_all_finite(y, input_name="y")
    weights = None if weights is None else check_sample_weight(weights, n_rows)
    return function(message.value, X, y, weights)


def _fold(merge: Callable[[Any, Any], Any], *results: Any) -> Any:
    present = [result for result in results if result is not None]
    return functools.reduce(merge, present) if present else None
