"""Fast drop-in replacements for scikit-learn's SVMs and linear classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING

from linclf._config import show_config
from linclf._convert import from_sklearn, to_sklearn
from linclf._linear import (
    LinearSVC,
    LinearSVR,
    LogisticRegression,
    LogisticRegressionCV,
    Perceptron,
    SGDClassifier,
)
from linclf._svm import SVC, SVCCV, SVR, NuSVC, NuSVR, OneClassSVM
from linclf._version import __version__

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "LinearSVC",
    "LinearSVR",
    "LogisticRegression",
    "LogisticRegressionCV",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Perceptron",
    "SGDClassifier",
    "__version__",
    "from_sklearn",
    "show_config",
    "to_sklearn",
]

if TYPE_CHECKING:
    from linclf import plot as plot
else:

    def __getattr__(name: str) -> object:
        if name == "plot":  # it needs matplotlib, which is optional and slow to import
            return import_module("linclf.plot")
        raise AttributeError(f"module 'linclf' has no attribute {name!r}")
