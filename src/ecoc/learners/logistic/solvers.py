"""The ways to lay out the rows, cut the columns into batches and fit a batch."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from ecoc._native.compiling import plain
from ecoc._typing import Array, Matrix
from ecoc.learners.logistic import lockstep, newton, truncated
from ecoc.learners.logistic.block import Block, DenseRows, SparseRows
from ecoc.learners.logistic.problem import Problem, Solution, suits_float32
from ecoc.learners.logistic.wide_rows import WideRows, dense_rows, sparse_rows, with_ones

#: The multiply-adds per iteration in one batch of exact Newton: enough to hide the cost of a call.
_BATCH_WORK = 4e6
#: From this many samples per feature on, a column is first fitted on a sample.
_LONG_COLUMN = 600
#: The values in the rows of one batch of truncated Newton, for the same reason.
_TRUNCATED_VALUES = 2**21
#: Rounding in float32 would hide a gain of a smaller share.
_LEAST_FLOAT32_TOL = 1e-5
#: The most samples and coefficients, over its columns, in a lockstep batch. Each takes ten floats.
_BATCH_VALUES = 2**21
#: A dense block of this many values stays in cache between its two products.
_BLOCK_VALUES = 2**18
#: Sparse rows are made dense only if they have few cells, or an eighth of them are filled.
_SMALL_TABLE = 2**22
#: Lockstep pays from this many columns on, if they use this share of the samples on average.
_DENSE_LOCKSTEP, _SPARSE_LOCKSTEP = (30, 0.6), (6, 0.25)
#: Up to this many rows, values, and values times columns, lockstep takes milliseconds longer than
#: truncated Newton, and spares a first fit many seconds of compiling.
_FEW_ROWS, _FEW_VALUES, _FEW_PRODUCTS = 999, 2**17, 2**21


class Solver(ABC):
    #: The point that the solver treats as the origin, so that an offset costs no precision.
    centre: Array

    @abstractmethod
    def __init__(self, X: Matrix, weights: Array) -> None: ...

    @abstractmethod
    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        """Cut the columns into runs that threads can fit independently."""

    @abstractmethod
    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        """Fill in these columns' part of the solution."""


def best_solver(X: Matrix, problem: Problem) -> type[Solver]:
    if _suits_exact_hessian(X, problem):
        return ExactSolver
    if _is_small(X, problem) or _suits_lockstep(X, problem):
        return SparseLockstepSolver if sparse.issparse(X) else DenseLockstepSolver
    return TruncatedSolver


def _is_small(X: Matrix, problem: Problem) -> bool:
    most_values = min(_FEW_VALUES, _FEW_PRODUCTS / problem.n_columns)
    return bool(X.shape[0] <= _FEW_ROWS and X.size + X.shape[1] <= most_values)


def _suits_lockstep(X: Matrix, problem: Problem) -> bool:
    least_columns, least_share = _SPARSE_LOCKSTEP if sparse.issparse(X) else _DENSE_LOCKSTEP
    share = problem.column_sizes.mean() / len(problem.order)
    return bool(problem.n_columns >= least_columns and share >= least_share)


def _suits_exact_hessian(X: Matrix, problem: Problem) -> bool:
    """Whether forming and factoring it is the cheaper way."""
    n_features, sizes = X.shape[1], problem.column_sizes
    if sparse.issparse(X) and X.shape[0] * n_features > max(_SMALL_TABLE, 8 * X.nnz):
        return False
    tall = n_features <= 80 and sizes.sum() >= n_features * len(sizes)
    return n_features <= 32 or tall or ExactSolver.work(problem, n_features).sum() <= _BATCH_WORK


class ExactSolver(Solver):
    def __init__(self, X: Matrix, weights: Array) -> None:
        X = X.toarray() if sparse.issparse(X) else X
        self.X, self.weights = plain(X), plain(weights)
        self.centre = _centre(self.X, self.weights)
        self.per_thread = threading.local()

    @staticmethod
    def work(problem: Problem, n_features: int) -> Array:
        return (problem.column_sizes + n_features) * (n_features + 8.0) ** 2

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        batch_numbers = np.cumsum(self.work(problem, self.X.shape[1])) // _BATCH_WORK
        return _runs(np.diff(batch_numbers), problem.n_columns)

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        longest = problem.column_sizes[columns].max(initial=0)
        signs = problem.signs(columns)
        coef = np.zeros((len(problem.Cs), len(signs), self.X.shape[1] + 1))
        # Long columns get near their answer on a sample of the rows, at a fraction of the cost.
        is_long = longest >= _LONG_COLUMN * (self.X.shape[1] + 8)
        for stage in (problem.thinned, problem) if is_long else (problem,):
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


