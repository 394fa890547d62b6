"""Columns that are sums of kernel values over one shared set of support vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecoc._threads import map_on_threads, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners.base import ColumnModel
from ecoc.solver import Expansion


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelColumns(ColumnModel):
    expansion: Expansion

    def __post_init__(self) -> None:
        if self.expansion.intercept.shape != (self.n_columns,):
            raise ValueError("The coefficients and intercepts do not match the columns.")

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        return self.expansion.evaluate(X, thread_count(n_jobs))

    def read(self, X: Matrix, reader: Callable[[Array, Jobs], Array], n_jobs: Jobs) -> Array:
        """Let each thread read the scores that it has just computed, so threads start only once."""
        n_threads = thread_count(n_jobs)
        spans = self.expansion.parts(X, n_threads)
        if len(spans) <= 1:
            return reader(self.expansion.evaluate(X), n_jobs)

        def read_part(span: slice) -> Array:
            return reader(self.expansion.evaluate(X[span]), 1)

        with single_threaded_blas():
            return np.concatenate(map_on_threads(read_part, spans, n_threads))

    def take(self, columns: Array) -> Self:
        # Unused vectors stay: they fix the origin and the order of sums, and so the last digit.
        coef, intercept = self.expansion.coef[:, columns], self.expansion.intercept[columns]
        return replace(
            self,
            expansion=replace(self.expansion, coef=coef, intercept=intercept),
            n_iter=self.n_iter[columns],
            converged=self.converged[columns],
        )
