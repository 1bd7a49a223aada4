"""Dask input on Dask's own threads: the same optimum, lazy predictions, and no silent gathering."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.exceptions import NotFittedError

import linclf
from linclf import LinearSVC, LogisticRegression, SGDClassifier

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

ROWS = (1, 0, 250, 40, 9, 50, 50, 0, 100, 100)
METHODS = ["predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples"]
ESTIMATORS = [
    cls
    for cls in (getattr(linclf, name) for name in linclf.__all__)
    if isinstance(cls, type) and issubclass(cls, BaseEstimator)
]


def data(n_classes=2, n_rows=600, n_columns=5):
    """Rows sorted by class, so that most blocks hold one; with a constant and a shifted column."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    y = (X[:, :n_classes] + rng.normal(size=(n_rows, n_classes))).argmax(axis=1)
    X[:, -1], X[:, -2] = 0.1, 30 * X[:, -2] + 100
    order = y.argsort(kind="stable")
    return X[order], y[order]


def blocks(values):
    return da.from_array(values, chunks=(ROWS, *values.shape[1:]))


def never(*args, **kwargs):
    raise AssertionError("Something was computed.")


def assert_same_model(found, expected, atol=2e-3):
    assert vars(found).keys() == vars(expected).keys()
    assert_array_equal(found.classes_, expected.classes_)
    assert found.coef_.dtype == expected.coef_.dtype
    assert_allclose(found.coef_, expected.coef_, atol=atol)
    assert_allclose(found.intercept_, expected.intercept_, atol=atol)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(tol=1e-8),
        LogisticRegression(tol=1e-8, class_weight="balanced", fit_intercept=False, C=0.1),
        LinearSVC(tol=1e-8, class_weight={0: 3.0}, intercept_scaling=2),
    ],
    ids=["logistic", "balanced", "svc"],
)
def test_fit_matches_one_machine(model, sparse, n_classes):
    X, y = data(n_classes)
    weights = np.random.default_rng(1).uniform(0, 2, len(y))
    weights[251:291] = 0
    lazy = blocks(X).map_blocks(sp.csr_array) if sparse else blocks(X)
    found = clone(model).fit(lazy, blocks(y), blocks(weights))
    assert_same_model(found, clone(model).fit(X, y, weights))


@pytest.mark.parametrize("C", [1.0, np.inf])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_default_tolerance_reaches_the_objective_on_sliced_blocks(n_classes, C):
    X, y = data(n_classes, 60_000, 40)

    def objective(model):
        loss = -model.predict_log_proba(X)[np.arange(len(y)), y].sum()
        return loss + (model.coef_**2).sum() / (2 * C)

    found = LogisticRegression(C=C).fit(da.from_array(X, chunks=(40_000, -1), name=False), y)
    assert objective(found) <= objective(LogisticRegression(C=C, tol=1e-8).fit(X, y)) * (1 + 1e-4)


def test_unknown_sizes_and_mismatched_chunks():
    X, y = data()
    keep = X[:, 0] > -1
    expected = LogisticRegression().fit(X[keep], y[keep])
    lazy = blocks(X)[blocks(keep)]
    for labels in (blocks(y)[blocks(keep)], y[keep], da.from_array(y[keep], chunks=200)):
        assert_same_model(LogisticRegression().fit(lazy, labels), expected)
    tiles = da.from_array(X[keep], chunks=(200, 2))
    assert_same_model(LogisticRegression().fit(tiles, da.from_array(y[keep], 77), 1.0), expected)


def test_data_frame_with_text_labels():
    X, y = data(3)
    frame = pd.DataFrame(X.astype(np.float32), columns=list("abcde"))
    frame["label"] = np.array(["x", "y", "z"])[y]
    lazy, frame = dd.from_pandas(frame, npartitions=3), frame[frame.a > -1]
    lazy, columns = lazy[lazy.a > -1], list("abcde")
    found = LogisticRegression().fit(lazy[columns], lazy.label)
    assert_same_model(found, LogisticRegression().fit(frame[columns], frame.label))
    assert found.feature_names_in_.tolist() == columns
    assert_array_equal(found.predict(lazy[columns]).compute(), found.predict(frame[columns]))
    assert found.score(lazy[columns], lazy.label) == found.score(frame[columns], frame.label)
    with pytest.raises(ValueError, match="feature names should match"):
        found.predict(lazy[columns[::-1]])


