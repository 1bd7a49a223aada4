"""How many threads each call into Rust may use."""

import os

import threadpoolctl

from linclf import _linclf
from linclf._version import __version__

_CORES = _linclf.available_cores()


def _initial_count() -> int:
    # OpenMP allows a list, one count per nesting level.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    requested = int(outermost) if outermost.isdecimal() else 0
    return min(requested, _CORES) or _CORES


_count = _initial_count()


def thread_count() -> int:
    """Return the number of threads for the next call into Rust."""
    return _count


def threads_for_jobs(n_jobs: int | None) -> int:
    """Return the threads that ``n_jobs`` asks for: -1 is every core, -2 all but one, and so on."""
    if n_jobs is None:
        return _count
    if n_jobs == 0:
        raise ValueError("n_jobs == 0 has no meaning; use None, or a positive or negative number.")
    return min(int(n_jobs), _CORES) if n_jobs > 0 else max(_CORES + 1 + int(n_jobs), 1)


class _Controller(threadpoolctl.LibController):
    """Lets ``threadpoolctl.threadpool_limits`` set the count, for the whole process."""

    user_api = "linclf"
    internal_api = "linclf"
    filename_prefixes = ("_linclf",)
    check_symbols = ("PyInit__linclf",)

    def get_num_threads(self) -> int:
        return _count

    def set_num_threads(self, num_threads: int) -> None:
        global _count
        _count = min(int(num_threads), _CORES) if num_threads > 0 else _CORES

    def get_version(self) -> str:
        return __version__


threadpoolctl.register(_Controller)
