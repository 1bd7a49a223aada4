"""Class regions, margins and probabilities in the plane."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree
from sklearn.base import is_classifier
from sklearn.utils.validation import check_array, check_consistent_length, column_or_1d

from linclf._linear import LinearSVC
from linclf._linear.base import to_dense
from linclf._svm.classifier import KernelClassifier
from linclf._typing import Floats, MatrixLike
from linclf.plot._common import MARKERS, axes, colours, legend, plain, refitted, unwrap

_RESOLUTION = 300
_ON_MARGIN = 1e-3  # how far outside the margin the solver may leave a row that is on its edge


def decision_boundary(model: Any, X: MatrixLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw the points and the class regions of a classifier of two features.

    For an SVM, the margin's edges are dashed and the support vectors among the rows of ``X`` are
    circled; for ``LinearSVC`` and a hinge-loss ``SGDClassifier``, those are the rows on or inside
    a margin. For logistic regression, contours give the probability of the second class.

    With more than two classes, each class has lines of its own colour: its probability, or the
    edge beyond which it clears all its margins.

    Parameters
    ----------
    model : classifier or Pipeline
        A fitted classifier, or a Pipeline that ends in one.

    X : {array-like, sparse matrix} of shape (n_samples, 2)
        The points, as the model takes them. Column names label the axes.

    y : array-like of shape (n_samples,)
        Their class labels.

    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The Axes drawn on.

    Raises
    ------
    TypeError
        If the model is not a classifier.

    ValueError
        If ``X`` does not have two columns, ``y`` has a label that the model does not know, or
        the kernel is precomputed.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from linclf import SVC, plot
    >>> X, y = make_moons(noise=0.2, random_state=0)
    >>> ax = plot.decision_boundary(SVC().fit(X, y), X, y)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1', 'margin', 'support vector']
    """
    steps, final = unwrap(model)
    final = refitted(final)
    if not is_classifier(final):
        raise TypeError(f"decision_boundary needs a classifier, not {type(final).__name__}.")
    if getattr(final, "kernel", None) == "precomputed":
        raise ValueError('kernel="precomputed" cannot be evaluated between the points.')
    points = check_array(X, accept_sparse=True, dtype=np.float64)
    if points.shape[1] != 2:
        raise ValueError(
            f"decision_boundary needs exactly two features, but X has {points.shape[1]}. "
            "Fit a model on two columns, or on two principal components."
        )
    points, labels, classes = to_dense(points), column_or_1d(y), final.classes_
    check_consistent_length(points, labels)
    index = {label: i for i, label in enumerate(classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in index]:
        raise ValueError(f"y has the label {unknown[0]!r}, which the model was not fitted on.")
    codes = np.array([index[label] for label in labels.tolist()])

    def transform(rows: Any) -> Any:
        if hasattr(X, "columns"):
            frame: Any = type(X)
            rows = frame(dict(zip(X.columns, rows.T, strict=True)))
        for step in steps:
            rows = step.transform(rows)
        return rows

    low, high = points.min(axis=0), points.max(axis=0)
    pad = np.where(high > low, 0.08 * (high - low), 1.0)
    xs, ys = np.linspace(low - pad, high + pad, _RESOLUTION).T
    grid = transform(np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2))
    regions = np.searchsorted(classes, final.predict(grid))

    ax = axes(ax)
    palette, binary = colours(len(classes)), len(classes) == 2
    ax.imshow(
        regions.reshape(_RESOLUTION, -1),
        cmap=ListedColormap(palette),
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        alpha=0.18,
        origin="lower",
        extent=(xs[0], xs[-1], ys[0], ys[-1]),
        aspect="auto",
        interpolation="nearest",
    )

    def contour(values: Any, levels: list[float], colour: Any, style: str) -> Any:
        levels = [level for level in levels if values.min() < level < values.max()]
        if not levels:
            return None
        values = values.reshape(_RESOLUTION, -1)
        return ax.contour(xs, ys, values, levels, colors=[colour], linestyles=style, linewidths=1)

    entries: list[tuple[Artist, str]] = []
    size = float(np.clip(8000 / len(points), 4, 24))
    for i, label in enumerate(classes):
        dots = ax.scatter(
            points[codes == i, 0],
            points[codes == i, 1],
            s=size,
            color=palette[i],
            marker=MARKERS[i % len(MARKERS)],
            linewidths=0,
            zorder=3,
        )
        entries.append((dots, str(label)))
    if binary:
        contour(final.decision_function(grid), [0], "black", "solid")
    else:
        for i in range(len(classes)):
            contour((regions == i).astype(float), [0.5], "0.3", "solid")

    hinge = getattr(final, "loss", None) in ("hinge", "squared_hinge")
    if hinge or isinstance(final, KernelClassifier | LinearSVC):
        for margin, colour in zip(_margins(final, grid).T, palette, strict=True):
            contour(margin, [1], "black" if binary else colour, "dashed")
        x0, x1 = points[_support(final, transform(points), codes)].T
        rings = ax.scatter(
            x0, x1, s=4 * size, facecolors="none", edgecolors="0.15", linewidths=0.7, zorder=4
        )
        entries += [(_key("dashed"), "margin"), (rings, "support vector")]
    elif hasattr(final, "predict_proba"):
        probabilities = final.predict_proba(grid)
        levels = [0.1, 0.3, 0.7, 0.9] if binary else [0.7, 0.9] if len(classes) < 6 else [0.9]
        for i in [1] if binary else range(len(classes)):
            lines = contour(probabilities[:, i], levels, "0.2" if binary else palette[i], "dotted")
            if lines is not None:
                ax.clabel(lines, fmt="%.1f", fontsize="small", colors="black")
        entries.append((_key("dotted"), f"P({classes[1] if binary else 'class'})"))

    first, second = getattr(X, "columns", ["x0", "x1"])
    ax.set(xlabel=plain(first), ylabel=plain(second), xlim=xs[[0, -1]], ylim=ys[[0, -1]])
    legend(ax, entries, outside=True)
    return ax


