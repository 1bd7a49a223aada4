"""Conversion of estimators, fitted or not, to and from scikit-learn's own classes.

Parameters and public fitted attributes carry over by name. The two libraries keep the rest of
a model under different private names, so each family has a pair of functions that rewrite it.
"""

from __future__ import annotations

import copy
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

import linclf
from linclf._compat import DEPRECATED
from linclf._svm import layout

_State = dict[str, Any]
# Edits a copy of the source's attributes in place, given a default instance of the target class.
_Rewrite = Callable[[_State, Any], None]

# Beyond this many values (128 MB), a sparse linear SVM predicts from its support vectors.
_MAX_DENSE_COEF = 2**24


def to_sklearn(model: Any) -> Any:
    """Return the scikit-learn estimator that equals a linclf one.

    Use it for tools that look at the exact type of a model, such as skl2onnx.

    Parameters
    ----------
    model : estimator or Pipeline
        A linclf estimator, fitted or not. It is left unchanged. In a Pipeline, linclf steps
        and nested pipelines are converted and the other steps are copied.

    Returns
    -------
    estimator or Pipeline
        The same parameters and fitted attributes, sharing no memory with ``model``.

    Raises
    ------
    TypeError
        If ``model`` is of another class, a subclass included.

    Examples
    --------
    >>> import linclf
    >>> model = linclf.to_sklearn(linclf.SVC().fit([[0], [1]], ["a", "b"]))
    >>> model.predict([[0.9]]).tolist()
    ['b']
    """
    routes = {ours: (theirs, family.to_sklearn) for ours, theirs, family in _counterparts()}
    return _convert(model, routes, "to_sklearn takes linclf's")


def from_sklearn(model: Any) -> Any:
    """Return the linclf estimator that equals a scikit-learn one, without fitting it again.

    Parameters
    ----------
    model : estimator or Pipeline
        A scikit-learn estimator that linclf also has, fitted or not. It is left unchanged. In
        a Pipeline, such steps and nested pipelines are converted and the other steps are copied.

    Returns
    -------
    estimator or Pipeline
        The same parameters and fitted attributes, sharing no memory with ``model``.

    Raises
    ------
    TypeError
        If ``model`` is of another class, a subclass included.
    ValueError
        If it is a one-vs-rest LogisticRegression, which old versions of scikit-learn can fit.

    Examples
    --------
    >>> import linclf, sklearn.svm
    >>> model = linclf.from_sklearn(sklearn.svm.SVC().fit([[0], [1]], ["a", "b"]))
    >>> model.predict([[0.9]]).tolist()
    ['b']
    """
    routes = {theirs: (ours, family.from_sklearn) for ours, theirs, family in _counterparts()}
    return _convert(model, routes, "from_sklearn takes scikit-learn's")


def _counterparts() -> list[tuple[type, type, _Family]]:
    return [
        (getattr(linclf, name), getattr(importlib.import_module(module), name), family)
        for name, (module, family) in _ESTIMATORS.items()
    ]


def _convert(model: Any, routes: dict[type, tuple[type, _Rewrite]], takes: str) -> Any:
    from sklearn.pipeline import Pipeline

    def is_stranded(step: Any) -> bool:
        return isinstance(step, linclf.SVCCV) and linclf.SVC in routes

    if isinstance(model, Pipeline):
        # deepcopy takes an object that is in its memo from there.
        converted = {
            id(step): _convert(step, routes, takes)
            for _, step in model.steps
            if type(step) in routes or isinstance(step, Pipeline) or is_stranded(step)
        }
        return copy.deepcopy(model, converted)
    if type(model) not in routes:
        raise TypeError(
            f"{takes} {', '.join(_ESTIMATORS)}, or a Pipeline; "
            f"got {type(model).__module__}.{type(model).__qualname__}."
        )

    cls, rewrite = routes[type(model)]
    target = cls()
    # Metadata requests refer to their owner, which must become the target.
    state = copy.deepcopy(vars(model), {id(model): target})
    rewrite(state, target)
    for name, value in state.items():
        is_setting = not name.startswith("_") and not name.endswith("_")
        if not is_setting or name in vars(target):
            vars(target)[name] = value
    return target


def _unchanged(state: _State, target: Any) -> None:
    """Do nothing: the public attributes are the whole model."""


def _kernel_to_sklearn(state: _State, target: Any) -> None:
    if not state.get("probability"):
        state.pop("probability", None)  # an explicit False is deprecated there too
    if "_kernel" not in state:
        return
    del state["_coef"], state["_single_precision"]

    # scikit-learn predicts with the parameters, which may have been set anew since the fit.
    kernel, state["_gamma"], state["coef0"], state["degree"] = state.pop("_kernel")
    X_fit = state.pop("_X_fit")
    if X_fit is None:
        state["kernel"] = kernel
    else:
        state["_BaseLibSVM__Xfit"] = X_fit

    vectors = state["support_vectors_"]
    state["_sparse"] = sp.issparse(vectors)
    if state["_sparse"]:
        vectors.indices = vectors.indices.astype(np.int32, copy=False)
        vectors.indptr = vectors.indptr.astype(np.int32, copy=False)

    # LIBSVM scores two classes with the opposite sign, and counts two groups in a regression.
    n_support = state.pop("n_support_")
    sign = -1.0 if len(n_support) == 2 else 1.0
    state["_dual_coef_"] = sign * state["dual_coef_"]
    state["_intercept_"] = sign * state["intercept_"]
    state["_n_support"] = n_support if is_classifier(target) else n_support.repeat(2)
    state["_num_iter"] = np.array(state["n_iter_"], np.int32, ndmin=1)
    state["_probA"] = state.pop("probA_", np.empty(0))
    state["_probB"] = state.pop("probB_", np.empty(0))
    state["_effective_probability"] = len(state["_probA"]) > 0


