from collections.abc import Callable
from typing import Any, Literal, TypeAlias, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from linclf._typing import Floats, Matrix, Reals

__all__ = [
    "available_cores",
    "block_moments",
    "block_share",
    "fit_blocks",
    "fit_linear",
    "fit_sgd",
    "fit_svm",
    "kernel_matrix",
    "linear_labels",
    "linear_values",
    "numpy_seeds",
    "predict_svm",
    "scale_gamma",
    "shuffle_seeds",
    "simd_level",
]

# name, gamma, coef0, degree
_Kernel: TypeAlias = tuple[str, float, float, int]
_Output: TypeAlias = Literal["pairs", "ovr", "vote", "proba"]
_LinearOutput: TypeAlias = Literal[
    "scores", "softmax", "log_softmax", "ovr_logistic", "log_ovr_logistic", "modified_huber"
]
# loss, epsilon, l2, l1, alpha, learning_rate, eta0, power_t, fit_intercept, shuffle, average, t,
# max_iter, tol, n_iter_no_change
_SgdSettings: TypeAlias = tuple[
    str,
    float,
    float,
    float,
    float,
    str,
    float,
    float,
    bool,
    bool,
    int,
    float,
    int,
    float | None,
    int,
]
_ConvexLoss: TypeAlias = Literal[
    "logistic",
    "multinomial",
    "hinge",
    "squared_hinge",
    "crammer_singer",
    "epsilon_insensitive",
    "squared_epsilon_insensitive",
]
# loss, l1_ratio, intercept_scaling, epsilon, tol, max_iter
_ConvexSettings: TypeAlias = tuple[_ConvexLoss, float, float, float, float, int]
# index, measure, and None or (coef, intercept). An exception cancels the fit.
_Progress: TypeAlias = Callable[[int, float, tuple[Floats, Floats] | None], object]
# The keys choose the problem:
#   C-SVC        cs, labels, n_classes, probability_seed
#   nu-SVC       nu, labels, n_classes, probability_seed
#   epsilon-SVR  epsilon, targets, c
#   nu-SVR       nu, targets, c
#   one-class    nu
_Formulation: TypeAlias = dict[str, Any]
# settings, c, n_rows, n_stored, sparse, class_weights, class_totals, positive, moments
_BlockProblem: TypeAlias = dict[str, Any]
# coupling, rows
_Sketch: TypeAlias = tuple[int, float]

@type_check_only
class _LinearFit(TypedDict):
    coef: Floats
    intercept: Floats
    n_iter: int
    status: Literal["converged", "max_iter", "stalled"]
    gap: float
    separable: bool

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
def scale_gamma(x: Matrix, weights: Floats, threads: int, /) -> float: ...
def fit_svm(
    x: Matrix,
    formulation: _Formulation,
    weights: Floats,
    kernel: _Kernel,
    settings: _Settings,
    start: tuple[NDArray[np.int32], Floats] | None,
    progress: _Progress | None,
    threads: int,
    /,
) -> list[_Solution]: ...
def kernel_matrix(x: Matrix, kernel: _Kernel, threads: int, /) -> Floats: ...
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
    /,
) -> Floats: ...
def numpy_seeds(seed: int, count: int, /) -> list[int]: ...
def shuffle_seeds(seeds: list[int], /) -> list[int]: ...
def fit_sgd(
    x: Matrix,
    labels: NDArray[np.int64],
    weights: Floats | None,
    class_weights: Floats,
    validation: NDArray[np.bool_] | None,
    seeds: list[int],
    coef: Reals,
    intercept: Floats,
    average_coef: Reals | None,
    average_intercept: Floats | None,
    settings: _SgdSettings,
    progress: _Progress | None,
    threads: int,
    /,
) -> tuple[int, bool]: ...
def fit_linear(
    x: Matrix,
    targets: NDArray[np.int64] | Floats,
    class_weights: Floats | None,
    weights: Floats | None,
    settings: _ConvexSettings,
    cs: list[float],
    start: tuple[Floats, Floats] | None,
    progress: _Progress | None,
    threads: int,
    /,
) -> list[_LinearFit]: ...
def linear_values(
    x: Matrix, coef: Reals, intercept: Floats, output: _LinearOutput, threads: int, /
) -> Floats: ...
def linear_labels(
    x: Matrix, coef: Reals, intercept: Floats, threads: int, /
) -> NDArray[np.intp]: ...
def block_moments(x: Matrix, weights: Floats | None, /) -> Floats: ...
def block_share(
    x: Matrix,
    labels: NDArray[np.int64],
    weights: Floats | None,
    problem: _BlockProblem,
    parameters: Floats,
    sketch: _Sketch | None,
    /,
) -> Floats: ...
def fit_blocks(
    problem: _BlockProblem,
    lightest: float,
    start: tuple[Floats, Floats] | None,
    make_pass: Callable[[Floats, _Sketch | None], Floats],
    progress: _Progress | None,
    /,
) -> _LinearFit: ...
