"""All the races, and ways to pick from them."""

from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import family, kernel, linear, serving, sgd, tuning
from .data import needs_file, prepare
from .generated import GENERATED
from .race import Race, Suite

SUITES = [
    kernel.SUITE,
    sgd.DEFAULTS,
    sgd.EPOCHS,
    serving.SUITE,
    linear.SUITE,
    family.SUITE,
    tuning.KERNEL,
    tuning.LOGISTIC,
]


class LoadedRace(NamedTuple):
    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray
    estimator: str
    params: dict[str, Any]


def load_race(name: str, data_dir: str | Path | None = None) -> LoadedRace:
    """A race's prepared arrays, and its estimator's class name and parameters."""
    races = {race.name: race for suite in SUITES for race in suite.races}
    if name not in races:
        raise ValueError(f"no race is named {name!r}; the races are {', '.join(races)}")
    race = races[name]
    split = prepare(race.data, None if data_dir is None else Path(data_dir))
    return LoadedRace(*split, race.estimator, dict(race.params))


def select(patterns: list[str], *, real: bool, generated: bool) -> list[Suite]:
    """The suites cut down to the available races that match a suite's name or a glob."""

    def available(suite: Suite, race: Race) -> bool:
        if needs_file(race.data):
            return real
        # A suite with no real races always runs its generated ones.
        stands_in = race.data.name in GENERATED and any(needs_file(r.data) for r in suite.races)
        return generated or not stands_in

    chosen = set()
    for pattern in patterns or ["*"]:
        matches = {
            race.name
            for suite in SUITES
            for race in suite.races
            if available(suite, race) and (pattern == suite.name or fnmatchcase(race.name, pattern))
        }
        if not matches:
            raise ValueError(f"no race matches {pattern!r}; see --list, --data and --generated")
        chosen |= matches
    suites = [replace(s, races=[r for r in s.races if r.name in chosen]) for s in SUITES]
    return [suite for suite in suites if suite.races]
