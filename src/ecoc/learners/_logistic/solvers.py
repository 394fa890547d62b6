"""For each solver: laying out the samples, cutting the columns into batches, fitting a batch."""

import threading
from abc import ABC, abstractmethod
from itertools import pairwise

import numpy as np

from ecoc._native.compiling import plain
from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.learners._logistic import newton, newton_cg
from ecoc.learners._logistic.problem import CoefficientPath, LogisticProblem
from ecoc.learners._logistic.wide_samples import WideSamples, dense_samples, sparse_samples

#: The multiply-adds per iteration in one batch of exact Newton: enough to hide the cost of a call.
_BATCH_WORK = 4e6
#: From this many samples per feature on, a column is first fitted on a subsample.
_LONG_COLUMN = 600
#: The values in the samples of one batch of Newton-CG, for the same reason.
_BATCH_VALUES = 2**21
#: Under this `tol`, rounding in float32 would hide a step's progress.
_MIN_FLOAT32_TOL = 1e-5
#: The greatest condition number of a Hessian that float32 can work with.
_MAX_FLOAT32_CONDITION = 1e7
#: A sparse X is made dense only if it has few cells, or an eighth of them are filled.
_FEW_CELLS = 2**22


class LogisticSolver(ABC):
    #: The point that the solver treats as the origin, so that an offset costs no precision.
    centre: Array

    @abstractmethod
    def __init__(self, X: Matrix, weights: Array) -> None: ...

    @abstractmethod
    def batches(self, problem: LogisticProblem, n_threads: int) -> list[slice]:
        """Cut the columns into runs that threads can fit independently."""

    @abstractmethod
    def solve(self, problem: LogisticProblem, columns: slice, solution: CoefficientPath) -> None:
        """Fill in these columns' part of the solution."""


def best_solver(X: Matrix, problem: LogisticProblem) -> type[LogisticSolver]:
    """Use the exact Hessian where forming and factoring it is the cheaper way."""
    n_features, sizes = X.shape[1], problem.column_sizes
    if is_sparse(X) and X.shape[0] * n_features > max(_FEW_CELLS, 8 * X.nnz):
        return NewtonCGSolver
    tall = n_features <= 80 and sizes.sum() >= n_features * len(sizes)
    small = n_features <= 32 or NewtonSolver.work(problem, n_features).sum() <= _BATCH_WORK
    return NewtonSolver if tall or small else NewtonCGSolver


class NewtonSolver(LogisticSolver):
    def __init__(self, X: Matrix, weights: Array) -> None:
        X = as_dense(X)
        self.X, self.weights = plain(X), plain(weights)
        self.centre = _centre(self.X, self.weights)
        self.per_thread = threading.local()

    @staticmethod
    def work(problem: LogisticProblem, n_features: int) -> Array:
        return (problem.column_sizes + n_features) * (n_features + 8.0) ** 2

    def batches(self, problem: LogisticProblem, n_threads: int) -> list[slice]:
        batch_numbers = np.cumsum(self.work(problem, self.X.shape[1])) // _BATCH_WORK
        return _runs(np.diff(batch_numbers), problem.n_columns)

    def solve(self, problem: LogisticProblem, columns: slice, solution: CoefficientPath) -> None:
        longest = problem.column_sizes[columns].max(initial=0)
        signs = problem.signs(columns)
        coef = np.zeros((len(problem.Cs), len(signs), self.X.shape[1] + 1))
        # Long columns get near their answer on a subsample, at a fraction of the cost.
        is_long = longest >= _LONG_COLUMN * (self.X.shape[1] + 8)
        for stage in (problem.subsampled, problem) if is_long else (problem,):
            newton.fit_columns(
                *(self.X, self.centre, self.weights),
                *(stage.order, stage.starts, signs),
                *(stage.Cs, stage.tol, stage.max_iter, stage.stop),
                *(int(columns.start), coef, solution.n_iter, solution.converged),
                *self._workspace(longest),
            )
        solution.coef[:, :, columns] = coef.swapaxes(1, 2)

    def _workspace(self, n_samples: int) -> tuple[Array, ...]:
        """Keep it between a thread's batches: first touching memory costs as much as filling it."""
        held = vars(self.per_thread)
        if held.get("n_samples", -1) < n_samples:
            held.clear()
            held.update(n_samples=n_samples, arrays=newton.workspace(n_samples, self.X.shape[1]))
        return tuple(held["arrays"])


class NewtonCGSolver(LogisticSolver):
    """Wide columns one by one: first in float32 where that is safe, and always last in float64."""

    def __init__(self, X: Matrix, weights: Array) -> None:
        self.weights = plain(weights)
        if is_sparse(X):
            self.centre = np.zeros(X.shape[1])
            self.samples64, self.samples32 = sparse_samples(X), None
        else:
            self.centre = _centre(X, weights)
            self.samples64, self.samples32 = dense_samples(X, self.centre)

    def batches(self, problem: LogisticProblem, n_threads: int) -> list[slice]:
        sample_length = len(self.samples64.values) / len(self.weights)
        values = np.cumsum(problem.column_sizes * sample_length + len(self.centre))
        return _runs(np.diff(values // _BATCH_VALUES), problem.n_columns)

    def solve(self, problem: LogisticProblem, columns: slice, solution: CoefficientPath) -> None:
        signs, longest = problem.signs(columns), problem.column_sizes[columns].max()
        coef = problem.first_guess(columns, len(self.centre) + 1)
        for c, C in enumerate(problem.Cs):
            n_iter, converged = solution.n_iter[c, columns], solution.converged[c, columns]
            decrements = np.full(len(signs), np.inf)
            for samples in self._stages(problem, columns, 1 / C):
                newton_cg.fit_columns(
                    *(samples, self.weights, problem.order, problem.starts, signs),
                    *(1 / C, problem.tol, problem.max_iter, problem.stop),
                    *(coef, n_iter, converged, decrements),
                    newton_cg.workspace(samples, longest, coef.shape[1]),
                )
            solution.coef[c, :, columns] = coef.T

    def _stages(self, problem: LogisticProblem, columns: slice, ridge: float) -> list[WideSamples]:
        if self.samples32 is None or problem.tol < _MIN_FLOAT32_TOL:
            return [self.samples64]
        samples = problem.samples(columns)
        # No sample's curvature exceeds a quarter of its weight.
        trace = np.sum(self.weights[samples] * self.samples64.squared_norms[samples]) / 4
        well_conditioned = trace <= _MAX_FLOAT32_CONDITION * ridge and 1e-9 < ridge < 1e9
        return [self.samples32, self.samples64] if well_conditioned else [self.samples64]


def _centre(X: Array, weights: Array) -> Array:
    """Return the mean, kept among the bulk of each feature's values however far some stray."""
    some = np.sort(X[:: len(X) // 128 + 1], axis=0)
    tenth = len(some) // 10
    mean = np.einsum("i,ij->j", weights / weights.sum(), X)
    return np.clip(mean, some[tenth], some[-1 - tenth])


def _runs(changes: Array, length: int) -> list[slice]:
    """Cut ``range(length)`` after each place where `changes` is not zero."""
    return [slice(*ends) for ends in pairwise([0, *np.flatnonzero(changes) + 1, length])]
