"""The values of ordinary pandas and polars objects, without scikit-learn's costly inspection."""

from typing import Any

import numpy as np

from linclf._typing import Floats

# Column types that scikit-learn also turns into float64, as each library spells them.
_PLAIN_TYPES = {"pandas": {"float64", "int64"}, "polars": {"Float64", "Int64"}}


def _plain_types(value: object, kind: str) -> set[str]:
    cls = type(value)
    library = cls.__module__.partition(".")[0] if cls.__name__ == kind else ""
    return _PLAIN_TYPES.get(library, set())


def frame_values(X: Any) -> tuple[Floats, list[str]] | None:
    """Return the values and names of a data frame of plain numbers with distinct text names."""
    plain = _plain_types(X, "DataFrame")
    if not plain or 0 in X.shape or not plain.issuperset(map(str, set(X.dtypes))):
        return None
    names = X.columns if type(X.columns) is list else X.columns.tolist()
    if set(map(type, names)) != {str} or len(set(names)) != len(names):
        return None
    return X.to_numpy().astype(np.float64, copy=False), names


def column_values(y: Any) -> Any:
    """Return the values of a series of plain numbers, and anything else as it is."""
    plain = type(y) is not np.ndarray and _plain_types(y, "Series")
    return y.to_numpy() if plain and str(y.dtype) in plain else y
