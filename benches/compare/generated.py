"""Seeded stand-ins for the kinds of real data, so that the benchmark needs no files."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_friedman1

Arrays = tuple[Any, np.ndarray]


def clusters(rows: int, columns: int, classes: int, latent: int, spread: float) -> Arrays:
    """Overlapping clusters, three a class, seen through correlated, noisy columns."""
    rng = np.random.default_rng(0)
    centres = spread * rng.standard_normal((3 * classes, latent))
    cluster = rng.integers(len(centres), size=rows)
    points = centres[cluster] + rng.standard_normal((rows, latent))
    X = points @ rng.standard_normal((latent, columns)) / np.sqrt(latent)
    X += 0.3 * rng.standard_normal((rows, columns))
    return X, cluster % classes


def unscaled() -> Arrays:
    """Off-centre columns whose scales span four orders of magnitude."""
    X, y = clusters(30_000, 24, classes=2, latent=12, spread=0.7)
    return (X + 2.0) * np.logspace(-1, 3, X.shape[1]), y


def one_hot() -> Arrays:
    """Fourteen categorical variables with uneven levels, and noisy labels."""
    rng = np.random.default_rng(0)
    rows, variables, levels = 30_000, 14, 9
    level = np.minimum(rng.geometric(0.35, (rows, variables)), levels) - 1
    X = _counts(level + levels * np.arange(variables), variables * levels)
    score = X @ rng.standard_normal(X.shape[1]) + 1.5 * rng.logistic(size=rows)
    return X, (score > np.quantile(score, 0.75)).astype(np.int64)


def text(rows: int, columns: int, classes: int) -> Arrays:
    """Word counts under Zipf's law; a few words of each document come from its class."""
    rng = np.random.default_rng(0)
    vocabulary, length, topical = 30_000, 150, 0.06
    y = rng.integers(classes, size=rows)
    rank = (vocabulary ** rng.random((rows, length))).astype(np.int64)
    shift = (y[:, None] + 1) * (vocabulary // 100)
    # Most topical words are the document's own class's; the rest make the classes overlap.
    stray = rng.integers(1, classes + 1, size=rank.shape) * (vocabulary // 100)
    shift = np.where(rng.random(rank.shape) < 0.5, shift, stray)
    word = (rank + shift * (rng.random(rank.shape) < 2 * topical)) % vocabulary
    return _counts(rng.permutation(columns)[word], columns), y


def _counts(indices: np.ndarray, columns: int) -> sp.csr_matrix:
    rows, width = indices.shape
    indptr = width * np.arange(rows + 1)
    X = sp.csr_matrix((np.ones(indices.size), indices.ravel(), indptr), shape=(rows, columns))
    X.sum_duplicates()
    return X


GENERATED: dict[str, Callable[[], Arrays]] = {
    "narrow": partial(clusters, 110_000, 20, classes=2, latent=10, spread=0.8),
    "wide": partial(clusters, 6_000, 600, classes=10, latent=40, spread=0.55),
    "classes": partial(clusters, 15_000, 16, classes=26, latent=14, spread=1.4),
    "large": partial(clusters, 400_000, 100, classes=2, latent=10, spread=0.8),
    "onehot": one_hot,
    "text": partial(text, 12_000, 30_000, classes=10),
    "hashed": partial(text, 8_192, 2**20, classes=2),
    "unscaled": unscaled,
    "friedman": partial(make_friedman1, 12_000, noise=1.0, random_state=0),
}
