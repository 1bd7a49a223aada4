"""What the kernel SVMs share: the kernel, the fitted arrays and prediction."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from linclf import _linclf
from linclf._compat import Interval, StrOptions, csr_type, num_samples
from linclf._estimator import Estimator
from linclf._progress import watching
from linclf._sparse import check_structure
from linclf._svm import layout
from linclf._threads import thread_count
from linclf._typing import Floats, Matrix, MatrixLike
from linclf._validation import (
    check_fit_input,
    check_matrix,
    check_predict_input,
    check_target_alone,
)
from linclf._weights import check_sample_weight

if TYPE_CHECKING:
    from linclf._linclf import _Formulation, _Kernel, _Output, _Settings, _Solution

KernelFunction = Callable[[Any, Any], Any]

ALTERED = "The internal representation of the model was altered"
NO_SIGMOIDS = np.empty(0)
_SPARSE_GRAM = "Sparse precomputed kernels are not supported."


class KernelSVM(Estimator):
    """Base of the kernel SVMs. A subclass encodes y and names its formulation."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "shrinking": ["boolean"],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
    }

    kernel: str | KernelFunction
    degree: int
    gamma: str | float
    coef0: float
    tol: float
    shrinking: bool
    cache_size: float
    verbose: bool | int
    max_iter: int

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return "_kernel" in self.__dict__

    @property
    def coef_(self) -> Matrix:
        """Read-only weights of the features, for the linear kernel only."""
        self._check_fitted()
        if self._kernel[0] != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        coef: Matrix = self._coef
        if coef is None:
            dual_coef = layout.dense_dual_coef(self.dual_coef_)
            coef = layout.dual_coef_by_pair(dual_coef, self.n_support_) @ self.support_vectors_
        if sp.issparse(self.support_vectors_):
            coef = csr_type()(coef)
            coef.sort_indices()
            coef.data.flags.writeable = False
        else:
            coef = coef.view()
            coef.flags.writeable = False
        return coef

    @property
    def _gamma(self) -> float:
        """The gamma in use, under the name where scikit-learn's users look for it."""
        return self._kernel[1]

    def _prepare_fit(
        self, X: MatrixLike, y: Any, sample_weight: Any
    ) -> tuple[Matrix, NDArray[Any], Floats]:
        """Return the solver's matrix (features or kernel values), y, and weights of at least 0."""
        if callable(self.kernel):
            y = check_target_alone(self, y)
            check_consistent_length(X, y)
            self._X_fit = X
            self.shape_fit_: tuple[int, ...] = getattr(X, "shape", (len(y),))
            X, given = self._call_kernel(X), X
            self._X_fit = given.copy() if sp.issparse(given) else copy.copy(given)
        else:
            X, y = check_fit_input(self, X, y)
            self._X_fit = None
            self.shape_fit_ = X.shape
            if self.kernel == "precomputed":
                _check_training_gram(X)
        weights = check_sample_weight(sample_weight, len(y))
        return X, y, weights if sample_weight is None else np.maximum(weights, 0.0)

    def _resolve_kernel(self, X: Matrix, sample_weight: Floats) -> _Kernel:
        name = "precomputed" if callable(self.kernel) else str(self.kernel)
        if name in ("linear", "precomputed"):
            gamma = 0.0
        elif self.gamma == "scale":
            gamma = _linclf.scale_gamma(X, sample_weight, thread_count())
        elif self.gamma == "auto":
            gamma = 1.0 / X.shape[1]
        else:
            gamma = float(self.gamma)
        return name, gamma, float(self.coef0), int(self.degree)

    def _settings(self) -> _Settings:
        return {
            "tol": float(self.tol),
            "cache_size": float(self.cache_size),
            "shrinking": bool(self.shrinking),
            "max_iter": int(self.max_iter),
        }

    def _solve(
        self, X: Matrix, formulation: _Formulation, weights: Floats, kernel: _Kernel
    ) -> None:
        """Fit the model, and warn if the solver stopped early."""
        watch = watching(self)
        progress = None if watch is None else watch.pairs(len(getattr(self, "classes_", range(2))))
        (solution,) = _linclf.fit_svm(
            X,
            formulation,
            weights,
            kernel,
            self._settings(),
            self._start(),
            progress,
            thread_count(),
        )
        self._store(X, kernel, solution)
        if self.fit_status_:
            # The stack level is that of fit's caller.
            warnings.warn(self._why_not_converged(solution), ConvergenceWarning, stacklevel=4)

    def _start(self) -> tuple[NDArray[np.int32], Floats] | None:
        """Return the last fit's coefficients under ``warm_start``. Rust makes them feasible."""
        if not (getattr(self, "warm_start", False) and self.__sklearn_is_fitted__()):
            return None
        return (
            np.require(self.support_, np.int32, ("C", "A")),
            np.require(layout.dense_dual_coef(self.dual_coef_), np.float64, ("C", "A")),
        )

    def _store(self, X: Matrix, kernel: _Kernel, solution: _Solution) -> None:
        """Turn the solver's result into fitted attributes."""
        self.n_iter_: Any = int(solution["n_iter"][0])
        self.support_ = solution["support"]
        self.n_support_ = solution["n_support"]
        self.intercept_ = solution["intercept"]
        self.dual_coef_: Matrix = solution["dual_coef"]
        if not isinstance(X, np.ndarray):
            self.dual_coef_ = layout.sparse_dual_coef(self.dual_coef_)
        self.support_vectors_: Matrix = (
            np.empty((0, 0))
            if kernel[0] == "precomputed"
            else layout.support_vectors(X, self.support_)
        )
        self.fit_status_ = int(solution["status"] != "converged")
        self._coef = solution["coef"]
        self._single_precision = solution["single_precision"]
        self._kernel: _Kernel = kernel

    def _why_not_converged(self, solution: _Solution) -> str:
        cause = f"max_iter={self.max_iter}" if solution["status"] == "max_iter" else "no progress"
        return (
            f"Solver terminated early ({cause}).  Consider pre-processing your data with "
            "StandardScaler or MinMaxScaler. The largest KKT violation is "
            f"{solution['violation']:.3g}, and tol is {float(self.tol):.3g}."
        )

    def _check_fitted(self) -> None:
        if "_kernel" not in self.__dict__:
            check_is_fitted(self)

    def _evaluate(self, X: MatrixLike, output: _Output, prob_a: Floats, prob_b: Floats) -> Floats:
        """Run the fitted model on X, giving one row of ``output`` for each of its rows."""
        X = check_predict_input(self, X) if self._X_fit is None else self._call_kernel(X)
        precomputed = self._kernel[0] == "precomputed"
        if precomputed and sp.issparse(X):
            raise ValueError(_SPARSE_GRAM)
        try:
            return _linclf.predict_svm(
                X,
                self._kernel,
                None if precomputed else self.support_vectors_,
                self.support_,
                self.n_support_,
                layout.dense_dual_coef(self.dual_coef_),
                self.intercept_,
                self._coef,
                prob_a,
                prob_b,
                self._single_precision,
                output,
                thread_count(),
            )
        except TypeError as error:  # X is checked, so a fitted array is at fault
            raise ValueError(f"{ALTERED}: {error}") from error

    def _call_kernel(self, X: MatrixLike) -> Matrix:
        """Return the dense matrix of the callable kernel between X and the training rows."""
        if not callable(self.kernel):
            raise ValueError("The model was fitted with a callable kernel; fit it again.")
        if sp.issparse(X):
            check_structure(X)
        gram = self.kernel(X, self._X_fit)
        if sp.issparse(gram):
            check_structure(gram)
            gram = gram.toarray()
        gram = check_matrix(np.asarray(gram))
        expected = (num_samples(X), self.shape_fit_[0])
        if gram.shape != expected:
            raise ValueError(
                f"The kernel returned shape {gram.shape}, which should be equal to {expected}: "
                "the rows of X by the number of samples at training time."
            )
        return gram


def _check_training_gram(gram: Matrix) -> None:
    if sp.issparse(gram):
        raise TypeError(_SPARSE_GRAM)
    if gram.shape[0] != gram.shape[1]:
        assert_all_finite(gram, input_name="X")  # scikit-learn reports this first
        raise ValueError(
            "Precomputed matrix must be a square matrix. "
            f"Input is a {gram.shape[0]}x{gram.shape[1]} matrix."
        )
