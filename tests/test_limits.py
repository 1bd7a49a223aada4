"""Requests too large for memory are refused, fits do not leak, and workers share the cores."""

import sys

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS")

PRELUDE = """
import resource, signal, sys, warnings
import numpy as np, scipy.sparse as sp
import linclf
from problems import classification

warnings.simplefilter("ignore")
signal.alarm(20)  # A fit that starts solving must not outlive the test.
NAMES = ["SVC", "SVR", "LogisticRegression", "LinearSVC", "SGDClassifier", "Perceptron"]

def memory(field):
    with open("/proc/self/statm") as file:
        return int(file.read().split()[field]) * resource.getpagesize()

def allow(size):
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (memory(0) + size, hard))

def refused(name, X, y):
    try:
        getattr(linclf, name)().fit(X, y)
    except (MemoryError, ValueError) as error:
        assert str(error), f"{name} gives no reason"
        return True
    return False

def diagonal(n, width):
    return sp.csr_matrix((np.ones(n), np.arange(n) * (width // n), np.arange(n + 1)), (n, width))
"""


@linux
@pytest.mark.parametrize("limit", ["", "allow(2**30)"], ids=["unlimited", "limited"])
def test_an_identifier_as_y(run_python, limit):
    code = f"""
{limit}
X, y = diagonal(50_000, 10**7), np.arange(50_000)
for name in NAMES:
    assert name == "SVR" or refused(name, X, y), name
"""
    run_python(PRELUDE + code)


@linux
def test_an_identifier_as_y_with_few_columns(run_python):
    """The weights would fit in memory, but not one score for each row and class."""
    code = """
allow(2**30)
X, y = classification(n=50_000)[0], np.arange(50_000)
for name in NAMES:
    print(name, file=sys.stderr)
    assert name == "SVR" or refused(name, X, y), name
"""
    run_python(PRELUDE + code)


@linux
@pytest.mark.parametrize(
    ("limit", "widths"),
    [("", [2**40, 2**62]), ("allow(2**28)", [2**24, 2**26, 2**31 - 1, 2**40])],
    ids=["unlimited", "limited"],
)
def test_a_huge_sparse_width(run_python, limit, widths):
    """Only a kernel model, which stores no weight per column, may succeed at any width."""
    code = f"""
{limit}
for width in {widths}:
    for name in NAMES:
        print(name, width, file=sys.stderr)
        outcome = refused(name, diagonal(20, width), np.arange(20) % 2)
        assert outcome or name in ("SVC", "SVR") or width <= 2**26, name
"""
    run_python(PRELUDE + code)


@linux
def test_thousands_of_fits_do_not_leak(run_python):
    code = """
signal.alarm(100)
X, y = classification(n=40, d=30)
for name in NAMES:
    for fits in (50, 400):
        before = memory(1)
        for _ in range(fits):
            copy = X.copy()
            getattr(linclf, name)().fit(copy, y).predict(copy)
    # Keeping each copy of X would take 3.8 MB.
    assert memory(1) - before < 2**20, (name, memory(1) - before)
"""
    run_python(PRELUDE + code)


def test_grid_search_workers_share_the_cores(run_python):
    code = """
from joblib import cpu_count
from sklearn.model_selection import GridSearchCV
from linclf import SVC
from problems import classification

def threads(model, X, y):
    from linclf._threads import thread_count
    return thread_count()

search = GridSearchCV(SVC(), {"C": [1, 2]}, scoring=threads, n_jobs=2, cv=2, error_score="raise")
counts = search.fit(*classification()).cv_results_["mean_test_score"]
assert all(counts == max(1, cpu_count() // 2)), counts
"""
    run_python(code)
