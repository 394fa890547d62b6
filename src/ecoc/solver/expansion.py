"""Sums of kernel values over support vectors: every column's score from one pass."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver.kernel import Kernel
from ecoc.solver.scoring import TILE, Scorer

#: Multiplications that are worth starting threads for, and that one thread takes at a time.
_LEAST_WORK, _MOST_WORK = 2e7, 4e8
_MOST_TILES = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class Expansion:
    """The function ``kernel(X, vectors) @ coef + intercept``."""

    kernel: Kernel
    #: Dense or CSR; None for a precomputed kernel, of which `support` picks the columns.
    vectors: Any
    #: The vectors' indices among the training rows.
    support: Array
    #: CSC of shape (vectors, outputs).
    coef: Any
    intercept: Array
    #: Whether float32 kernel values are precise enough.
    single: bool

    def __post_init__(self) -> None:
        given = self.kernel.name == "precomputed"
        if given != (self.vectors is None) or not sparse.issparse(self.coef):
            raise ValueError("The support vectors or coefficients do not suit the kernel.")
        n_vectors = len(self.support) if given else self.vectors.shape[0]
        if self.coef.shape != (n_vectors, len(self.intercept)) or (self.support < 0).any():
            raise ValueError("The coefficients do not match the support vectors and intercepts.")

    def evaluate(self, X: Matrix, n_threads: int = 1) -> Array:
        """Return float64 values of shape (rows, outputs). A row's do not depend on the others."""
        n_rows, n_features = X.shape
        if self.vectors is not None and n_features != self.vectors.shape[1]:
            raise ValueError(f"X has {n_features} features; expected {self.vectors.shape[1]}.")
        scores = np.empty((n_rows, len(self.intercept)))
        if self.vectors is None:
            evaluate, cost = self._evaluate_given, self.coef.nnz
        else:
            evaluate = (self._single if self.single else self._double).fill
            cost = self.coef.nnz + self.vectors.size + 20 * self.vectors.shape[0]
        step = _rows_at_a_time(n_rows, cost + 4 * n_features, n_threads)

        def fill(first: int) -> None:
            part = X if n_rows <= step else X[first : first + step]
            out = evaluate(part, scores[first : first + step])
            if self.single and self.kernel.name == "poly" and not np.isfinite(out).all():
                overflowed = ~np.isfinite(out).all(axis=1)
                out[overflowed] = self._double.fill(part[overflowed], out[overflowed])
            out += self.intercept

        map_on_threads(fill, range(0, n_rows, step), n_threads)
        return scores

    def _evaluate_given(self, X: Matrix, out: Array) -> Array:
        products = X[:, self.support] @ self.coef
        out[:] = products.toarray() if sparse.issparse(products) else products
        return out

    @cached_property
    def _single(self) -> Scorer:
        return Scorer(self.kernel, self.vectors, self.coef, np.float32)

    @cached_property
    def _double(self) -> Scorer:
        return Scorer(self.kernel, self.vectors, self.coef, np.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _rows_at_a_time(n_rows: int, row_cost: int, n_threads: int) -> int:
    """Share the rows out evenly, in parts small enough to bound memory and let Ctrl-C through."""
    most = TILE * min(max(1, int(_MOST_WORK / row_cost / TILE)), _MOST_TILES)
    if n_rows * row_cost < _LEAST_WORK:
        return most
    n_parts = -(-n_rows // (most * n_threads)) * n_threads
    return -(-n_rows // (n_parts * TILE // 2)) * TILE // 2
