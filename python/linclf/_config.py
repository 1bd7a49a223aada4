"""The facts about an installation that bear on results and speed."""

import platform

from linclf import _linclf
from linclf._threads import thread_count
from linclf._version import __version__


def show_config() -> None:
    """Print the versions, the SIMD level and the thread count, for a bug report or a benchmark.

    Examples
    --------
    >>> import linclf
    >>> linclf.show_config()  # doctest: +ELLIPSIS
    linclf: ...
    """
    from importlib import metadata  # slow to import

    facts = {"linclf": __version__, "Python": platform.python_version()}
    for name in ("numpy", "scipy", "scikit-learn", "threadpoolctl", "tqdm", "matplotlib", "dask"):
        try:
            facts[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            facts[name] = "not installed"
    facts["platform"] = platform.platform()
    facts["SIMD level"] = _linclf.simd_level()
    facts["threads"] = f"{thread_count()} of {_linclf.available_cores()} cores"
    for name, value in facts.items():
        print(f"{name + ':':<15}{value}")
