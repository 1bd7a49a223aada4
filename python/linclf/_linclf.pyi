from typing import Literal, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from linclf._typing import Floats, Matrix

__all__ = ["available_cores", "fit_svc", "fit_svr", "predict_svm", "scale_gamma", "simd_level"]

# name, gamma, coef0, degree
_Kernel: TypeAlias = tuple[str, float, float, int]
_Output: TypeAlias = Literal["pairs", "ovr", "vote", "proba"]

@type_check_only
class _Settings(TypedDict):
    tol: float
    cache_size: float
    shrinking: bool
    max_iter: int

@type_check_only
class _Solution(TypedDict):
    support: NDArray[np.int32]
    n_support: NDArray[np.int32]
    dual_coef: Floats
    intercept: Floats
    coef: Floats | None
    prob_a: Floats
    prob_b: Floats
    n_iter: NDArray[np.int32]
    status: Literal["converged", "max_iter", "stalled"]
    violation: float
    single_precision: bool

def simd_level() -> str: ...
def available_cores() -> int: ...
def scale_gamma(x: Matrix, weights: Floats, threads: int) -> float: ...
def fit_svc(
    x: Matrix,
    labels: NDArray[np.int64],
    n_classes: int,
    weights: Floats,
    c: float,
    kernel: _Kernel,
    settings: _Settings,
    probability_seed: int | None,
    threads: int,
) -> _Solution: ...
def fit_svr(
    x: Matrix,
    targets: Floats,
    weights: Floats,
    c: float,
    epsilon: float,
    kernel: _Kernel,
    settings: _Settings,
    threads: int,
) -> _Solution: ...
def predict_svm(
    x: Matrix,
    kernel: _Kernel,
    support_vectors: Matrix | None,
    support: NDArray[np.int32],
    n_support: NDArray[np.int32],
    dual_coef: Floats,
    intercept: Floats,
    coef: Floats | None,
    prob_a: Floats,
    prob_b: Floats,
    single_precision: bool,
    output: _Output,
    threads: int,
) -> Floats: ...
