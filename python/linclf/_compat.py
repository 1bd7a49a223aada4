"""Everything private or version-dependent that the estimators take from scikit-learn."""

from typing import Any

import scipy.sparse as sp
from sklearn import get_config
from sklearn.utils._param_validation import (
    Hidden,
    Interval,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.validation import _num_samples as num_samples

__all__ = [
    "Hidden",
    "Interval",
    "StrOptions",
    "csr_type",
    "num_samples",
    "validate_parameter_constraints",
]


def csr_type() -> Any:
    """Return the CSR class for fitted attributes; older versions have no setting for it."""
    return sp.csr_array if get_config().get("sparse_interface") == "sparray" else sp.csr_matrix
