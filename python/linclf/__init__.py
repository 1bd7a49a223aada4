"""Fast drop-in replacements for scikit-learn's SVMs and linear classifiers."""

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
    "to_sklearn",
]
