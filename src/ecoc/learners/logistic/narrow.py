"""Fit columns one by one with the compiled Newton solver."""

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.learners.logistic import newton
from ecoc.learners.logistic.problem import Problem, Solution

#: The multiply-adds per iteration in one batch of columns: enough to hide the cost of a call.
_BATCH_WORK = 4e6


class NarrowSolver:
    def __init__(self, X: Matrix, weights: Array) -> None:
        X = X.toarray() if sparse.issparse(X) else X
        # One type of array means one compilation; read-only arrays count as another type.
        self.X, self.weights = (np.require(part, np.float64, "CW") for part in (X, weights))
        self.centre = np.einsum("i,ij->j", self.weights, self.X) / self.weights.sum()

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        size = self.X.shape[1] + 8
        work = np.cumsum((problem.column_sizes() + size) * float(size**2))
        cuts = np.flatnonzero(np.diff(work // _BATCH_WORK)) + 1
        return list(map(slice, [0, *cuts], [*cuts, problem.n_columns]))

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        signs = np.array(problem.matrix[:, columns].T, dtype=np.int8, order="C")
        longest = int(((signs != 0) @ np.diff(problem.starts)).max(initial=0))
        newton.fit_columns(
            *(self.X, self.centre, self.weights),
            *(problem.order, problem.starts, signs),
            *(problem.Cs, problem.tol, problem.max_iter, problem.stop),
            *(int(columns.start), solution.coef, solution.n_iter, solution.converged),
            *newton.workspace(longest, self.X.shape[1]),
        )

    def restore(self, coef: Array) -> tuple[Array, Array]:
        """Turn one C's solution into coefficients and intercepts for the original features."""
        slopes = np.ascontiguousarray(coef[:, :-1].T)
        return slopes, coef[:, -1] - self.centre @ slopes
