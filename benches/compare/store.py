"""Results kept as JSON, so that the peers need not be run for every change to linclf."""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from .race import Result


def save(path: Path, race: str, results: list[Result]) -> None:
    """Replace one race's rows; the file's other races stay."""
    races = json.loads(path.read_text()) if path.exists() else {}
    date = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    races[race] = {"date": date, "results": [asdict(result) for result in results]}
    path.write_text(json.dumps(races, indent=1) + "\n")


def load(path: Path) -> dict[str, list[Result]]:
    """Every race's rows."""
    races = json.loads(path.read_text())
    return {race: [Result(**row) for row in saved["results"]] for race, saved in races.items()}


def load_peers(path: Path) -> dict[str, list[Result]]:
    """The peers' rows for each race, marked with the date when they were measured."""
    return {
        race: [
            Result(**row | {"reused_from": row["reused_from"] or saved["date"]})
            for row in saved["results"]
            if row["contestant"] != "linclf"
        ]
        for race, saved in json.loads(path.read_text()).items()
    }
