"""A convex fit whose passes run where the rows lie. The optimiser is the in-memory one."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from linclf import _linclf
from linclf._dask.blocks import Blocks, is_frame
from linclf._dask.summary import NEGATIVE_WEIGHT, encode, merge, summarise
from linclf._targets import _MAX_RARE_CLASSES
from linclf._typing import Floats
from linclf._validation import check_matrix
from linclf._weights import class_weights

if TYPE_CHECKING:
    from linclf._linclf import _BlockProblem, _LinearFit, _Sketch

# A sketch reads its rows a second time, so a slice should still be in the cache by then.
_SLICE_BYTES = 8 << 20
# A slice holds at least this many values for each sum that it returns.
_VALUES_PER_SUM = 16
_STATUSES = ("converged", "max_iter", "stalled")


class _Request(NamedTuple):
    """What a pass sends to the blocks."""

    classes: NDArray[Any]
    problem: _BlockProblem
    parameters: Floats
    sketch: _Sketch | None


class DaskProblem:
    """A training set in Dask blocks. Making one checks it, and records its features and classes."""

    def __init__(self, model: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self._blocks = Blocks(X, y, sample_weight)
        self._summary = summary = self._blocks.reduce(summarise, None, merge)
        self.dtype = summary.dtype
        classes, totals = summary.classes, summary.class_totals
        if len(classes) < 2:
            raise ValueError(
                f"{type(model).__name__} needs samples of at least 2 classes, but y has only one "
                f"class: {classes.tolist()[0]!r}."
            )
        if len(classes) > _MAX_RARE_CLASSES and 2 * len(classes) > summary.n_rows:
            raise ValueError(
                f"y has {len(classes):,} classes in {summary.n_rows:,} rows, so it looks like an "
                "identifier or a quantity. Check that it is the right column."
            )
        with np.errstate(over="ignore", invalid="ignore"):
            self._factors = class_weights(
                model.class_weight, classes, np.arange(len(classes)), totals
            )
            total = float(totals @ self._factors)
        if self._factors.min() < 0:
            raise ValueError(NEGATIVE_WEIGHT)
        if total == 0:
            raise ValueError("Sample weights must contain at least one non-zero number.")
        if not (math.isfinite(total) and math.isfinite(1 / total)):
            raise ValueError("The sum of the weights, or its inverse, is too large for float64.")

        model.__dict__.pop("feature_names_in_", None)
        if is_frame(X):
            validate_data(model, X._meta, skip_check_array=True)
        model.n_features_in_ = summary.moments.shape[1]
        model.classes_ = classes

    def fit(
        self,
        settings: Any,
        c: float,
        start: tuple[Floats, Floats] | None,
        progress: Callable[..., object] | None,
    ) -> _LinearFit:
        """Fit one model, or each class against the rest if the loss has one score."""
        n_classes = len(self._factors)
        if math.isinf(c):  # no penalty, so no share of L1 in it
            settings = (settings[0], 0.0, *settings[2:])
        if n_classes == 2 or settings[0] == "multinomial":
            return self._fit_one(settings, c, self._factors, 1, start, progress)

        fits = []
        for k in range(n_classes):
            # A class's weight applies in its own problem alone.
            factors = np.where(np.arange(n_classes) == k, self._factors, 1.0)
            own_start = None if start is None else (start[0][k : k + 1], start[1][k : k + 1])
            report = None if progress is None else functools.partial(_report_as, progress, k)
            fits.append(self._fit_one(settings, c, factors, k, own_start, report))
        return {
            "coef": np.concatenate([fit["coef"] for fit in fits]),
            "intercept": np.concatenate([fit["intercept"] for fit in fits]),
            "n_iter": max(fit["n_iter"] for fit in fits),
            "status": max(fits, key=lambda fit: _STATUSES.index(fit["status"]))["status"],
            "gap": max(fit["gap"] for fit in fits),
            "separable": any(fit["separable"] for fit in fits),
        }

    def _fit_one(
        self,
        settings: Any,
        c: float,
        factors: Floats,
        positive: int,
        start: tuple[Floats, Floats] | None,
        progress: Callable[..., object] | None,
    ) -> _LinearFit:
        summary = self._summary
        problem: _BlockProblem = {
            "settings": settings,
            "c": c,
            "n_rows": summary.n_rows,
            "n_stored": summary.n_stored,
            "sparse": summary.sparse,
            "class_weights": factors.tolist(),
            "class_totals": summary.class_totals.tolist(),
            "positive": positive,
            "moments": summary.moments,
        }

        def make_pass(parameters: Floats, sketch: _Sketch | None) -> Floats:
            request = _Request(summary.classes, problem, parameters, sketch)
            return _aligned(self._blocks.reduce(_share, request, operator.add))

        lightest = summary.lightest * float(self._factors[self._factors > 0].min())
        problem["moments"] = _aligned(problem["moments"])
        return _linclf.fit_blocks(problem, lightest, start, make_pass, progress)


def _report_as(progress: Callable[..., object], index: int, _: int, *rest: object) -> object:
    return progress(index, *rest)


def _aligned(values: Floats) -> Floats:
    """Return an array that Rust can read: one off the network may start at any byte."""
    aligned: Floats = np.require(values, np.float64, ("C", "A"))
    return aligned


def _share(request: _Request, X: Any, y: NDArray[Any], weights: Floats | None) -> Floats:
    """Return a block's share of a pass."""
    X, labels = check_matrix(X), encode(y, request.classes)
    problem = request.problem.copy()
    problem["moments"] = _aligned(problem["moments"])
    shared = problem, _aligned(request.parameters), request.sketch
    if request.sketch is None or not (isinstance(X, np.ndarray) and X.flags.c_contiguous):
        return _linclf.block_share(X, labels, weights, *shared)

    n_rows, n_columns = X.shape
    step = max(_SLICE_BYTES // (n_columns * X.itemsize), _VALUES_PER_SUM * n_columns)
    total, start = np.zeros(1), 0
    while start < n_rows:
        rows = slice(start, start + step)
        part = None if weights is None else weights[rows]
        total = total + _linclf.block_share(X[rows], labels[rows], part, *shared)
        start += step
        # Only now is it known how many Gram matrices a slice brings.
        step = max(step, _VALUES_PER_SUM * len(total) // n_columns)
    return total
