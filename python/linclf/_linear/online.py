"""What SGDClassifier and Perceptron share: ``fit`` and ``partial_fit`` around one Rust loop."""

from __future__ import annotations

import copy
import warnings
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import unique_labels

from linclf import _linclf
from linclf._compat import Interval, StrOptions
from linclf._estimator import guarded_fit
from linclf._linear.base import FLOAT32, FLOAT64, LinearClassifier, is_plain_coef, to_dense
from linclf._linear.draws import draw
from linclf._progress import watching
from linclf._targets import encode_classes, encode_known_classes
from linclf._threads import threads_for_jobs
from linclf._typing import Floats, Matrix, MatrixLike, Reals
from linclf._validation import check_fit_input, check_partial_fit_input
from linclf._weights import check_sample_weight, class_weights

if TYPE_CHECKING:
    from linclf._linclf import _SgdSettings

_DIVERGED = (
    "The run diverged: the model's loss is far above that of a model of zeros. The likely cause "
    "is feature scaling (try StandardScaler), or too large a learning rate."
)


class OnlineClassifier(LinearClassifier):
    """Base of the classifiers that learn one row at a time, one class against the rest."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "penalty": [StrOptions({"l2", "l1", "elasticnet"}), None],
        "alpha": [Interval(Real, 0, None, closed="left")],
        "l1_ratio": [Interval(Real, 0, 1, closed="both")],
        "fit_intercept": ["boolean"],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left"), None],
        "shuffle": ["boolean"],
        "verbose": ["verbose"],
        "eta0": [Interval(Real, 0, None, closed="neither")],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "early_stopping": ["boolean"],
        "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
        "n_iter_no_change": [Interval(Integral, 1, None, closed="left")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "warm_start": ["boolean"],
    }

    loss: str
    penalty: str | None
    alpha: float
    l1_ratio: float | None
    fit_intercept: bool
    max_iter: int
    tol: float | None
    shuffle: bool
    verbose: bool | int
    epsilon: float
    n_jobs: int | None
    random_state: int | np.random.RandomState | None
    learning_rate: str
    eta0: float
    power_t: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    class_weight: dict[Any, float] | str | None
    warm_start: bool
    average: bool | int

    n_iter_: int
    t_: float
    # While averaging: the plain coefficients and intercepts, then their averages.
    _iterates: tuple[Reals, Reals, Reals, Reals] | None = None

    @guarded_fit
    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the classifier. If this raises, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows. C-ordered arrays and CSR, of float32 or float64, are read in place.

        y : array-like of shape (n_samples,)
            Class labels.

        coef_init : array-like of shape (1, n_features) or (n_classes, n_features), default=None
            Coefficients to start from. They are copied.

        intercept_init : array-like of shape (1,) or (n_classes,), default=None
            Intercepts to start from. They are copied.

        sample_weight : array-like of shape (n_samples,), default=None
            Factor on each row's step, multiplied by its class weight.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._check_combination()
        X, targets = check_fit_input(self, X, y)
        self.classes_, labels = encode_classes(targets)
        if self.warm_start and "coef_" in self.__dict__:
            coef_init = self.coef_ if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        self._start(X, coef_init, intercept_init)

        if self._train(X, labels, sample_weight, int(self.max_iter)):
            warnings.warn(_DIVERGED, ConvergenceWarning, stacklevel=3)
        if self.tol is not None and self.n_iter_ == self.max_iter:
            warnings.warn(
                f"Maximum number of iteration reached before convergence (max_iter={self.max_iter})"
                ". Raise max_iter, or set tol=None to ask for exactly that many epochs.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if self.power_t < 0:
            warnings.warn(
                "Negative values for `power_t` are deprecated: they make the learning rate grow.",
                FutureWarning,
                stacklevel=3,
            )
        return self

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run one epoch over a batch, updating ``coef_`` in place.

        If the batch is refused, overflows or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows of the batch. They are converted to the dtype of ``coef_``, if there is one.

        y : array-like of shape (n_samples,)
            Their labels, which need not cover every class.

        classes : array-like of shape (n_classes,), default=None
            Every label that any batch may hold. Needed in the first call only.

        sample_weight : array-like of shape (n_samples,), default=None
            Factor on each row's step, multiplied by its class weight.

        Returns
        -------
        self : object
            The updated estimator.
        """
        # Outside the guard, which could restore t_ but not coef_ if the warning were an error.
        if self._learn_batch(X, y, classes, sample_weight):
            warnings.warn(_DIVERGED, ConvergenceWarning, stacklevel=2)
        return self

    @guarded_fit
    def _learn_batch(self, X: MatrixLike, y: Any, classes: Any, sample_weight: Any) -> bool:
        self._check_combination()
        if "classes_" in self.__dict__:
            X, y = check_partial_fit_input(self, X, y)
            if classes is not None:
                _check_same_classes(classes, self.classes_)
        else:
            self._check_first_batch(classes)
            X, y = check_fit_input(self, X, y)
            self.classes_ = unique_labels(classes)
        if "coef_" not in self.__dict__:
            self._start(X, None, None)
        return self._train(X, encode_known_classes(y, self.classes_), sample_weight, 1)

    def _instead_of_dask(self) -> str | None:
        return (
            "it learns from one row at a time. Use partial_fit on one computed block at a time, "
            "or LogisticRegression or LinearSVC, which are distributed."
        )

    def _check_combination(self) -> None:
        if self.learning_rate == "optimal" and self.alpha == 0:
            raise ValueError("alpha must be > 0 since learning_rate is 'optimal', which uses it.")
        if self.learning_rate in ("pa1", "pa2") and self.loss != "hinge":
            raise ValueError(f"Learning rate '{self.learning_rate}' only works with loss 'hinge'.")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("l1_ratio must be set when penalty is 'elasticnet'")

    def _check_first_batch(self, classes: Any) -> None:
        if self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit")
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, since one batch does "
                "not show how frequent the classes are. Pass a dict: compute_class_weight gives "
                "the values from a large sample of y."
            )
        if classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")

    def _start(self, X: Matrix, coef_init: Any, intercept_init: Any) -> None:
        """Replace the model with fresh arrays, of zeros unless starting values are given."""
        n_classes = len(self.classes_)
        if n_classes < 2:
            raise ValueError(
                f"The number of classes has to be greater than one; got {n_classes} class"
            )
        n_scores = 1 if n_classes == 2 else n_classes
        self.coef_ = _initial(coef_init, "coef_init", (n_scores, X.shape[1]), X.dtype)
        self.intercept_ = _initial(intercept_init, "intercept_init", (n_scores,), X.dtype)
        self.t_ = 1.0
        self._iterates = None

    def _train(
        self, X: Matrix, labels: NDArray[np.int64], sample_weight: Any, max_iter: int
    ) -> bool:
        """Continue from the current model for up to ``max_iter`` epochs; tell if it diverged."""
        weights = None if sample_weight is None else self._check_weights(sample_weight, len(labels))
        factors = self._class_weights(labels)
        validation, seeds = draw(self, labels, weights)
        t = self.__dict__.get("t_", 1.0)

        average_coef = average_intercept = None
        if self.average:
            coef, old_intercept, average_coef, old_average = (
                self._iterates or self._first_iterates()
            )
            average_coef = _updatable(average_coef, X.dtype)
            average_intercept = np.array(old_average, FLOAT64, ndmin=1)
        else:
            coef, old_intercept = self.coef_, self.intercept_
        coef = _updatable(coef, X.dtype)
        intercept = np.array(old_intercept, FLOAT64, ndmin=1)
        if coef.shape != (len(seeds), X.shape[1]):
            raise ValueError(
                f"coef_ has shape {coef.shape}, which does not match {len(self.classes_)} classes "
                f"and {X.shape[1]} features."
            )

        watch = watching(self)
        self.n_iter_, exploded = _linclf.fit_sgd(
            _as_rows(X, coef.dtype),
            labels,
            weights,
            factors,
            validation,
            seeds,
            coef,
            intercept,
            average_coef,
            average_intercept,
            self._settings(t, max_iter),
            None if watch is None else watch.epochs(len(seeds), max_iter),
            threads_for_jobs(self.n_jobs),
        )
        self.t_ = t + self.n_iter_ * len(labels)

        # scikit-learn's plain binary intercept is float64 whatever X is.
        binary = len(coef) == 1
        plain = intercept if binary else intercept.astype(coef.dtype, copy=False)
        self.coef_, self.intercept_, self._iterates = coef, plain, None
        if average_coef is not None and average_intercept is not None:
            average = average_intercept.astype(coef.dtype, copy=False)
            if self.average <= self.t_ - 1:
                # scikit-learn's trajectory depends on where it stores the plain intercept once
                # the average is in use. With two classes it drops it. With more it writes it to
                # intercept_, which is the average if an earlier call had begun averaging.
                if binary:
                    plain = old_intercept
                elif self.average <= t - 1:
                    plain, average = old_intercept, plain
                self.coef_, self.intercept_ = average_coef, average
            self._iterates = (coef, plain, average_coef, average)
        return exploded

    def _first_iterates(self) -> tuple[Reals, Reals, Reals, Reals]:
        """Return the state from which averaging starts."""
        coef, intercept = np.asarray(to_dense(self.coef_)), np.asarray(self.intercept_)
        if self.average <= self.__dict__.get("t_", 1.0) - 1:  # switched on in mid-stream
            return coef, intercept, coef.copy(), intercept
        return coef, intercept, np.zeros(coef.shape, coef.dtype), np.zeros(intercept.shape)

    def _check_weights(self, sample_weight: Any, n_samples: int) -> Floats:
        weights = check_sample_weight(sample_weight, n_samples)
        # With early stopping, the split makes a stricter check.
        if not self.early_stopping and not np.count_nonzero(weights):
            raise ValueError("Sample weights must contain at least one non-zero number.")
        return weights

    def _class_weights(self, labels: NDArray[np.int64]) -> Floats:
        if self.class_weight == "balanced" and not (
            np.bincount(labels, minlength=len(self.classes_)).all()
        ):
            raise ValueError("class_weight 'balanced' needs every class to be in y.")
        # "balanced" counts rows and ignores their weights, as in scikit-learn's SGD.
        return class_weights(self.class_weight, self.classes_, labels, None)

    def _settings(self, t: float, max_iter: int) -> _SgdSettings:
        alpha, l2, l1 = float(self.alpha), 0.0, 0.0
        if self.penalty == "l2":
            l2 = alpha
        elif self.penalty == "l1":
            l1 = alpha
        elif self.penalty == "elasticnet":
            ratio = float(self.l1_ratio or 0.0)
            l2, l1 = alpha * (1 - ratio), alpha * ratio
        return (
            self.loss,
            float(self.epsilon),
            l2,
            l1,
            alpha,
            self.learning_rate,
            float(self.eta0),
            float(self.power_t),
            bool(self.fit_intercept),
            bool(self.shuffle),
            int(self.average),
            float(t),
            max_iter,
            None if self.tol is None else float(self.tol),
            int(self.n_iter_no_change),
        )


