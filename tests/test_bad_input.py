"""Bad input raises an error that names the cause, and changes nothing."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import check_is_fitted

from convex import MODELS, make
from linclf import SVC, SVR, LogisticRegression, Perceptron, SGDClassifier
from problems import STORAGES, classification, problem_for, regression, seeded
from reference import gram


def assert_refused(model, X, y, message):
    """Both predict and a second fit refuse X."""
    with pytest.raises(ValueError, match=message):
        model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def assert_broken_matrix_refused(broken, X, y):
    models = [classifier().fit(X, y) for classifier in (SVC, LogisticRegression, Perceptron)]
    for model in (*models, Perceptron().fit(X, y).sparsify()):
        assert_refused(model, broken, y, r"(?i)ind|sparse|CSR")


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("params", [{}, {"gamma": 0.1}, {"kernel": "linear"}])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_non_finite_X(estimator, value, message, params, dtype, storage):
    X, y = problem_for(estimator)
    model = estimator(**params).fit(X, y)
    X[-1, -1] = value
    assert_refused(model, STORAGES[storage](X.astype(dtype)), y, message)


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sparsify", [False, True])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_non_finite_X_in_a_linear_model(linear_estimator, value, message, sparsify, dtype, storage):
    X, y = problem_for(linear_estimator)
    model = seeded(linear_estimator).fit(X, y)
    model.coef_[..., -1] = 0
    X[-1, -1] = value
    X = STORAGES[storage](X.astype(dtype))
    assert_refused(model.sparsify() if sparsify else model, X, y, message)


def test_nan_in_a_row_without_weight(any_estimator):
    X, y = problem_for(any_estimator)
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        seeded(any_estimator, gamma=0.1).fit(X, y, sample_weight=np.arange(len(y)))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_values_that_overflow(estimator, kernel):
    X, y = problem_for(estimator)
    X[3, 1] = 1e300
    with pytest.raises(ValueError, match=r"overflow|large"):
        estimator(kernel=kernel, gamma=1.0).fit(X, y)


@pytest.mark.parametrize("name", MODELS)
def test_values_that_overflow_a_convex_model(name):
    X, y = classification()
    X[3, 1] = 1e300
    with pytest.raises(ValueError, match=r"overflow|large"):
        make(name).fit(X, y)


def test_bad_warm_start(convex_estimator):
    X, y = classification(k=3)
    model = convex_estimator(warm_start=True).fit(X, y)
    for other in [(X[:, :2], y), (X, y % 2)]:
        with pytest.raises(ValueError, match="warm_start needs coef_ of shape"):
            model.fit(*other)
    model.coef_[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN or infinity in coef_"):
        model.fit(X, y)


@pytest.mark.parametrize("storage", STORAGES)
def test_wrong_shapes(any_estimator, storage):
    X, y = problem_for(any_estimator)
    model, convert = seeded(any_estimator).fit(X, y), STORAGES[storage]
    assert_refused(model, convert(X[:0]), y[:0], "0 sample")
    assert_refused(model, convert(X[:, :0]), y, "0 feature")
    assert_refused(model, convert(X + 1j), y, "Complex")
    assert_refused(model, X[:, 0], y, "Expected 2D")
    if model.__sklearn_tags__().target_tags.required:
        with pytest.raises(ValueError, match="inconsistent numbers of samples"):
            model.fit(convert(X), y[1:])
    with pytest.raises(ValueError, match="has 3 features"):
        model.predict(convert(X[:, :3].copy()))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.zeros(120), "greater than one; got 1 class|only one class"),
        (np.arange(120) % 2 + 0.5, "Unknown label type"),
        (np.r_[np.nan, np.arange(119) % 2], "y contains NaN"),
        (np.zeros((120, 2)), "1d array"),
        (None, "requires y"),
    ],
)
@pytest.mark.parametrize("classifier", [SVC, SGDClassifier, LogisticRegression])
def test_bad_labels(classifier, y, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(classification()[0], y)


@pytest.mark.parametrize("value", [np.nan, np.inf, None])
def test_bad_targets(value):
    X, y = regression()
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        SVR().fit(X, np.array([value, *y[1:]]))


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize(
    ("part", "position", "value"),
    [
        ("indices", 7, 10**9),
        ("indices", 7, -7),
        ("indptr", 0, -1),
        ("indptr", 1, 10**9),
        ("indptr", -1, 10**9),
    ],
)
def test_broken_compressed_matrix(form, dtype, part, position, value):
    X, y = classification()
    broken = sp.csr_array((10 * X).astype(dtype)).asformat(form)
    getattr(broken, part)[position] = value
    assert_broken_matrix_refused(broken, X, y)


@pytest.mark.parametrize(
    ("form", "damage"),
    [
        ("csr", lambda A: A.indices.put(7, A.shape[1])),
        ("csr", lambda A: setattr(A, "data", A.data[:-3])),
        ("csr", lambda A: setattr(A, "indptr", A.indptr[:-3])),
        ("coo", lambda A: A.row.put(7, 10**9)),
        ("coo", lambda A: A.col.put(7, -1)),
        ("coo", lambda A: setattr(A, "data", A.data[:-3])),
        ("lil", lambda A: A.rows[0].append(2)),
        ("lil", lambda A: A.rows[0].__setitem__(0, 10**9)),
        ("dia", lambda A: setattr(A, "offsets", A.offsets[:-3])),
    ],
)
def test_other_broken_sparse_matrices(form, damage):
    X, y = classification(40)
    broken = sp.csr_array(X).asformat(form)
    damage(broken)
    assert_broken_matrix_refused(broken, X, y)


def test_bad_precomputed_kernel(estimator):
    X, y = problem_for(estimator)
    K = gram(X, X)
    model = estimator(kernel="precomputed").fit(K, y)
    assert_refused(model, K[:, 1:], y, r"square matrix|has 119 features")
    assert_refused(model, K * np.nan, y, "NaN")
    with pytest.raises(TypeError, match="Sparse precomputed"):
        model.fit(sp.csr_array(K), y)
    with pytest.raises(ValueError, match="Sparse precomputed"):
        model.predict(sp.csr_array(K))


def test_callable_kernel_of_the_wrong_shape(estimator):
    with pytest.raises(ValueError, match="kernel returned shape"):
        estimator(kernel=lambda A, B: A).fit(*problem_for(estimator))


@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize(
    ("name", "alter"),
    [
        ("support_vectors_", lambda a: a[:, :1].copy()),
        ("support_vectors_", lambda a: a[:1].copy()),
        ("dual_coef_", lambda a: a[:, :1].copy()),
        ("dual_coef_", lambda a: "text"),
        ("intercept_", lambda a: a[:1]),
        ("support_", lambda a: np.zeros(10**6, a.dtype)),
        ("n_support_", lambda a: a + 10**6),
        ("n_support_", lambda a: -a),
        ("classes_", lambda a: a[:2]),
    ],
)
def test_altered_model(name, alter, storage):
    X, y = classification(k=3)
    model = SVC().fit(STORAGES[storage](X), y)
    setattr(model, name, alter(getattr(model, name)))
    with pytest.raises(ValueError, match=r"internal representation .* was altered"):
        model.predict(X)


def test_altered_support_of_a_precomputed_model():
    X, y = classification()
    K = gram(X, X)
    model = SVC(kernel="precomputed").fit(K, y)
    model.support_[0] = len(y)
    with pytest.raises(ValueError, match="was altered"):
        model.predict(K)


@pytest.mark.parametrize(
    "params", [{"C": 0}, {"C": np.nan}, {"kernel": "cubic"}, {"gamma": -1}, {"degree": 3.0}]
)
def test_bad_parameters_are_refused_every_time(estimator, params):
    X, y = problem_for(estimator)
    estimator(degree=3).fit(X, y)
    for _ in range(2):
        with pytest.raises(ValueError, match=f"parameter of {estimator.__name__} must be"):
            estimator(**params).fit(X, y)


def test_a_failed_fit_changes_nothing(any_estimator):
    X, y = problem_for(any_estimator)
    spoilt = np.full((len(y), 2), np.nan)
    model = seeded(any_estimator)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(spoilt, y)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)
    assert vars(model) == vars(seeded(any_estimator))

    before = pickle.dumps(model.fit(X, y).set_params(max_iter=1))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(spoilt, y)
    with pytest.raises(ConvergenceWarning):  # an error in this suite
        model.fit(X[:, :2], y)
    assert pickle.dumps(model) == before
