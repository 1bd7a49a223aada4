"""The convex linear models' objectives and optimality certificates, in NumPy and SciPy alone."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize, nnls
from scipy.special import expit, logsumexp, softmax

from linclf import LinearSVC, LogisticRegression
from reference import dense

MODELS = {
    "logistic_l2": (LogisticRegression, {}),
    "logistic_l1": (LogisticRegression, {"l1_ratio": 1.0}),
    "logistic_elastic": (LogisticRegression, {"l1_ratio": 0.5}),
    "logistic_none": (LogisticRegression, {"C": np.inf}),
    "squared_hinge_l2": (LinearSVC, {}),
    "squared_hinge_l1": (LinearSVC, {"penalty": "l1"}),
    "hinge": (LinearSVC, {"loss": "hinge"}),
    "crammer_singer": (LinearSVC, {"multi_class": "crammer_singer"}),
}
PENALISED = [name for name in MODELS if name != "logistic_none"]


def make(name, **params):
    estimator, fixed = MODELS[name]
    return estimator(**params | fixed)


class Objective:
    """What a model minimises on labels 0..k, as a function of W = [coef, intercept]."""

    def __init__(self, model, X, y, weights=1.0):
        n, d, k = *X.shape, y.max() + 1
        if isinstance(model, LinearSVC):
            joint = model.multi_class == "crammer_singer"
            self.loss = "crammer_singer" if joint else model.loss
            l1_ratio, scaling = float(model.penalty == "l1"), model.intercept_scaling
        else:
            joint = k > 2
            self.loss = "multinomial" if joint else "logistic"
            l1_ratio = model.l1_ratio
            scaling = model.intercept_scaling if model.solver == "liblinear" else np.inf

        constant = np.full((n, 1), float(model.fit_intercept))
        self.Z = sp.hstack([X, constant], "csr") if sp.issparse(X) else np.c_[X, constant]
        self.member = y[:, None] == (np.arange(k) if joint or k > 2 else 1)
        self.sign = 2.0 * self.member - 1
        factor = np.array([(model.class_weight or {}).get(c, 1.0) for c in range(k)])[y, None]
        if k > 2 and not joint:
            factor = np.where(self.member, factor, 1.0)
        self.cost = np.broadcast_to(weights, n)[:, None] * factor
        unit = np.r_[np.ones(d), 1 / scaling]
        self.ridge, self.lasso = (1 - l1_ratio) * unit**2 / model.C, l1_ratio * unit / model.C
        self.kinked = self.loss in ("hinge", "crammer_singer")

    def point(self, model):
        W = np.c_[model.coef_, np.broadcast_to(model.intercept_, len(model.coef_))].astype(float)
        return W if len(W) == self.member.shape[1] else np.r_[-W, W] / 2

    def losses(self, W, blur=0.0):
        """The weighted losses and their slopes in the scores, kinks rounded off over `blur`."""
        scores = self.Z @ W.T
        margin, slope = self.sign * scores, 0.0
        if self.loss == "logistic":
            loss, slope = np.logaddexp(0, -margin), -self.sign * expit(-margin)
        elif self.loss == "squared_hinge":
            slack = np.maximum(0, 1 - margin)
            loss, slope = slack**2, -2 * self.sign * slack
        elif self.loss == "hinge" and blur:
            slack = (1 - margin) / blur
            loss, slope = blur * np.logaddexp(0, slack), -self.sign * expit(slack)
        elif self.loss == "hinge":
            loss = np.maximum(0, 1 - margin)
        else:
            lead = scores - scores[self.member][:, None]
            lead, blur = (lead + ~self.member, blur) if self.kinked else (lead, 1.0)
            loss = lead.max(axis=1, keepdims=True)
            if blur:
                loss = blur * logsumexp(lead / blur, axis=1, keepdims=True)
                slope = softmax(lead / blur, axis=1) - self.member
        return self.cost * loss, self.cost * slope

    def value(self, W):
        return self.losses(W)[0].sum() + np.sum(self.ridge * W**2 / 2 + self.lasso * np.abs(W))

    def scipy_minimum(self, W):
        """The least value that BFGS finds from W, on standardised columns and ever finer kinks."""
        X = dense(self.Z)[:, :-1]
        centre = np.median(X, axis=0)
        scale = np.abs(X - centre).clip(max=np.quantile(np.abs(X - centre), 0.99, axis=0)).mean(0)
        scale = np.maximum(scale, np.sqrt(self.ridge[0] / self.cost.sum()))
        scale[scale == 0] = 1
        T = np.diag(np.r_[1 / scale, 1])
        T[:-1, -1] = -centre / scale * self.Z[0, -1]
        best = unit = self.value(W)

        def blurred(step, blur):
            V = W + step.reshape(W.shape) @ T
            loss, slope = self.losses(V, blur)
            size = np.hypot(self.lasso * V, blur * unit / V.size)
            gradient = (self.Z.T @ slope).T + self.ridge * V + self.lasso**2 * V / size
            value = loss.sum() + np.sum(self.ridge * V**2 / 2 + size)
            return value / unit, (gradient @ T.T).ravel() / unit

        step = np.zeros(W.size)
        for blur in [1e-2, 1e-4, 1e-6] if self.kinked or self.lasso.any() else [1e-12]:
            with np.errstate(all="ignore"):
                step = minimize(blurred, step, blur, "BFGS", True, tol=1e-7).x
            best = min(best, self.value(W + step.reshape(W.shape) @ T))
        return best

    def kkt_violation(self, W):
        """For a smooth loss: the least subgradient, relative to the terms that it sums."""
        slope = self.losses(W)[1]
        gradient = (self.Z.T @ slope).T + self.ridge * W
        at_zero = np.maximum(0, np.abs(gradient) - self.lasso)
        violation = np.where(W == 0, at_zero, np.abs(gradient + self.lasso * np.sign(W)))
        return violation.max() / (abs(self.Z).T @ np.abs(slope)).max()

    def dual_bound(self, W):
        """For a hinge: a lower bound, from the multipliers that come nearest to explaining W."""
        m, V = len(W), W * np.sqrt(self.ridge)
        Z = sp.csr_matrix(self.Z) @ sp.diags(self.ridge**-0.5)
        if self.loss == "crammer_singer":
            directions = np.eye(m) - self.member[:, None, :]
            return _dual_bound(Z, V, self.cost[:, 0], directions, 1.0 - self.member)
        cost, pieces = np.broadcast_to(self.cost, self.sign.shape), np.array([0.0, 1.0])
        offsets = np.tile(pieces, (len(cost), 1))
        return sum(
            _dual_bound(Z, V[[c]], cost[:, c], -(self.sign[:, [c]] * pieces)[..., None], offsets)
            for c in range(m)
        )


def _dual_bound(Z, V, cost, directions, offsets):
    """Bound |V|^2 / 2 + sum_i cost_i max_j (offsets_ij + directions_ij . V z_i) from below.

    Any shares of the pieces j that sum to 1 in each row give a bound. Where pieces tie, least
    squares finds the shares that make V stationary.
    """
    height = offsets + np.einsum("ijc,ic->ij", directions, Z @ V.T)
    top = height >= height.max(axis=1, keepdims=True) - 1e-4
    tied = top & (top.sum(axis=1, keepdims=True) > 1)
    shares = 1.0 * (top & ~tied)

    def pull():
        return (Z.T @ np.einsum("i,ij,ijc->ic", cost, shares, directions)).T

    rows, pieces = tied.nonzero()
    if len(rows):
        A = directions[rows, pieces][:, :, None] * Z[rows].toarray()[:, None, :]
        A = A.reshape(len(rows), -1).T * cost[rows]
        sums = 1e3 * np.abs(A).max() * (np.unique(rows)[:, None] == rows)
        system = np.r_[np.c_[A, -(V + pull()).ravel()], np.c_[sums, sums.max(axis=1)]]
        R = np.linalg.qr(system, mode="r")
        shares[tied] = nnls(R[:, :-1], R[:, -1], maxiter=100 * len(rows))[0]
        shares /= shares.sum(axis=1, keepdims=True)
    return cost @ (shares * offsets).sum(axis=1) - np.sum(pull() ** 2) / 2


def assert_scipy_finds_no_better(model, X, y, weights=1.0):
    objective = Objective(model, X, y, weights)
    W = objective.point(model)
    excess = objective.value(W) / objective.scipy_minimum(W) - 1
    assert excess <= model.tol, f"{excess:.2g} above SciPy's minimum"


def assert_certified(model, X, y, weights=None):
    """Fit tightly and prove that optimal; then the model's own tol must come near enough to it."""
    objective = Objective(model, X, y, 1.0 if weights is None else weights)
    tight = type(model)(**model.get_params() | {"tol": 1e-10, "max_iter": 10_000})
    W = objective.point(tight.fit(X, y, weights))
    least = objective.value(W)
    if objective.kinked:
        gap = 1 - objective.dual_bound(W) / least
        assert -1e-9 <= gap <= 1e-6, f"relative duality gap {gap:.2g}"
    else:
        violation = objective.kkt_violation(W)
        assert violation <= 2e-5, f"KKT violation {violation:.2g}"
    excess = objective.value(objective.point(model.fit(X, y, weights))) / least - 1
    assert excess <= model.tol, f"{excess:.2g} above the optimum"
