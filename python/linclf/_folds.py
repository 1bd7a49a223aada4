"""What the cross-validated estimators share: folds, metadata, and the ranking of scores."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import metadata_routing

from linclf._compat import num_samples, take_rows
from linclf._typing import Floats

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
    return take_rows(value, rows)


def search_router(model: Any, scorer: Any, scored_in: tuple[str, ...]) -> Any:
    """Route a search's metadata to itself, to its splitter, and to its scorer if it has one."""
    router = metadata_routing.MetadataRouter(owner=type(model).__name__).add_self_request(model)
    splitting = metadata_routing.MethodMapping().add(caller="fit", callee="split")
    router.add(splitter=model.cv, method_mapping=splitting)
    if scorer is not None:
        scoring = metadata_routing.MethodMapping()
        for caller in scored_in:
            scoring.add(caller=caller, callee="score")
        router.add(scorer=scorer, method_mapping=scoring)
    return router


def accuracy(hits: NDArray[np.bool_], weights: Floats | None) -> float:
    """Return the share of the weight that is on hits; zero if there is no weight."""
    if weights is None:
        return np.count_nonzero(hits) / max(len(hits), 1)
    return float(weights[hits].sum() / (weights.sum() or 1.0))


def warn_if_unranked(means: Floats) -> None:
    """Say so if no point has a mean score. Call it from ``fit``."""
    if np.isnan(means).all():
        warnings.warn(
            "The mean test scores are all NaN, so the first point of the grid was taken. A fold "
            "may lack a class that the scorer needs.",
            UserWarning,
            stacklevel=4,  # the caller of fit
        )
