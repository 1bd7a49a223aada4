"""The classification losses against the margin."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from linclf.plot._common import PALETTE, axes


def losses(*, ax: Axes | None = None) -> Axes:
    """Draw the hinge, squared hinge, logistic, perceptron and 0-1 losses against the margin.

    The margin is ``y * f(x)`` for a label ``y`` of -1 or +1. The logistic loss uses the natural
    logarithm, as the estimators do.

    Parameters
    ----------
    ax : matplotlib Axes, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    ax : matplotlib Axes
        The Axes drawn on.

    Examples
    --------
    >>> from linclf import plot
    >>> plot.losses().get_ylabel()
    'loss'
    """
    ax = axes(ax)
    margin = np.linspace(-3, 3, 601)
    hinge = np.maximum(0, 1 - margin)
    curves = [
        ("hinge", hinge, "-"),
        ("squared hinge", hinge**2, "--"),
        ("logistic", np.logaddexp(0, -margin), "-."),
        ("perceptron", np.maximum(0, -margin), ":"),
    ]
    for (name, loss, style), colour in zip(curves, PALETTE, strict=False):
        ax.plot(margin, loss, linestyle=style, color=colour, linewidth=2.2, label=name)
    ax.plot([-3, 0, 0, 3], [1, 1, 0, 0], color="black", linewidth=1, label="0-1", zorder=1)
    ax.set(xlim=(-3, 3), ylim=(-0.15, 4), ylabel="loss")
    ax.set_xlabel("margin y·f(x), negative when misclassified")
    ax.legend()
    return ax
