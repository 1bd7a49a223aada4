"""The perceptron."""

from __future__ import annotations

from typing import Any

import numpy as np

from linclf._estimator import public
from linclf._linear.online import OnlineClassifier


@public
class Perceptron(OnlineClassifier):
    """The perceptron, a drop-in for ``sklearn.linear_model.Perceptron``.

    Whenever a row with label ``y`` of -1 or 1 is on the wrong side of the boundary, or on it,
    ``eta0 * y * x`` is added to the coefficients. With more than two classes it fits each against
    the rest.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet"} or None, default=None
        "l2" is ``|w|**2 / 2``; "l1" is ``sum(|w|)``, which drives coefficients to zero;
        "elasticnet" mixes the two. The intercept is never penalised.

    alpha : float, default=0.0001
        Factor on the penalty. Must not be negative.

    l1_ratio : float, default=0.15
        Share of "l1" in the "elasticnet" penalty, from 0 to 1. Other penalties ignore it.

    fit_intercept : bool, default=True
        Whether to learn an intercept. On sparse input its steps are multiplied by 0.01.

    max_iter : int, default=1000
        Most epochs (passes over the rows) in ``fit``. ``partial_fit`` always runs one.

    tol : float or None, default=1e-3
        An epoch stalls if it fails to improve by this much on the best objective so far, or on
        the best validation accuracy with ``early_stopping``. None runs all ``max_iter`` epochs.

    shuffle : bool, default=True
        Whether to reorder the rows before each epoch.

    verbose : int, default=0
        If true, show a progress bar with the epochs, summed over one-vs-rest problems, and the mean
        loss.

    eta0 : float, default=1.0
        Factor on each update. Must be positive.

    n_jobs : int or None, default=None
        Most threads over which to spread the classes. None is every core that
        ``OMP_NUM_THREADS`` and threadpoolctl allow; -1 is every core, -2 all but one, and so on.
        The result does not depend on it.

    random_state : int, RandomState instance or None, default=0
        Seeds the shuffle and the validation split. The same value gives the same order of rows
        as in scikit-learn.

    early_stopping : bool, default=False
        Whether to hold out a stratified sample of the rows, and stop on its accuracy.

    validation_fraction : float, default=0.1
        Share of the rows that ``early_stopping`` holds out, strictly between 0 and 1.

    n_iter_no_change : int, default=5
        The fit stops after this many stalled epochs in a row.

    class_weight : dict or "balanced", default=None
        Factor on the steps of each class, 1 where none is given. "balanced" is
        ``n_samples / (n_classes * np.bincount(y))``. With more than two classes, a weight applies
        only in that class's own problem.

    warm_start : bool, default=False
        Whether ``fit`` starts from the current coefficients. ``t_`` restarts either way.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.

    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        Weights of the features: one row for two classes, or else one a class. They are float32
        if the training X was.

    intercept_ : ndarray of shape (1,) or (n_classes,)
        Constant term of each score.

    n_iter_ : int
        Epochs run in the last call, by the class that needed the most.

    t_ : float
        Number of the next step: 1 plus ``n_iter_ * n_samples``, summed over the last ``fit`` and
        each ``partial_fit`` since.

    n_features_in_ : int
        Number of columns seen in ``fit``.

    feature_names_in_ : ndarray of shape (n_features_in_,)
        Column names seen in ``fit``. Present only if they were all strings.

    See Also
    --------
    SGDClassifier : The same loop, with other losses and learning rates, and averaging.

    Examples
    --------
    >>> from linclf import Perceptron
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> model = Perceptron(max_iter=50, tol=None).fit(X, [False, False, False, True])
    >>> model.predict(X).tolist()
    [False, False, False, True]
    """

    # The parameters of SGDClassifier that are fixed here.
    loss = "perceptron"
    learning_rate = "constant"
    epsilon = 0.1
    power_t = 0.5
    average = False

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: bool | int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
