"""Finds each peer's fastest solver and loosest tolerance that reach the best objective."""

import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from .contestants import join
from .data import Split
from .fitting import judge
from .linear_peers import Solver, trainer
from .measure import first_run, least_time
from .race import Entry, Options, Race, Result, best_objective, reaches
from .runner import run

LADDER = [1000.0] + [float(f"{m}e{e}") for e in range(2, -10, -1) for m in (3, 1)]

# An attempt is hopeless after this many times the fastest good fit so far...
PATIENCE = 3.0
# ...but a first call also pays for loading code and starting threads.
LEAST_LIMIT_SECONDS = 1.0

# Tight enough to stand for the optimum where none is on record.
REFERENCE_TOL = 1e-7

# How long NumPy's BLAS threads may keep spinning after the objective is computed.
SETTLE_SECONDS = 0.2


def climb(
    race: Race, entry: Entry, split: Split, *, ladder: list[float], best: float | None, limit: float
) -> Iterator[Result]:
    """In a worker: a result for each tolerance in turn, until one reaches `best`."""
    train = trainer(race, entry, split)
    for tol in ladder:
        fit = train.at(tol)
        # Unhandled, the alarm ends the process even in the middle of native code.
        signal.setitimer(signal.ITIMER_REAL, limit)
        first = first_run(fit)
        signal.setitimer(signal.ITIMER_REAL, 0)
        result = judge(race, entry, split, first, train.model(first.value))
        result.label = join(entry.label, f"tol {tol:g}")
        if reaches(result, best):
            time.sleep(SETTLE_SECONDS)
            yield replace(result, time=least_time(fit, first.time))
            return
        yield result


@dataclass
class Climber:
    """A solver's progress down its ladder."""

    entry: Entry
    ladder: list[float]
    results: list[Result] = field(default_factory=list)

    def can_improve(self, best: float | None) -> bool:
        if not self.results:
            return True
        last = self.results[-1]
        return (
            last.status == "ok" and len(self.results) < len(self.ladder) and not reaches(last, best)
        )


def reference(race: Race, solvers: list[Solver], options: Options) -> float | None:
    """The least objective from one tight fit by each peer."""
    task = partial(climb, ladder=[REFERENCE_TOL], best=None, limit=options.limit)
    first = {solver.entry.contestant: solver.entry for solver in reversed(solvers)}
    return best_objective(race, [r for e in first.values() for r in run(task, race, e, options)])


def search(
    race: Race, solvers: list[Solver], earlier: list[Result], options: Options
) -> list[Result]:
    """One row a peer. `earlier` holds the race's other rows, which set the bar and the pace."""
    climbers = [Climber(s.entry, [tol for tol in LADDER if tol <= s.loosest]) for s in solvers]
    seen = list(earlier)
    while True:
        # A new best objective can send a solver that had arrived back to its ladder.
        best = best_objective(race, seen)
        climber = next((c for c in climbers if c.can_improve(best)), None)
        if climber is None:
            break
        good = [r.time for r in seen if r.contestant != "linclf" and reaches(r, best)]
        limit = min([options.limit] + [max(LEAST_LIMIT_SECONDS, PATIENCE * t) for t in good])
        task = partial(climb, ladder=climber.ladder[len(climber.results) :], best=best, limit=limit)
        results = run(task, race, climber.entry, options)
        climber.results += results
        seen += results

    peers = dict.fromkeys(climber.entry.contestant for climber in climbers)
    return [
        _peer_row(race, [c for c in climbers if c.entry.contestant == peer], best, options)
        for peer in peers
    ]


def _peer_row(race: Race, climbers: list[Climber], best: float | None, options: Options) -> Result:
    arrived = [climber for climber in climbers if reaches(climber.results[-1], best)]
    if not arrived:
        finished = [r for climber in climbers for r in climber.results if r.status == "ok"]
        if not finished:
            return climbers[0].results[-1]
        # Its memory is left out, since this need not have been a first fit.
        return replace(min(finished, key=lambda result: result.objective), memory=None)

    winner = min(arrived, key=lambda climber: climber.results[-1].time)
    row, rung = winner.results[-1], len(winner.results) - 1
    if rung == 0:
        return row
    # Memory is measured on a first fit, which takes a new process.
    task = partial(climb, ladder=[winner.ladder[rung]], best=None, limit=options.limit)
    return replace(row, memory=run(task, race, winner.entry, options)[0].memory)
