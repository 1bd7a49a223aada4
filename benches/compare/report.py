"""Results as Markdown."""

import os
import platform
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from .contestants import CORES, LIBRARIES, installed
from .race import QUALITY, Race, Result, Suite, best_objective, excess, reaches


@dataclass
class Standing:
    """A race's results, and how they compare."""

    suite: Suite
    race: Race
    results: list[Result]

    @property
    def best(self) -> float | None:
        return best_objective(self.race, self.results)

    def counts(self, result: Result) -> bool:
        return result.status == "ok" and (not self.suite.gated or reaches(result, self.best))

    def ratio(self, result: Result) -> float | None:
        times = [r.time for r in self.results if r.contestant != "linclf" and self.counts(r)]
        return min(times) / result.time if times and self.counts(result) else None

    def predict_ratio(self, result: Result) -> float | None:
        times = [
            r.predict_time for r in self.results if r.contestant != "linclf" and r.predict_time
        ]
        return min(times) / result.predict_time if times and result.predict_time else None


def preamble(threads: int | None) -> str:
    libraries = [_versioned(name) for name in LIBRARIES if installed(name)]
    absent = [library.title for name, library in LIBRARIES.items() if not installed(name)]
    sentences = [f"{_processor()}, {CORES} cores; {', '.join(libraries)}."]
    if absent:
        sentences.append(f"Not installed: {', '.join(absent)}.")
    if threads is not None:
        sentences.append(f"linclf runs with `OMP_NUM_THREADS={threads}`.")
    if simd := os.environ.get("LINCLF_SIMD"):
        sentences.append(f"linclf runs with `LINCLF_SIMD={simd}`.")
    sentences.append(
        "\nA ratio is the fastest peer's time over the row's, so higher is faster. Equal quality "
        f"is an objective within {QUALITY:g} (relative) of the best known; excess is that "
        "distance. Memory is the peak beyond the input, on a first fit."
    )
    return "\n".join(sentences)


def heading(suite: Suite) -> str:
    titles = _line(["Race", "Contestant", *suite.columns])
    rule = _line(["---", "---", *("---:" for _ in suite.columns)])
    return f"\n### {suite.title}\n\n{suite.note}\n\n{titles}\n{rule}"


def rows(standing: Standing) -> list[str]:
    return [
        _line([standing.race.name if i == 0 else "", _who(result), *_cells(standing, result)])
        for i, result in enumerate(standing.results)
    ]


def summary(standings: list[Standing]) -> str:
    ours = [(s, r) for s in standings for r in s.results if r.contestant == "linclf"]
    ours = [(s, r) for s, r in ours if r.status != "skipped" and not r.baseline]
    lines = []
    for what, ratio in [("Ratio", Standing.ratio), ("Predict ratio", Standing.predict_ratio)]:
        ratios = {s.race.name: value for s, r in ours if (value := ratio(s, r)) is not None}
        if ratios:
            least = min(ratios, key=ratios.__getitem__)
            lines.append(
                f"{what} of linclf over {len(ratios)} of {len(standings)} races: geometric mean "
                f"**{geometric_mean(ratios.values()):.2f}x**, least **{ratios[least]:.2f}x** "
                f"({least})."
            )
    if missed := [s.race.name for s, r in ours if not s.counts(r)]:
        lines.append(f"**linclf failed or missed equal quality**: {', '.join(missed)}.")
    if alone := [s.race.name for s, r in ours if s.counts(r) and s.ratio(r) is None]:
        lines.append(f"Out of the mean, with no peer at equal quality: {', '.join(alone)}.")
    if dates := sorted({r.reused_from for s in standings for r in s.results if r.reused_from}):
        when = dates[0] if len(dates) == 1 else f"{dates[0]} to {dates[-1]}"
        lines.append(f"† These peers' times come from an earlier run ({when}).")
    return "".join(f"\n- {line}" for line in lines)


def _who(result: Result) -> str:
    label = f" ({result.label})" if result.label else ""
    return LIBRARIES[result.contestant].title + label + (" †" if result.reused_from else "")


def _cells(standing: Standing, result: Result) -> list[str]:
    columns = standing.suite.columns
    if result.status != "ok":
        return [result.status] + [""] * (len(columns) - 1)
    times = "{:.2f}x".format
    cells = {
        "Fit": _show(result.time, _seconds),
        "Call": _show(result.time, _seconds),
        "Ratio": _show(standing.ratio(result), times) if standing.counts(result) else "missed",
        "Predict": _show(result.predict_time, _seconds),
        "Predict ratio": _show(standing.predict_ratio(result), times),
        "Memory": _show(result.memory, lambda size: f"{size / 1e6:.1f} MB"),
        "Objective": _show(result.objective, "{:.7g}".format),
        "Excess": _show(result.objective, lambda value: f"{excess(value, standing.best):.1e}"),
        "Test error": _show(result.error, "{:.4f}".format),
        "CV score": _show(result.cv_score, "{:.4f}".format),
        "n_iter_": _show(result.n_iter, str),
        "GB/s of X": _show(result.bytes_read, lambda size: f"{size / result.time / 1e9:.1f}"),
    }
    return [cells[column] for column in columns]


def _show(value: Any, form: Callable[[Any], str]) -> str:
    return "" if value is None else form(value)


def _seconds(time: float) -> str:
    for unit, size in [("µs", 1e-6), ("ms", 1e-3)]:
        if time < 999.5 * size:
            return f"{time / size:.3g} {unit}"
    return f"{time:.2f} s"


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _versioned(contestant: str) -> str:
    library = LIBRARIES[contestant]
    with suppress(PackageNotFoundError):
        return f"{library.title} {version(library.distribution)}"
    return library.title


def _processor() -> str:
    with suppress(OSError, IndexError):
        return re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())[0]
    return platform.machine()
