"""`python -m benches.wide`: a Markdown table, worst ratio first."""

import argparse
import math
import os
import re
import sys
from pathlib import Path

from benches.compare.contestants import UNSET

from .cells import CELLS
from .timing import seconds

PEERS = ("sklearn", "intelex")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches.wide")
    parser.add_argument("pattern", nargs="?", default="", help="only the cells that match")
    parser.add_argument("--data", type=Path, help="also use the real sets, DIR/NAME.npz")
    parser.add_argument("--limit", type=float, default=5, help="seconds allowed for a call")
    options = parser.parse_args()
    for name in UNSET:
        os.environ.pop(name, None)

    rows = []
    for cell in CELLS:
        if (cell.data.name and not options.data) or not re.search(options.pattern, str(cell)):
            continue
        ours = seconds(cell, "linclf", options.data, 4 * options.limit)
        times = {peer: seconds(cell, peer, options.data, options.limit) for peer in PEERS}
        best, peer = min((time, peer) for peer, time in times.items() if time is not None)
        # Against a peer that ran out of time, the ratio is a lower bound.
        bound = "over " * math.isinf(best)
        ratio = min(best, options.limit) if bound else best
        ratio, ours = (ratio / ours, ours) if ours else (0.0, math.nan)
        theirs = f"over {options.limit:g} s" if bound else f"{1e3 * best:.3f} ms, {peer}"
        rows.append((ratio, f"| {cell} | {1e3 * ours:.3f} ms | {theirs} | {bound}{ratio:.1f}x |"))
        print(rows[-1][1], file=sys.stderr, flush=True)

    print("| Estimator | Call | Input | linclf | Fastest peer | Ratio |")
    print("|---|---|---|---:|---:|---:|")
    print(*(row for _, row in sorted(rows)), sep="\n")
    slower, doubled = sum(row[0] < 1 for row in rows), sum(row[0] >= 2 for row in rows)
    print(f"\nOf {len(rows)} cells, {slower} are slower than a peer and {doubled} are at least 2x.")


if __name__ == "__main__":
    main()
