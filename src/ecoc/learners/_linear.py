"""Columns that are linear in the features, scored by one matrix product."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecoc._native.arrays import VECTOR_BYTES
from ecoc._native.compiling import compiled_loop
from ecoc._native.simd import fma, full, lanes, load, store
from ecoc._threads import map_on_threads, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix, is_sparse
from ecoc.learners._base import ColumnModel

_TILE_CELLS = 2**18
_MIN_TILE_SAMPLES = 128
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
        with single_threaded_blas():
            map_on_threads(
                lambda tile: self._score_tile(X, tile, scores[tile]), tiles, thread_count(n_jobs)
            )
        return scores

    def _score_tile(self, X: Matrix, samples: slice, scores: Array) -> None:
        if not is_sparse(X):
            np.matmul(X[samples], self.coef, out=scores)
        # The compiled loop checks no index, so a wrong shape is left for SciPy to refuse.
        elif self.n_columns * scores.itemsize < VECTOR_BYTES or len(self.coef) != X.shape[1]:
            scores[:] = X[samples] @ self.coef
        else:
            starts = X.indptr[samples.start : samples.stop + 1]
            coef = np.asarray(self.coef, np.float64).ravel()
            _sparse_product(X.data, X.indices, starts, self.n_columns, coef, scores.ravel())
        scores += self.intercept

    def _tiles(self, X: Matrix) -> list[slice]:
        """A tile stays in the cache, and so does its float64 copy if X is float32."""
        n_samples = X.shape[0]
        width = _SPARSE_COST * X.nnz // (n_samples + 1) if is_sparse(X) else X.shape[1]
        step = max(_MIN_TILE_SAMPLES, _TILE_CELLS // max(width, self.n_columns))
        return [slice(start, min(start + step, n_samples)) for start in range(0, n_samples, step)]

    def take(self, columns: Array) -> Self:
        return replace(
            self,
            coef=np.ascontiguousarray(self.coef[:, columns]),
            intercept=self.intercept[columns],
            n_iter=self.n_iter[columns],
            converged=self.converged[columns],
        )


@compiled_loop
def _sparse_product(
    values: Array, features: Array, starts: Array, n_columns: int, coef: Array, scores: Array
) -> None:
    """Multiply CSR samples by the flattened `coef`, with one column in each SIMD lane."""
    for sample in range(len(starts) - 1):
        own, places = values[starts[sample] : starts[sample + 1]], features[starts[sample] :]
        for first in range(0, n_columns, lanes(scores)):
            # The last vector overlaps the one before, if the columns do not fill it.
            column, total = min(first, n_columns - lanes(scores)), full(scores, 0.0)
            for k in range(len(own)):
                total = fma(load(coef, places[k] * n_columns + column), own[k], total)
            store(scores, sample * n_columns + column, total)