class TruncatedSolver(Solver):
    """Wide columns one by one: first in float32 where that is safe, and always last in float64."""

    def __init__(self, X: Matrix, weights: Array) -> None:
        self.weights = plain(weights)
        if sparse.issparse(X):
            self.centre, self.exact, self.rough = np.zeros(X.shape[1]), sparse_rows(X), None
        else:
            self.centre = _centre(X, weights)
            self.exact, self.rough = dense_rows(X, self.centre)

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        row_length = len(self.exact.values) / len(self.weights)
        values = np.cumsum(problem.column_sizes * row_length + len(self.centre))
        return _runs(np.diff(values // _TRUNCATED_VALUES), problem.n_columns)

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        signs, longest = problem.signs(columns), problem.column_sizes[columns].max()
        coef = problem.first_guess(columns, len(self.centre) + 1)
        for c, C in enumerate(problem.Cs):
            gains = np.full(len(signs), np.inf)
            for rows in self._stages(problem, columns, 1 / C):
                truncated.fit_columns(
                    *(rows, self.weights, problem.order, problem.starts, signs),
                    *(1 / C, problem.tol, problem.max_iter, problem.stop),
                    *(coef, solution.n_iter[c, columns], solution.converged[c, columns], gains),
                    truncated.workspace(rows, longest, coef.shape[1]),
                )
            solution.coef[c, :, columns] = coef.T

    def _stages(self, problem: Problem, columns: slice, ridge: float) -> list[WideRows]:
        if self.rough is None or problem.tol < _LEAST_FLOAT32_TOL:
            return [self.exact]
        samples, _ = problem.samples(columns)
        # No sample's curvature exceeds a quarter of its weight.
        trace = np.sum(self.weights[samples] * self.exact.squares[samples]) / 4
        return [self.rough, self.exact] if suits_float32(trace, ridge) else [self.exact]


class DenseLockstepSolver(Solver):
    """Each block of rows meets all of a batch's columns in one product."""

    def __init__(self, X: Matrix, weights: Array) -> None:
        self.X, self.weights, self.centre = X, weights, _centre(X, weights)

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        return _even_batches(self.X, problem, n_threads)

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        blocks = list(self._blocks(*problem.samples(columns)))
        _follow_path(blocks, problem, columns, slice(None), solution)

    def _blocks(self, samples: Array, signs: Array) -> Iterator[Block]:
        longest = max(256, _BLOCK_VALUES // self.X.shape[1])
        for start in range(0, len(samples), longest):
            own = samples[start : start + longest]
            X = np.ones((len(own), self.X.shape[1] + 1))
            np.subtract(self.X[own], self.centre, out=X[:, :-1])
            yield Block.of(DenseRows(X), signs[start : start + longest], self.weights[own])


class SparseLockstepSolver(Solver):
    """A batch works on its own samples and on the features that they have."""

    def __init__(self, X: Matrix, weights: Array) -> None:
        self.X, self.weights, self.centre = with_ones(X), weights, np.zeros(X.shape[1])

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        return _even_batches(self.X, problem, n_threads)

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        samples, signs = problem.samples(columns)
        X, features = _without_empty_features(self.X[samples])
        block = Block.of(SparseRows(X), signs, self.weights[samples])
        _follow_path([block], problem, columns, features, solution)


def _centre(X: Array, weights: Array) -> Array:
    """Return the mean, kept among the bulk of each feature's values however far some stray."""
    sample = np.sort(X[:: len(X) // 128 + 1], axis=0)
    tenth = len(sample) // 10
    mean = np.einsum("i,ij->j", weights / weights.sum(), X)
    return np.clip(mean, sample[tenth], sample[-1 - tenth])


def _runs(changes: Array, length: int) -> list[slice]:
    """Cut ``range(length)`` after each place where `changes` is not zero."""
    return [slice(*ends) for ends in pairwise([0, *np.flatnonzero(changes) + 1, length])]


def _even_batches(X: Matrix, problem: Problem, n_threads: int) -> list[slice]:
    """Make batches as wide as memory allows, and equally many for each thread."""
    n_threads = 1 if _is_small(X, problem) else n_threads
    values = problem.column_sizes.sum() + problem.n_columns * min(X.shape[1], X.size)
    n_batches = n_threads * -(-values // (n_threads * _BATCH_VALUES))
    batch_numbers = np.arange(problem.n_columns) * n_batches // problem.n_columns
    return _runs(np.diff(batch_numbers), problem.n_columns)


def _without_empty_features(X: Matrix) -> tuple[Matrix, Array]:
    present = np.zeros(X.shape[1], dtype=bool)
    present[X.indices] = True
    features = np.flatnonzero(present)
    numbers = np.empty(X.shape[1], dtype=X.indices.dtype)
    numbers[features] = np.arange(len(features))
    shape = (X.shape[0], len(features))
    return sparse.csr_matrix((X.data, numbers.take(X.indices), X.indptr), shape=shape), features


def _follow_path(
    blocks: list[Block],
    problem: Problem,
    columns: slice,
    features: Array | slice,
    solution: Solution,
) -> None:
    coef = problem.first_guess(columns, blocks[0].rows.n_features)
    for c, C in enumerate(problem.Cs):
        outcome = lockstep.minimise(blocks, coef, C, problem)
        solution.n_iter[c, columns], solution.converged[c, columns] = outcome
        solution.coef[c, features, columns] = coef.T
