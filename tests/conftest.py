import os
import subprocess
import sys
from pathlib import Path

import pytest

import linclf

pytest.register_assert_rewrite("convex", "reference")


@pytest.fixture(params=["SVC", "SVR"])
def estimator(request):
    """Each kernel SVM class in turn."""
    return getattr(linclf, request.param)


CONVEX = ["LogisticRegression", "LinearSVC"]
ONLINE = ["SGDClassifier", "Perceptron"]
LINEAR = CONVEX + ONLINE


@pytest.fixture(params=CONVEX)
def convex_estimator(request):
    """Each linear estimator class that solves to the optimum in turn."""
    return getattr(linclf, request.param)


@pytest.fixture(params=LINEAR)
def linear_estimator(request):
    """Each linear estimator class in turn."""
    return getattr(linclf, request.param)


@pytest.fixture(params=["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM", *LINEAR, "LinearSVR"])
def any_estimator(request):
    """Each estimator class in turn."""
    return getattr(linclf, request.param)


@pytest.fixture
def run_python():
    """Run code in a new interpreter that can import the test helpers, and return its output."""

    def run(code, **variables):
        controls = ("OMP_NUM_THREADS", "LINCLF_SIMD")
        inherited = {name: value for name, value in os.environ.items() if name not in controls}
        done = subprocess.run(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parent,
            env=inherited | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
