"""Problems whose solution is known exactly, and degenerate ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linclf import SVC, SVR, LinearSVC, LogisticRegression
from problems import STORAGES, classification, problem_for, regression
from reference import scores


@pytest.mark.parametrize("C", [1e6, np.inf])
def test_hard_margin_between_iris_petals(C):
    X, y = load_iris(return_X_y=True)
    model = SVC(kernel="linear", C=C).fit(X[:100, 2:], y[:100])
    # The bisector of the two closest petals, (1.9, 0.4) and (3.0, 1.1).
    assert_allclose(model.coef_, [[22 / 17, 14 / 17]], atol=5e-3)
    assert_allclose(model.intercept_, [-64.4 / 17], atol=5e-3)
    assert_allclose(model.support_vectors_, [[1.9, 0.4], [3.0, 1.1]])


@pytest.mark.parametrize(
    ("model", "accuracy"),
    [
        (SVC(kernel="linear", C=0.1), 0.977130),
        (SVC(C=3), 0.982393),
        (LogisticRegression(), 0.978916),
    ],
)
def test_cross_validated_accuracy_on_breast_cancer(model, accuracy):
    pipeline = make_pipeline(StandardScaler(), model)
    folds = StratifiedKFold(n_splits=10, shuffle=True, random_state=1)
    found = cross_val_score(pipeline, *load_breast_cancer(return_X_y=True), cv=folds)
    assert found.mean() == pytest.approx(accuracy, abs=1e-3)


def test_a_score_of_zero_is_the_second_class():
    model = SVC(kernel="linear").fit([[-1.0], [1.0]], ["a", "b"])
    assert model.decision_function([[0.0]]) == 0
    assert model.predict([[0.0]]) == "b"


def test_a_score_of_zero_is_the_first_class_in_a_linear_model(convex_estimator):
    model = convex_estimator(fit_intercept=False).fit([[-1.0], [1.0]], ["a", "b"])
    assert model.predict([[0.0]]) == "a"


@pytest.mark.parametrize(
    ("model", "plane", "atol"),
    [
        (LogisticRegression(), [-1.7588916984, -1.5692143144, -0.2419639974], 2e-3),
        (LogisticRegression(tol=1e-10), [-1.7588916984, -1.5692143144, -0.2419639974], 1e-6),
        (LogisticRegression(C=1 / 40, tol=1e-10), [-0.32452364, -0.30923196, -0.04692015], 1e-6),
        (LinearSVC(), [-0.94744, -1.04937, -0.08951], 1e-3),
    ],
)
def test_plane_between_two_clouds(model, plane, atol):
    rng = np.random.RandomState(42)
    X = np.concatenate([rng.normal(centre, 0.6, (2, 20)).T for centre in (1, -1)])
    model.fit(X, np.repeat([0, 1], 20))
    assert_allclose(np.append(model.coef_, model.intercept_), plane, rtol=0, atol=atol)


def test_intercept_is_the_midpoint_without_free_support_vectors():
    model = SVC(kernel="linear", C=0.01).fit([[1.0], [3.0]], [0, 1])
    assert_allclose(model.dual_coef_, [[-0.01, 0.01]])
    assert_allclose(model.decision_function([[2.0]]), [0], atol=1e-12)


def test_svr_takes_the_flattest_line_within_the_tube():
    x = np.linspace(0, 1, 11)
    model = SVR(kernel="linear", C=100, epsilon=0.25, tol=1e-8).fit(x[:, None], 2 * x)
    assert_allclose([model.coef_[0, 0], model.intercept_[0]], [1.5, 0.25], atol=1e-6)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_svr_without_support_vectors(kernel, storage):
    X, y = regression()
    X = STORAGES[storage](X)
    model = SVR(kernel=kernel, epsilon=100).fit(X, y)
    assert model.dual_coef_.shape == (1, 0)
    assert model.support_vectors_.shape == (0, X.shape[1])
    assert_allclose(model.predict(X), (y.min() + y.max()) / 2)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("estimator", [SVC, SVR, LogisticRegression, LinearSVC])
def test_all_features_zero(estimator, storage):
    X, y = problem_for(estimator)
    X = STORAGES[storage](0 * X)
    values = scores(estimator().fit(X, y), X)
    assert np.isfinite(values).all()
    assert np.all(values == values[0])


def test_repeated_rows_with_opposite_labels():
    X, y = classification(40)
    model = SVC().fit(np.r_[X, X], np.r_[y, 1 - y])
    assert_allclose(model.decision_function(X), 0, atol=1e-2)


def test_a_class_of_one_row():
    X, y = classification()
    X[0], y[0] = 10, 2
    assert_array_equal(SVC(C=10).fit(X, y).predict(X[:1]), [2])


def test_a_huge_gamma_leaves_exact_ties():
    X, y = np.arange(28.0).reshape(14, 2), np.arange(14) % 2
    model = SVC(gamma=1e6).fit(X, y)
    assert model.intercept_[0] == 0
    assert model.decision_function([[0.5, 7.0]])[0] == 0
