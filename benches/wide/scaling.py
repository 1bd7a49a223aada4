"""`python -m benches.wide.scaling`: how time and memory grow with ten times the rows."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

import linclf
from benches.compare.measure import first_run, least_time

from .cells import Cell
from .inputs import Input
from .timing import CONTEXT

FACTOR = 10
TALL, TEXT = Input(130_000, 40), Input(15_000, 2**17, per_row=100)
EPOCHS = {"tol": None, "max_iter": 10}
CELLS = [
    Cell("SVC", Input(15_000)),
    Cell("SVC", Input(6000, 200)),
    Cell("SVR", Input(15_000, classes=0)),
    Cell("LogisticRegression", TALL),
    Cell("LogisticRegression", replace(TALL, classes=7)),
    Cell("LogisticRegression", TEXT),
    Cell("LogisticRegression", TEXT, {"l1_ratio": 1.0}),
    Cell("LinearSVC", TALL, {"loss": "hinge"}),
    Cell("LinearSVC", TEXT),
    Cell("SGDClassifier", TALL, EPOCHS),
    Cell("SGDClassifier", TEXT, EPOCHS),
]


def measure(cell: Cell, rows: int) -> tuple[float, float]:
    """The time of a fit in milliseconds, and its memory in megabytes."""
    X, y = replace(cell.data, rows=rows).load(None)
    model = getattr(linclf, cell.estimator)(**cell.params)
    first = first_run(lambda: model.fit(X, y))
    return 1e3 * least_time(lambda: model.fit(X, y), first.time), (first.memory or np.nan) / 1e6


def main() -> None:
    print("| Estimator | Call | Input | Time | With 10x the rows | Memory | With 10x the rows |")
    print("|---|---|---|---:|---:|---:|---:|")
    # A process for each fit, so that none finds memory left by another.
    with ProcessPoolExecutor(1, CONTEXT, max_tasks_per_child=1) as pool:
        for cell in CELLS:
            sizes = (cell.data.rows, FACTOR * cell.data.rows)
            (time, memory), (more_time, more_memory) = pool.map(measure, [cell] * 2, sizes)
            growth = f"{time:.0f} ms | {more_time / time:.1f}x"
            print(f"| {cell} | {growth} | {memory:.0f} MB | {more_memory:.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
