"""Kernel support vector machines."""

from linclf._svm.nu_svc import NuSVC
from linclf._svm.nu_svr import NuSVR
from linclf._svm.one_class import OneClassSVM
from linclf._svm.svc import SVC
from linclf._svm.svc_cv import SVCCV
from linclf._svm.svr import SVR

__all__ = ["SVC", "SVCCV", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]