def test_warm_start(convex_estimator):
    X, y = data(3)
    model = convex_estimator(warm_start=True).fit(X, y)
    assert np.max(model.fit(blocks(X), blocks(y)).n_iter_) <= 1


@pytest.mark.parametrize("weight", [0.0, 1.0])
def test_nan_in_one_block(weight):
    X, y = data()
    X[0, 1] = np.nan
    weights, model = np.r_[weight, np.ones(len(y) - 1)], LogisticRegression()
    with pytest.raises(ValueError, match="contains NaN"):
        model.fit(blocks(X), blocks(y), weights)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("labels", "weight", "message"),
    [
        (lambda y: y + 0.5, None, "Unknown label type"),
        (lambda y: y * np.nan, None, "y contains NaN"),
        (lambda y: y * 0, None, "at least 2 classes"),
        (lambda y: y[1:], None, "inconsistent numbers"),
        (lambda y: y[y == 0], None, "inconsistent numbers"),
        (lambda y: None, None, "requires y"),
        (lambda y: y, -1.0, "Negative values"),
        (lambda y: y, 0.0, "at least one non-zero"),
    ],
)
def test_bad_targets_and_weights(labels, weight, message):
    X, y = data()
    with pytest.raises(ValueError, match=message):
        LogisticRegression().fit(blocks(X), labels(blocks(y)), weight)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_predictions_are_lazy_and_scores_agree(cls):
    X, y = data(3)
    X[:, -2] /= 100
    model, lazy = cls(), blocks(X)
    with pytest.raises((NotFittedError, AttributeError)):
        model.predict(lazy)
    if "probability" in model.get_params():
        model.set_params(probability=True)
    model.fit(X[::8], y[::8])
    for method in (getattr(model, name) for name in METHODS if hasattr(model, name)):
        with dask.config.set(scheduler=never):
            found = method(lazy)
        expected = method(X)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert_allclose(found.compute(), expected, atol=1e-5)
    if hasattr(model, "score"):
        weights = np.linspace(0, 1, len(y))
        y = y + X[:, 0] if is_regressor(model) else y
        assert model.score(lazy, blocks(y), weights) == pytest.approx(model.score(X, y, weights))


def test_a_lazy_prediction_outlives_changes_to_the_model():
    X, y = data()
    model = SGDClassifier().partial_fit(X, y, classes=[0, 1])
    lazy, expected = model.decision_function(blocks(X)), model.decision_function(X)
    model.partial_fit(X, 1 - y)
    assert_allclose(lazy.compute(), expected)


@pytest.mark.parametrize(
    "model",
    [
        *(cls() for cls in ESTIMATORS if cls not in (LogisticRegression, LinearSVC)),
        LogisticRegression(l1_ratio=0.5),
        LogisticRegression(penalty="l1"),
        LinearSVC(penalty="l1"),
        LinearSVC(loss="hinge"),
        LinearSVC(multi_class="crammer_singer"),
    ],
    ids=repr,
)
def test_other_fits_are_refused(model):
    X, y = data()
    with dask.config.set(scheduler=never):
        for given in ({"X": blocks(X)}, {"y": blocks(y)}, {"sample_weight": blocks(y)}):
            with pytest.raises(TypeError, match=r"cannot fit Dask input.* Use "):
                model.fit(**{"X": X, "y": y} | given)


def test_dask_labels_alone_and_dask_batches_are_refused():
    X, y = data()
    with dask.config.set(scheduler=never):
        with pytest.raises(TypeError, match="but X is not"):
            LogisticRegression().fit(X, blocks(y))
        with pytest.raises(TypeError, match="one computed block"):
            SGDClassifier().partial_fit(blocks(X), blocks(y), classes=[0, 1])


def test_partial_fit_block_by_block():
    X, y = data()
    lazy, labels = da.from_array(X, chunks=(200, -1)), da.from_array(y, chunks=200)
    found, expected = SGDClassifier(random_state=0), SGDClassifier(random_state=0)
    for i in range(3):
        found.partial_fit(*dask.compute(lazy.blocks[i], labels.blocks[i]), classes=[0, 1])
        expected.partial_fit(X[200 * i :][:200], y[200 * i :][:200], classes=[0, 1])
    assert_array_equal(found.coef_, expected.coef_)


def test_import_leaves_dask_alone(run_python):
    assert run_python("import sys, linclf; print('dask' in sys.modules)") == "False"
