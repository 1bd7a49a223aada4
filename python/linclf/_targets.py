"""Encoding of a checked, one-dimensional y for Rust."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets

from linclf._typing import Floats

# The sorted classes, and each row's index into them.
_Encoding: TypeAlias = tuple[NDArray[Any], NDArray[np.int64]]

# Labels up to this size are counted in a table, which is quicker than sorting them.
_MAX_COUNTED_LABEL = 4096
# Beyond this many classes, most with a single row, a fit would only exhaust time or memory.
_MAX_RARE_CLASSES = 10_000


def encode_classes(y: NDArray[Any]) -> _Encoding:
    """Return the sorted classes and each row's index into them; refuse a continuous y."""
    encoding = _encode_by_counting(y) if y.dtype.kind in "biuf" else None
    if encoding is None and y.dtype.kind in "iuU":
        encoding = _encode_by_sorting(y)
    # With so many classes scikit-learn may warn that y looks like a regression target.
    if encoding is None or 2 * len(encoding[0]) > len(y):
        check_classification_targets(y)
    classes, labels = encoding or _encode_by_sorting(y)
    if len(classes) > _MAX_RARE_CLASSES and 2 * len(classes) > len(y):
        raise ValueError(
            f"y has {len(classes):,} classes in {len(y):,} rows, so it looks like an identifier or "
            "a quantity. Check that it is the right column; for a quantity, use a regressor."
        )
    return classes, labels


def encode_known_classes(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.int64]:
    """Return each row's index into the sorted classes; refuse a label that is not among them."""
    try:
        labels = classes.searchsorted(y)
        if not np.count_nonzero(classes.take(labels, mode="clip") != y):
            return labels.astype(np.int64, copy=False)
    except TypeError:  # labels that cannot be compared with the classes
        pass
    raise ValueError(
        f"classes should include all valid labels that can be in y, but are only {classes!r}."
    )


def encode_real_targets(y: NDArray[Any]) -> Floats:
    """Return regression targets as contiguous float64."""
    targets: Floats = np.require(y, np.float64, ("C", "A"))
    if y.dtype.kind not in "biuf":  # text and objects can turn into NaN
        assert_all_finite(targets, input_name="y")
    return targets


def _encode_by_counting(y: NDArray[Any]) -> _Encoding | None:
    low, high = int(y.min()), int(y.max())
    if max(-low, high) > _MAX_COUNTED_LABEL:
        return None
    integers = y.astype(np.int64, copy=False)
    if y.dtype.kind == "f" and (integers != y).any():
        return None
    # Labels that are indices already are passed on as they are, so nothing may write to them.
    in_place = low == 0 and integers.flags.c_contiguous and integers.flags.aligned
    offsets = integers if in_place else integers - low
    if high - low == 1:
        return np.array((low, high), y.dtype), offsets
    (present,) = np.bincount(offsets).nonzero()
    classes = (present + low).astype(y.dtype)
    if len(present) > high - low:
        return classes, offsets
    index_of = np.empty(high - low + 1, np.int64)
    index_of[present] = np.arange(len(present))
    return classes, index_of[offsets]


def _encode_by_sorting(y: NDArray[Any]) -> _Encoding:
    classes, labels = np.unique(y, return_inverse=True)
    return classes, labels.astype(np.int64, copy=False)
