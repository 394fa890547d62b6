"""Decoders that look for the class probabilities which best explain the columns' probabilities.

Both sweep over the codewords and move one probability at a time, so a sweep costs one
step per non-zero entry. They start from the product of the columns' probabilities, which is
already the answer for a tree.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy  # It loads scipy.special on first use.

from ecoc._native.arrays import VECTOR_BYTES, aligned
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.simd import fma, full, greatest, load, maximum, store, where_greater
from ecoc._typing import Array
from ecoc.decoding._base import Decoder
from ecoc.decoding._likelihood import Likelihood
from ecoc.decoding._shapes import is_tree

_LARGEST_LOG_ODDS = 20.0
_LEAST_PROBABILITY = 1e-14
_TOLERANCE = 1e-8
_MOST_SWEEPS = 1000
#: Least squares works on this many samples at once, one in each lane of a vector.
_LANES = VECTOR_BYTES // 8


@dataclass(frozen=True, eq=False, kw_only=True)
class _Coupling(Decoder):
    probabilistic = True

    def decode_chunk(self, scores: Array) -> Array:
        if self._is_tree:
            return self._product.losses(self.scale * scores)
        odds = (self.scale * scores).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
        posteriors = scipy.special.softmax(-self._product.losses(odds), axis=1)
        ratios = np.exp(np.ascontiguousarray(odds))
        on_minus = 1 / (1 + ratios)
        self._improve(posteriors, np.hstack([ratios * on_minus, on_minus]))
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

    P and N are the probabilities of the column's +1 and -1 codewords.
    """

    def _improve(self, posteriors: Array, beliefs: Array) -> None:
        _minimise_divergence(posteriors, beliefs, *self._sums.entries, np.empty(beliefs.shape[1]))


class LeastSquares(_Coupling):
    """Minimise the sum over the columns of ((1 - r) P - r N) squared, on the simplex."""

    def _improve(self, posteriors: Array, beliefs: Array) -> None:
        starts, sides = self._sums.entries
        n_columns = self.code_book.shape[1]
        sizes = len(self.code_book), len(self.code_book), 2 * n_columns, n_columns
        lanes = _Lanes(*(aligned(_LANES * size, np.float64) for size in sizes))
        _minimise_squares(posteriors, beliefs, starts, sides, sides % np.uint32(n_columns), lanes)


class _Lanes(NamedTuple):
    """A vector for each codeword, codeword, side and column."""

    p: Array
    curvatures: Array
    #: An entry adds its side's slope times p to its column's residual, (1 - r) P - r N.
    slopes: Array
    residuals: Array


@compiled_loop
def _minimise_divergence(
    posteriors: Array, beliefs: Array, starts: Array, sides: Array, masses: Array
) -> None:
    for sample in range(len(posteriors)):
        p = posteriors[sample]
        for _ in range(_MOST_SWEEPS):
            _weigh_sides(p, starts, sides, masses)
            change = 0.0
            for codeword in range(len(p)):
                own = sides[starts[codeword] : starts[codeword + 1]]
                step = _divergence_step(p[codeword], own, beliefs[sample], masses)
                change = max(change, _move(p, codeword, step, own, masses))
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
    n_columns = len(masses) // 2
    for side in own:
        other = side + n_columns if side < n_columns else side - n_columns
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
    for codeword in range(len(p)):
        p[codeword] = max(p[codeword] / total, _LEAST_PROBABILITY)
        for entry in range(starts[codeword], starts[codeword + 1]):
            masses[sides[entry]] += p[codeword]


@compiled_step
def _move(p: Array, codeword: int, step: float, own: Array, masses: Array) -> float:
    """Take the step, as far as p stays positive, and return its size in Hellinger's measure."""
    step = max(step, _LEAST_PROBABILITY - p[codeword])
    size: float = abs(step) / np.sqrt(p[codeword] + abs(step))
    p[codeword] = max(p[codeword] + step, _LEAST_PROBABILITY)
    for side in own:
        masses[side] += step
    return size