def _kernel_from_sklearn(state: _State, target: Any) -> None:
    if state.get("probability") == DEPRECATED:
        del state["probability"]
    if "support_" not in state:
        return
    for name in ("_sparse", "_dual_coef_", "_intercept_", "_num_iter", "_effective_probability"):
        state.pop(name, None)

    n_support, prob_a, prob_b = state.pop("_n_support"), state.pop("_probA"), state.pop("_probB")
    if is_classifier(target):
        state.update(n_support_=n_support, probA_=prob_a, probB_=prob_b)
    else:
        state["n_support_"] = np.array([len(state["support_"])], np.int32)

    X_fit = state.pop("_BaseLibSVM__Xfit", None)
    kernel = "precomputed" if callable(state["kernel"]) else state["kernel"]
    state["_X_fit"] = X_fit if callable(state["kernel"]) else None
    gamma = float(state.pop("_gamma"))
    state["_kernel"] = (kernel, gamma, float(state["coef0"]), int(state["degree"]))
    state["_single_precision"] = False
    state["_coef"] = _linear_coef(state) if kernel == "linear" else None


def _linear_coef(state: _State) -> Any:
    """Collapse the support vectors into one row for each pair of classes, for fast prediction."""
    vectors = state["support_vectors_"]
    if len(state["intercept_"]) * vectors.shape[1] > _MAX_DENSE_COEF:
        return None
    dual_coef = layout.dense_dual_coef(state["dual_coef_"])
    coef = layout.dual_coef_by_pair(dual_coef, state["n_support_"]) @ vectors
    return np.ascontiguousarray(coef.toarray() if sp.issparse(coef) else coef)


def _logistic_to_sklearn(state: _State, target: Any) -> None:
    if state["penalty"] == DEPRECATED and target.penalty != DEPRECATED:  # before scikit-learn 1.8
        l1_ratio = state["l1_ratio"] or 0.0
        state["penalty"] = {0.0: "l2", 1.0: "l1"}.get(l1_ratio, "elasticnet")
        state["l1_ratio"] = l1_ratio if state["penalty"] == "elasticnet" else None


def _logistic_from_sklearn(state: _State, target: Any) -> None:
    """Refuse or adapt the models that only scikit-learn before 1.8 can fit."""
    multi_class, n_classes = state.get("multi_class"), len(state.get("classes_", ()))
    if n_classes > 2 and (multi_class == "ovr" or state["solver"] == "liblinear"):
        raise ValueError(
            "This LogisticRegression is one-vs-rest, and linclf's is multinomial, so its "
            "probabilities would change. Fit a OneVsRestClassifier instead."
        )
    if n_classes == 2 and multi_class == "multinomial":  # a softmax of (-score, score)
        state["coef_"], state["intercept_"] = 2 * state["coef_"], 2 * state["intercept_"]


_ITERATES = ("_standard_coef", "_standard_intercept", "_average_coef", "_average_intercept")


def _online_to_sklearn(state: _State, target: Any) -> None:
    iterates = state.pop("_iterates", None)
    if iterates is not None:
        for name, values in zip(_ITERATES, iterates, strict=True):
            state[name] = values.ravel() if len(state["classes_"]) == 2 else values


def _online_from_sklearn(state: _State, target: Any) -> None:
    for name in ("_loss_function_", "_expanded_class_weight"):  # each fit makes them anew
        state.pop(name, None)
    coef, intercept, average_coef, average = (state.pop(name, None) for name in _ITERATES)
    if average_coef is not None:
        state["_iterates"] = (np.atleast_2d(coef), intercept, np.atleast_2d(average_coef), average)


class _Family(NamedTuple):
    to_sklearn: _Rewrite
    from_sklearn: _Rewrite


_KERNEL = _Family(_kernel_to_sklearn, _kernel_from_sklearn)
_LINEAR = _Family(_unchanged, _unchanged)
_LOGISTIC = _Family(_logistic_to_sklearn, _logistic_from_sklearn)
_ONLINE = _Family(_online_to_sklearn, _online_from_sklearn)

_ESTIMATORS = {
    "SVC": ("sklearn.svm", _KERNEL),
    "SVR": ("sklearn.svm", _KERNEL),
    "NuSVC": ("sklearn.svm", _KERNEL),
    "NuSVR": ("sklearn.svm", _KERNEL),
    "OneClassSVM": ("sklearn.svm", _KERNEL),
    "LinearSVC": ("sklearn.svm", _LINEAR),
    "LinearSVR": ("sklearn.svm", _LINEAR),
    "LogisticRegression": ("sklearn.linear_model", _LOGISTIC),
    "LogisticRegressionCV": ("sklearn.linear_model", _LINEAR),
    "SGDClassifier": ("sklearn.linear_model", _ONLINE),
    "Perceptron": ("sklearn.linear_model", _ONLINE),
}
