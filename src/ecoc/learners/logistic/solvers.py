"""Three ways to lay out the rows, cut the columns into batches and fit a batch."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.learners.logistic import lockstep, newton
from ecoc.learners.logistic.block import Block, DenseRows, SparseRows
from ecoc.learners.logistic.problem import Problem, Solution

#: The multiply-adds per iteration in one batch of exact Newton: enough to hide the cost of a call.
_BATCH_WORK = 4e6
#: From this many samples per feature on, a column is first fitted on a sample.
_LONG_COLUMN = 600
#: The most samples and coefficients, over its columns, in a lockstep batch. Each takes ten floats.
_BATCH_VALUES = 2**21
#: A dense block of this many values stays in cache between its two products.
_BLOCK_VALUES = 2**18
#: Sparse rows are made dense only if they have few cells, or an eighth of them are filled.
_SMALL_TABLE = 2**22
#: Sparse columns with fewer stored values than this go several to a batch.
_TINY_SPARSE_COLUMN = 8000
_TINY_SPARSE_BATCH = 8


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
    """Choose the exact Hessian where forming and factoring it is the cheaper way."""
    n_features, sizes = X.shape[1], problem.column_sizes
    if sparse.issparse(X) and X.shape[0] * n_features > max(_SMALL_TABLE, 8 * X.nnz):
        return SparseSolver
    tall = n_features <= 80 and sizes.sum() >= n_features * len(sizes)
    if n_features <= 32 or tall or ExactSolver.work(problem, n_features).sum() <= _BATCH_WORK:
        return ExactSolver
    return SparseSolver if sparse.issparse(X) else DenseSolver


class ExactSolver(Solver):
    def __init__(self, X: Matrix, weights: Array) -> None:
        X = X.toarray() if sparse.issparse(X) else X
        # One type of array means one compilation, and read-only arrays count as another type.
        self.X, self.weights = (np.require(part, np.float64, ["C", "W"]) for part in (X, weights))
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
        signs = np.array(problem.matrix[:, columns].T, dtype=np.int8, order="C")
        # Long columns get near their answer on a sample of the rows, at a fraction of the cost.
        is_long = longest >= _LONG_COLUMN * (self.X.shape[1] + 8)
        for stage in (problem.thinned, problem) if is_long else (problem,):
            newton.fit_columns(
                *(self.X, self.centre, self.weights),
                *(stage.order, stage.starts, signs),
                *(stage.Cs, stage.tol, stage.max_iter, stage.stop),
                *(int(columns.start), solution.coef, solution.n_iter, solution.converged),
                *self._workspace(longest),
            )

    def _workspace(self, n_samples: int) -> tuple[Array, ...]:
        """Keep it between a thread's batches: first touching memory costs as much as filling it."""
        held = vars(self.per_thread)
        if held.get("n_samples", -1) < n_samples:
            held.clear()
            held.update(n_samples=n_samples, arrays=newton.workspace(n_samples, self.X.shape[1]))
        return tuple(held["arrays"])


class DenseSolver(Solver):
    """Each class's rows meet all of that class's columns in one product, whatever the code."""

    def __init__(self, X: Matrix, weights: Array) -> None:
        self.X, self.weights, self.centre = X, weights, _centre(X, weights)

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        return _even_batches(problem, self.X.shape[1], n_threads)

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        blocks = list(self._blocks(problem, columns))
        _follow_path(blocks, problem, columns, slice(None), solution)

    def _blocks(self, problem: Problem, columns: slice) -> Iterator[Block]:
        signs = problem.matrix[:, columns]
        used = signs != 0
        code_rows = np.repeat(np.arange(len(signs)), np.diff(problem.starts))
        longest = max(256, _BLOCK_VALUES // self.X.shape[1])
        for run in _runs((used[1:] != used[:-1]).any(axis=1), len(signs)):
            own = np.flatnonzero(used[run.start])
            first, end = problem.starts[run.start], problem.starts[run.stop]
            for start in range(first, end if len(own) else first, longest):
                part = slice(start, min(start + longest, end))
                samples = problem.order[part]
                X = np.ones((len(samples), self.X.shape[1] + 1))
                np.subtract(self.X[samples], self.centre, out=X[:, :-1])
                own_signs = signs[np.ix_(code_rows[part], own)]
                yield Block.of(DenseRows(X), own, own_signs, self.weights[samples])


class SparseSolver(Solver):
    """A batch works on its own samples and on the features that they have."""

    def __init__(self, X: Matrix, weights: Array) -> None:
        self.X = sparse.hstack([X, sparse.csr_matrix(np.ones((X.shape[0], 1)))], "csr", np.float64)
        self.weights, self.centre = weights, np.zeros(X.shape[1])

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        if problem.column_sizes.mean() >= len(problem.order) / 4:
            return _even_batches(problem, min(self.X.shape[1], self.X.nnz), n_threads)
        # Such columns share few samples, so only tiny ones are batched, to hide the cost of calls.
        values = problem.column_sizes.mean() * self.X.nnz / self.X.shape[0]
        width = _TINY_SPARSE_BATCH if values < _TINY_SPARSE_COLUMN else 1
        return _runs(np.diff(np.arange(problem.n_columns) // width), problem.n_columns)

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        signs, counts = problem.matrix[:, columns], np.diff(problem.starts)
        used = signs.any(axis=1)
        samples = problem.order[np.repeat(used, counts)]
        X, features = _without_empty_features(self.X[samples])
        signs = np.repeat(signs[used], counts[used], axis=0)
        block = Block.of(SparseRows(X), np.arange(signs.shape[1]), signs, self.weights[samples])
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


def _even_batches(problem: Problem, n_features: int, n_threads: int) -> list[slice]:
    """Make batches as wide as memory allows, and equally many for each thread."""
    values = problem.column_sizes.sum() + problem.n_columns * n_features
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
    coef = np.zeros((columns.stop - columns.start, blocks[0].rows.n_features))
    for c, C in enumerate(problem.Cs):
        outcome = lockstep.minimise(blocks, coef, C, problem)
        solution.n_iter[c, columns], solution.converged[c, columns] = outcome
        solution.coef[c, columns][:, features] = coef
