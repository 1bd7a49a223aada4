"""The folds of a cross-validation."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linclf._compat import num_samples

Rows = NDArray[np.intp]


class Fold(NamedTuple):
    """The row numbers on each side of a split."""

    train: Rows
    test: Rows


def make_folds(cv: Any, X: Any, y: NDArray[Any], **params: Any) -> list[Fold]:
    """Split for a classifier. A splitter may give masks or negative numbers."""
    from sklearn.model_selection import check_cv  # slow to import

    rows = np.arange(len(y))
    splits = check_cv(cv, y, classifier=True).split(X, y, **params)
    folds = [Fold(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits]
    if not folds:
        raise ValueError("cv gave no folds. An iterator can be used only once.")
    return folds


def metadata_for(value: Any, rows: Rows, n_samples: int) -> Any:
    """Return the part of a scorer's metadata for some rows, if it has an entry for each row."""
    if isinstance(value, str | dict) or not hasattr(value, "__len__"):
        return value
    if getattr(value, "ndim", 1) == 0 or num_samples(value) != n_samples:
        return value
    if isinstance(value, list | tuple):
        return [value[row] for row in rows]
    return getattr(value, "iloc", value)[rows]
