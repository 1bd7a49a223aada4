"""Runs entries, each in its own process, so that thread pools and heaps cannot interfere."""

import json
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from .contestants import environment, join
from .data import Split
from .race import Entry, Options, Race, Result

# What a worker does. It is pickled, so it is a module-level function or a partial of one.
Task = Callable[[Race, Entry, Split], Iterator[Result]]

ROOT = Path(__file__).resolve().parents[2]


def run(task: Task, race: Race, entry: Entry, options: Options) -> list[Result]:
    """The task's results; if the worker died, a last one says how."""
    print(f"{race.name}: {join(entry.contestant, entry.label)}", file=sys.stderr, flush=True)
    process = subprocess.run(
        [sys.executable, "-m", f"{__package__}.worker"],
        input=pickle.dumps((task, race, entry, options.data_dir)),
        capture_output=True,
        cwd=ROOT,
        env=environment(entry, options.threads),
        check=False,
    )
    results = [Result(**json.loads(line)) for line in process.stdout.splitlines()]
    if process.returncode == -signal.SIGALRM:
        results.append(Result(entry.contestant, entry.label, status="timeout"))
    elif process.returncode != 0:
        print(process.stderr.decode(errors="replace"), file=sys.stderr)
        label = join(entry.label, f"exit status {process.returncode}")
        results.append(Result(entry.contestant, label, status="failed"))
    return results


def fastest_of_each(task: Task, race: Race, entries: list[Entry], options: Options) -> list[Result]:
    """One row a contestant: the fastest of its entries, which differ only in their threads."""
    tried: dict[str, list[Result]] = {}
    for entry in entries:
        if entry.contestant in options.contestants:
            tried.setdefault(entry.contestant, []).extend(run(task, race, entry, options))
    return [_fastest(results) for results in tried.values()]


def _fastest(results: list[Result]) -> Result:
    finished = [result for result in results if result.status == "ok"]
    if not finished:
        return results[0]
    predict = min((r.predict_time for r in finished if r.predict_time is not None), default=None)
    return replace(min(finished, key=lambda result: result.time), predict_time=predict)
