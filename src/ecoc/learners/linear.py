"""Columns that are linear in the features, scored by one matrix product."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from ecoc._threads import map_on_threads, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners import sparse_products
from ecoc.learners.base import ColumnModel

_TILE_CELLS = 2**18
_LEAST_TILE_ROWS = 128
#: A sparse value counts as this many cells, since it fetches coefficients from far away.
_SPARSE_COST = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearColumns(ColumnModel):
    #: Shape (n_features, n_columns).
    coef: Array
    intercept: Array

    def __post_init__(self) -> None:
        if not self.coef.shape[1:] == self.intercept.shape == (self.n_columns,):
            raise ValueError("The coefficients and intercepts do not match the columns.")

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        if len(tiles := self._tiles(X)) <= 1:
            scores = np.asarray(X @ self.coef)
            scores += self.intercept
            return scores
        scores = np.empty((X.shape[0], self.n_columns))
        _on_threads(lambda rows: self._score_tile(X, rows, scores[rows]), tiles, n_jobs)
        return scores

    def read(self, X: Matrix, reader: Callable[[Array, Jobs], Array], n_jobs: Jobs) -> Array:
        """Read each tile's scores while they are in the cache."""
        if len(tiles := self._tiles(X)) <= 1:
            return reader(self.scores(X), n_jobs)

        def read_tile(rows: slice) -> Array:
            scores = np.empty((rows.stop - rows.start, self.n_columns))
            self._score_tile(X, rows, scores)
            return reader(scores, 1)

        return np.concatenate(_on_threads(read_tile, tiles, n_jobs))

    def _score_tile(self, X: Matrix, rows: slice, scores: Array) -> None:
        if sparse.issparse(X):
            sparse_products.multiply(X, rows, self.coef, scores)
        else:
            np.matmul(X[rows], self.coef, out=scores)
        scores += self.intercept

    def _tiles(self, X: Matrix) -> list[slice]:
        """A tile stays in the cache, and so does its float64 copy if X is float32."""
        n_rows = X.shape[0]
        width = _SPARSE_COST * X.nnz // (n_rows + 1) if sparse.issparse(X) else X.shape[1]
        step = max(_LEAST_TILE_ROWS, _TILE_CELLS // max(width, self.n_columns))
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]

    def take(self, columns: Array) -> Self:
        return replace(
            self,
            coef=np.ascontiguousarray(self.coef[:, columns]),
            intercept=self.intercept[columns],
            n_iter=self.n_iter[columns],
            converged=self.converged[columns],
        )


def _on_threads(function: Callable[[slice], Any], tiles: list[slice], n_jobs: Jobs) -> list[Any]:
    with single_threaded_blas():
        return map_on_threads(function, tiles, thread_count(n_jobs))