@compiled_loop
def _minimise_squares(
    posteriors: Array, beliefs: Array, starts: Array, sides: Array, columns: Array, lanes: _Lanes
) -> None:
    n_samples, n_codewords = posteriors.shape
    for first in range(0, n_samples, _LANES):
        for lane in range(_LANES):
            sample = min(first + lane, n_samples - 1)
            _fill_lane(posteriors[sample], beliefs[sample], lane, lanes)
        _start_squares(starts, sides, columns, lanes)
        # A sample that has settled stays still, so its answer does not depend on the others.
        live = full(lanes.p, 1.0)
        for _ in range(_MOST_SWEEPS):
            change = _sweep_squares(starts, sides, columns, live, lanes)
            live = where_greater(change, _TOLERANCE, 1.0, 0.0)
            if not greatest(live):
                break
        for lane in range(min(_LANES, n_samples - first)):
            for codeword in range(n_codewords):
                posteriors[first + lane, codeword] = lanes.p[codeword * _LANES + lane]


@compiled_step
def _fill_lane(p: Array, belief: Array, lane: int, lanes: _Lanes) -> None:
    n_columns = len(belief) // 2
    for codeword in range(len(p)):
        lanes.p[codeword * _LANES + lane] = p[codeword]
    for plus in range(n_columns):
        minus = plus + n_columns
        lanes.slopes[plus * _LANES + lane] = belief[minus]
        lanes.slopes[minus * _LANES + lane] = -belief[plus]
        lanes.residuals[plus * _LANES + lane] = 0.0


@compiled_step
def _start_squares(starts: Array, sides: Array, columns: Array, lanes: _Lanes) -> None:
    for codeword in range(len(starts) - 1):
        curvature = full(lanes.p, 0.0)
        for entry in range(starts[codeword], starts[codeword + 1]):
            slope = load(lanes.slopes, sides[entry] * _LANES)
            curvature = fma(slope, slope, curvature)
        store(lanes.curvatures, codeword * _LANES, curvature)
        _add_to_residuals(starts, sides, columns, codeword, load(lanes.p, codeword * _LANES), lanes)


@compiled_step
def _sweep_squares(starts: Array, sides: Array, columns: Array, live: Any, lanes: _Lanes) -> Any:
    """Move each probability in turn, and return the size of the longest step."""
    zero = objective = change = full(lanes.p, 0.0)
    total = full(lanes.p, 1.0)
    # At the optimum, the objective is also the multiplier of the constraint sum(p) = 1.
    for at in range(0, len(lanes.residuals), _LANES):
        objective = fma(load(lanes.residuals, at), load(lanes.residuals, at), objective)
    for codeword in range(len(starts) - 1):
        p, curvature = load(lanes.p, codeword * _LANES), load(lanes.curvatures, codeword * _LANES)
        slope = zero
        for entry in range(starts[codeword], starts[codeword + 1]):
            residual = load(lanes.residuals, columns[entry] * _LANES)
            slope = fma(load(lanes.slopes, sides[entry] * _LANES), residual, slope)
        step = maximum((objective / total - slope) / curvature, zero - p) * live
        _add_to_residuals(starts, sides, columns, codeword, step, lanes)
        store(lanes.p, codeword * _LANES, p + step)
        objective = objective + step * (slope * 2.0 + step * curvature)
        total, change = total + step, maximum(change, maximum(step, zero - step))
    for values in (lanes.p, lanes.residuals):
        factor = full(values, 1.0) / total
        for at in range(0, len(values), _LANES):
            store(values, at, load(values, at) * factor)
    return change


@compiled_step
def _add_to_residuals(
    starts: Array, sides: Array, columns: Array, codeword: int, step: Any, lanes: _Lanes
) -> None:
    for entry in range(starts[codeword], starts[codeword + 1]):
        slope, at = load(lanes.slopes, sides[entry] * _LANES), columns[entry] * _LANES
        store(lanes.residuals, at, fma(slope, step, load(lanes.residuals, at)))
