"""Extreme scales, odd storage and degenerate data: the right model, or a complaint."""

import signal

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning

from convex import PENALISED, Objective, assert_scipy_finds_no_better, make
from linclf import SVC, SVR, LogisticRegression
from problems import STORAGES, classification, problem_for, regression, seeded
from reference import assert_same_scores, scores

EXTREMES = [1e-300, 1e-150, 1e-30, 1e30, 1e150, 1e300]
extremes = pytest.mark.parametrize("scale", EXTREMES)
# Factors whose squares are still finite.
factors = pytest.mark.parametrize("scale", [1e-150, 1e-30, 1e30, 1e150])
convex_models = pytest.mark.parametrize("name", PENALISED)
storages = pytest.mark.parametrize("storage", STORAGES.values(), ids=STORAGES)


@pytest.fixture(autouse=True)
def watchdog():
    """Turn an endless fit into a failure. These fits take milliseconds."""
    if not hasattr(signal, "SIGALRM"):
        yield
        return
    previous = signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the fit does not end"))
    signal.alarm(10)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)


def fits(model, X, y, weights=None):
    """Whether the fit ends with neither a ValueError nor a ConvergenceWarning."""
    try:
        model.fit(X, y, sample_weight=weights)
    except (ValueError, ConvergenceWarning):
        return False
    return True


def assert_as_good(model, plain, X, y, scale=1.0):
    """The model, fitted to an equivalent problem on scale * X, minimises plain's objective."""
    objective = Objective(plain.fit(X, y), X, y)
    W = objective.point(model)
    W[:, :-1] *= scale
    excess = objective.value(W) / objective.value(objective.point(plain)) - 1
    assert excess <= 2 * plain.tol


# No single C offsets both penalties of the elastic net.
@pytest.mark.parametrize("name", [name for name in PENALISED if name != "logistic_elastic"])
@factors
def test_scale_of_X_offset_by_C(name, scale):
    X, y = classification(n=60, k=3)
    model = make(name, C=scale ** (-1 if name.endswith("l1") else -2), intercept_scaling=scale)
    if fits(model, X * scale, y):
        assert_as_good(model, make(name), X, y, scale)


@convex_models
@extremes
def test_scale_of_weights_offset_by_C(name, scale):
    X, y = classification(n=60, k=3)
    model = make(name, C=1 / scale)
    if fits(model, X, y, np.full(60, scale)):
        assert_as_good(model, make(name), X, y)


@convex_models
@pytest.mark.parametrize("what", ["X", "C", "intercept_scaling"])
@extremes
def test_one_extreme_in_a_convex_model(name, what, scale):
    """Beyond 1e6 either way the optimum hardly moves, so a milder fit supplies a rival."""
    X, y = classification(n=60)
    mild = np.clip(scale, 1e-6, 1e6)

    def setting(value):
        params = {"solver": "liblinear"} if name in ("logistic_l1", "logistic_l2") else {}
        params = params if what == "intercept_scaling" else {}
        return (
            (make(name), X * value) if what == "X" else (make(name, **params, **{what: value}), X)
        )

    (model, data), (rival, rival_data) = setting(scale), setting(mild)
    if fits(model, data, y):
        assert np.isfinite(scores(model, data)).all()
        with np.errstate(all="ignore"):
            objective = Objective(model, data, y)
            W = objective.point(model)
            rivals = [np.zeros_like(W)]
            if fits(rival, rival_data, y):
                rivals.append(objective.point(rival))
                rivals[1][:, :-1] *= mild / scale if what == "X" else 1
            values = [objective.value(V) for V in rivals]
            assert not any(objective.value(W) > value * (1 + 2 * model.tol) for value in values)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@storages
@factors
def test_scale_of_X_in_a_kernel_model(estimator, kernel, storage, scale):
    X, y = problem_for(estimator, n=60)
    model = estimator(kernel=kernel, C=scale**-2 if kernel == "linear" else 1, tol=1e-6)
    if fits(model, storage(X * scale), y):
        plain = estimator(kernel=kernel, tol=1e-6).fit(X, y)
        assert_allclose(scores(model, storage(X * scale)), scores(plain, X), atol=1e-3)


@pytest.mark.parametrize(
    ("dtype", "scale"),
    [("f8", 1e-300), ("f8", 1e-160), ("f8", 1e300), ("f4", 1e-30), ("f4", 1e30)],
)
def test_default_gamma_where_squares_leave_the_range(estimator, dtype, scale):
    X, y = problem_for(estimator, n=60)
    model, scaled = estimator(), (X * scale).astype(dtype)
    if fits(model, scaled, y):
        assert_allclose(scores(model, scaled), scores(estimator().fit(X, y), X), atol=0.02)


@extremes
def test_scale_of_weights_in_a_kernel_model(estimator, scale):
    X, y = problem_for(estimator, n=60)
    model = estimator(C=1 / scale, tol=1e-6)
    if fits(model, X, y, np.full(60, scale)):
        assert_same_scores(model, estimator(tol=1e-6).fit(X, y), X, 1e-3)


@extremes
def test_scale_of_targets(scale):
    X, y = regression(n=60)
    model = SVR(C=scale, epsilon=0.1 * scale, tol=1e-6 * scale)
    if fits(model, X, y * scale):
        assert_allclose(model.predict(X) / scale, SVR(tol=1e-6).fit(X, y).predict(X), atol=1e-3)


