"""The estimators work wherever scikit-learn's do."""

import doctest
import inspect
import pickle

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, linear_model, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import linclf
from linclf import SVC, SVR, LinearSVC, LogisticRegression, Perceptron, SGDClassifier
from problems import STORAGES, classification, problem_for, seeded
from reference import assert_same_scores, gram


def expected_failures(model):
    if isinstance(model, LogisticRegression | LinearSVC | linclf.LinearSVR):
        return {}
    reason = "compares to 1e-7, beyond the default tol; run below with a tighter one"
    if isinstance(model, linclf.SVCCV | linclf.LogisticRegressionCV):
        reason = "repeated rows fall into other folds"
    if isinstance(model, SGDClassifier | Perceptron):
        reason = "one step of k times the size is not k steps"
    failures = {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }
    if isinstance(model, linclf.NuSVC):
        failures["check_class_weight_classifiers"] = "its extreme weights make nu infeasible"
    return failures


@pytest.mark.filterwarnings("ignore")
@estimator_checks.parametrize_with_checks(
    [
        SVC(),
        SVR(),
        SVC(kernel="precomputed"),
        SVR(kernel="precomputed"),
        SVC(probability=True),
        linclf.NuSVC(nu=0.3),
        linclf.NuSVR(),
        linclf.OneClassSVM(),
        linclf.SVCCV(Cs=[1, 10], gammas=2, cv=2),
        linclf.LinearSVR(tol=1e-9),
        linclf.LogisticRegressionCV(Cs=2, cv=2, tol=1e-9),
        SGDClassifier(),
        SGDClassifier(loss="log_loss", average=True),
        Perceptron(),
        LogisticRegression(tol=1e-9),
        LogisticRegression(tol=1e-9, l1_ratio=0.5),
        LogisticRegression(tol=1e-9, solver="liblinear"),
        LinearSVC(tol=1e-9),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", expected_failures(None))
def test_weight_equivalence_checks(estimator, name):
    getattr(estimator_checks, name)(estimator.__name__, estimator(tol=1e-11))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_column_name_and_parameter_checks(any_estimator):
    estimator_checks.check_dataframe_column_names_consistency(
        any_estimator.__name__, any_estimator()
    )
    estimator_checks.check_param_validation(any_estimator.__name__, any_estimator())


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_pickle_and_memory_map(any_estimator, kernel, storage, tmp_path):
    X, y = problem_for(any_estimator)
    model = seeded(any_estimator, kernel=kernel).fit(STORAGES[storage](X), y)
    joblib.dump(model, tmp_path / "model")
    assert_same_scores(pickle.loads(pickle.dumps(model)), model, X, 0)
    assert_same_scores(joblib.load(tmp_path / "model", mmap_mode="r"), model, X, 0)


def test_pickles_name_no_private_module(any_estimator):
    stream = pickle.dumps(seeded(any_estimator).fit(*problem_for(any_estimator)), protocol=0)
    assert f"linclf\n{any_estimator.__name__}\n".encode() in stream
    assert b"linclf." not in stream


@pytest.mark.parametrize("storage", STORAGES)
def test_coef_is_read_only_and_linear_only(estimator, storage):
    X, y = problem_for(estimator)
    X = STORAGES[storage](X)
    assert not hasattr(estimator(kernel="linear"), "coef_")
    assert not hasattr(estimator().fit(X, y), "coef_")
    coef = estimator(kernel="linear").fit(X, y).coef_
    assert not (coef.data if sp.issparse(coef) else coef).flags.writeable


def twins(cls, **params):
    """Our estimator and scikit-learn's, set so that both reach the same model."""
    if cls in (SGDClassifier, Perceptron):
        params |= {"tol": None, "max_iter": 5}
    else:
        params |= {"tol": 1e-8}
    if cls is linclf.LinearSVR:
        params |= {"max_iter": 10**6}  # LIBLINEAR needs them
    ours = seeded(cls, **params)
    return ours, linclf.to_sklearn(ours)


@pytest.mark.parametrize("wrapper", [OneVsRestClassifier, CalibratedClassifierCV])
@pytest.mark.parametrize("cls", [SVC, LinearSVC, LogisticRegression, SGDClassifier, Perceptron])
def test_inside_a_meta_estimator(cls, wrapper):
    X, y = classification(k=4)
    ours, theirs = (wrapper(model).fit(X, y) for model in twins(cls))
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_search_over_a_pipeline(any_estimator):
    X, y = problem_for(any_estimator)
    name = next(name for name in ("nu", "C", "alpha") if hasattr(any_estimator(), name))
    values = [0.3, 0.6] if name == "nu" else [0.01, 1.0]
    grid = {f"{any_estimator.__name__.lower()}__{name}": values}
    scoring = None if hasattr(any_estimator, "score") else "accuracy"
    searches = [
        GridSearchCV(make_pipeline(StandardScaler(), model), grid, cv=3, scoring=scoring).fit(X, y)
        for model in twins(any_estimator)
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches), atol=1e-5)


@pytest.mark.parametrize("selector", [RFE, SelectFromModel])
def test_feature_selection(any_estimator, selector):
    if any_estimator is linclf.NuSVC:
        pytest.skip("with few features there is no linear margin at this nu")
    if any_estimator is linclf.OneClassSVM:
        pytest.skip("on centred data its weights are zero, and scikit-learn's solver never ends")
    X, y = problem_for(any_estimator)
    ours, theirs = (selector(model).fit(X, y) for model in twins(any_estimator, kernel="linear"))
    assert_array_equal(ours.get_support(), theirs.get_support())


def test_metadata_routing_delivers_weights(any_estimator):
    X, y = problem_for(any_estimator)
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y))
    with config_context(enable_metadata_routing=True):
        model = seeded(any_estimator).set_fit_request(sample_weight="importance")
        scoring = None
        if hasattr(model, "score"):
            model.set_score_request(sample_weight=True)
        else:
            scoring = lambda *_: 0.0  # noqa: E731
        search = GridSearchCV(make_pipeline(model), {}, cv=2, scoring=scoring, error_score="raise")
        search.fit(X, y, importance=weights)
    direct = clone(model).fit(X, y, sample_weight=weights)
    assert_same_scores(search.best_estimator_[-1], direct, X, 0)


