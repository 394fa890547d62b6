"""Lay out dense or sparse rows of many features in blocks, and fit batches of columns on them."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.learners.logistic.lockstep import Block, minimise
from ecoc.learners.logistic.problem import Problem, Solution

#: The most values, over a batch's columns, of their samples and coefficients. Ten or so are kept.
_BATCH_VALUES = 2**21
#: A dense block of this many values stays in cache between its two products.
_BLOCK_VALUES = 2**18


class DenseSolver:
    def __init__(self, X: Array, weights: Array) -> None:
        self.X, self.weights = X, weights
        self.centre = np.einsum("i,ij->j", weights, X) / weights.sum()

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        values = problem.column_sizes().sum() + problem.n_columns * self.X.shape[1]
        return _even_batches(problem, n_threads * -(-values // (n_threads * _BATCH_VALUES)))

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        signs = problem.matrix[:, columns]
        used = signs != 0
        rows = np.repeat(np.arange(len(signs)), np.diff(problem.starts))
        changes = np.flatnonzero((used[1:] != used[:-1]).any(axis=1)) + 1
        longest = max(256, _BLOCK_VALUES // self.X.shape[1])
        blocks = []
        for first, end in pairwise([0, *changes, len(signs)]):
            own = np.flatnonzero(used[first])
            for start in (
                range(problem.starts[first], problem.starts[end], longest) if len(own) else ()
            ):
                part = slice(start, min(start + longest, problem.starts[end]))
                samples = problem.order[part]
                X = np.ones((len(samples), self.X.shape[1] + 1))
                np.subtract(self.X[samples], self.centre, out=X[:, :-1])
                blocks.append(_block(X, own, signs[:, own][rows[part]], self.weights[samples]))
        _follow_path(blocks, problem, columns, slice(None), solution)

    def restore(self, coef: Array) -> tuple[Array, Array]:
        slopes = np.ascontiguousarray(coef[:, :-1].T)
        return slopes, coef[:, -1] - self.centre @ slopes


class SparseSolver:
    def __init__(self, X: Matrix, weights: Array) -> None:
        self.X = sparse.hstack([X, sparse.csr_matrix(np.ones((X.shape[0], 1)))], "csr", np.float64)
        self.weights = weights

    def batches(self, problem: Problem, n_threads: int) -> list[slice]:
        if problem.column_sizes().mean() < len(problem.order) / 4:
            return _even_batches(problem, problem.n_columns)
        return _even_batches(problem, max(n_threads, problem.n_columns // 16))

    def solve(self, problem: Problem, columns: slice, solution: Solution) -> None:
        signs = problem.matrix[:, columns]
        rows = np.flatnonzero(signs.any(axis=1))
        samples = np.concatenate(
            [problem.order[problem.starts[k] : problem.starts[k + 1]] for k in rows]
        )
        X = self.X[samples]
        present = np.bincount(X.indices, minlength=X.shape[1]) > 0
        features = np.flatnonzero(present)
        indices = (np.cumsum(present, dtype=X.indices.dtype) - 1)[X.indices]
        X = sparse.csr_matrix((X.data, indices, X.indptr), shape=(len(samples), len(features)))
        signs = np.repeat(signs[rows], np.diff(problem.starts)[rows], axis=0)
        block = _block(X, np.arange(signs.shape[1]), signs, self.weights[samples])
        _follow_path([block], problem, columns, features, solution)

    def restore(self, coef: Array) -> tuple[Array, Array]:
        return np.ascontiguousarray(coef[:, :-1].T), coef[:, -1].copy()


def _even_batches(problem: Problem, n_batches: int) -> list[slice]:
    cuts = np.unique(np.linspace(0, problem.n_columns, n_batches + 1).astype(int))
    return [slice(*ends) for ends in pairwise(cuts)]


def _block(X: Matrix, columns: Array, signs: Array, weights: Array) -> Block:
    signs = np.ascontiguousarray(signs.T, dtype=np.float64)
    return Block(X, columns, signs, weights * np.abs(signs), np.zeros_like(signs))


def _follow_path(
    blocks: list[Block],
    problem: Problem,
    columns: slice,
    features: Array | slice,
    solution: Solution,
) -> None:
    coef = np.zeros((columns.stop - columns.start, blocks[0].X.shape[1]))
    for c, C in enumerate(problem.Cs):
        with np.errstate(all="ignore"):  # Overflow ends the fit, which is reported as unconverged.
            outcome = minimise(blocks, coef, C, problem)
        solution.n_iter[c, columns], solution.converged[c, columns] = outcome
        solution.coef[c, columns][:, features] = coef
