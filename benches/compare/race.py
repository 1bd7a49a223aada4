"""What a race is, who enters it, and what comes out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Two fits are of equal quality when both end this near (relative) to the best objective.
QUALITY = 1e-4


@dataclass(frozen=True)
class Data:
    """A data set and its preparation."""

    name: str
    scaling: str  # "raw", "std", "unit" or "tfidf"
    rows: int  # how many train
    halves: bool = False  # the lower half of the labels against the upper
    regression: bool = False


@dataclass(frozen=True)
class Race:
    """One estimator call on one data set."""

    name: str
    estimator: str
    params: dict[str, Any]
    data: Data
    best: float | None = None  # the least objective on record


@dataclass(frozen=True)
class Entry:
    """One way for a contestant to run a race."""

    contestant: str
    params: dict[str, Any]
    label: str = ""
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Result:
    """One row of the report. Times are in seconds, memory in bytes."""

    contestant: str
    label: str = ""
    time: float | None = None
    predict_time: float | None = None
    memory: int | None = None
    objective: float | None = None
    reference: float | None = None  # an objective that an untimed, tight fit reached
    error: float | None = None
    cv_score: float | None = None  # the best mean accuracy that a search found
    n_iter: int | None = None
    bytes_read: int | None = None
    baseline: bool = False  # a slower way to use linclf, left out of the summary
    status: str = "ok"  # "ok", "skipped", "timeout" or "failed"
    reused_from: str | None = None  # the date of the earlier run that measured it


@dataclass(frozen=True)
class Options:
    """The choices on the command line that affect how a race is run."""

    contestants: frozenset[str]
    data_dir: Path | None = None
    threads: int | None = None
    search: bool = False
    limit: float = 20.0


@dataclass(frozen=True)
class Suite:
    """Races that are run and judged alike, and averaged together."""

    name: str
    title: str
    races: list[Race]
    run: Callable[[Race, Options], list[Result]]
    columns: tuple[str, ...]
    note: str
    gated: bool = True  # whether a time counts only at equal quality


def best_objective(race: Race, results: list[Result]) -> float | None:
    seen = [race.best, *(value for r in results for value in (r.objective, r.reference))]
    return min((value for value in seen if value is not None), default=None)


def excess(objective: float, best: float) -> float:
    # The perceptron's loss can be exactly zero.
    return (objective - best) / (abs(best) or 1.0)


def reaches(result: Result, best: float | None) -> bool:
    if result.objective is None or best is None:
        return False
    return excess(result.objective, best) <= QUALITY
