"""Columns that are linear in the features, scored by one matrix product."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners.base import ColumnModel

_TILE_CELLS = 2**18


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearColumns(ColumnModel):
    #: Shape (n_features, n_columns).
    coef: Array
    intercept: Array

    def __post_init__(self) -> None:
        if not self.coef.shape[1:] == self.intercept.shape == (self.n_columns,):
            raise ValueError("The coefficients and intercepts do not match the columns.")

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        step = _TILE_CELLS // X.shape[1] + 1
        if isinstance(X, np.ndarray) and X.dtype != self.coef.dtype and len(X) > step:
            # One product would first convert the whole of X.
            scores = np.vstack([X[i : i + step] @ self.coef for i in range(0, len(X), step)])
        else:
            scores = np.asarray(X @ self.coef)
        scores += self.intercept
        return scores

    def take(self, columns: Array) -> Self:
        return replace(
            self,
            coef=np.ascontiguousarray(self.coef[:, columns]),
            intercept=self.intercept[columns],
            n_iter=self.n_iter[columns],
            converged=self.converged[columns],
        )
