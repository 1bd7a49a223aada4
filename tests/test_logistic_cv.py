"""LogisticRegressionCV against scikit-learn, and against single fits."""

import time

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GroupKFold, KFold

from linclf._linear import LogisticRegression, LogisticRegressionCV
from linclf._tasks import run_tasks

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


def data(classes=2):
    return make_classification(
        120, 6, n_informative=4, n_redundant=0, n_classes=classes, random_state=0
    )


@pytest.mark.skipif(
    "use_legacy_attributes" not in linear_model.LogisticRegressionCV().get_params(),
    reason="older versions fit each class against the rest",
)
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"refit": False, "scoring": "neg_log_loss"},
        {"fit_intercept": False, "class_weight": "balanced", "scoring": "balanced_accuracy"},
        {"l1_ratios": np.array([0.2, 0.7]), "solver": "saga", "scoring": "neg_log_loss"},
        {"l1_ratios": np.array([0.2, 0.7]), "solver": "saga", "refit": False},
    ],
    ids=str,
)
def test_parity(classes, legacy, params):
    X, y = data(classes)
    y, weights = np.array(["a", "b", "c"])[y], 1.0 + np.arange(len(y)) % 2
    params = {"Cs": [1, 0.1, 5], "cv": 3, "solver": "newton-cg", "random_state": 0, **params}
    ours, theirs = (
        cls(tol=1e-9, max_iter=10**5, use_legacy_attributes=legacy, **params).fit(X, y, weights)
        for cls in (LogisticRegressionCV, linear_model.LogisticRegressionCV)
    )
    for name in ("coef_", "intercept_", "Cs_", "C_", "scores_", "coefs_paths_"):
        a, b = getattr(ours, name), getattr(theirs, name)
        if isinstance(b, dict):
            assert list(a) == list(b)
            a, b = list(a.values()), list(b.values())
        assert np.shape(a) == np.shape(b), name
        assert_allclose(a, b, atol=1e-4, err_msg=name)
    assert_array_equal(ours.l1_ratios_, theirs.l1_ratios_, strict=True)
    assert_array_equal(ours.l1_ratio_, theirs.l1_ratio_, strict=True)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert_allclose(ours.score(X, y), theirs.score(X, y), atol=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_every_point_is_at_its_optimum(classes, form):
    X, y = data(classes)
    X, ratios, folds = X * np.logspace(-1, 2, 6), [0, 0.5, 1], list(KFold(2).split(X))
    model = LogisticRegressionCV(l1_ratios=ratios, cv=folds, use_legacy_attributes=False)
    model.fit(form(X), y)

    def objective(w, b, rows, C, ratio):
        scores = X[rows] @ w.T + b
        scores = np.c_[np.zeros(len(rows)), scores] if classes == 2 else scores
        loss = np.sum(logsumexp(scores, axis=1) - scores[np.arange(len(rows)), y[rows]])
        return C * loss + ratio * np.abs(w).sum() + (1 - ratio) * np.sum(w**2) / 2

    for fold, r, c in np.ndindex(model.scores_.shape):
        rows, C, w = folds[fold][0], model.Cs_[c], model.coefs_paths_[fold, r, c]
        best = LogisticRegression(C=C, l1_ratio=ratios[r], tol=1e-7).fit(X[rows], y[rows])
        least = objective(best.coef_, best.intercept_, rows, C, ratios[r])
        assert objective(w[:, :-1], w[:, -1], rows, C, ratios[r]) <= least * (1 + 1e-4)


def test_spellings_and_threads_agree():
    old = LogisticRegressionCV(penalty="l1", n_jobs=1).fit(*data())
    new = LogisticRegressionCV(l1_ratios=[1], n_jobs=2).fit(*data())
    assert_array_equal(old.coefs_paths_[1], new.coefs_paths_[1][:, :, 0])


def test_a_class_missing_from_a_fold():
    X, y = data(3)
    order = y.argsort()
    model = LogisticRegressionCV(Cs=3, cv=KFold(2), scoring="neg_log_loss").fit(X[order], y[order])
    assert np.isfinite(model.scores_[0]).all()
    assert_allclose(model.coef_, LogisticRegression(C=model.C_[0]).fit(X, y).coef_, atol=1e-3)


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("ratio", [0, 1])
def test_a_fold_of_one_class_predicts_that_class(ratio):
    (X, y), rows = data(), np.arange(120)
    folds = [(rows[y == 1], rows)]
    model = LogisticRegressionCV(Cs=3, l1_ratios=[ratio], cv=folds, use_legacy_attributes=False)
    paths = model.fit(X, y).coefs_paths_
    assert not paths[..., :-1].any()
    assert (paths[..., -1] > 20).all()
    assert_array_equal(model.scores_.ravel(), [y.mean()] * 3)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("solver", ["lbfgs", "liblinear"])
def test_a_path_that_reuses_its_hessians_stays_at_the_optimum(classes, solver):
    rng = np.random.default_rng(classes)
    X = np.c_[
        rng.normal(3, 1, (30_000, 10)) * np.logspace(-2, 2, 10), rng.random((30_000, 5)) < 3e-4
    ]
    y = X / X.std(0) @ rng.normal(size=(15, classes)) + rng.gumbel(size=(30_000, classes))
    y = (y - y.mean(0)).argmax(1) % (2 if solver == "liblinear" else classes)
    rows = np.arange(len(y))
    model = LogisticRegressionCV(cv=[(rows, rows[:9])], solver=solver, use_legacy_attributes=False)

    def objective(w, b, C):
        scores = X @ w.T + b
        scores = np.c_[np.zeros(len(y)), scores] if len(w) == 1 else scores
        loss = np.sum(logsumexp(scores, axis=1) - scores[rows, y])
        return C * loss + (np.sum(w**2) + (solver == "liblinear") * np.sum(b**2)) / 2

    for C, w in zip(model.fit(X, y).Cs_, model.coefs_paths_[0, 0], strict=True):
        best = LogisticRegression(C=C, solver=solver, tol=1e-8).fit(X, y)
        least = objective(best.coef_, best.intercept_, C)
        assert objective(w[:, :-1], w[:, -1], C) <= least * (1 + 1e-4)


def test_groups_are_routed():
    (X, y), groups = data(), np.arange(120) % 4
    model = LogisticRegressionCV(cv=GroupKFold(2))
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        model.fit(X, y, groups=groups)
    listed = LogisticRegressionCV(cv=list(GroupKFold(2).split(X, y, groups))).fit(X, y)
    assert_array_equal(model.scores_[1], listed.scores_[1])


@pytest.mark.parametrize(
    "params",
    [{"Cs": []}, {"Cs": [0]}, {"scoring": "x"}, {"l1_ratios": [2]}, {"penalty": "elasticnet"}],
    ids=str,
)
def test_bad_grids(params):
    with pytest.raises(ValueError, match="must be"):
        LogisticRegressionCV(**params).fit(*data())


def test_an_unfinished_path_warns_once():
    with pytest.warns(ConvergenceWarning) as caught:
        LogisticRegressionCV(max_iter=1, tol=1e-12).fit(*data())
    assert len(caught) == 1


def test_an_interrupt_stops_the_other_tasks():
    def task(index, threads, progress):
        if index == 1:
            raise KeyboardInterrupt
        for _ in range(1000):
            progress()
            time.sleep(0.01)
        finished.append(index)

    finished = []
    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, range(4), 2)
    assert not finished
