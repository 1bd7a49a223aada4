"""Kernel support vector machines."""

from linclf._svm.svc import SVC
from linclf._svm.svr import SVR

__all__ = ["SVC", "SVR"]
