"""What the kernel classifiers share: labels, class weights, votes and probabilities."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from linclf._compat import DEPRECATED, Hidden, StrOptions
from linclf._dask.dispatch import lazy_on_dask, scores_on_dask
from linclf._estimator import guarded_fit, only_if
from linclf._svm.base import ALTERED, KernelSVM
from linclf._targets import encode_classes
from linclf._typing import Floats, Matrix, MatrixLike
from linclf._weights import class_weights

if TYPE_CHECKING:
    from linclf._linclf import _Formulation, _Kernel, _Output, _Solution


def wants_probability(model: Any) -> bool:
    return bool(model.probability) and model.probability != DEPRECATED


def require_probability(model: Any) -> bool:
    if not wants_probability(model):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class KernelClassifier(ClassifierMixin, KernelSVM):
    """Base of the one-vs-one classifiers."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelSVM._parameter_constraints,
        "probability": ["boolean", Hidden(StrOptions({DEPRECATED}))],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
    }

    probability: bool
    class_weight: dict[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool
    random_state: int | np.random.RandomState | None

    score = scores_on_dask(ClassifierMixin.score)

    @guarded_fit
    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier. If this raises, the estimator stays as it was.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows; with ``kernel="precomputed"``, their square kernel matrix.

        y : array-like of shape (n_samples,)
            Class labels.

        sample_weight : array-like of shape (n_samples,), default=None
            Factor on the loss of each row. A weight of k equals k copies of the row, and a
            negative weight counts as zero.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X, labels, weights, kernel = self._problem(X, y, sample_weight)
        formulation = self._formulation(labels, self._probability_seed())
        self._solve(X, formulation, weights, kernel)
        return self

    @lazy_on_dask
    def decision_function(self, X: MatrixLike) -> Floats:
        """Compute the decision values of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, one score, positive for ``classes_[1]``. With more, "ovr" gives
            each class's votes plus a confidence within 1/3 of zero, and "ovo" gives each pair's
            score, positive for its first class.
        """
        self._check_fitted()
        if len(self.classes_) == 2:
            return self._scores(X, "pairs").ravel()
        return self._scores(X, "ovr" if self.decision_function_shape == "ovr" else "pairs")

    @lazy_on_dask
    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """Predict the class of each row from the decision values.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The class with the most votes.
        """
        self._check_fitted()
        self._check_tie_breaking()
        winners = self._winners(lambda output: self._scores(X, output))
        predictions: NDArray[Any] = self.classes_[winners]
        return predictions

    @only_if(require_probability)
    @lazy_on_dask
    def predict_proba(self, X: MatrixLike) -> Floats:
        """Estimate the probability of each class. Needs ``probability=True``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            Columns are in the order of ``classes_``, and each row sums to 1.
        """
        self._check_fitted()
        if len(self.probA_) == 0:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._scores(X, "proba")

    @only_if(require_probability)
    @lazy_on_dask
    def predict_log_proba(self, X: MatrixLike) -> Floats:
        """Estimate the log-probability of each class. Needs ``probability=True``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Rows to evaluate; with ``kernel="precomputed"``, their kernel values against the
            training rows.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            Natural logarithms, in the order of ``classes_``.
        """
        return np.log(self.predict_proba(X))

    def _check_tie_breaking(self) -> None:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")

    def _winners(self, evaluate: Callable[[_Output], Floats]) -> NDArray[np.intp]:
        """Return the index of each row's class, from the output that decides it."""
        if self.break_ties and len(self.classes_) > 2:
            return np.asarray(evaluate("ovr").argmax(axis=1))
        return evaluate("vote").ravel().astype(np.intp)

    def _problem(
        self, X: MatrixLike, y: Any, sample_weight: Any
    ) -> tuple[Matrix, NDArray[np.int64], Floats, _Kernel]:
        """Check a training set, record its classes, and return what the solver reads."""
        X, y, weights = self._prepare_fit(X, y, sample_weight)
        self.classes_, labels = encode_classes(y)
        kernel = self._resolve_kernel(X, weights)
        return X, labels, self._weigh_classes(labels, weights), kernel

    def _formulation(self, labels: NDArray[np.int64], seed: int | None) -> _Formulation:
        classes = {"labels": labels, "n_classes": len(self.classes_), "probability_seed": seed}
        return self._margin() | classes

    def _margin(self) -> _Formulation:
        """Return the keys of the formulation that trade the margin against errors."""
        raise NotImplementedError

    def _weigh_classes(self, labels: NDArray[np.int64], weights: Floats) -> Floats:
        """Set ``class_weight_``, and return the sample weights multiplied by it."""
        if len(self.classes_) < 2:
            raise ValueError(
                f"The number of classes has to be greater than one; got {len(self.classes_)} class"
            )
        self.class_weight_ = class_weights(self.class_weight, self.classes_, labels, weights)
        if self.class_weight is not None:
            weights = weights * np.maximum(self.class_weight_, 0.0)[labels]
        return weights

    def _store(self, X: Matrix, kernel: _Kernel, solution: _Solution) -> None:
        super()._store(X, kernel, solution)
        self.n_iter_ = solution["n_iter"]
        self.probA_ = solution["prob_a"]
        self.probB_ = solution["prob_b"]

    def _probability_seed(self) -> int | None:
        if not wants_probability(self):
            return None
        return int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))

    def _scores(self, X: MatrixLike, output: _Output) -> Floats:
        if len(self.classes_) != len(self.n_support_):
            raise ValueError(f"{ALTERED}: classes_ and n_support_ differ in length")
        return self._evaluate(X, output, self.probA_, self.probB_)
