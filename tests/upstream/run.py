"""Run scikit-learn's own tests on linclf's estimators. Arguments are passed on to pytest.

Only the public namespaces are patched, which is where those tests find the classes. The tests
that should fail are in expected_failures.toml; ``-rx`` prints them with their reasons.
"""

import os
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from sklearn import linear_model, svm

import linclf

MODULES = [
    "sklearn.svm.tests.test_svm",
    "sklearn.svm.tests.test_sparse",
    "sklearn.linear_model.tests.test_logistic",
    "sklearn.linear_model.tests.test_sgd",
    "sklearn.linear_model.tests.test_perceptron",
]


class SwapPlugin:
    """Swap the estimators in before any test module is imported, and mark expected failures."""

    def __init__(self):
        self.swapped = []

    def pytest_configure(self, config):
        patch = pytest.MonkeyPatch()
        config.add_cleanup(patch.undo)
        for namespace in (svm, linear_model):
            for name in sorted(set(namespace.__all__) & set(linclf.__all__)):
                patch.setattr(namespace, name, getattr(linclf, name))
                self.swapped.append(name)

    def pytest_collection_modifyitems(self, items):
        listed = tomllib.loads(Path(__file__).with_name("expected_failures.toml").read_text())
        for kind, reasons in listed.items():
            for pattern, reason in reasons.items():
                name, _, parameters = pattern.partition(" ")
                for item in items:
                    own_name, _, own_parameters = item.name.removesuffix("]").partition("[")
                    if own_name == name and fnmatchcase(own_parameters, parameters or "*"):
                        # Not strict: some depend on rounding, and so on the CPU.
                        item.add_marker(pytest.mark.xfail(reason=f"{kind}: {reason}"))

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.write_line(f"swapped for linclf's: {', '.join(self.swapped)}")


if __name__ == "__main__":
    # This project's settings turn warnings into errors, which those tests do not expect.
    options = ["-c", os.devnull, "-p", "no:cacheprovider", "--disable-warnings"]
    root = f"--rootdir={Path(svm.__file__).parents[1]}"
    sys.exit(pytest.main([*options, root, *sys.argv[1:], "--pyargs", *MODULES], [SwapPlugin()]))
