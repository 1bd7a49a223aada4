"""The held-out scores of the tuning estimators."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from linclf._linear import LogisticRegressionCV
from linclf._svm import SVCCV
from linclf.plot._common import MARKERS, axes, colours, unwrap


def cv_scores(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validation scores of a search, and mark its choice.

    An ``SVCCV`` gives a heat map over ``C`` and ``gamma``. A ``LogisticRegressionCV`` gives a
    curve along ``C`` for each L1 ratio, in a band of one standard deviation over the folds.

    Parameters
    ----------
    model : SVCCV, LogisticRegressionCV or Pipeline
        A fitted search, or a Pipeline that ends in one.

    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The Axes drawn on.

    Raises
    ------
    TypeError
        If the model is neither kind of search.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from linclf import SVCCV, plot
    >>> model = SVCCV(Cs=[0.01, 10], gammas=[0.1, 100]).fit(*load_iris(return_X_y=True))
    >>> plot.cv_scores(model).get_title()
    'best (boxed): C = 10, gamma = 0.1'
    """
    _, final = unwrap(model)
    if not isinstance(final, SVCCV | LogisticRegressionCV):
        raise TypeError(
            f"cv_scores needs an SVCCV or a LogisticRegressionCV, not {type(final).__name__}."
        )
    ax = axes(ax)
    scoring = final.scoring or "accuracy"
    measure = f"mean held-out {scoring if isinstance(scoring, str) else 'score'}"
    (_heat_map if isinstance(final, SVCCV) else _curves)(ax, final, measure)
    return ax


def _short(value: float | str) -> str:
    return value if isinstance(value, str) else f"{float(f'{value:.3g}'):g}"


def _heat_map(ax: Axes, model: Any, measure: str) -> None:
    Cs, gammas = model.Cs_, model.gammas_
    rows = np.argsort(Cs)
    columns = sorted(range(len(gammas)), key=lambda i: (isinstance(gammas[i], str), gammas[i]))
    scores = model.cv_results_["mean_test_score"].reshape(len(Cs), -1)[rows][:, columns]
    image = ax.imshow(scores, cmap="cividis", origin="lower", aspect="auto")
    ax.figure.colorbar(image, ax=ax, label=measure)
    small = len(columns) <= 7 and len(rows) <= 15
    if small:
        for (i, j), score in np.ndenumerate(scores):
            colour = "white" if np.less(image.norm(score), 0.5) else "black"
            ax.text(j, i, f"{score:.3f}", ha="center", va="center", color=colour, size="small")
    row, column = divmod(model.best_index_, len(gammas))
    corner = columns.index(column) - 0.5, rows.tolist().index(row) - 0.5
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, linewidth=3, clip_on=False, zorder=3))
    ax.set_xticks(
        range(len(columns)), [_short(gammas[i]) for i in columns], rotation=0 if small else 90
    )
    ax.set_yticks(range(len(rows)), [_short(C) for C in Cs[rows]])
    ax.set(xlabel="gamma", ylabel="C")
    ax.set_title(f"best (boxed): C = {_short(model.C_)}, gamma = {_short(model.gamma_)}")


def _curves(ax: Axes, model: Any, measure: str) -> None:
    scores, ratios = model.scores_, model.l1_ratios_
    if isinstance(scores, dict):  # the legacy layout, which repeats the scores for each class
        scores = np.atleast_3d(next(iter(scores.values()))).swapaxes(1, 2)
    order = np.argsort(model.Cs_)
    Cs, scores = model.Cs_[order], scores[..., order]
    for i, colour in enumerate(colours(len(ratios))):
        mean, spread = scores[:, i].mean(axis=0), scores[:, i].std(axis=0)
        label = f"l1_ratio = {ratios[i]:g}" if len(ratios) > 1 else "mean ± s.d. of the folds"
        ax.plot(Cs, mean, marker=MARKERS[i % len(MARKERS)], color=colour, label=label)
        ax.fill_between(Cs, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
    C = float(np.ravel(model.C_)[0])
    choice = f"chosen: C = {_short(C)}"
    if len(ratios) > 1:
        choice += f", l1_ratio = {_short(np.ravel(model.l1_ratio_)[0])}"
    ax.axvline(C, color="black", linestyle="--", linewidth=1, label=choice)
    ax.set(xscale="log", xlabel="C (larger is less regularised)", ylabel=measure)
    ax.legend(fontsize="small")
