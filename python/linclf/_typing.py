"""Type aliases shared by the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]

# float32 or float64.
Reals: TypeAlias = NDArray[np.floating[Any]]

# Whatever scikit-learn takes as X: an array-like, a data frame or a SciPy sparse matrix.
MatrixLike: TypeAlias = Any

# What Rust reads in place: a contiguous float32 or float64 ndarray, or CSR of the same.
Matrix: TypeAlias = Any
