"""Inputs that no solver was tuned to, and the forms in which users hold them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize, scale


@dataclass(frozen=True)
class Input:
    """A generated data set, or the first `rows` of the shuffled real set `name`."""

    rows: int
    columns: int = 20
    classes: int = 2  # 0 for a regression
    per_row: int = 0  # stored values in a sparse row; 0 for dense
    rare: float = 0.0  # the share of the positive class, if it is rare
    name: str = ""
    form: str = ""  # a key of FORMS, or "text labels"

    def __str__(self) -> str:
        shape = f"{self.name} {self.rows:,}" if self.name else f"{self.rows:,} x {self.columns:,}"
        notes = [
            "sparse" * bool(self.per_row),
            f"{self.classes} classes" * (self.classes > 2),
            f"1:{round(1 / self.rare)}" if self.rare else "",
            self.form,
        ]
        return ", ".join([shape, *filter(None, notes)])

    def load(self, data_dir: Path | None) -> tuple[Any, np.ndarray]:
        rng = np.random.default_rng(99)
        X, y = self._read(rng, data_dir) if self.name else self._generate(rng)
        if self.form == "text labels":
            return X, np.array([f"class {label}" for label in y])
        return FORMS[self.form](X), y

    def _read(self, rng: np.random.Generator, data_dir: Path | None) -> tuple[Any, np.ndarray]:
        assert data_dir is not None
        file = np.load(data_dir / f"{self.name}.npz")
        rows = rng.permutation(len(file["y"]))[: self.rows]
        if "X" in file:
            X = scale(file["X"][rows].astype(float))
        else:
            parts = (file["data"].astype(float), file["indices"], file["indptr"])
            X = sp.csr_matrix(parts, shape=tuple(file["shape"]))[rows]
        y = file["y"][rows]
        return X, y if self.classes else scale(y.astype(float))

    def _generate(self, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
        n, d = self.rows, self.columns
        if self.per_row:
            # Column frequencies fall off as those of words do.
            columns = (d ** rng.uniform(size=n * self.per_row) - 1).astype(np.int32)
            rows = np.arange(n, dtype=np.int32).repeat(self.per_row)
            X = normalize(sp.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(n, d)))
        else:
            X = rng.standard_normal((n, d)) + 0.5 * rng.standard_normal((n, 1))
        signal = scale(X @ rng.standard_normal((d, max(self.classes, 1))))
        signal += 0.3 * np.sin(3 * signal) + 0.4 * rng.standard_normal(signal.shape)
        if self.rare:
            return X, (signal[:, 0] > np.quantile(signal[:, 0], 1 - self.rare)).astype(int)
        return X, signal.argmax(axis=1) if self.classes else signal[:, 0]


FORMS: dict[str, Any] = {
    "": lambda X: X,
    "f32": lambda X: X.astype(np.float32),
    "Fortran": np.asfortranarray,
    "CSC": lambda X: sp.csc_matrix(X),
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": pl.DataFrame,
    "Gram matrix": rbf_kernel,
}
