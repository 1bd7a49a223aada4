"""Race linclf against its installed peers. Markdown goes to stdout, progress to stderr."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from . import report, store
from .contestants import LIBRARIES, installed
from .data import needs_file
from .race import Options, Race, Result, Suite
from .suites import SUITES, select


def contestant_list(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in LIBRARIES]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(LIBRARIES)}")
    return names


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benches.compare", description=__doc__)
    add = parser.add_argument
    suites = ", ".join(dict.fromkeys(suite.name for suite in SUITES))
    add("races", nargs="*", help=f"suites ({suites}) or globs of race names; by default, all")
    add("--data", type=Path, metavar="DIR", help="race on the real sets, DIR/NAME.npz")
    add("--generated", action="store_true", help="with --data, run the generated races too")
    add("--list", action="store_true", help="list the selected races, and stop")
    add(
        "--only",
        type=contestant_list,
        action="extend",
        metavar="A,B",
        help=f"run only these of: {', '.join(LIBRARIES)}",
    )
    add("--threads", type=int, metavar="N", help="limit linclf, but not the peers, to N threads")
    add("--save", type=Path, metavar="FILE", help="store the results in a JSON file")
    add(
        "--peers-from",
        type=Path,
        metavar="FILE",
        help="reuse the peers' rows from a saved run, except those of peers named by --only",
    )
    add("--search", action="store_true", help="linear: try every peer, solver and tolerance")
    add(
        "--limit",
        type=float,
        default=Options.limit,
        metavar="SECONDS",
        help="linear: the longest that one attempt by a peer may take (%(default)g)",
    )
    return parser


def run_race(
    suite: Suite, race: Race, options: Options, saved: list[Result], only: list[str] | None
) -> list[Result]:
    if saved and only is None:
        options = replace(options, contestants=options.contestants & {"linclf"})
    results = suite.run(race, options)
    rerun = {result.contestant for result in results}
    return results + [result for result in saved if result.contestant not in rerun]


def main() -> int:
    parser = make_parser()
    args = parser.parse_intermixed_args()
    if args.limit <= 0 or (args.threads is not None and args.threads <= 0):
        parser.error("--limit and --threads must be positive")
    if args.save and not args.save.parent.is_dir():
        parser.error(f"{args.save.parent} is not a directory")
    real = args.data is not None
    try:
        suites = select(args.races, real=real, generated=args.generated or not real)
        saved = store.load_peers(args.peers_from) if args.peers_from else {}
    except (OSError, ValueError) as error:
        parser.error(str(error))

    races = [race for suite in suites for race in suite.races]
    if args.list:
        for race in races:
            params = ", ".join(f"{name}={value!r}" for name, value in race.params.items())
            print(f"{race.name:34}{race.estimator}({params})")
        return 0
    for race in races:
        if needs_file(race.data) and not (path := args.data / f"{race.data.name}.npz").is_file():
            parser.error(f"{race.name} needs {path}")

    options = Options(
        frozenset(filter(installed, args.only or LIBRARIES)),
        args.data.resolve() if real else None,
        args.threads,
        args.search,
        args.limit,
    )
    print(report.preamble(args.threads), flush=True)
    failed = False
    for suite in suites:
        standings = []
        for race in suite.races:
            results = run_race(suite, race, options, saved.get(race.name, []), args.only)
            standings.append(report.Standing(suite, race, results))
            failed |= any(r.contestant == "linclf" and r.status == "failed" for r in results)
            if args.save:
                store.save(args.save, race.name, results)
        # Printed whole, so that progress on a terminal does not break up the table.
        lines = [line for standing in standings for line in report.rows(standing)]
        print(report.heading(suite), *lines, report.summary(standings), sep="\n", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
