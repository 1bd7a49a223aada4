"""Every way of passing the same data gives the same model, and leaves the data alone."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.multiclass import check_classification_targets

from linclf import SVC, LinearSVC, LinearSVR, LogisticRegression, OneClassSVM, Perceptron
from problems import classification, problem_for, seeded
from reference import dense, scores


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def csr_with(X, **conversions):
    matrix = sp.csr_array(X)
    for name, convert in conversions.items():
        setattr(matrix, name, convert(getattr(matrix, name)))
    return matrix


def as_int64(array):
    return array.astype(np.int64)


def unsorted_with_duplicates(X):
    """Each row backwards, with every value split in two."""
    matrix = sp.csr_array(X[:, ::-1])
    ones = np.ones_like(matrix.data)
    data = np.c_[matrix.data - ones, ones].ravel()
    indices = (X.shape[1] - 1 - matrix.indices).repeat(2)
    return sp.csr_array((data, indices, 2 * matrix.indptr), shape=X.shape)


FORMATS = {
    "list": lambda X: X.tolist(),
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "int": lambda X: X.astype(np.int16),
    "object": lambda X: X.astype(object),
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "byte_swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "read_only": read_only,
    "frame": pd.DataFrame,
    "nullable_frame": lambda X: pd.DataFrame(X).astype("Float64"),
    "csr_matrix": sp.csr_matrix,
    "csr_float32": lambda X: sp.csr_array(X.astype(np.float32)),
    "csr_int64_indices": lambda X: csr_with(X, indices=as_int64, indptr=as_int64),
    "csr_mixed_indices": lambda X: csr_with(X, indptr=as_int64),
    "csr_strided": lambda X: csr_with(X, data=lambda data: data.repeat(2)[::2]),
    "csr_read_only": lambda X: csr_with(X, data=read_only, indices=read_only, indptr=read_only),
    "csr_duplicates": unsorted_with_duplicates,
    "csr_int_duplicates": lambda X: unsorted_with_duplicates(X.astype(int)),
    "csc": sp.csc_array,
    "coo": sp.coo_array,
    "bsr": lambda X: sp.bsr_array(X, blocksize=(2, 5)),
    "dia": sp.dia_array,
    "dok": sp.dok_array,
    "lil": sp.lil_array,
}


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("name", FORMATS)
def test_format_of_X(estimator, name, kernel):
    X, y = problem_for(estimator, n=60)
    X = np.round(X) + 0.0  # exact in every dtype
    X[5] = 0
    converted = FORMATS[name](X)
    before = pickle.dumps(converted)
    model = estimator(kernel=kernel, tol=1e-9).fit(converted, y)
    expected = scores(estimator(kernel=kernel, tol=1e-9).fit(X, y), X)
    assert_allclose(scores(model, converted), expected, atol=1e-6)
    assert model.support_vectors_.dtype == np.float64
    assert_array_equal(dense(model.support_vectors_), X[model.support_])
    if not isinstance(converted, pd.DataFrame):  # a frame may cache things about itself
        assert pickle.dumps(converted) == before


@pytest.mark.parametrize("name", FORMATS)
def test_format_of_X_in_a_linear_model(linear_estimator, name):
    X, y = problem_for(linear_estimator, n=60)
    X = np.round(X) + 0.0
    X[5] = 0
    converted = FORMATS[name](X)
    before = pickle.dumps(converted)
    # SGD damps the intercept's steps on sparse input, and rounding would decide a hinge's ties.
    params = {"fit_intercept": False, "loss": "log_loss", "alpha": 0.1, "tol": None, "max_iter": 5}
    if linear_estimator in (LogisticRegression, LinearSVC):
        params = {"tol": 1e-9}
    model = seeded(linear_estimator, **params).fit(converted, y)
    expected = scores(seeded(linear_estimator, **params).fit(X, y), X)
    assert_allclose(scores(model, converted), expected, atol=1e-4 if "32" in name else 1e-9)
    if not isinstance(converted, pd.DataFrame):
        assert pickle.dumps(converted) == before


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-128, 0, 127], dtype=np.int8),
        np.array([3, 200, 255], dtype=np.uint8),
        np.array([0, 5, 2**64 - 1], dtype=np.uint64),
        np.array([-(2**62), 1, 2**62]),
        np.array([-1.0, 1.0, 4.0], dtype=np.float32),
        np.array([0.0, 1.0, 1e9]),
        np.array(["elm", "fir", "oak"]),
        np.array(["elm", "fir", "oak"], dtype=object),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_type_of_labels(classes):
    X, y = classification(k=len(classes))
    model = SVC().fit(X, classes[y])
    assert_array_equal(model.classes_, classes, strict=True)
    assert_array_equal(model.predict(X), classes[SVC().fit(X, y).predict(X)], strict=True)

    stream = Perceptron().partial_fit(X, classes[y], classes)
    expected = Perceptron().partial_fit(X, y, range(len(classes))).predict(X)
    assert_array_equal(stream.predict(X), classes[expected])


def test_strided_and_read_only_vectors(any_estimator):
    X, y = problem_for(any_estimator)
    least = 0 if any_estimator in (LogisticRegression, LinearSVC, LinearSVR) else -0.2
    weights = np.linspace(least, 2, len(y))
    expected = scores(seeded(any_estimator).fit(X, y, sample_weight=weights), X)
    for convert in (read_only, lambda v: v.repeat(2)[::2], pd.Series, list):
        assert_array_equal(
            scores(seeded(any_estimator).fit(X, convert(y), sample_weight=convert(weights)), X),
            expected,
        )
    assert weights[0] == least


def test_the_model_does_not_share_memory_with_X(any_estimator):
    X, y = problem_for(any_estimator)
    original = X.copy()
    model = seeded(any_estimator).fit(X, y)
    expected = scores(model, original)
    X[:] = 0
    assert_array_equal(scores(model, original), expected)


def test_a_callable_kernel_keeps_its_own_rows(estimator):
    X, y = problem_for(estimator)
    original = X.copy()
    model = estimator(kernel=lambda A, B: A @ B.T).fit(X, y)
    expected = scores(model, original)
    X[:] = 0
    assert_array_equal(scores(model, original), expected)


def test_feature_names(any_estimator):
    X, y = problem_for(any_estimator)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = seeded(any_estimator).fit(frame, y)
    assert list(model.feature_names_in_) == list("abcde")
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("edcba")])

    assert not hasattr(model.fit(X, y), "feature_names_in_")
    with pytest.warns(UserWarning, match="fitted without feature names"):
        model.predict(frame)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_of_mixed_number_types(any_estimator, library):
    X, y = problem_for(any_estimator)
    X[:, 1] = np.round(X[:, 1])
    columns = dict(zip("abcde", X.T, strict=True)) | {"b": X[:, 1].astype(np.int64)}
    frame = library.DataFrame(columns)
    model = seeded(any_estimator).fit(frame, library.Series(y))
    expected = scores(seeded(any_estimator).fit(X, y), X)
    assert_array_equal(model.feature_names_in_, np.array(list("abcde"), object), strict=True)
    assert_allclose(scores(model, frame), expected, atol=1e-9)
    assert_allclose(scores(model, frame[:1]), expected[:1], atol=1e-9)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame[list("abcd")])


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("kind", [int, float])
def test_missing_values_in_frames(any_estimator, library, kind):
    column = [kind(value) for value in range(20)]
    holed, y = [None, *column[1:]], [0, 1] * 10
    with pytest.raises(ValueError, match="X contains NaN"):
        any_estimator().fit(library.DataFrame({"a": column, "b": holed}), y)
    if any_estimator is not OneClassSVM:
        with pytest.raises(ValueError, match="NaN"):
            any_estimator().fit(library.DataFrame({"a": column}), library.Series([None, *y[1:]]))


def test_a_callable_kernel_takes_any_objects():
    def shared_letters(words, others):
        return [[len(set(word) & set(other)) for other in others] for word in words]

    model = SVC().fit(*classification())
    model.set_params(kernel=shared_letters).fit(["ab", "abc", "xy", "xyz"], [0, 0, 1, 1])
    assert_array_equal(model.predict(["cab", "zx"]), [0, 1])
    assert not hasattr(model, "n_features_in_")


def test_many_classes_warn_as_in_scikit_learn(recwarn):
    X, y = classification(30)[0], np.arange(30)
    check_classification_targets(y)
    expected = [str(warning.message) for warning in recwarn]
    recwarn.clear()
    SVC().fit(X, y)
    assert [str(warning.message) for warning in recwarn] == expected
