"""Fits on two worker processes on loopback, one of which dies."""

import os

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

from linclf import SVC, LogisticRegression

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

rng = np.random.default_rng(0)
X = rng.normal(size=(2000, 6))
y = (X[:, 0] + rng.normal(size=len(X)) > 0).astype(int)


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_persisted_blocks(client):
    lazy = da.from_array(X, chunks=(200, -1)).persist()
    model = LogisticRegression().fit(lazy, y)
    assert_allclose(model.coef_, LogisticRegression().fit(X, y).coef_, atol=1e-3)
    assert_array_equal(model.predict(lazy).compute(), model.predict(X))
    with pytest.raises(ValueError, match="contains NaN"):
        model.fit(da.where(lazy > 3, np.nan, lazy), y)


def test_grid_search_on_the_joblib_back_end(client):
    search = GridSearchCV(SVC(), {"C": [0.01, 1]}, cv=2, n_jobs=-1)
    with joblib.parallel_config(backend="dask"):
        found = search.fit(X[:200], y[:200]).cv_results_["mean_test_score"]
    expected = search.set_params(n_jobs=1).fit(X[:200], y[:200]).cv_results_["mean_test_score"]
    assert_array_equal(found, expected)


def test_a_worker_dying_in_mid_fit_changes_nothing(client, tmp_path):
    def die_on_third_read(block, block_id=None):
        if block_id == (4, 0):
            reads = len(list(tmp_path.iterdir()))
            (tmp_path / str(reads)).touch()
            if reads == 2:
                os._exit(1)
        return block

    lazy = da.from_array(X, chunks=(200, -1)).persist()
    expected = LogisticRegression().fit(lazy, y)
    workers = set(client.nthreads())
    found = LogisticRegression().fit(lazy.map_blocks(die_on_third_read, meta=X[:0]), y)
    assert workers - set(client.nthreads())
    assert_array_equal(found.coef_, expected.coef_)
    assert_array_equal(found.intercept_, expected.intercept_)