def _key(style: Any) -> Line2D:
    return Line2D([], [], color="black", linestyle=style, linewidth=1)


def _margins(model: Any, X: Any) -> Floats:
    """Compute a column for each class, which is 1 on that class's edge of the margin."""
    count = len(model.classes_)
    if count == 2:
        return np.outer(model.decision_function(X), [-1.0, 1.0])
    if isinstance(model, KernelClassifier):
        pairs = copy.copy(model).set_params(decision_function_shape="ovo").decision_function(X)
        first, second = np.triu_indices(count, 1)
        sides = (np.hstack([pairs[:, first == i], -pairs[:, second == i]]) for i in range(count))
        return np.column_stack([side.min(axis=1) for side in sides])
    scores: Floats = model.decision_function(X)
    if _is_joint(model):
        second_best, best = np.sort(scores, axis=1)[:, -2:].T[..., None]
        scores = scores - np.where(scores == best, second_best, best)
    return scores


def _is_joint(model: Any) -> bool:
    return getattr(model, "multi_class", None) == "crammer_singer"


def _support(model: Any, X: Any, codes: NDArray[Any]) -> NDArray[Any]:
    """Tell which rows are support vectors."""
    if not isinstance(model, KernelClassifier):
        margins = _margins(model, X)
        own = codes[:, None] == np.arange(margins.shape[1])
        signed = np.where(own, margins, np.inf if _is_joint(model) else -margins)
        return np.asarray(signed.min(axis=1) <= 1 + _ON_MARGIN)
    if callable(model.kernel):  # the model keeps positions only
        return np.isin(np.arange(len(codes)), model.support_) & (len(codes) == model.shape_fit_[0])
    # Match by value, since X need not be the training rows in their order.
    vectors, rows = to_dense(model.support_vectors_), np.asarray(to_dense(X))
    scale = np.abs(rows).max(axis=0)
    scale[scale == 0] = 1
    return np.asarray(KDTree(vectors / scale).query(rows / scale, p=np.inf)[0] <= 1e-6)
