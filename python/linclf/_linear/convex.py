"""The fit that the linear models with a convex objective share."""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from linclf import _linclf
from linclf._compat import Interval, StrOptions
from linclf._dask.dispatch import any_dask
from linclf._folds import Rows, accuracy
from linclf._linear.base import LinearClassifier, to_dense
from linclf._progress import watching
from linclf._sparse import to_plain_csr
from linclf._targets import encode_classes
from linclf._typing import Floats, Matrix, MatrixLike
from linclf._validation import check_fit_input
from linclf._weights import check_sample_weight, class_weights

if TYPE_CHECKING:
    from linclf._dask.fit import DaskProblem
    from linclf._linclf import _ConvexLoss, _LinearFit


class Problem(NamedTuple):
    """A training set as Rust reads it. A regression has real targets and no class weights."""

    X: Matrix
    targets: NDArray[np.int64] | Floats
    class_weights: Floats | None
    weights: Floats | None

    @property
    def dtype(self) -> Any:
        """The type of X's values."""
        return self.X.dtype

    def subset(self, rows: Rows) -> Problem:
        """Return a copy of some of the rows."""
        X = self.X[rows]
        X = np.ascontiguousarray(X) if isinstance(X, np.ndarray) else to_plain_csr(X)
        weights = None if self.weights is None else self.weights[rows]
        return Problem(X, self.targets[rows], self.class_weights, weights)

    def accuracy(self, fit: _LinearFit, threads: int) -> float:
        """Return a fit's weighted accuracy, without the cost of an estimator and a scorer."""
        hits = _linclf.linear_labels(self.X, fit["coef"], fit["intercept"], threads) == self.targets
        return accuracy(hits, self.weights)


def solve(
    model: Any,
    problem: Problem | DaskProblem,
    loss: _ConvexLoss,
    cs: list[float],
    *,
    l1_ratio: float,
    intercept_scaling: float,
    epsilon: float = 0.0,
    start: tuple[Floats, Floats] | None = None,
    progress: Callable[..., object] | None = None,
    threads: int,
) -> list[_LinearFit]:
    """Fit at each C in turn, under the model's ``fit_intercept``, ``tol`` and ``max_iter``.

    An infinite C means no penalty, and an infinite ``intercept_scaling`` a free intercept.
    """
    settings = (
        loss,
        l1_ratio,
        intercept_scaling if model.fit_intercept else 0.0,
        epsilon,
        model.tol,
        min(int(model.max_iter), sys.maxsize),
    )
    if not isinstance(problem, Problem):
        return [problem.fit(settings, c, start, progress) for c in cs]
    return _linclf.fit_linear(*problem, settings, cs, start, progress, threads)


def follow(model: Any, shape: tuple[int, ...]) -> Callable[..., bool] | None:
    """Return the ``progress`` for a fit whose ``coef_`` has this shape, if anyone is listening."""
    watch = watching(model)
    return None if watch is None else watch.iterations(shape)


def previous_fit(model: Any, shape: tuple[int, int]) -> tuple[Floats, Floats] | None:
    """Return the coefficients and intercepts that a warm start begins from, if there are any."""
    if not model.warm_start or "coef_" not in model.__dict__:
        return None
    coef = np.array(to_dense(model.coef_), np.float64, order="C", ndmin=2)
    intercept = np.array(getattr(model, "intercept_", 0.0), np.float64).ravel()
    if coef.shape != shape or len(intercept) not in (1, shape[0]):
        raise ValueError(
            f"warm_start needs coef_ of shape {shape} and intercept_ of shape {shape[:1]} for "
            f"this data, but they have shapes {coef.shape} and {intercept.shape}."
        )
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise ValueError("warm_start cannot begin from NaN or infinity in coef_ or intercept_.")
    return coef, intercept if len(intercept) == len(coef) else intercept.repeat(len(coef))


def is_optimal(fit: _LinearFit) -> bool:
    """Tell whether a fit has an optimum, and reached it."""
    return fit["status"] == "converged" and not fit["separable"]


def warn_unless_optimal(model: Any, fit: _LinearFit, where: str = "") -> None:
    """Say why a fit did not reach the optimum, and how far off it is. Call it from ``fit``."""
    if watch := watching(model):
        watch.show_gap(fit["gap"])
        if watch.stopped:
            return
    if fit["separable"]:
        message = (
            "has no optimum: the classes are separable and there is no penalty, so larger "
            "coefficients always fit better. This model separates the training rows, but its "
            "probabilities are overconfident. Add a penalty, with a finite C."
        )
    elif fit["status"] == "max_iter":
        message = (
            f"failed to converge in max_iter={model.max_iter} iterations. {_distance(model, fit)} "
            "Increase the number of iterations."
        )
    elif fit["status"] == "stalled":
        message = (
            f"failed to converge: rounding error stopped its progress at iteration "
            f"{fit['n_iter']}. {_distance(model, fit)} Raise tol, lower C or rescale the features."
        )
    else:
        return
    warnings.warn(f"{type(model).__name__}{where} {message}", ConvergenceWarning, stacklevel=4)


def _distance(model: Any, fit: _LinearFit) -> str:
    gap = fit["gap"]
    amount = f"about {gap:.2g} (relative)" if math.isfinite(gap) else "an unknown amount"
    return f"The objective is {amount} above the optimum, and tol is {float(model.tol):.3g}."


class ConvexClassifier(LinearClassifier):
    """Base of the classifiers that minimise ``C * sum(weight * loss) + penalty``."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "fit_intercept": ["boolean"],
        "intercept_scaling": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "max_iter": [Interval(Integral, 0, None, closed="left")],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    class_weight: dict[Any, float] | str | None

    def _any_problem(self, X: MatrixLike, y: Any, sample_weight: Any) -> Problem | DaskProblem:
        """Check a training set that may be in Dask blocks, and record its classes."""
        if not any_dask((X, y, sample_weight)):
            return self._problem(X, y, sample_weight)
        from linclf._dask.fit import DaskProblem

        return DaskProblem(self, X, y, sample_weight)

    def _problem(self, X: MatrixLike, y: Any, sample_weight: Any) -> Problem:
        """Check the training set and record its classes. Rust refuses negative weights."""
        X, y = check_fit_input(self, X, y)
        classes, labels = encode_classes(y)
        if len(classes) < 2:
            raise ValueError(
                f"{type(self).__name__} needs samples of at least 2 classes, but y has only one "
                f"class: {classes.tolist()[0]!r}."
            )
        weights = None if sample_weight is None else check_sample_weight(sample_weight, len(y))
        factors = class_weights(self.class_weight, classes, labels, weights)
        self.classes_ = classes
        return Problem(X, labels, factors, weights)

    def _coef_shape(self) -> tuple[int, int]:
        n_classes = len(self.classes_)
        return (n_classes if n_classes > 2 else 1), self.n_features_in_
