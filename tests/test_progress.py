"""Progress bars, scikit-learn's callbacks and ``show_config``."""

import subprocess
import sys

import numpy as np
import pytest
import tqdm.auto
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

import linclf

X, y = make_classification(150, 6, n_informative=4, n_classes=3, random_state=0)

MODELS = [
    (linclf.LogisticRegression(), "gap="),
    (linclf.LinearSVC(), "gap="),
    (linclf.LinearSVR(), "gap="),
    (linclf.SGDClassifier(random_state=0), "loss="),
    (linclf.Perceptron(), "loss="),
    (linclf.SVC(), "3/3"),
    (linclf.NuSVC(), "3/3"),
    (linclf.SVR(), "1/1"),
    (linclf.NuSVR(), "1/1"),
    (linclf.OneClassSVM(), "1/1"),
    (linclf.LogisticRegressionCV(Cs=4, cv=3), "12/12"),
    (linclf.SVCCV(Cs=[1.0], gammas=[0.1], cv=3), "3/3"),
]
every_model = pytest.mark.parametrize(
    ("model", "measure"), MODELS, ids=[type(model).__name__ for model, _ in MODELS]
)
needs_callbacks = pytest.mark.skipif(
    not hasattr(linclf.SVC, "set_callbacks"), reason="callbacks arrived in scikit-learn 1.9"
)


class Recorder:
    def __init__(self, on_subtask=lambda context: False):
        self.hooks, self.models, self.on_subtask = [], [], on_subtask

    def setup(self, estimator, context):
        self.hooks.append("setup")

    def teardown(self, estimator, context):
        self.hooks.append("teardown")

    def on_fit_task_begin(self, estimator, context):
        self.hooks.append("begin")

    def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
        self.hooks.append("end")
        self.models.append(fitted_estimator)
        return context.parent is not None and self.on_subtask(context)


@pytest.fixture
def bars(monkeypatch):
    made = []

    class Bar(tqdm.std.tqdm):
        monitor_interval = 0

        def __init__(self, **options):
            super().__init__(**options)
            made.append(self)

    monkeypatch.setattr(tqdm.auto, "tqdm", Bar)
    return made


@every_model
def test_verbose_shows_one_bar_and_changes_nothing(model, measure, bars, capsys):
    quiet = clone(model).fit(X, y)
    assert not bars
    loud = clone(model).set_params(verbose=True).fit(X, y)
    (bar,) = bars
    assert bar.disable  # closed
    assert measure in capsys.readouterr().err
    assert_array_equal(loud.predict(X), quiet.predict(X))
    assert vars(loud).keys() == vars(quiet).keys()


def test_bar_is_closed_on_an_error(bars):
    with pytest.raises(ValueError, match="infeasible"):
        linclf.NuSVC(nu=0.9, verbose=True).fit(X, np.arange(len(X)) < 5)
    assert [bar.disable for bar in bars] == [True]


@needs_callbacks
@every_model
def test_hooks_are_paired_and_the_last_has_the_model(model, measure):
    recorder = Recorder()
    model = clone(model).set_callbacks(recorder).fit(X, y)
    subtasks = ["begin", "end"] * (len(recorder.models) - 1)
    assert recorder.hooks == ["setup", "begin", *subtasks, "end", "teardown"]
    assert_array_equal(recorder.models[-1].predict(X), model.predict(X))


@needs_callbacks
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        linclf.LogisticRegression(),
        linclf.LogisticRegression(l1_ratio=1.0),
        linclf.LogisticRegression(fit_intercept=False),
        linclf.LinearSVC(intercept_scaling=3.0),
        linclf.LinearSVC(multi_class="crammer_singer"),
        linclf.LinearSVR(),
    ],
    ids=repr,
)
def test_last_iterate_is_the_fitted_model(model, n_classes):
    recorder = Recorder()
    model = clone(model).set_callbacks(recorder).fit(X, y % n_classes)
    assert_allclose(recorder.models[-3].coef_, model.coef_, atol=1e-2)
    shift = recorder.models[-3].intercept_ - model.intercept_
    if len(shift) > 1 and isinstance(model, linclf.LogisticRegression):
        shift -= shift.mean()  # a softmax ignores it
    assert_allclose(shift, 0, atol=1e-2)


@needs_callbacks
@pytest.mark.parametrize(
    "cls", [linclf.LogisticRegression, linclf.LinearSVC, linclf.LinearSVR, linclf.SGDClassifier]
)
def test_a_callback_stops_a_linear_fit_without_a_warning(cls):
    recorder = Recorder(lambda context: context.task_id == 1)
    assert cls(tol=1e-12).set_callbacks(recorder).fit(X, y > 0).n_iter_ == 2
    assert recorder.hooks.count("begin") == recorder.hooks.count("end") == 3


@needs_callbacks
@pytest.mark.parametrize("index", [0, 1, 3, -2, -1])
def test_an_error_in_a_callback_cancels_the_fit(index, bars):
    recorder = Recorder(lambda context: 1 / 0)
    model = clone(MODELS[index][0]).set_params(verbose=True).set_callbacks(recorder)
    before = dict(vars(model))
    with pytest.raises(ZeroDivisionError):
        model.fit(X, y)
    assert vars(model) == before
    assert recorder.hooks[-1] == "teardown"
    assert [bar.disable for bar in bars] == [True]


@needs_callbacks
def test_callbacks_propagate_from_a_search():
    names = set()
    recorder = Recorder(lambda context: names.add((context.estimator_name, context.task_name)))
    recorder.max_propagation_depth = None
    GridSearchCV(linclf.LogisticRegression(), {"C": [1, 2]}, cv=2).set_callbacks(recorder).fit(X, y)
    assert ("LogisticRegression", "iteration") in names
    assert recorder.hooks.count("setup") == recorder.hooks.count("teardown") == 1


def test_a_quiet_fit_imports_neither_tqdm_nor_the_plots():
    code = (
        "import sys, linclf; linclf.SVC().fit([[0], [1]], [0, 1]);"
        "assert not {'tqdm', 'matplotlib', 'linclf.plot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_show_config(capsys):
    linclf.show_config()
    printed = capsys.readouterr().out
    assert all(fact in printed for fact in (linclf.__version__, "SIMD level", "threads"))


def test_nu_without_a_margin_says_so():
    with pytest.warns(ConvergenceWarning, match="No margin exists at nu=0.1.*Raise nu"):
        linclf.NuSVC(nu=0.1, kernel="linear").fit(np.r_[X, X], np.repeat([0, 1], len(X)))
