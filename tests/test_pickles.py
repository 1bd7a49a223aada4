"""Saved models keep loading, and those from the future are refused."""

import pickle

import numpy as np
import pytest
import sklearn.base
from numpy.testing import assert_allclose

from linclf import _estimator
from write_pickles import ESTIMATORS, FOLDER, path_for


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_every_estimator_has_a_stored_pickle(cls):
    assert path_for(cls).exists(), "run tests/write_pickles.py"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.pkl")), ids=lambda path: path.stem)
def test_stored_pickle_predicts_as_it_did(path, monkeypatch):
    monkeypatch.setattr(sklearn.base, "__version__", "99.0")
    model = pickle.loads(path.read_bytes())
    with np.load(path.with_suffix(".npz")) as stored:
        for method in set(stored) - {"X"}:
            assert_allclose(getattr(model, method)(stored["X"]), stored[method], atol=1e-9)


def test_newer_format_is_refused(any_estimator, monkeypatch):
    newer = _estimator.PICKLE_FORMAT + 1
    with monkeypatch.context() as patch:
        patch.setattr(_estimator, "PICKLE_FORMAT", newer)
        stream = pickle.dumps(any_estimator())
    with pytest.raises(pickle.UnpicklingError, match=f"newer linclf, in format {newer}"):
        pickle.loads(stream)


def test_format_is_not_left_on_the_estimator(any_estimator):
    model = any_estimator()
    assert vars(pickle.loads(pickle.dumps(model))) == vars(model) == vars(any_estimator())
