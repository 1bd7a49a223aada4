"""`python -m benches.compare.chart RESULTS IMAGE`: draw the ratios of a run saved with --save."""

import argparse
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import kernel, linear, sgd, store
from .generated import GENERATED
from .race import Result, Suite
from .report import Standing

SUITES = (kernel.SUITE, linear.SUITE, sgd.DEFAULTS)
TICKS = (1, 2, 5, 10, 20, 50, 100)


def ratios(suite: Suite, saved: dict[str, list[Result]]) -> list[tuple[float, str, bool]]:
    """Each race's ratio and name, and whether its data is generated; the least first."""
    found = []
    for race in suite.races:
        standing = Standing(suite, race, saved.get(race.name, []))
        for result in standing.results:
            if result.contestant == "linclf" and (ratio := standing.ratio(result)):
                found.append((ratio, race.name, race.data.name in GENERATED))
    return sorted(found)


def draw(axes: Axes, title: str, rows: list[tuple[float, str, bool]]) -> None:
    for generated, label, colour in ((False, "real data", "C0"), (True, "generated data", "C1")):
        own = [(place, row[0]) for place, row in enumerate(rows) if row[2] == generated]
        places, lengths = [place for place, _ in own], [ratio - 1 for _, ratio in own]
        axes.barh(places, lengths, left=1, color=colour, label=label)
    for place, (ratio, _, _) in enumerate(rows):
        text = f" {ratio:.{1 if ratio >= 1 else 2}f}"
        axes.text(max(ratio, 1), place, text, va="center", fontsize=8)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_yticks(range(len(rows)), [row[1] for row in rows], fontsize=8)
    axes.set(title=title, xlim=(0.8, 1.5 * TICKS[-1]), ylim=(-0.7, len(rows) - 0.3))
    axes.axvline(1, color="black", linewidth=0.8)
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.compare.chart")
    parser.add_argument("results", type=Path)
    parser.add_argument("image", type=Path)
    options = parser.parse_args()
    saved = store.load(options.results)

    figure = Figure(figsize=(12, 5), layout="constrained")
    for axes, suite in zip(figure.subplots(1, len(SUITES)), SUITES, strict=True):
        draw(axes, suite.title, ratios(suite, saved))
    axes.legend(loc="lower right", frameon=False)
    figure.supxlabel("The fastest peer's time to fit, over linclf's", fontsize=10)
    figure.savefig(options.image, dpi=100)


if __name__ == "__main__":
    main()
