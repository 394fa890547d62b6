"""Newton's method with conjugate gradients, for rows of many features.

A batch of columns advances in lockstep, so each pass over the samples is a matrix product that
serves them all. Every array here has one row per column of the batch.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.learners.logistic.problem import (
    FLAT_ENOUGH,
    LEAST_OBJECTIVE,
    MOST_TRIALS,
    NEGLIGIBLE_GAIN,
    Problem,
)

#: Conjugate gradients stop when the squared residual has shrunk to this share, or after so many steps.
_FORCING = 0.01
_MOST_STEPS = 200
#: The preconditioner is the penalty plus this share of the loss's diagonal. The whole diagonal
#: would spread out the many equal eigenvalues that wide data leaves to the penalty.
_DIAGONAL_SHARE = 0.01
_TINY = np.finfo(float).tiny


@dataclass
class Block:
    """Samples that take part in the same columns."""

    #: Its last feature is 1, for the intercept.
    X: Matrix
    #: The batch's columns that use these samples.
    columns: Array
    #: Shape (columns, samples), as are the rest.
    signs: Array
    weights: Array
    scores: Array

    def project(self, vectors: Array) -> Array:
        """Return the samples' scores under the vectors of this block's columns."""
        own = vectors if len(vectors) == len(self.columns) else vectors[self.columns]
        return (
            np.ascontiguousarray((self.X @ own.T).T) if sparse.issparse(self.X) else own @ self.X.T
        )

    def gather(self, factors: Array, out: Array, *, squared: bool = False) -> None:
        """Add to each column's row of `out` the samples, or their squares, times its factors."""
        X = self.X
        if squared:
            X = X.power(2) if sparse.issparse(X) else X * X
        if len(out) == len(self.columns):
            out += factors @ X
        else:
            out[self.columns] += factors @ X

    def derivatives(self, scores: Array) -> tuple[Array, Array]:
        """Return each sample's weighted chance of the wrong side, and its loss's curvature."""
        chance = 1 / (1 + np.exp(np.clip(self.signs * scores, -64, 64)))
        miss = self.weights * chance
        return miss, miss * np.maximum(1 - chance, 1e-16)

    def keep(self, kept: Array) -> Self:
        """Return the block for the columns that the mask keeps."""
        own = kept[self.columns]
        columns = (np.cumsum(kept) - 1)[self.columns[own]]
        return type(self)(self.X, columns, self.signs[own], self.weights[own], self.scores[own])


def minimise(blocks: list[Block], coef: Array, C: float, problem: Problem) -> tuple[Array, Array]:
    """Improve `coef` in place; return each column's iterations, and whether it converged."""
    n_iter, converged = np.zeros(len(coef), dtype=int), np.zeros(len(coef), dtype=bool)
    ridge = np.append(np.full(coef.shape[1] - 1, 1 / C), 0)
    active, w, gain = np.arange(len(coef)), coef.copy(), np.full(len(coef), np.inf)
    total = np.zeros(len(coef))
    for block in blocks:
        block.scores = block.project(w)
        total[block.columns] += block.weights.sum(axis=1)
    for iteration in range(problem.max_iter + 1):
        descent, objective, curvatures = _survey(blocks, w, ridge)
        objective += LEAST_OBJECTIVE * total
        flat = np.abs(descent).max(axis=1) <= problem.tol * total
        done = (
            gain <= np.where(flat, max(problem.tol, NEGLIGIBLE_GAIN), NEGLIGIBLE_GAIN) * objective
        )
        coef[active], n_iter[active], converged[active] = w, iteration, done
        if done.all() or iteration == problem.max_iter or problem.stop[0]:
            break
        if done.any():
            going = ~done
            used = [(b, c) for b, c in zip(blocks, curvatures) if going[b.columns].any()]
            blocks, curvatures = (
                [b.keep(going) for b, _ in used],
                [c[going[b.columns]] for b, c in used],
            )
            active, w, descent, total = active[going], w[going], descent[going], total[going]
        step = _newton_step(blocks, curvatures, ridge, descent, problem.stop)
        gain = _dots(descent, step)
        if not np.isfinite(gain).all():
            break
        w += _line_search(blocks, w, step, ridge, gain)[:, None] * step
    return n_iter, converged


def _dots(U: Array, V: Array) -> Array:
    return np.einsum("ij,ij->i", U, V)


def _survey(blocks: list[Block], w: Array, ridge: Array) -> tuple[Array, Array, list[Array]]:
    """Return minus the gradient, a lower bound on the objective, and the samples' curvatures."""
    descent = -ridge * w
    objective = -_dots(descent, w) / 2
    curvatures = []
    for block in blocks:
        miss, curvature = block.derivatives(block.scores)
        block.gather(miss * block.signs, descent)
        objective[block.columns] += miss.sum(axis=1)
        curvatures.append(curvature)
    return descent, objective, curvatures


def _newton_step(
    blocks: list[Block], curvatures: list[Array], ridge: Array, descent: Array, stop: Array
) -> Array:
    """Solve ``hessian @ step = descent`` roughly, by preconditioned conjugate gradients."""
    diagonal = np.zeros_like(descent)
    for block, curvature in zip(blocks, curvatures, strict=True):
        block.gather(curvature, diagonal, squared=True)
    inverse = 1 / (ridge + _DIAGONAL_SHARE * diagonal + _TINY)
    step, residual = np.zeros_like(descent), descent.copy()
    direction = inverse * residual
    size = _dots(residual, direction)
    target = _FORCING * size
    for _ in range(_MOST_STEPS):
        product = ridge * direction
        for block, curvature in zip(blocks, curvatures, strict=True):
            block.gather(curvature * block.project(direction), product)
        length = (size / (_dots(direction, product) + _TINY))[:, None]
        step += length * direction
        product *= length
        residual -= product
        guess = np.multiply(inverse, residual, out=product)
        size, previous = _dots(residual, guess), size
        if stop[0] or not (size > target).any():
            break
        direction *= (size / (previous + _TINY))[:, None]
        direction += guess
    return step


def _line_search(blocks: list[Block], w: Array, step: Array, ridge: Array, gain: Array) -> Array:
    """Move the scores to near the lowest point along each step, and return how far that was."""
    shifts = [block.project(step) for block in blocks]
    pull = ridge * step
    ridge_slope, ridge_bend = _dots(w, pull), _dots(step, pull)
    length, low, high = np.ones(len(w)), np.zeros(len(w)), np.full(len(w), np.inf)
    for _ in range(MOST_TRIALS):
        slope, bend = ridge_slope + length * ridge_bend, ridge_bend + _TINY
        for block, shift in zip(blocks, shifts, strict=True):
            miss, curvature = block.derivatives(block.scores + length[block.columns, None] * shift)
            slope[block.columns] -= _dots(miss * block.signs, shift)
            bend[block.columns] += _dots(curvature * shift, shift)
        steep = np.abs(slope) > FLAT_ENOUGH * gain
        if not steep.any():
            break
        low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
        trial = length - slope / bend
        bracketed = high < np.inf
        sound = (low < trial) & (trial < np.where(bracketed, high, 4 * low))
        trial = np.where(sound, trial, np.where(bracketed, (low + high) / 2, 4 * low))
        length = np.where(steep, trial, length)
    for block, shift in zip(blocks, shifts, strict=True):
        block.scores += length[block.columns, None] * shift
    return length
