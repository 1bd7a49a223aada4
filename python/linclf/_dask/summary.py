"""The first pass of a fit: all that the optimiser must know of the data before it starts."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from linclf import _linclf
from linclf._sparse import check_structure
from linclf._targets import encode_known_classes
from linclf._typing import Floats
from linclf._validation import check_matrix

NEGATIVE_WEIGHT = "Negative values in data passed to `sample_weight` or `class_weight`."


@dataclass
class Summary:
    """Some rows, in a size that does not depend on how many they are."""

    n_rows: int
    n_stored: int
    sparse: bool
    dtype: np.dtype[Any]
    classes: NDArray[Any]
    class_totals: Floats
    # The least positive sample weight.
    lightest: float
    # Each column's centre, variance, typical variance and reach; zeros if there is no weight.
    moments: Floats


def summarise(_: None, X: Any, y: NDArray[Any], weights: Floats | None) -> Summary:
    """Check a block and describe it."""
    X = check_matrix(X)
    sparse = not isinstance(X, np.ndarray)
    classes = np.unique(y)
    # A label or two show the type. More would draw scikit-learn's warning about rare classes.
    telling = classes[classes % 1 != 0] if classes.dtype.kind == "f" else classes
    check_classification_targets(telling[:2])

    lightest = 1.0
    if weights is not None:
        if weights.min() < 0:
            raise ValueError(NEGATIVE_WEIGHT)
        lightest = float(weights.min(initial=math.inf, where=weights > 0))
    if lightest < math.inf:
        moments = _linclf.block_moments(X, weights)
    else:
        if sparse:
            check_structure(X)
        assert_all_finite(X, input_name="X")
        moments = np.zeros((4, X.shape[1]))
    totals = np.bincount(encode(y, classes), weights, len(classes)).astype(np.float64)
    return Summary(len(y), int(X.size), sparse, X.dtype, classes, totals, lightest, moments)


def merge(a: Summary, b: Summary) -> Summary:
    """Describe the rows of both."""
    if a.moments.shape != b.moments.shape:
        raise ValueError(
            f"One block of X has {a.moments.shape[1]} features and another {b.moments.shape[1]}."
        )
    classes = np.union1d(a.classes, b.classes)
    totals = np.zeros(len(classes))
    with np.errstate(over="ignore", invalid="ignore"):  # the driver refuses an infinite total
        for part in (a, b):
            totals[classes.searchsorted(part.classes.astype(classes.dtype))] += part.class_totals
        moments = _pool(a.moments, a.class_totals.sum(), b.moments, b.class_totals.sum())
    return Summary(
        a.n_rows + b.n_rows,
        a.n_stored + b.n_stored,
        a.sparse or b.sparse,
        np.promote_types(a.dtype, b.dtype),
        classes,
        totals,
        min(a.lightest, b.lightest),
        moments,
    )


def encode(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.int64]:
    """Return each row's index into the classes. Labels that are indices need no search."""
    if classes.dtype.kind in "biu" and classes[0] == 0 and classes[-1] == len(classes) - 1:
        labels: NDArray[np.int64] = np.require(y, np.int64, ("C", "A"))
        return labels
    return encode_known_classes(y, classes)


def _pool(a: Floats, weight_a: float, b: Floats, weight_b: float) -> Floats:
    if weight_a == 0 or weight_b == 0:
        return a if weight_b == 0 else b
    share_a, share_b = weight_a / (weight_a + weight_b), weight_b / (weight_a + weight_b)
    # In terms of the step between centres, a constant column keeps its value and no variance.
    step = b[0] - a[0]
    spreads = share_a * a[1:3] + share_b * b[1:3] + share_a * share_b * step**2
    reach = np.maximum(a[3], b[3])
    # A column that is constant within each part deviates by the step alone.
    reach = np.where(reach > 0, reach, np.abs(step))
    return np.vstack([a[0] + share_b * step, spreads, reach])
