"""Platt scaling and pairwise coupling."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from linclf import SVC
from problems import STORAGES, classification
from reference import gram


def gaussian_classes(n, k, seed):
    """Rows, labels, and the true probability of each class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=n)
    X = 1.5 * np.eye(k)[y] + rng.normal(size=(n, k))
    return X, y, softmax(1.5 * X, axis=1)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(("n", "k"), [(600, 2), (600, 4), (3000, 2)])
def test_probabilities_are_close_to_the_truth(n, k, storage):
    (X, y, _), (Z, labels, truth) = gaussian_classes(n, k, 0), gaussian_classes(1000, k, 1)
    X, Z = STORAGES[storage](X), STORAGES[storage](Z)
    model = SVC(kernel="linear", probability=True, random_state=0).fit(X, y)
    found = model.predict_proba(Z)
    assert_allclose(found.sum(axis=1), 1)
    assert_allclose(model.predict_log_proba(Z), np.log(found))
    assert np.abs(found - truth).mean() < 0.04
    assert log_loss(labels, found) < log_loss(labels, truth) + 0.04
    assert model.probA_.shape == model.probB_.shape == (k * (k - 1) // 2,)


def test_binary_sigmoid_has_the_signs_of_scikit_learn():
    X, y = classification(300)
    y[:60] = 1  # unequal classes, so that the offset matters
    model = SVC(probability=True, random_state=0).fit(X, y)
    expected = expit(-model.probA_ * model.decision_function(X) + model.probB_)
    assert model.probA_ < 0
    assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-2)


def test_the_folds_are_held_out():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 5)), np.arange(300) % 2
    model = SVC(C=100, gamma=1.0, probability=True, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95
    assert_allclose(model.predict_proba(X), 0.5, atol=0.25)


def test_the_seed_fixes_the_probabilities_and_nothing_else():
    X, y = classification(k=3)
    first, again, other = (SVC(probability=True, random_state=s).fit(X, y) for s in (0, 0, 1))
    assert_array_equal(first.predict_proba(X), again.predict_proba(X))
    assert not np.array_equal(first.probA_, other.probA_)
    assert_array_equal(other.decision_function(X), SVC().fit(X, y).decision_function(X))


def test_precomputed_kernel():
    X, y = classification(k=3)
    K, params = gram(X, X, gamma=0.3), {"probability": True, "random_state": 0, "tol": 1e-8}
    assert_allclose(
        SVC(kernel="precomputed", **params).fit(K, y).predict_proba(K),
        SVC(gamma=0.3, **params).fit(X, y).predict_proba(X),
        atol=1e-4,
    )


def test_classes_smaller_than_the_number_of_folds():
    X, y = classification(6)[0], [0, 0, 0, 1, 1, 2]
    assert_allclose(SVC(probability=True, random_state=0).fit(X, y).predict_proba(X).sum(axis=1), 1)


def test_unavailable_without_probability():
    X, y = classification()
    model = SVC().fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert not hasattr(model, "predict_log_proba")
    assert model.probA_.shape == model.probB_.shape == (0,)
    with pytest.raises(NotFittedError, match="fitted with probability=False"):
        model.set_params(probability=True).predict_proba(X)
