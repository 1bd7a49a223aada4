"""What SVCCV tells of a finished search. The warnings point at the caller of ``fit``."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from linclf._svm.search import Path
from linclf._typing import Floats


def report_failures(paths: list[Path]) -> None:
    """Raise if every fit failed, and warn if some failed or stopped early."""
    errors = [error for path in paths for error in path.errors]
    total = sum(len(path.scores) for path in paths)
    if len(errors) == total:
        raise errors[0]
    if errors:
        warnings.warn(
            f"{len(errors)} of {total} fits failed or could not be scored, and score NaN. "
            f"The first error was: {errors[0]!r}",
            FitFailedWarning,
            stacklevel=4,
        )
    if stopped := sum(path.stopped_early for path in paths):
        warnings.warn(
            f"Solver terminated early in {stopped} of {total} fits. Scale the features, or raise "
            "max_iter.",
            ConvergenceWarning,
            stacklevel=4,
        )


def warn_on_edge(name: str, results: dict[str, Any]) -> None:
    """Warn if only the extreme values of a parameter reach the best score."""
    values = [point[name] for point in results["params"]]
    numbers = sorted({value for value in values if not isinstance(value, str)})
    best = [values[index] for index in np.flatnonzero(results["rank_test_score"] == 1)]
    if len(numbers) > 2 and set(best) <= {numbers[0], numbers[-1]}:
        warnings.warn(
            f"The best point lies on the edge of the grid, at {best[0]:.3g} in {name}s. "
            f"A wider range of {name}s may score higher.",
            UserWarning,
            stacklevel=4,
        )


def tabulate(Cs: Floats, gammas: list[Any], paths: list[list[Path]]) -> dict[str, Any]:
    """Lay out the paths, which are by gamma and then fold, as GridSearchCV does."""
    params = [{"C": C, "gamma": gamma} for C in Cs.tolist() for gamma in gammas]

    def by_point(field: str) -> Floats:
        values = np.array([[getattr(path, field) for path in row] for row in paths])
        return values.transpose(2, 0, 1).reshape(len(params), -1)

    results: dict[str, Any] = {}
    for name in ("fit_time", "score_time"):
        times = by_point(f"{name}s")
        results[f"mean_{name}"], results[f"std_{name}"] = times.mean(axis=1), times.std(axis=1)
    for name in ("C", "gamma"):
        column = [point[name] for point in params]
        dtype = object if any(isinstance(value, str) for value in column) else np.float64
        results[f"param_{name}"] = np.ma.MaskedArray(column, mask=False, dtype=dtype)
    results["params"] = params
    scores = by_point("scores")
    results.update({f"split{fold}_test_score": column for fold, column in enumerate(scores.T)})
    means = scores.mean(axis=1)
    results["mean_test_score"], results["std_test_score"] = means, scores.std(axis=1)
    losses = np.where(np.isnan(means), np.inf, -means)
    results["rank_test_score"] = (np.sort(losses).searchsorted(losses) + 1).astype(np.int32)
    return results
