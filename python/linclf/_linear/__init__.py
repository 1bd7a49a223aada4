"""Linear models."""

from linclf._linear.logistic import LogisticRegression
from linclf._linear.logistic_cv import LogisticRegressionCV
from linclf._linear.perceptron import Perceptron
from linclf._linear.sgd import SGDClassifier
from linclf._linear.svc import LinearSVC
from linclf._linear.svr import LinearSVR

__all__ = [
    "LinearSVC",
    "LinearSVR",
    "LogisticRegression",
    "LogisticRegressionCV",
    "Perceptron",
    "SGDClassifier",
]
