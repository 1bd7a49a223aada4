"""to_sklearn and from_sklearn give equal, independent models."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx import to_onnx
from sklearn import config_context, linear_model, svm
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import linclf
from linclf import SVC, SGDClassifier, from_sklearn, to_sklearn
from problems import KERNELS, STORAGES, classification, problem_for, seeded

pytestmark = pytest.mark.filterwarnings("ignore:.*prob.* was deprecated:FutureWarning")

METHODS = ("predict", "decision_function", "predict_proba")


def counterpart(cls):
    return getattr(svm, cls.__name__, None) or getattr(linear_model, cls.__name__)


def dense(values):
    return values.toarray() if sp.issparse(values) else values


def assert_same_outputs(first, second, X):
    for method in METHODS:
        assert hasattr(first, method) == hasattr(second, method)
        if hasattr(first, method):
            # LIBSVM couples pairwise probabilities by an iteration with a loose tolerance.
            atol = 5e-3 if method == "predict_proba" and hasattr(first, "support_") else 1e-8
            assert_allclose(getattr(first, method)(X), getattr(second, method)(X), atol=atol)


def assert_converts_both_ways(cls, X, y, **params):
    for source, target, convert, back in [
        (cls, counterpart(cls), to_sklearn, from_sklearn),
        (counterpart(cls), cls, from_sklearn, to_sklearn),
    ]:
        model = seeded(source, **params).fit(X, y)
        before = pickle.dumps(model)
        converted = convert(model)
        assert type(converted) is target
        assert pickle.dumps(model) == before
        for name, value in vars(model).items():
            if name.endswith("_") and not name.startswith("_"):
                assert_array_equal(dense(getattr(converted, name)), dense(value))
        assert not np.shares_memory(converted.intercept_, model.intercept_)
        assert_same_outputs(converted, model, X)
        assert_same_outputs(back(converted), model, X)
        assert back(converted).get_params() == model.get_params()


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("k", [2, 3])
def test_every_estimator(any_estimator, k, storage):
    X, y = classification(k=k)
    assert_converts_both_ways(any_estimator, STORAGES[storage](X), y, probability=True)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel(estimator, kernel, k, storage):
    X, y = classification(k=k)
    assert_converts_both_ways(estimator, STORAGES[storage](X), y, **KERNELS[kernel])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("k", [2, 3])
def test_logistic_regression_cv(k):
    X, y = classification(k=k)
    model = linclf.LogisticRegressionCV(Cs=3, cv=2).fit(X, y)
    exported = to_sklearn(model)
    assert type(exported) is linear_model.LogisticRegressionCV
    assert_same_outputs(exported, model, X)
    assert exported.score(X, y) == model.score(X, y)

    theirs = linear_model.LogisticRegressionCV(Cs=3, cv=2).fit(X, y)
    imported = from_sklearn(theirs)
    assert_array_equal(imported.C_, theirs.C_)
    assert_same_outputs(imported, theirs, X)


def dot(A, B):
    return A @ B.T


def test_precomputed_and_callable_kernels(estimator):
    X, y = problem_for(estimator)
    assert_converts_both_ways(estimator, dot(X, X), y, kernel="precomputed")
    assert_converts_both_ways(estimator, X, y, kernel=dot)


def test_column_names(any_estimator):
    X, y = problem_for(any_estimator)
    assert_converts_both_ways(any_estimator, pd.DataFrame(X, columns=list("abcde")), y)


def test_unfitted(any_estimator):
    assert vars(from_sklearn(to_sklearn(any_estimator()))).keys() == vars(any_estimator()).keys()
    assert to_sklearn(any_estimator()).get_params() == counterpart(any_estimator)().get_params()


def test_export_keeps_the_fitted_kernel():
    X, y = classification()
    model = SVC().fit(X, y).set_params(kernel="poly")
    assert_same_outputs(to_sklearn(model), model, X)


@pytest.mark.parametrize("average", [False, True, 200])
@pytest.mark.parametrize("k", [2, 3])
def test_partial_fit_carries_on(k, average):
    X, y = classification(k=k)
    for cls, convert in [(SGDClassifier, to_sklearn), (linear_model.SGDClassifier, from_sklearn)]:
        model = cls(average=average, random_state=0).partial_fit(X, y, np.arange(k))
        for _ in range(3):
            converted = convert(model)
            assert_same_outputs(converted.partial_fit(X, y), model.partial_fit(X, y), X)


def test_metadata_requests_carry_over():
    with config_context(enable_metadata_routing=True):
        converted = clone(to_sklearn(SVC().set_fit_request(sample_weight="importance")))
        assert converted.get_metadata_routing().fit.requests == {"sample_weight": "importance"}


def test_nested_pipeline():
    X, y = classification()
    model = make_pipeline(StandardScaler(), "passthrough", make_pipeline(SVC())).fit(X, y)
    converted = to_sklearn(model)
    assert type(converted[-1][-1]) is svm.SVC
    assert type(model[-1][-1]) is type(from_sklearn(converted)[-1][-1]) is SVC
    assert converted[0] is not model[0]
    assert_same_outputs(converted, model, X)


def test_other_classes_are_refused():
    with pytest.raises(TypeError, match="to_sklearn takes linclf's"):
        to_sklearn(svm.SVC())
    with pytest.raises(TypeError, match="Ridge"):
        from_sklearn(linear_model.Ridge())


def test_one_vs_rest_logistic_regression_is_refused():
    model = linear_model.LogisticRegression().fit(*classification(k=3))
    with pytest.raises(ValueError, match="one-vs-rest"):
        from_sklearn(model.set_params(solver="liblinear"))


@pytest.mark.parametrize("k", [2, 3])
def test_onnx_export(any_estimator, k):
    X, y = classification(k=k)
    X = X.astype(np.float32)
    model = seeded(any_estimator)
    if any_estimator is not linclf.LinearSVC:  # skl2onnx fails on any Pipeline that ends in one
        model = make_pipeline(StandardScaler(), model)
    model.fit(X, y)
    graph = to_onnx(to_sklearn(model), X[:1]).SerializeToString()
    runtime = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    outputs = runtime.run(None, {"X": X})
    assert_allclose(outputs[0].ravel(), model.predict(X), atol=0 if is_classifier(model) else 1e-4)
    if any_estimator is linclf.LogisticRegression:
        assert_allclose(pd.DataFrame(outputs[1]), model.predict_proba(X), atol=1e-5)


def test_import_leaves_scikit_learns_estimators_unloaded(run_python):
    modules = ("sklearn.svm", "sklearn.linear_model", "sklearn.pipeline")
    assert run_python(f"import linclf, sys; print(sys.modules.keys() & {modules})") == "set()"
