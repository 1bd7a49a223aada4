"""Sample weights and class weights."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, compute_class_weight

from linclf._typing import Floats


def check_sample_weight(sample_weight: Any, n_samples: int) -> Floats:
    """Return one finite float64 weight a row. It may be the caller's array: do not change it."""
    if sample_weight is None:
        return np.ones(n_samples)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_samples, sample_weight)
    if not _is_finite_vector(sample_weight):
        sample_weight = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
        )
    if sample_weight.shape != (n_samples,):
        raise ValueError(
            "sample_weight and X have incompatible shapes: "
            f"sample_weight.shape == {sample_weight.shape}, expected {(n_samples,)}."
        )
    weights: Floats = np.require(sample_weight, np.float64, ("C", "A"))
    return weights


def class_weights(
    class_weight: dict[Any, float] | str | None,
    classes: NDArray[Any],
    labels: NDArray[np.int64],
    sample_weight: Floats | None,
) -> Floats:
    """Return one factor a class; "balanced" gives each class the same total sample weight."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, dict):
        return _listed_weights(class_weight, classes)
    totals = np.bincount(labels, sample_weight, len(classes))
    factors = np.ones(len(classes))
    # A class without weight cannot be balanced; the solver decides what becomes of it.
    np.divide(totals.mean(), totals, out=factors, where=totals > 0)
    return factors


def _listed_weights(class_weight: dict[Any, float], classes: NDArray[Any]) -> Floats:
    names = classes.tolist()
    n_listed = sum(name in class_weight for name in names)
    if n_listed in (len(names), len(class_weight)):
        factors = np.array([class_weight.get(name, 1.0) for name in names], dtype=np.float64)
    else:  # a class has no key and a key has no class: probably a misspelling
        factors = compute_class_weight(class_weight, classes=classes, y=classes)
    if factors.ndim != 1 or not np.isfinite(factors).all():
        raise ValueError(f"class_weight must map classes to finite numbers, got {class_weight}.")
    return factors


def _is_finite_vector(values: Any) -> bool:
    return (
        type(values) is np.ndarray
        and values.ndim == 1
        and values.dtype.kind in "biuf"
        and bool(np.isfinite(values).all())
    )
