"""SGDClassifier and Perceptron follow scikit-learn's trajectory, and what theory promises."""

import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, log_softmax
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from linclf import Perceptron, SGDClassifier, _linclf
from problems import STORAGES, classification, large, mostly_zero, to_classes

LOSSES = sorted(linear_model.SGDClassifier.loss_functions)
PENALTIES = ["l2", "l1", "elasticnet", None]
# A rate at which no loss amplifies rounding.
GENTLE = {"learning_rate": "invscaling", "eta0": 0.05, "alpha": 0.01}

each_storage = pytest.mark.parametrize("storage", STORAGES)
binary_and_multiclass = pytest.mark.parametrize("k", [2, 3])


def problem(k=2, storage="dense", n=150):
    X, y = classification(n, d=7, k=k)
    X[abs(X) < 0.4] = 0
    return STORAGES[storage](X), y


def pair(cls=SGDClassifier, **params):
    """Our estimator and scikit-learn's, alike."""
    params = {"random_state": 0} | params
    return cls(**params), getattr(linear_model, cls.__name__)(**params)


def assert_same_model(ours, theirs, tolerance=1e-6):
    assert (ours.n_iter_, ours.t_) == (theirs.n_iter_, theirs.t_)
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    atol = tolerance * abs(theirs.coef_).max()
    assert_allclose(ours.coef_, theirs.coef_, rtol=0, atol=atol)
    assert_allclose(ours.intercept_, theirs.intercept_, rtol=0, atol=atol)
    for name in ("coef_", "intercept_"):
        mine, reference = getattr(ours, name), getattr(theirs, name)
        assert (mine.shape, mine.dtype) == (reference.shape, reference.dtype)


def assert_same_fit(X, y, cls=SGDClassifier, fit_params=None, **params):
    if sp.issparse(X) and params.get("penalty", "l2") is not None:
        # scikit-learn's stopping rule uses a wrong norm on sparse input.
        params = {"tol": None, "max_iter": 8} | params
    assert_same_model(*(model.fit(X, y, **(fit_params or {})) for model in pair(cls, **params)))


@each_storage
@binary_and_multiclass
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_losses_and_penalties(loss, penalty, k, storage):
    assert_same_fit(*problem(k, storage), loss=loss, penalty=penalty, **GENTLE)


@each_storage
@binary_and_multiclass
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"loss": "log_loss", "alpha": 0.01},
        {"loss": "modified_huber", "alpha": 0.1},
        {"learning_rate": "constant"},
        {"learning_rate": "invscaling", "power_t": 0.25},
        {"learning_rate": "adaptive", "eta0": 0.1},
        {"learning_rate": "pa1", "penalty": None},
        {"learning_rate": "pa2", "penalty": None},
        {"learning_rate": "constant", "eta0": 0.5, "alpha": 1.0},
        {"average": True},
        {"average": 400, "penalty": "elasticnet"},
        {"average": 10**6},
        {"fit_intercept": False},
        {"shuffle": False},
        {"early_stopping": True, "tol": 1e-3, "max_iter": 1000, "validation_fraction": 0.3},
        {"n_iter_no_change": 2},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3.0}},
        {"random_state": np.int64(2**32 - 1)},
    ],
    ids=str,
)
def test_options(params, k, storage):
    assert_same_fit(*problem(k, storage), **params)


@each_storage
@binary_and_multiclass
@pytest.mark.parametrize("penalty", PENALTIES)
def test_perceptron(penalty, k, storage):
    assert_same_fit(*problem(k, storage), Perceptron, penalty=penalty)


@binary_and_multiclass
@pytest.mark.parametrize("params", [{}, {"class_weight": "balanced"}, {"early_stopping": True}])
def test_sample_weights(params, k):
    X, y = problem(k)
    assert_same_fit(X, y, fit_params={"sample_weight": np.arange(len(y)) % 4}, **params)


@pytest.mark.parametrize("shape", ["narrow", "cached", "mostly_zero", "wide_csr"])
@pytest.mark.parametrize("loss", ["hinge", "log_loss"])
def test_large_input(loss, shape):
    X, target = large(shape)
    assert_same_fit(X, to_classes(target, 3), loss=loss, alpha=1e-3)


@each_storage
@binary_and_multiclass
@pytest.mark.parametrize("average", [False, True])
def test_float32(average, k, storage):
    X, y = problem(k, storage)
    X = X.astype(np.float32)
    ours, theirs = pair(loss="log_loss", average=average, tol=None, max_iter=3, **GENTLE)
    assert_same_model(ours.fit(X, y), theirs.fit(X, y), 1e-3)
    for rows in (X, X.astype(np.float64)):
        for method in ("decision_function", "predict_proba"):
            actual, expected = getattr(ours, method)(rows), getattr(theirs, method)(rows)
            assert actual.dtype == expected.dtype
            assert_allclose(actual, expected, atol=1e-3)


