"""Thread limits, reproducibility, forks and Ctrl-C."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from convex import PENALISED, make
from linclf import SVC, SVR, LinearSVC, LogisticRegression, Perceptron, SGDClassifier, _linclf
from linclf._threads import thread_count, threads_for_jobs
from problems import classification, convex_problem, large, seeded, to_classes
from reference import scores

CORES = _linclf.available_cores()


def test_threadpool_limits():
    before = thread_count()
    with threadpool_limits(1):
        assert thread_count() == 1
        (info,) = (pool for pool in threadpool_info() if pool["user_api"] == "linclf")
        assert info["num_threads"] == 1
    assert thread_count() == before
    with threadpool_limits(1, user_api="blas"):
        assert thread_count() == before
    with threadpool_limits(CORES + 1, user_api="linclf"):
        assert thread_count() == CORES


def test_n_jobs():
    with threadpool_limits(1):
        counts = [threads_for_jobs(n) for n in (None, 1, 2, -1, -2, -CORES - 5)]
    assert counts == [1, 1, min(2, CORES), CORES, max(CORES - 1, 1), 1]


def test_omp_num_threads(run_python):
    code = """
import importlib, os
from linclf import _threads

print(_threads.thread_count())
for value in ["1,4", "100000", "0", "many", ""]:
    os.environ["OMP_NUM_THREADS"] = value
    print(importlib.reload(_threads).thread_count())
"""
    assert run_python(code, OMP_NUM_THREADS="1").split() == ["1", "1", *[str(CORES)] * 4]


@pytest.mark.skipif(CORES < 2, reason="needs two cores")
@pytest.mark.parametrize("shape", ["narrow", "cached", "mostly_zero", "wide_csr"])
@pytest.mark.parametrize(
    ("model", "k"),
    [
        (SVC(), 2),
        (SVC(kernel="linear"), 2),
        (SVC(probability=True, random_state=0), 3),
        (SVR(), None),
        (SGDClassifier(loss="log_loss", random_state=0), 5),
        (Perceptron(), 3),
    ],
    ids=["binary", "linear", "probability", "regression", "sgd", "perceptron"],
)
def test_same_bits_on_one_and_two_threads(model, k, shape):
    X, target = large(shape, n=3000)
    assert_same_bits(model, X, to_classes(target, k) if k else target)


@pytest.mark.skipif(CORES < 2, reason="needs two cores")
@pytest.mark.parametrize("shape", ["tall", "many_columns", "wide_csr"])
@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("name", PENALISED)
def test_same_bits_in_a_convex_model(name, k, shape):
    assert_same_bits(make(name), *convex_problem(shape, k))


def assert_same_bits(model, X, y):
    results = []
    for threads in (1, 2):
        with threadpool_limits(threads, user_api="linclf"):
            results.append((pickle.dumps(model.fit(X, y)), scores(model, X).tobytes()))
    assert results[0] == results[1]


@pytest.mark.parametrize("classifier", [SVC, SGDClassifier, LogisticRegression, LinearSVC])
def test_fits_from_many_python_threads(classifier):
    X, y = classification(2400, k=3)

    def run(_):
        return seeded(classifier).fit(X, y).decision_function(X)

    alone = run(None)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(run, range(8)):
            assert_array_equal(result, alone)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fork_after_a_fit(run_python):
    code = """
import os, signal
from linclf import SVC
from problems import classification

X, y = classification(4000, d=30, k=3)
run = lambda: SVC().fit(X, y).decision_function(X).tobytes()
expected = run()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(int(run() != expected))
print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""
    assert run_python(code) == "0"


def test_ctrl_c_stops_fit_and_predict(run_python):
    # Left alone, each call would outlast the subprocess's time limit. The timers are Python
    # threads, so they can fire only if the GIL is released.
    code = """
import pickle, signal, threading
import numpy as np
from threadpoolctl import threadpool_limits
from linclf import SVC, SVR, SGDClassifier

def interrupt(call, *args):
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    try:
        call(*args)
    except KeyboardInterrupt:
        print("stopped")

signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
X, y = rng.normal(size=(2_000_000, 4)), rng.integers(2, size=2_000_000)

huge = SVR().fit(X[:50], y[:50])
huge.support_vectors_, huge.dual_coef_ = X, np.full((1, len(X)), 1e-6)
huge.support_, huge.n_support_ = np.arange(len(X), dtype=np.int32), np.int32([len(X)])

for threads, model in [(1, SVR(gamma=1.0)), (2, SVC(gamma=1.0))]:
    with threadpool_limits(threads, user_api="linclf"):
        before = pickle.dumps(model.fit(X[:50], y[:50]))
        interrupt(model.fit, X, y)
        assert pickle.dumps(model) == before
        interrupt(huge.predict, X)
        assert pickle.dumps(model.fit(X[:50], y[:50])) == before

y = rng.integers(3, size=5000)
for n_jobs in (1, 2):
    model = SGDClassifier(tol=None, warm_start=True, n_jobs=n_jobs).fit(X[:50], y[:50])
    before = pickle.dumps(model.set_params(max_iter=10**9))
    interrupt(model.fit, X[:5000], y)
    assert pickle.dumps(model) == before
"""
    assert run_python(code).split() == ["stopped"] * 6
