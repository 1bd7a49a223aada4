"""Linear models."""

from linclf._linear.perceptron import Perceptron
from linclf._linear.sgd import SGDClassifier

__all__ = ["Perceptron", "SGDClassifier"]