@binary_and_multiclass
@pytest.mark.parametrize("params", [{}, {"shuffle": False}, {"early_stopping": True}])
def test_draws_from_a_random_state(params, k):
    X, y = problem(k)
    ours, theirs = pair(**params)
    for model in (ours, theirs):
        model.set_params(random_state=np.random.RandomState(3)).fit(X, y)
        model.set_params(early_stopping=False).partial_fit(X[:1], y[:1]).partial_fit(X, y)
    assert_same_model(ours, theirs)
    assert ours.random_state.rand() == theirs.random_state.rand()


@binary_and_multiclass
def test_draws_from_the_global_generator(k, monkeypatch):
    models = pair(random_state=None)
    for model in models:
        monkeypatch.setattr(np.random.mtrand, "_rand", np.random.RandomState(5))
        model.fit(*problem(k))
    assert_same_model(*models)


@pytest.mark.parametrize("seed", [0, 1, 12345, 2**32 - 1])
def test_seeds_equal_numpy(seed):
    expected = np.random.RandomState(seed).randint(2**31 - 1, size=700)
    assert _linclf.numpy_seeds(seed, 700) == expected.tolist()


@each_storage
@binary_and_multiclass
@pytest.mark.parametrize("batch", [1, 25])
@pytest.mark.parametrize(
    "params",
    [{}, {"loss": "log_loss"}, {"penalty": "elasticnet"}, {"average": True}, {"average": 40}],
    ids=str,
)
def test_partial_fit(params, batch, k, storage):
    X, y = problem(k, storage, n=100)
    labels = np.array(["elm", "fir", "oak"])[y]
    ours, theirs = pair(alpha=0.01, **params)
    for start in range(0, len(y), batch):
        rows = slice(start, start + batch)
        for model in (ours, theirs):
            model.partial_fit(X[rows], labels[rows], classes=np.unique(labels)[::-1])
        assert_same_model(ours, theirs)


def test_partial_fit_on_wide_sparse_rows():
    X, y = mostly_zero(90, 2**16, 20), np.arange(90) % 3
    ours, theirs = pair(loss="log_loss")
    for start in range(0, 90, 30):
        for model in (ours, theirs):
            model.partial_fit(X[start : start + 30], y[start : start + 30], [0, 1, 2])
    assert_same_model(ours, theirs)


@binary_and_multiclass
@pytest.mark.parametrize("average", [False, True])
def test_starting_values(average, k):
    X, y = problem(k)
    rng = np.random.default_rng(0)
    rows = 1 if k == 2 else k
    coef, intercept = rng.normal(size=(rows, X.shape[1])), rng.normal(size=rows)
    before = pickle.dumps((coef, intercept))
    ours, theirs = pair(warm_start=True, average=average, **GENTLE)
    assert_same_model(ours.fit(X, y, coef, intercept), theirs.fit(X, y, +coef, +intercept))
    assert pickle.dumps((coef, intercept)) == before

    first = ours.coef_
    before = first.copy()
    assert_same_model(ours.fit(X, y), theirs.fit(X, y))
    assert_array_equal(first, before)
    assert_same_model(ours.partial_fit(X, y), theirs.partial_fit(X, y))


@each_storage
@pytest.mark.parametrize("average", [False, True])
def test_partial_fit_continues_any_stored_model(average, storage):
    X, y = problem(3, storage)

    def start():
        return SGDClassifier(random_state=0, average=average).partial_fit(X, y, [0, 1, 2])

    model = start()
    coef = model.coef_
    assert model.partial_fit(X, y).coef_ is coef

    frozen, fortran = start(), start()
    frozen.coef_.flags.writeable = False
    fortran.coef_ = np.asfortranarray(fortran.coef_)
    for other in (frozen, fortran, start().sparsify(), pickle.loads(pickle.dumps(start()))):
        assert_array_equal(other.partial_fit(X, y).coef_, coef)


@each_storage
@pytest.mark.parametrize(("first", "second"), [("f4", "f8"), ("f8", "f4")])
def test_partial_fit_keeps_the_first_dtype(first, second, storage):
    X, y = problem(3, storage)
    X = X.astype("f4")
    mixed, same = (SGDClassifier(random_state=0).fit(X.astype(first), y) for _ in range(2))
    mixed.partial_fit(X.astype(second), y)
    assert_same_model(mixed, same.partial_fit(X.astype(first), y), 0)


