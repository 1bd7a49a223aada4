"""The child process: reads one pickled job, and writes each result as a line of JSON."""

import json
import os
import pickle
import sys
import warnings
from dataclasses import asdict

from .contestants import MissingEstimatorError
from .data import prepare
from .race import Result


def main() -> None:
    # Native libraries print to standard output, so results get a descriptor of their own.
    channel = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # The recomputed objective says more than a convergence warning.
    warnings.simplefilter("ignore")

    def send(result: Result) -> None:
        print(json.dumps(asdict(result)), file=channel, flush=True)

    task, race, entry, data_dir = pickle.load(sys.stdin.buffer)
    try:
        for result in task(race, entry, prepare(race.data, data_dir)):
            send(result)
    except MissingEstimatorError as error:
        send(Result(entry.contestant, str(error), status="skipped"))


if __name__ == "__main__":
    main()