def test_routable_metadata_equals_scikit_learns(any_estimator):
    ours, theirs = (model.get_metadata_routing() for model in twins(any_estimator))
    for method in ("fit", "partial_fit", "predict", "decision_function", "score"):
        assert getattr(ours, method).requests == getattr(theirs, method).requests


def test_decision_boundary_display(any_estimator):
    X, y = classification(d=2)
    ours, theirs = (
        DecisionBoundaryDisplay.from_estimator(
            model.fit(X, y), X, grid_resolution=10, ax=Figure().subplots()
        )
        for model in twins(any_estimator)
    )
    assert_allclose(ours.response, theirs.response, atol=1e-3)


def test_grid_search():
    X, y = classification(k=3)
    grid = {"C": np.logspace(-1, 1, 3), "gamma": ["scale", 1.0]}
    ours, theirs = (GridSearchCV(cls(tol=1e-8), grid, cv=3).fit(X, y) for cls in (SVC, svm.SVC))
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


def test_cross_validation_slices_a_precomputed_kernel(estimator):
    X, y = problem_for(estimator)
    assert_allclose(
        cross_val_score(estimator(kernel="precomputed", tol=1e-8), gram(X, X, gamma=0.3), y),
        cross_val_score(estimator(gamma=0.3, tol=1e-8), X, y),
        atol=1e-5,
    )


def test_defaults_equal_scikit_learns(linear_estimator):
    home, extra = (
        (svm, {"warm_start": False}) if linear_estimator is LinearSVC else (linear_model, {})
    )
    reference = getattr(home, linear_estimator.__name__)
    assert linear_estimator().get_params() == reference().get_params() | extra


def test_docstring_examples_run():
    results = doctest.testmod(linclf)
    assert results.attempted > 0
    assert results.failed == 0


def test_docstring_lists_every_parameter_and_attribute(any_estimator):
    model = seeded(any_estimator).fit(*problem_for(any_estimator))
    for name in vars(model):
        assert name.startswith("_") or f"\n{name} : " in inspect.getdoc(any_estimator), name