@each_storage
@binary_and_multiclass
@pytest.mark.parametrize("average", [False, True])
def test_a_refused_batch_changes_nothing(average, k, storage):
    X, y = problem(k)
    convert = STORAGES[storage]
    model = SGDClassifier(random_state=0, average=average).partial_fit(X, y, range(k))
    before = pickle.dumps(model)
    spoilt = X.copy()
    spoilt[-1, -1] = np.nan
    for message, args in [
        ("NaN", (convert(spoilt), y)),
        ("has 3 features", (convert(X[:, :3]), y)),
        ("inconsistent numbers", (convert(X), y[1:])),
        ("all valid labels", (convert(X), y + 1)),
        ("all valid labels", (convert(X), y + 0.5)),
        ("all valid labels", (convert(X), y.astype(str))),
        ("all valid labels", (convert(X), y.astype(str).astype(object))),
        ("not the same as on last call", (convert(X), y, range(k + 1))),
        ("non-zero", (convert(X), y, None, 0 * y)),
        ("overflow", (convert(X * 1e300), y, None, np.full(len(y), 1e300))),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*args)
        assert pickle.dumps(model) == before, message


@pytest.mark.parametrize(
    ("params", "classes", "message"),
    [
        ({}, None, "classes must be passed"),
        ({}, [0], "greater than one"),
        ({}, [0, 2], "all valid labels"),
        ({"early_stopping": True}, [0, 1], "early_stopping should be False"),
        ({"class_weight": "balanced"}, [0, 1], "not supported for partial_fit"),
    ],
)
def test_a_refused_first_batch(params, classes, message):
    model = SGDClassifier(**params)
    with pytest.raises(ValueError, match=message):
        model.partial_fit(*problem(), classes)
    assert vars(model) == vars(SGDClassifier(**params))


@pytest.mark.parametrize(
    ("params", "fit_params", "message"),
    [
        ({"alpha": 0}, {}, "alpha must be > 0"),
        ({"learning_rate": "pa1", "loss": "huber"}, {}, "only works with loss 'hinge'"),
        ({"penalty": "elasticnet", "l1_ratio": None}, {}, "l1_ratio must be set"),
        ({"n_jobs": 0}, {}, "n_jobs == 0"),
        ({"early_stopping": True}, {"sample_weight": 0.0}, "validation set are all zero"),
        ({}, {"coef_init": np.zeros(3)}, "coef_init does not match"),
        ({}, {"coef_init": np.full(7, np.nan)}, "coef_init contains NaN"),
        ({}, {"intercept_init": np.zeros(2)}, "intercept_init does not match"),
    ],
)
def test_bad_settings(params, fit_params, message):
    with pytest.raises(ValueError, match=message):
        SGDClassifier(**params).fit(*problem(), **fit_params)


def test_warnings_point_at_the_caller():
    X, y = classification(200, d=20)
    with pytest.warns(ConvergenceWarning, match="Maximum number of iteration") as seen:
        SGDClassifier(max_iter=2, random_state=0).fit(X, y)
    with pytest.warns(FutureWarning, match="power_t") as more:
        SGDClassifier(power_t=-1, random_state=0).fit(X, y)
    assert [warning.filename for warning in (*seen, *more)] == [__file__] * 2


def test_divergence_is_reported():
    X, y = classification(200, d=20)
    model = SGDClassifier(loss="squared_hinge", random_state=0, tol=None, max_iter=5)
    with pytest.warns(ConvergenceWarning, match="diverged.*scaling"):
        model.fit(X, y)
    t = model.t_
    with pytest.raises(ConvergenceWarning, match=r"diverged.*scaling"):  # an error in this suite
        model.partial_fit(X, y)
    assert model.t_ == t + len(y)
    with pytest.raises(ValueError, match=r"overflow occurred at epoch #1\. Scaling"):
        model.fit(X * 1e300, y)


@each_storage
def test_perceptron_mistake_bound(storage):
    X = np.random.default_rng(0).normal(size=(300, 5))
    margins = X @ np.full(5, 5**-0.5)
    X, y = X[abs(margins) > 0.2], margins[abs(margins) > 0.2] > 0
    bound = (X**2).sum(axis=1).max() / 0.2**2
    X = STORAGES[storage](X)

    model, coef, mistakes, before = Perceptron(fit_intercept=False), np.zeros((1, 5)), 0, -1
    while before < mistakes <= bound:
        before = mistakes
        for i in range(len(y)):
            model.partial_fit(X[i : i + 1], y[i : i + 1], [False, True])
            mistakes += (model.coef_ != coef).any()
            coef = model.coef_.copy()
    assert 0 < mistakes <= bound
    assert model.score(X, y) == 1
    assert Perceptron(fit_intercept=False, tol=None, max_iter=int(bound)).fit(X, y).score(X, y) == 1


