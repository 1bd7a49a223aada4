"""Fast drop-in replacements for scikit-learn's SVMs and linear classifiers."""

from linclf._convert import from_sklearn, to_sklearn
from linclf._linear import LinearSVC, LogisticRegression, Perceptron, SGDClassifier
from linclf._svm import SVC, SVR
from linclf._version import __version__

__all__ = [
    "SVC",
    "SVR",
    "LinearSVC",
    "LogisticRegression",
    "Perceptron",
    "SGDClassifier",
    "__version__",
    "from_sklearn",
    "to_sklearn",
]
