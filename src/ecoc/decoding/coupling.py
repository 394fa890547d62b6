"""Decoders that look for the class probabilities which best explain the columns' probabilities.

Both sweep over the rows of the code book and move one probability at a time, so a sweep costs one
step per non-zero entry. They start from the product of the columns' probabilities, which is
already the answer for a tree.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from ecoc._compile import compiled_loop, compiled_step
from ecoc._typing import Array
from ecoc.decoding.base import Decoder
from ecoc.decoding.likelihood import Likelihood, opposite
from ecoc.decoding.shapes import is_tree

_LARGEST_LOG_ODDS = 20.0
_LEAST_PROBABILITY = 1e-14
_TOLERANCE = 1e-8
_MOST_SWEEPS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class _Coupling(Decoder):
    probabilistic = True

    def _losses(self, scores: Array) -> Array:
        if self._is_tree:
            return self._product.losses(self.scale * scores)
        odds = (self.scale * scores).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        posteriors = softmax(-self._product.losses(odds), axis=1)
        ratios = np.exp(np.ascontiguousarray(odds))
        beliefs = np.hstack([ratios / (1 + ratios), 1 / (1 + ratios)])
        self._improve(posteriors, beliefs)
        losses: Array = -np.log(posteriors.clip(_LEAST_PROBABILITY))
        return losses

    @cached_property
    def _product(self) -> Decoder:
        return Likelihood(code_book=self.code_book)

    @cached_property
    def _is_tree(self) -> bool:
        return is_tree(self.code_book)

    @abstractmethod
    def _improve(self, posteriors: Array, beliefs: Array) -> None:
        """Optimise in place, given the probability of each side of each column."""


class KullbackLeibler(_Coupling):
    """Minimise the summed divergence between each column's probability r and P / (P + N).

    P and N are the probabilities of the column's +1 and -1 rows.
    """

    def _improve(self, posteriors: Array, beliefs: Array) -> None:
        _minimise_divergence(posteriors, beliefs, *self._sums.entries, np.empty(beliefs.shape[1]))


class LeastSquares(_Coupling):
    """Minimise the sum over the columns of ((1 - r) P - r N) squared, on the simplex."""

    def _improve(self, posteriors: Array, beliefs: Array) -> None:
        starts, sides = self._sums.entries
        n_columns = self.code_book.shape[1]
        scratch = np.empty(n_columns + len(sides))
        _minimise_squares(posteriors, beliefs, starts, sides, sides % np.uint32(n_columns), scratch)


@compiled_loop
def _minimise_divergence(
    posteriors: Array, beliefs: Array, starts: Array, sides: Array, masses: Array
) -> None:
    for sample in range(len(posteriors)):
        p = posteriors[sample]
        for _ in range(_MOST_SWEEPS):
            _weigh_sides(p, starts, sides, masses)
            change = 0.0
            for row in range(len(p)):
                own = sides[starts[row] : starts[row + 1]]
                step = _divergence_step(p[row], own, beliefs[sample], masses)
                change = max(change, _move(p, row, step, own, masses))
            if change < _TOLERANCE:
                break
        _weigh_sides(p, starts, sides, masses)


@compiled_step
def _divergence_step(p: float, own: Array, belief: Array, masses: Array) -> float:
    """Return the step at which the slope's two parts, which pull p up and down, would balance.

    The upward part is taken to fall as 1 / (mass of p's sides). For pairs this is the fast
    Bradley-Terry update, and where p is a small part of its sides it is close to Newton's.
    """
    up = down = decline = 0.0
    for side in own:
        other = opposite(side, masses)
        lightness, share = 1 / max(masses[side], p), 1 / (masses[side] + masses[other])
        pull = belief[side] * max(masses[other], _LEAST_PROBABILITY) * lightness * share
        up += pull
        decline += pull * lightness
        down += belief[other] * share
    return (up / down - 1) * up / decline


@compiled_step
def _weigh_sides(p: Array, starts: Array, sides: Array, masses: Array) -> None:
    """Make p sum to 1, and add up the probability on each side of each column."""
    total = 0.0
    for value in p:
        total += value
    for side in range(len(masses)):
        masses[side] = 0.0
    for row in range(len(p)):
        p[row] = max(p[row] / total, _LEAST_PROBABILITY)
        for entry in range(starts[row], starts[row + 1]):
            masses[sides[entry]] += p[row]


@compiled_step
def _move(p: Array, row: int, step: float, own: Array, masses: Array) -> float:
    """Take the step, as far as p stays positive, and return its size in Hellinger's measure."""
    step = max(step, _LEAST_PROBABILITY - p[row])
    size: float = abs(step) / np.sqrt(p[row] + abs(step))
    p[row] = max(p[row] + step, _LEAST_PROBABILITY)
    for side in own:
        masses[side] += step
    return size


@compiled_loop
def _minimise_squares(
    posteriors: Array, beliefs: Array, starts: Array, sides: Array, columns: Array, scratch: Array
) -> None:
    """Keep each column's residual (1 - r) P - r N, to which an entry adds its slope times p."""
    n_columns = beliefs.shape[1] // 2
    residuals, slopes = scratch[:n_columns], scratch[n_columns:]
    for sample in range(len(posteriors)):
        p, belief = posteriors[sample], beliefs[sample]
        for column in range(n_columns):
            residuals[column] = 0.0
        for row in range(len(p)):
            for entry in range(starts[row], starts[row + 1]):
                side = sides[entry]
                slopes[entry] = belief[opposite(side, belief)] * (1 if side < n_columns else -1)
                residuals[columns[entry]] += slopes[entry] * p[row]
        for _ in range(_MOST_SWEEPS):
            if _sweep_squares(p, residuals, slopes, starts, columns) < _TOLERANCE:
                break


@compiled_step
def _sweep_squares(
    p: Array, residuals: Array, slopes: Array, starts: Array, columns: Array
) -> float:
    # At the optimum, the objective is also the multiplier of the constraint sum(p) = 1.
    objective, total, change = 0.0, 1.0, 0.0
    for residual in residuals:
        objective += residual * residual
    for row in range(len(p)):
        slope = curvature = 0.0
        for entry in range(starts[row], starts[row + 1]):
            slope += slopes[entry] * residuals[columns[entry]]
            curvature += slopes[entry] * slopes[entry]
        step = max((objective / total - slope) / curvature, -p[row])
        for entry in range(starts[row], starts[row + 1]):
            residuals[columns[entry]] += slopes[entry] * step
        objective += step * (2 * slope + step * curvature)
        total += step
        change = max(change, abs(step))
        p[row] += step
    _scale(p, 1 / total)
    _scale(residuals, 1 / total)
    return change


@compiled_step
def _scale(values: Array, factor: float) -> None:
    for index in range(len(values)):
        values[index] *= factor
