"""SVCCV scores as GridSearchCV does, and a warm start reaches the same optimum."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline

from linclf import SVC, SVCCV, SVR, LogisticRegressionCV, to_sklearn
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


SHUFFLED = ShuffleSplit(3, test_size=0.3, random_state=0)


def adaptive_kernel(A, B):
    return gram(A, B, gamma=0.2 / B[:, 0].max())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("cv", [3, SHUFFLED], ids=["in_order", "shuffled"])
@pytest.mark.parametrize("d", [5, 60])
@pytest.mark.parametrize(
    "params",
    [
        {"max_iter": 10},
        {"kernel": "sigmoid", "coef0": 1.0},
        {"kernel": "poly", "coef0": -1.0},
        {"kernel": adaptive_kernel},
        {"probability": True, "random_state": 0, "scoring": "neg_log_loss"},
    ],
    ids=["cut_short", "sigmoid", "indefinite_poly", "callable", "probability"],
)
def test_where_the_start_or_the_held_out_rows_could_show(params, d, cv):
    X, y = classification(d=d, k=3)
    assert_same_search(2 * X, y, cv, **params)


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_a_scorer_sees_what_a_grid_search_shows_it(kernel):
    def scorer(model, X, y):
        return model.score(X, y) + X.shape[1] + np.sum(y.index)

    X, y = classification()
    X = gram(X, X) if kernel == "precomputed" else X
    assert_same_search(X, pd.Series(y), scoring=scorer, kernel=kernel)


def test_a_wide_path_stays_accurate_on_far_points():
    X, y = classification(300)
    X[::3, 3] += 1e7
    folds, values = [(np.arange(250), np.arange(250, 300))], []

    def record(model, X, y):
        values.append(model.decision_function(X))
        return 0.0

    SVCCV(Cs=[1e-8, 1e3], gammas=[0.5], cv=folds, scoring=record, refit=False).fit(X, y)
    alone = SVC(C=1e3, gamma=0.5).fit(X[:250], y[:250])
    assert_allclose(values[-1], alone.decision_function(X[250:]), atol=0.01)


def test_metadata_routing():
    X, y = classification()
    groups, weights = np.arange(len(y)) % 6, np.linspace(0.1, 3, len(y))
    model = SVCCV(Cs=2, gammas=2, cv=GroupKFold(2))
    weighted = model.fit(X, y, weights, groups=groups).best_score_
    with config_context(enable_metadata_routing=True):
        assert np.isfinite(
            cross_validate(model, X, y, params={"groups": groups})["test_score"]
        ).all()
        for wanted in (True, False):
            model.scoring = get_scorer("accuracy").set_score_request(sample_weight=wanted)
            score = model.fit(X, y, weights, groups=groups).best_score_
            assert np.isclose(score, weighted) == wanted


@pytest.mark.filterwarnings("error")
def test_a_tie_with_an_inner_point_is_not_on_the_edge():
    X, y = classification()
    X[:, 0] += 20 * y
    assert SVCCV(Cs=[1, 10, 100], gammas=[0.01, 0.02, 0.03]).fit(X, y).best_score_ == 1


@pytest.mark.parametrize("cls", [SVCCV, LogisticRegressionCV])
def test_scores_that_are_all_nan(cls):
    with pytest.warns(UserWarning, match="all NaN") as seen:
        cls(Cs=3, scoring=lambda model, X, y: np.nan).fit(*classification())
    assert [warning.filename for warning in seen] == [__file__]


def test_refusals():
    with pytest.raises(ValueError, match="break_ties must be False"):
        SVCCV(break_ties=True, decision_function_shape="ovo").fit(*classification())
    with pytest.raises(TypeError, match=r"got linclf\.SVCCV"):
        to_sklearn(make_pipeline(SVCCV()))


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
