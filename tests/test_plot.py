import doctest

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import linclf
import linclf.plot as plot


@pytest.fixture(autouse=True)
def _figures():
    plt.switch_backend("Agg")
    yield
    plt.close("all")


def blobs(classes=2):
    return make_blobs(20 * classes, centers=classes, random_state=0)


def texts(labels):
    return [label.get_text() for label in labels]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        linclf.SVC(),
        linclf.SVC(kernel=lambda A, B: A @ B.T),
        linclf.NuSVC(),
        linclf.SVCCV(Cs=2, gammas=2),
        linclf.LinearSVC(),
        linclf.LinearSVC(multi_class="crammer_singer"),
        linclf.LogisticRegression(),
        linclf.SGDClassifier(random_state=0),
        linclf.Perceptron(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_boundary_of_every_classifier(model, classes):
    X, y = blobs(classes)
    _, ax = plt.subplots()
    assert plot.decision_boundary(clone(model).fit(X, y), X, y, ax=ax) is ax
    assert set(np.unique(ax.images[0].get_array())) == set(y)


@pytest.mark.parametrize("classes", [2, 12])
def test_support_vectors_are_circled_through_a_pipeline_in_any_order(classes):
    X, y = blobs(classes)
    model = make_pipeline(StandardScaler(), linclf.SVC()).fit(X, y)
    ax = plot.decision_boundary(model, X[::-1], y[::-1])
    assert sorted(ax.collections[-1].get_offsets().tolist()) == sorted(
        X[model[-1].support_].tolist()
    )
    assert model[-1].decision_function_shape == "ovr"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_names_are_plain_text(frame):
    X, y = blobs()
    X, y = frame({"$a^$": X[:, 0], "_b": X[:, 1]}), np.array(["$x_$", "_y"])[y]
    model = make_pipeline(StandardScaler(), linclf.LogisticRegression()).fit(X, y)
    ax = plot.decision_boundary(model, X, y)
    ax.figure.canvas.draw()
    assert texts(ax.get_legend().get_texts()) == [r"\$x_\$", "_y", "P(_y)"]
    ax = plot.coefficients(model)
    ax.figure.canvas.draw()
    assert set(texts(ax.get_yticklabels())) == {r"\$a^\$", "_b"}


def test_largest_sparse_coefficient():
    model = linclf.LogisticRegression().fit(*blobs())
    largest = max(model.coef_[0], key=abs)
    ax = plot.coefficients(model.sparsify(), top=1)
    assert [bar.get_width() for bar in ax.patches] == [largest]


def test_kernel_coefficients_are_by_pair():
    ax = plot.coefficients(linclf.SVC(kernel="linear").fit(*blobs(3)))
    assert texts(ax.get_xticklabels()) == ["0 vs 1", "0 vs 2", "1 vs 2"]


@pytest.mark.parametrize("params", [{}, {"l1_ratios": [0, 0.5], "solver": "saga"}])
def test_both_layouts_give_the_same_curves(params):
    curves = []
    for legacy in (True, False):
        model = linclf.LogisticRegressionCV(Cs=[1, 0.01, 9], use_legacy_attributes=legacy, **params)
        ax = plot.cv_scores(model.fit(*blobs(3)))
        curves.append([line.get_xydata().tolist() for line in ax.lines])
    assert curves[0] == curves[1]


def test_best_point_is_boxed_in_an_unsorted_grid():
    model = linclf.SVCCV(Cs=[10, 0.01], gammas=["scale", 1000], refit=False).fit(*blobs(3))
    ax = plot.cv_scores(model)
    column, row = (round(value + 0.5) for value in ax.patches[0].get_xy())
    assert ax.images[0].get_array()[row, column] == model.best_score_


def test_errors_leave_no_figure():
    X, y = blobs()
    model, wide = linclf.SVC().fit(X, y), np.hstack([X, X])
    with pytest.raises(ValueError, match="exactly two features, but X has 4"):
        plot.decision_boundary(linclf.SVC().fit(wide, y), wide, y)
    with pytest.raises(ValueError, match="label 2"):
        plot.decision_boundary(model, X, y + 1)
    with pytest.raises(TypeError, match="needs a classifier"):
        plot.decision_boundary(linclf.SVR().fit(X, y), X, y)
    with pytest.raises(NotFittedError):
        plot.coefficients(linclf.LinearSVC())
    with pytest.raises(ValueError, match="no coef_"):
        plot.coefficients(model)
    with pytest.raises(ValueError, match="positive integer"):
        plot.coefficients(model, top=0)
    with pytest.raises(TypeError, match="needs an SVCCV"):
        plot.cv_scores(model)
    assert not plt.get_fignums()


@pytest.mark.parametrize("name", plot.__all__)
def test_docstring_example(name):
    (test,) = doctest.DocTestFinder().find(getattr(plot, name), globs={})
    assert doctest.DocTestRunner().run(test).failed == 0


def test_matplotlib_is_optional(run_python):
    code = """
import sys, linclf
assert "matplotlib" not in sys.modules
sys.modules["matplotlib"] = None
try:
    import linclf.plot
except ImportError as error:
    print(error)
"""
    assert "linclf[plot]" in run_python(code)
