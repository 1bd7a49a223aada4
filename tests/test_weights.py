"""Sample and class weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from convex import MODELS, make
from linclf import SVC
from problems import STORAGES, classification, problem_for
from reference import assert_same_scores, gram, scores

COUNTS = np.random.default_rng(0).integers(0, 4, size=120)


@pytest.mark.parametrize("storage", STORAGES)
def test_weights_equal_repetition(estimator, storage):
    X, y = problem_for(estimator)
    X[COUNTS == 0] *= 10  # would change gamma="scale" if these rows counted
    params = {"tol": 1e-8} | ({"class_weight": "balanced"} if estimator is SVC else {})
    convert = STORAGES[storage]
    weighted = estimator(**params).fit(convert(X), y, COUNTS)
    repeated = estimator(**params).fit(convert(X.repeat(COUNTS, axis=0)), y.repeat(COUNTS))
    assert_same_scores(weighted, repeated, convert(X), 1e-5)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_weights_equal_repetition_in_a_convex_model(name, k, storage):
    X, y = classification(k=k)
    X[COUNTS == 0] *= 1e6
    params, convert = {"tol": 1e-8, "class_weight": "balanced"}, STORAGES[storage]
    weighted = make(name, **params).fit(convert(X), y, COUNTS)
    repeated = make(name, **params).fit(convert(X.repeat(COUNTS, axis=0)), y.repeat(COUNTS))
    assert_same_scores(weighted, repeated, X[COUNTS > 0], 1e-4)


@pytest.mark.parametrize(
    ("weights", "class_weight", "message"),
    [
        (np.r_[-1, np.ones(119)], None, "Negative"),
        (-np.ones(120), "balanced", "Negative"),
        (None, {0: -1}, "Negative"),
        (np.zeros(120), None, "non-zero"),
        (np.r_[np.nan, np.ones(119)], None, "sample_weight contains NaN"),
        (np.ones(119), None, "incompatible shapes"),
    ],
)
def test_bad_weights_in_a_convex_model(convex_estimator, weights, class_weight, message):
    with pytest.raises(ValueError, match=message):
        convex_estimator(class_weight=class_weight).fit(*classification(), weights)


def test_support_indexes_the_callers_rows(estimator):
    X, y = problem_for(estimator)
    model = estimator().fit(X, y, COUNTS)
    assert COUNTS[model.support_].all()
    assert_array_equal(model.support_vectors_, X[model.support_])


def test_zero_weights_with_a_precomputed_kernel(estimator):
    X, y = problem_for(estimator)
    K = gram(X, X, gamma=0.3)
    precomputed = estimator(kernel="precomputed", tol=1e-8).fit(K, y, COUNTS)
    direct = estimator(gamma=0.3, tol=1e-8).fit(X, y, COUNTS)
    assert_allclose(scores(precomputed, K), scores(direct, X), atol=1e-5)


def test_negative_weights_count_as_zero(estimator):
    X, y = problem_for(estimator)
    negative = estimator().fit(X, y, np.where(COUNTS == 0, -2, COUNTS))
    assert_same_scores(negative, estimator().fit(X, y, COUNTS), X, 0)


def test_a_scalar_weight_scales_the_cost(estimator):
    X, y = problem_for(estimator)
    assert_same_scores(
        estimator(tol=1e-8).fit(X, y, 2), estimator(C=2, tol=1e-8).fit(X, y), X, 1e-5
    )


def test_class_weights_by_name():
    X, y = classification(k=3)
    model = SVC(class_weight={"fir": 5}).fit(X, np.array(["oak", "fir", "elm"])[y])
    assert_array_equal(model.class_weight_, [1, 5, 1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.zeros(120), "all samples have zero or negative weights"),
        (-np.ones(120), "all samples have zero or negative weights"),
        (np.r_[np.nan, np.ones(119)], "sample_weight contains NaN"),
        (np.r_[-np.inf, np.ones(119)], "sample_weight contains infinity"),
        (np.ones(119), "incompatible shapes"),
        (np.ones((120, 1)), "incompatible shapes"),
    ],
)
def test_bad_sample_weight(estimator, weights, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(*problem_for(estimator), weights)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_classes_without_weight(class_weight):
    X, y = classification(k=3)
    with pytest.raises(ValueError, match="positive weights belong to the same class"):
        SVC(class_weight=class_weight).fit(X, y, y == 1)
    with pytest.raises(ValueError, match="class"):
        SVC(class_weight=class_weight).fit(X, y, y != 1)


@pytest.mark.parametrize("class_weight", [{0: np.nan}, {0: np.inf}, {0: 0}, {7: 2}])
def test_bad_class_weight(class_weight):
    with pytest.raises(ValueError, match="class"):
        SVC(class_weight=class_weight).fit(*classification())


@pytest.mark.parametrize("seed", range(8))
def test_rounding_does_not_decide_an_intercept(seed):
    # At a small C every support vector is at its bound, and balanced classes leave none free.
    X, y = classification(k=4)
    counts = np.random.default_rng(seed).integers(0, 3, len(y))
    params = {"C": 0.1, "gamma": 0.1, "tol": 1e-8, "class_weight": "balanced"}
    weighted = SVC(**params).fit(X, y, counts)
    repeated = SVC(**params).fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.intercept_, repeated.intercept_, atol=1e-6)