def test_averaging_nears_the_optimum():
    X, y = classification(1000)
    Z, alpha = np.c_[X, np.ones(len(y))] * (2 * y - 1)[:, None], 0.01

    def objective(w):
        return np.logaddexp(0, -Z @ w).mean() + alpha * w[:-1] @ w[:-1] / 2

    best = minimize(objective, np.zeros(Z.shape[1])).fun
    excess = {}
    for average in (False, True):
        params = {"learning_rate": "constant", "eta0": 0.03, "tol": None, "max_iter": 100}
        model = SGDClassifier(
            "log_loss", alpha=alpha, average=average, random_state=0, **params
        ).fit(X, y)
        excess[average] = objective(np.r_[model.coef_[0], model.intercept_]) / best - 1
    assert excess[True] < min(1e-3, excess[False] / 3)


def test_a_run_that_amplifies_rounding_is_as_good_as_scikit_learns():
    X, y = classification(3000, d=10)
    train, test = slice(1000), slice(1000, None)

    def measure(model):
        with warnings.catch_warnings(action="ignore"):
            model.fit(X[train].astype(np.float32), y[train])
        margins = (2 * y - 1) * model.decision_function(X)
        objective = np.logaddexp(0, -margins[train]).mean() + 1e-4 * (model.coef_**2).sum() / 2
        return objective, (margins[test] <= 0).mean()

    runs = [list(map(measure, pair(loss="log_loss", random_state=seed))) for seed in range(9)]
    ours, theirs = np.swapaxes(runs, 0, 1)
    assert (theirs.min(axis=0) <= np.median(ours, axis=0)).all()
    assert (np.median(ours, axis=0) <= theirs.max(axis=0)).all()


@binary_and_multiclass
@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet"])
def test_sparse_input_stops_on_the_true_norm(penalty, k):
    X, y = classification(k=k)
    X = np.c_[X, np.zeros(len(y))]
    params = {"penalty": penalty, "fit_intercept": False, **GENTLE}
    start = np.ones((1 if k == 2 else k, X.shape[1])) * (penalty == "l2")
    ours, theirs = pair(**params)
    assert_same_model(ours.fit(sp.csr_array(X), y, start), theirs.fit(X, y, +start))


@each_storage
@binary_and_multiclass
@pytest.mark.parametrize("sparsify", [False, True])
@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
def test_predictions(loss, sparsify, k, storage):
    X, y = problem(k, storage)
    ours, theirs = (model.fit(X, y) for model in pair(loss=loss, tol=None, max_iter=5, **GENTLE))
    if sparsify:
        assert type(ours.sparsify().coef_) is type(theirs.sparsify().coef_)
    X = 3 * X
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(np.exp(ours.predict_log_proba(X)), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(ours.densify().coef_, theirs.densify().coef_, atol=1e-9)


def test_probabilities_far_from_the_data():
    model = SGDClassifier(loss="log_loss")
    model.classes_, model.coef_, model.intercept_ = [0, 1, 2], np.eye(3), 0.0
    row = np.array([[-1000.0, -1001.0, -2000.0]])
    assert_allclose(model.predict_log_proba(row), log_softmax(row, axis=1))
    assert_allclose(model.predict_proba(row), [[expit(1), expit(-1), 0]], atol=1e-12)
    assert_allclose(model.set_params(loss="modified_huber").predict_proba(row), [[1 / 3] * 3])


def test_a_model_set_by_hand():
    model = Perceptron()
    for method in (model.sparsify, model.densify):
        with pytest.raises(NotFittedError):
            method()
    model.classes_, model.coef_, model.intercept_ = np.array(["no", "yes"]), [1, -1], 0
    assert model.predict([[1, 1], [2, 1]]).tolist() == ["no", "yes"]
    assert not hasattr(model, "predict_proba")
    assert not hasattr(SGDClassifier(), "predict_log_proba")


@pytest.mark.parametrize("sparsify", [False, True])
@pytest.mark.parametrize(
    ("name", "alter"),
    [
        ("coef_", lambda a: a[:, :1]),
        ("coef_", lambda a: a[:2]),
        ("coef_", lambda a: a.T.copy()),
        ("intercept_", lambda a: a[:2]),
        ("classes_", lambda a: a[:2]),
    ],
)
def test_altered_model(name, alter, sparsify):
    X, y = problem(3)
    model = Perceptron().fit(X, y)
    if sparsify:
        model.sparsify()
    setattr(model, name, alter(getattr(model, name)))
    with pytest.raises(ValueError, match="coef_"):
        model.predict(X)
    with pytest.raises(ValueError, match=r"coef|intercept|classes"):
        model.partial_fit(X, y)
