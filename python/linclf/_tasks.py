"""Independent fits, run side by side."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from threading import Event
from typing import TypeAlias, TypeVar

_Input = TypeVar("_Input")
_Output = TypeVar("_Output")

# Rust calls it on each iteration, and cancels the fit if it raises.
Progress: TypeAlias = Callable[..., object] | None

# A wait without a limit cannot be interrupted on Windows.
_POLL_SECONDS = 0.1


def run_tasks(
    task: Callable[[_Input, int, Progress], _Output], inputs: Sequence[_Input], threads: int
) -> list[_Output]:
    """Return ``task(input, threads, progress)`` for each input, sharing out the threads.

    Only the main thread sees Ctrl-C, so a task must hand ``progress`` to Rust. An interrupt, or
    an error in one task, then stops them all.
    """
    workers = min(threads, len(inputs))
    if workers <= 1:
        return [task(item, threads, None) for item in inputs]
    cancelled = Event()

    def progress(*_: object) -> None:
        if cancelled.is_set():
            raise CancelledError

    # A last task that would run alone is better off with every thread.
    shared = len(inputs) - (len(inputs) % workers == 1)
    pool = ThreadPoolExecutor(workers, "linclf")
    try:
        futures = [
            pool.submit(task, item, threads // workers, progress) for item in inputs[:shared]
        ]
        pending = set(futures)
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
    return [f.result() for f in futures] + [task(item, threads, None) for item in inputs[shared:]]
