"""Columns that are sums of kernel values over one shared set of support vectors."""

from dataclasses import dataclass, replace
from typing import Self

from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners._base import ColumnModel
from ecoc.solver import Expansion


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelColumns(ColumnModel):
    expansion: Expansion

    def __post_init__(self) -> None:
        if self.expansion.intercept.shape != (self.n_columns,):
            raise ValueError("The coefficients and intercepts do not match the columns.")

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        return self.expansion.evaluate(X, n_jobs)

    def take(self, columns: Array) -> Self:
        # Unused vectors stay: they fix the origin and the order of sums, and so the last digit.
        coef, intercept = self.expansion.coef[:, columns], self.expansion.intercept[columns]
        return replace(
            self,
            expansion=replace(self.expansion, coef=coef, intercept=intercept),
            n_iter=self.n_iter[columns],
            converged=self.converged[columns],
        )