@storages
@extremes
def test_extreme_gamma(estimator, storage, scale):
    """The kernel matrix is the identity, or all ones."""
    X, y = classification(n=60)
    K = np.eye(60) if scale > 1 else np.ones((60, 60))
    model = estimator(gamma=scale)
    if fits(model, storage(X), y):
        limit = estimator(kernel="precomputed").fit(K, y)
        assert_allclose(scores(model, storage(X)), scores(limit, K), atol=0.01)


@extremes
def test_extreme_C_in_a_kernel_model(estimator, scale):
    X, y = classification(n=60)
    model = estimator(C=scale)
    if fits(model, X, y):
        assert_same_scores(model, estimator(C=np.clip(scale, 1e-8, 1e6)).fit(X, y), X, 0.02)


@pytest.mark.parametrize("what", ["X", "weights"])
@extremes
def test_a_linear_model_is_finite(linear_estimator, what, scale):
    X, y = classification(n=60, k=3)
    model = seeded(linear_estimator)
    if fits(model, X * scale, y) if what == "X" else fits(model, X, y, np.full(60, scale)):
        assert np.isfinite(np.c_[model.coef_, model.intercept_]).all()


@pytest.mark.parametrize("classifier", [SVC, LogisticRegression])
@extremes
def test_balanced_classes_with_extreme_weights(classifier, scale):
    X, y = classification(n=60, k=3)
    model = classifier(C=1 / scale, class_weight="balanced")
    if fits(model, X, y, np.full(60, scale)):
        assert_array_equal(
            model.predict(X), classifier(class_weight="balanced").fit(X, y).predict(X)
        )


@storages
def test_a_huge_row_without_weight_is_ignored(any_estimator, storage):
    X, y = problem_for(any_estimator, n=60)
    weights, huge = np.r_[0.0, np.ones(59)], np.r_[X[:1] * 1e100, X[1:]]
    model, plain = (
        seeded(any_estimator).fit(storage(A), y, sample_weight=weights) for A in (huge, X)
    )
    if hasattr(model, "partial_fit"):
        # The row still counts in the stopping rule, as it does in scikit-learn.
        plain = seeded(getattr(linear_model, any_estimator.__name__))
        plain.fit(storage(huge), y, sample_weight=weights)
    assert_same_scores(model, plain, X, 0.02)


def degenerate(kind):
    X, y = classification(n=60, k=3)
    return {
        "all_zero": (0 * X, y),
        "empty_rows": (X * (np.arange(60) % 3 == 1)[:, None], y),
        "constant_columns": (np.c_[X, np.full((60, 2), 7.0)], y),
        "only_constants": (np.full_like(X, 3.0), y),
        "repeated_columns": (np.c_[X, X, -X], y),
        "opposite_labels": (np.r_[X, X], np.repeat([0, 1], 60)),
        "class_of_one_row": (X, np.r_[3, y[1:]]),
        "two_rows": (X[:2], np.arange(2)),
    }[kind]


KINDS = "all_zero empty_rows constant_columns only_constants repeated_columns opposite_labels"
kinds = pytest.mark.parametrize("kind", [*KINDS.split(), "class_of_one_row", "two_rows"])


@convex_models
@kinds
@storages
def test_degenerate_convex_model(name, kind, storage):
    X, y = degenerate(kind)
    assert_scipy_finds_no_better(make(name).fit(storage(X), y), X, y)


@kinds
@storages
def test_degenerate_data_gives_finite_scores(any_estimator, kind, storage):
    no_margin = ("all_zero", "empty_rows", "only_constants", "opposite_labels")
    if any_estimator.__name__ == "NuSVC" and kind in (*no_margin, "class_of_one_row"):
        pytest.skip("at this nu there is no margin, or no feasible point")
    X, y = degenerate(kind)
    assert np.isfinite(scores(seeded(any_estimator).fit(storage(X), y), storage(X))).all()


@storages
def test_memory_mapped_input(any_estimator, storage, tmp_path):
    def mapped(name, array):
        np.save(tmp_path / name, array)
        return np.load(tmp_path / f"{name}.npy", mmap_mode="r")

    X, y = problem_for(any_estimator)
    X = storage(X)
    if sp.issparse(X):
        parts = tuple(mapped(part, getattr(X, part)) for part in ("data", "indices", "indptr"))
        on_disk = sp.csr_matrix(parts, shape=X.shape)
    else:
        on_disk = mapped("X", X)
    model = seeded(any_estimator).fit(on_disk, mapped("y", y))
    assert_same_scores(model, seeded(any_estimator).fit(X, y), on_disk, 1e-9)


def test_polars(any_estimator):
    X, y = problem_for(any_estimator)
    frame = pl.DataFrame(X, schema=list("abcde"))
    model = seeded(any_estimator).fit(frame, pl.Series(y), sample_weight=pl.Series([1] * len(y)))
    assert list(model.feature_names_in_) == frame.columns
    assert_allclose(scores(model, frame), scores(seeded(any_estimator).fit(X, y), X), atol=1e-6)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame.select(list("edcba")))
