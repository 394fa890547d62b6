"""Newton's method with conjugate gradients, for many columns over the same wide rows.

A batch of columns advances in lockstep, so each pass over the samples is a matrix product that
serves them all. Every array here has one row per column of the batch.
"""

import numpy as np

from ecoc._typing import Array
from ecoc.learners.logistic.block import Block, Hessian
from ecoc.learners.logistic.problem import (
    DIAGONAL_SHARE,
    FLAT_ENOUGH,
    FORCING,
    LEAST_OBJECTIVE,
    MOST_STEPS,
    MOST_TRIALS,
    NEGLIGIBLE_GAIN,
    TINY,
    Problem,
    suits_float32,
)


def minimise(blocks: list[Block], coef: Array, C: float, problem: Problem) -> tuple[Array, Array]:
    """Improve `coef` in place; return each column's iterations, and whether it converged."""
    n_iter, converged = np.zeros(len(coef), dtype=int), np.zeros(len(coef), dtype=bool)
    ridge = np.append(np.full(coef.shape[1] - 1, 1 / C), 0)
    active, w = np.arange(len(coef)), coef.copy()
    gain = last_gain = np.full(len(coef), np.inf)
    total = np.sum([block.weights.sum(axis=1) for block in blocks], axis=0)
    for block in blocks if coef.any() else ():
        block.move(block.signs * block.rows.project(w) - block.margins)
    for iteration in range(problem.max_iter + 1):
        descent, objective = _survey(blocks, w, ridge)
        flat = np.abs(descent).max(axis=1) <= problem.tol * total
        objective += LEAST_OBJECTIVE * total
        done = flat & (gain <= problem.tol * objective)
        done |= (last_gain / 2 <= gain) & (gain <= NEGLIGIBLE_GAIN * objective)
        coef[active], n_iter[active], converged[active] = w, iteration, done
        if done.all() or iteration == problem.max_iter or problem.stop[0]:
            break
        if done.any():
            blocks = [block.keep(~done) for block in blocks]
            active, w, descent, total, gain = (v[~done] for v in (active, w, descent, total, gain))
        step = _newton_step(blocks, ridge, descent, problem.stop)
        gain, last_gain = np.abs(_dots(descent, step)), gain
        if not np.isfinite(gain).all():
            break
        w += _line_search(blocks, w, step, ridge, gain)[:, None] * step
    return n_iter, converged


def _dots(U: Array, V: Array) -> Array:
    return np.einsum("ij,ij->i", U, V)


def _survey(blocks: list[Block], w: Array, ridge: Array) -> tuple[Array, Array]:
    """Return minus the gradient, and a lower bound on the objective."""
    descent = -ridge * w
    objective = _dots(descent, w) / -2
    for block in blocks:
        descent += block.rows.combine(block.miss * block.signs)
        objective += block.miss.sum(axis=1)
    return descent, objective


def _newton_step(blocks: list[Block], ridge: Array, descent: Array, stop: Array) -> Array:
    """Solve ``hessian @ step = descent`` roughly, scaled to stay in range in either precision."""
    diagonal = np.zeros_like(descent)
    # Taking a block's curvature as even saves a pass, and serves unless some values are huge.
    for block in blocks:
        diagonal += np.outer(block.curvature.mean(axis=1), block.rows.feature_squares)
    if not suits_float32(diagonal.sum(axis=1).max(), ridge[0]):
        diagonal.fill(0)
        for block in blocks:
            diagonal += block.rows.combine_squares(block.curvature)
    if not np.isfinite(diagonal).all():
        return diagonal
    # Gradients are always float64, so the answer is as exact.
    precision = np.float32 if suits_float32(diagonal.sum(axis=1).max(), ridge[0]) else np.float64
    inverse = 1 / (ridge + DIAGONAL_SHARE * diagonal + TINY)
    norm = np.sqrt(_dots(descent, inverse * descent))[:, None] + TINY
    return norm * _conjugate_gradients(
        [block.hessian(precision, ridge[0]) for block in blocks],
        *(part.astype(precision, copy=False) for part in (ridge, inverse, descent / norm)),
        stop=stop,
    )


def _conjugate_gradients(
    terms: list[Hessian], ridge: Array, inverse: Array, residual: Array, *, stop: Array
) -> Array:
    step, direction = np.zeros_like(residual), inverse * residual
    size = _dots(residual, direction)
    for _ in range(MOST_STEPS):
        # A column that is ahead waits, which saves work and keeps it out of rounding error.
        product, live = ridge * direction, size > FORCING / 10
        for add_product in terms:
            add_product(live, direction, product)
        length = (live * size / (_dots(direction, product) + TINY))[:, None]
        product *= length
        residual -= product
        step += np.multiply(length, direction, out=product)
        guess = np.multiply(inverse, residual, out=product)
        size, previous = _dots(residual, guess), size
        if stop[0] or not (size > FORCING).any():
            break
        direction *= (size / (previous + TINY))[:, None]
        direction += guess
    return step


def _line_search(blocks: list[Block], w: Array, step: Array, ridge: Array, gain: Array) -> Array:
    """Move the margins to near the lowest point along each step, and return how far that was."""
    shifts = [block.signs * block.rows.project(step) for block in blocks]
    pull = ridge * step
    ridge_slope, ridge_bend = _dots(w, pull), _dots(step, pull)
    length, low = np.zeros((2, len(w)))
    trial, high = np.ones(len(w)), np.full(len(w), np.inf)
    for _ in range(MOST_TRIALS):
        distance, length = trial - length, trial
        slope, bend = ridge_slope + length * ridge_bend, ridge_bend + TINY
        for block, shift in zip(blocks, shifts, strict=True):
            block.move(distance[:, None] * shift)
            slope -= _dots(block.miss, shift)
            bend += _dots(block.curvature * shift, shift)
        steep = np.abs(slope) > FLAT_ENOUGH * gain
        if not steep.any():
            break
        low, high = np.where(slope < 0, length, low), np.where(slope < 0, high, length)
        trial, bracketed = length - slope / bend, high < np.inf
        sound = (low < trial) & (trial < np.where(bracketed, high, 4 * low))
        fallback = np.where(bracketed, (low + high) / 2, 4 * low)
        trial = np.where(steep, np.where(sound, trial, fallback), length)
    return length
