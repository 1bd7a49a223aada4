"""The largest weights of a linear model."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from linclf._linear.base import to_dense
from linclf._svm.classifier import KernelClassifier
from linclf.plot._common import axes, colours, legend, plain, refitted, unwrap


def coefficients(model: Any, top: int = 20, *, ax: Axes | None = None) -> Axes:
    """Draw the largest weights of a linear model, by feature name.

    Two classes give a bar for each feature, coloured by the class that it favours. More give a
    heat map with a column for each class, or for each pair of classes of a kernel SVM. Weights
    are comparable only if the features are on one scale.

    Parameters
    ----------
    model : estimator or Pipeline
        A fitted linear model or SVM with ``kernel="linear"``, or a Pipeline that ends in one.
        Features without names are called x0, x1 and so on.

    top : int, default=20
        Most features to show, ranked by their largest absolute weight.

    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The Axes drawn on.

    Raises
    ------
    ValueError
        If the model is not linear, or ``top`` is not a positive integer.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from linclf import LogisticRegression, plot
    >>> model = LogisticRegression().fit(*load_iris(return_X_y=True))
    >>> ax = plot.coefficients(model, top=1)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['x2']
    """
    if not isinstance(top, Integral) or top < 1:
        raise ValueError(f"top must be a positive integer, not {top!r}.")
    steps, final = unwrap(model)
    final = refitted(final)
    if not hasattr(final, "coef_"):
        raise ValueError(
            f"This {type(final).__name__} has no coef_. "
            'Use a linear model, or an SVM with kernel="linear".'
        )
    coef = np.atleast_2d(np.asarray(to_dense(final.coef_), np.float64))
    order = np.argsort(-np.abs(coef).max(axis=0), kind="stable")[:top]
    names = _feature_names(steps, final)
    weights = coef[:, order]
    classes = getattr(final, "classes_", None)
    rows = np.arange(len(order))

    ax = axes(ax, height=min(max(3.5, 1.5 + 0.22 * len(order)), 40))
    if len(coef) == 1:
        pair = colours(2)
        ax.barh(rows, weights[0], color=[pair[int(weight > 0)] for weight in weights[0]])
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set(xlabel="weight", ylim=(len(order) - 0.4, -0.6))
        if classes is not None:
            entries: list[tuple[Artist, str]] = [
                (Patch(color=colour), f"favours {label}")
                for colour, label in zip(pair, classes, strict=True)
            ]
            legend(ax, entries)
    else:
        columns, title, meaning = list(final.classes_), "class", "the class"
        if isinstance(final, KernelClassifier):
            columns = [f"{a} vs {b}" for i, a in enumerate(columns) for b in columns[i + 1 :]]
            title, meaning = "pair of classes", "the first class"
        limit = np.abs(weights).max() or 1.0
        image = ax.imshow(weights.T, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
        ax.figure.colorbar(image, ax=ax, label=f"weight (positive favours {meaning})")
        ticks = range(0, len(columns), 1 + len(columns) // 25)
        crowded = sum(len(str(columns[i])) + 2 for i in ticks) > 40
        ax.set_xticks(ticks, [plain(columns[i]) for i in ticks], rotation=90 if crowded else 0)
        ax.set_xlabel(title)
    ax.set_yticks(rows, [f"x{i}" if names is None else plain(names[i]) for i in order])
    return ax


def _feature_names(steps: list[Any], final: Any) -> Any:
    """Follow the column names through the transformers; None if they are lost on the way."""
    if hasattr(final, "feature_names_in_"):
        return final.feature_names_in_
    names = None
    for step in steps:
        try:
            names = step.get_feature_names_out(names)
        except (AttributeError, ValueError):
            names = None
    return names
