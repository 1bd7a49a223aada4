"""Everything private or version-dependent that the estimators take from scikit-learn.

Only ``_convert`` knows more: the private attributes of scikit-learn's fitted models.
"""

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.utils import _safe_indexing as take_rows
from sklearn.utils._param_validation import (
    Hidden,
    Interval,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.validation import _num_samples as num_samples

try:
    from sklearn.callback import CallbackSupportMixin
except ImportError:  # before scikit-learn 1.9

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """Adds nothing: this scikit-learn has no callbacks."""


# scikit-learn's defaults for a parameter that it is removing, and for one whose default will move.
DEPRECATED, CHANGING = "deprecated", "warn"

__all__ = [
    "CHANGING",
    "DEPRECATED",
    "CallbackSupportMixin",
    "Hidden",
    "Interval",
    "StrOptions",
    "csr_type",
    "has_callbacks",
    "num_samples",
    "root_task",
    "scorer_takes_weights",
    "scorer_with_labels",
    "take_rows",
    "validate_parameter_constraints",
]


def csr_type() -> Any:
    """Return the CSR class for fitted attributes; older versions have no setting for it."""
    return sp.csr_array if get_config().get("sparse_interface") == "sparray" else sp.csr_matrix


def has_callbacks(estimator: object) -> bool:
    """Tell whether callbacks were set on the estimator, or propagated to it."""
    return "_skl_callbacks" in estimator.__dict__


@contextmanager
def root_task(estimator: Any, name: str, max_subtasks: int | None) -> Iterator[Any]:
    """Set up the estimator's callbacks, yield the context of its fit, and tear them down."""
    from sklearn.callback._callback_support import callback_management_context

    with callback_management_context(estimator):
        yield estimator._init_callback_context(task_name=name, max_subtasks=max_subtasks)


def scorer_takes_weights(scorer: Any) -> bool:
    """Ask the metric, since a scorer object takes the argument whether or not its metric does."""
    return "sample_weight" in inspect.signature(getattr(scorer, "_score_func", scorer)).parameters


def scorer_with_labels(scorer: Any, classes: NDArray[Any]) -> Any:
    """Tell a metric all the classes, where it takes them: a fold may lack some."""
    metric = getattr(scorer, "_score_func", None)
    accepted = {} if metric is None else dict(inspect.signature(metric).parameters)
    if "labels" not in accepted:
        return scorer
    extra = {"labels": classes}
    if len(classes) == 2 and "pos_label" in accepted:
        extra["pos_label"] = classes[1]
    scorer = copy.copy(scorer)
    scorer._kwargs = extra | scorer._kwargs
    return scorer
