"""Linear models."""

from linclf._linear.logistic import LogisticRegression
from linclf._linear.perceptron import Perceptron
from linclf._linear.sgd import SGDClassifier
from linclf._linear.svc import LinearSVC

__all__ = ["LinearSVC", "LogisticRegression", "Perceptron", "SGDClassifier"]
