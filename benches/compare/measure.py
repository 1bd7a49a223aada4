"""Clocks and the memory gauge."""

import ctypes
import gc
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

# A run longer than this is steady enough not to be repeated.
SINGLE_RUN_SECONDS = 3.0
REPEAT_SECONDS = 1.0


class FirstRun(NamedTuple):
    value: Any
    time: float
    memory: int | None


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = perf_counter()
    value = call()
    return value, perf_counter() - start


def least_time(call: Callable[[], Any], first: float) -> float:
    """The least of a first run's time and about a second of repeats."""
    least, start = first, perf_counter()
    while first <= SINGLE_RUN_SECONDS and perf_counter() - start < REPEAT_SECONDS:
        least = min(least, timed(call)[1])
    return least


def first_run(call: Callable[[], Any]) -> FirstRun:
    """Time one call and, on Linux, see how far it raises the resident set."""
    gc.collect()
    with suppress(AttributeError, OSError):
        # Freed pages that glibc keeps would be reused without showing.
        ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    except OSError:
        return FirstRun(*timed(call), None)
    before = _status("VmRSS")
    value, time = timed(call)
    return FirstRun(value, time, max(0, _status("VmHWM") - before))


def _status(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
