"""Colours, labels and model access shared by the plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

# Okabe and Ito's palette, with grey for black, which is kept for lines.
PALETTE = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#777777"]
MARKERS = "os^DvPX<>*p"


def colours(count: int) -> list[Any]:
    """Return distinct colour-blind-safe colours."""
    if count <= len(PALETTE):
        return PALETTE[:count]
    return [tuple(colour) for colour in colormaps["viridis"](np.linspace(0, 1, count))]


def plain(name: object) -> str:
    """Escape a name so that matplotlib does not read it as maths."""
    return str(name).replace("$", r"\$")


def axes(ax: Axes | None, height: float | None = None) -> Axes:
    """Return the given Axes, or those of a new figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    figure, new = plt.subplots(layout="constrained")
    if height is not None:
        figure.set_figheight(height)
    return new


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], outside: bool = False) -> None:
    """Add a legend that shows every label as it is."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if outside else {}
    # Some versions of matplotlib drop labels that start with "_", so the text is set afterwards.
    box = ax.legend(
        [handle for handle, _ in entries],
        ["-"] * len(entries),
        fontsize="small",
        ncols=1 + (len(entries) - 1) // 22,
        **place,
    )
    for text, (_, label) in zip(box.get_texts(), entries, strict=True):
        text.set_text(plain(label))


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """Split a fitted model into its transformers and its final estimator."""
    steps = []
    while isinstance(model, Pipeline):
        steps += [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
        model = model[-1]
    check_is_fitted(model)
    return steps, model


def refitted(estimator: Any) -> Any:
    """Return the model that a search chose, or any other estimator as it is."""
    if not hasattr(estimator, "cv_results_"):
        return estimator
    if not hasattr(estimator, "best_estimator_"):
        raise ValueError(f"{type(estimator).__name__} has no model to draw when refit=False.")
    return estimator.best_estimator_
