"""SVCCV scores as GridSearchCV does, and a warm start reaches the same optimum."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import GridSearchCV, GroupKFold

from linclf import SVC, SVCCV, SVR
from problems import STORAGES, classification, problem_for
from reference import assert_same_scores, gram

pytestmark = pytest.mark.filterwarnings("ignore:The best point lies on the edge")

CS, GAMMAS = [10.0, 0.1, 1.0], [0.01, "scale", 0.1]


def assert_same_search(X, y, cv=3, scoring=None, fit=None, Cs=CS, **params):
    params, fit = params | {"tol": 1e-8}, fit or {}
    ours = SVCCV(Cs=Cs, gammas=GAMMAS, cv=cv, scoring=scoring, **params).fit(X, y, **fit)
    theirs = GridSearchCV(SVC(**params), {"C": Cs, "gamma": GAMMAS}, cv=cv, scoring=scoring)
    theirs.fit(X, y, **fit)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param"):
            assert list(ours.cv_results_[key]) == list(expected)
        elif not key.endswith("time"):
            assert_allclose(ours.cv_results_[key], expected, atol=1e-6, err_msg=key)
    assert ours.best_params_ == theirs.best_params_
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y) == theirs.score(X, y)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("d", [5, 60], ids=["narrow", "shared_kernel"])
@pytest.mark.parametrize("scoring", [None, "f1_macro"])
def test_groups_and_weights(scoring, d, storage):
    X, y = classification(d=d, k=3)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    fit = {"groups": np.arange(len(y)) % 7, "sample_weight": weights}
    y = np.array(["a", "b", "c"])[y]
    assert_same_search(
        STORAGES[storage](X), y, GroupKFold(3), scoring, fit, class_weight="balanced"
    )


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "precomputed", gram])
def test_kernels(kernel, scoring):
    X, y = classification()
    X = gram(X, X) if kernel == "precomputed" else X
    assert_same_search(X, y, scoring=scoring, kernel=kernel)


@pytest.mark.parametrize("scoring", [None, "f1_macro"])
def test_repeated_rows_and_an_absent_class(scoring):
    X, y = classification(k=4)
    rows = np.arange(len(y))
    cv = [(np.r_[:80, :30], rows[80:]), (rows[40:][y[40:] != 1], rows[:40])]
    # At a smaller C no support vector is free, and the intercept is not unique.
    assert_same_search(X, y, cv, scoring, Cs=[10.0, 3.0], class_weight="balanced", break_ties=True)


def test_failed_fits_score_nan():
    X, y = classification()
    rows = np.arange(len(y))
    with pytest.warns(FitFailedWarning, match="greater than one"):
        model = SVCCV(Cs=2, gammas=1, cv=[(rows[y == 0], rows), (rows, rows)]).fit(X, y)
    assert np.isnan(model.cv_results_["split0_test_score"]).all()
    assert np.isfinite(model.cv_results_["split1_test_score"]).all()


@pytest.mark.parametrize("params", [{"Cs": []}, {"Cs": [-1]}, {"gammas": ["big"]}, {"cv": []}])
def test_bad_grid(params):
    with pytest.raises(ValueError, match=r"Cs must|parameter of SVCCV|no folds"):
        SVCCV(**params).fit(*classification())


def test_warnings_point_at_the_caller():
    X, y = classification()
    with pytest.warns(UserWarning, match="edge of the grid, at 1 in Cs") as edge:
        SVCCV(Cs=[1e-4, 1e-3, 1], gammas=1).fit(X, y)
    with pytest.warns(ConvergenceWarning) as early:
        model = SVCCV(Cs=1, gammas=1, max_iter=2, refit=False).fit(X, y)
    assert edge[0].filename == early[0].filename == __file__
    assert not hasattr(model, "predict")


def test_an_interrupt_ends_the_search():
    def interrupt(model, X, y):
        raise KeyboardInterrupt

    model = SVCCV(scoring=interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*classification())
    assert not hasattr(model, "Cs_")


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("cls", [SVC, SVR])
def test_warm_start(cls, storage):
    X, y = problem_for(cls)
    X = STORAGES[storage](X)
    model = cls(tol=1e-8, warm_start=True).fit(X, y)
    cold_steps = np.sum(model.n_iter_)
    assert np.sum(model.fit(X, y).n_iter_) < cold_steps / 2
    for C, rows, target in [(5, X, y), (0.2, X[:70], y[:70]), (1, X[:, :3], y > 0)]:
        model.set_params(C=C).fit(rows, target)
        assert_same_scores(model, cls(C=C, tol=1e-8).fit(rows, target), rows, atol=1e-5)