def _check_same_classes(classes: Any, known: NDArray[Any]) -> None:
    if np.asarray(classes).tolist() == known.tolist():
        return
    if not np.array_equal(unique_labels(classes), known):
        raise ValueError(
            f"`classes={classes!r}` is not the same as on last call to partial_fit, was: {known!r}"
        )


def _initial(values: Any, name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Reals:
    """Return a checked copy of the starting values, or zeros."""
    if values is None:
        return np.zeros(shape, dtype)
    array: Reals = np.array(to_dense(values), dtype, order="C")
    if shape[0] == 1 and array.size == shape[-1]:
        array = array.reshape(shape)
    if array.shape != shape:
        raise ValueError(
            f"Provided {name} does not match dataset: its shape is {array.shape}, not {shape}."
        )
    if not np.isfinite(array).all():
        raise ValueError(f"Provided {name} contains NaN or infinity.")
    return array


def _updatable(coef: Any, fallback: np.dtype[Any]) -> Reals:
    """Return the coefficients themselves if Rust can write to them, or else a copy."""
    if not (is_plain_coef(coef) and coef.flags.writeable):
        coef = np.atleast_2d(to_dense(coef))
        dtype = coef.dtype if coef.dtype in (FLOAT64, FLOAT32) else fallback
        coef = np.require(coef, dtype, ("C", "A", "W", "E"))
    updatable: Reals = coef
    return updatable


def _as_rows(X: Matrix, dtype: np.dtype[Any]) -> Matrix:
    """Return X with contiguous rows of the given dtype."""
    dense = isinstance(X, np.ndarray)
    if X.dtype == dtype:
        return np.ascontiguousarray(X) if dense else X
    with np.errstate(over="ignore"):  # Rust refuses the infinities
        if dense:
            return np.ascontiguousarray(X, dtype)
        X = copy.copy(X)  # not astype, which sums the duplicates of its input in place
        X.data = X.data.astype(dtype)
        return X
