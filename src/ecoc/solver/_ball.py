"""The SVDD ball around a few hundred samples, by one call of SMO on their distances."""

from dataclasses import dataclass

import numpy as np

from ecoc._native.arrays import aligned_rows, padded_length
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.spans import span
from ecoc._native.structs import Struct
from ecoc._typing import Array
from ecoc.solver._evaluate import padded
from ecoc.solver._smo import Subproblem, new_subproblem, optimise, update_sets

#: As a share of the mean squared distance between two samples.
_TOL = 1e-5
_ITERATIONS_PER_SAMPLE = 1000
#: The share of a squared distance that a kernel matrix computed in float32 may be off by.
_GRAM_ERROR = 2e-4
#: Rounding must not leave a coefficient this near a bound, where it would fix the radius.
_BOUND_SLACK = 1e-12


@dataclass(eq=False)
class _BallProblem(Struct):
    #: Minus the samples' half distances, which serve as a kernel: constants drop out of the dual.
    gram: Array
    sub: Subproblem
    #: Per sample: its mean half distance to the others, weighted by the coefficients.
    means: Array


class BallSolver:
    """Solves balls of up to `capacity` samples, one after another, in the same memory."""

    def __init__(self, capacity: int) -> None:
        size = padded_length(capacity)
        gram = aligned_rows(size, size, np.float32)
        self._problem = _BallProblem(gram, new_subproblem(size, np.float32), np.empty(size))

    def solve(
        self, half_distances: Array, bounds: Array | float
    ) -> tuple[Array, float, float, float]:
        """Solve for the ball around some samples, with coefficients under `bounds` that sum to 1.

        `half_distances`, contiguous float32 and perhaps with spare columns, holds half the squared
        distances between them in the kernel's space, which lose far less to rounding than the
        kernel does. Return the coefficients, the mean half distance between two samples drawn by
        them, the radius, and the squared distance of the boundary.
        """
        sub, n_samples = self._problem.sub, len(half_distances)
        if n_samples > len(sub.bounds):
            raise ValueError(f"This solver has room for {len(sub.bounds)} samples.")
        sub.bounds[:n_samples] = bounds
        total, spread, inner, outer = _solve(self._problem, half_distances.ravel(), n_samples)
        coefs = sub.coefs[:n_samples].copy()
        if total < 1 + _BOUND_SLACK:  # The ball is the mean.
            return coefs, spread, 0.0, 0.0
        # Samples under their bound are inside and support vectors outside the boundary.
        squared_radius = max((inner + outer) / 2, 0.0)
        return coefs, spread, squared_radius**0.5, max(inner, squared_radius) * (1 + _GRAM_ERROR)


@compiled_loop
def _solve(
    problem: _BallProblem, half_distances: Array, n_samples: int
) -> tuple[float, float, float, float]:
    sub, gram, means, size = problem.sub, problem.gram, problem.means, padded(n_samples)
    given, stride = span(half_distances), len(half_distances) // n_samples
    sub.size, total = size, 0.0
    for i in range(n_samples):
        total += sub.bounds[i]
    for i in range(size):
        sub.bounds[i] = sub.bounds[i] if i < n_samples else 0
        sub.coefs[i] = sub.bounds[i] / total
        update_sets(sub, i)
    unit = np.float32(1 / max(_find_means(problem, given, n_samples), 1e-30))
    for i in range(size):  # SMO's tau assumes values near 1.
        sub.diagonal[i], sub.neg_gradient[i] = 0, means[i] * unit
        row, own, n_real = gram[i], given[i * stride :], n_samples if i < n_samples else 0
        for j in range(n_real):
            row[j] = -unit * own[j]
        for j in range(n_real, size):
            row[j] = 0
    optimise(sub, gram, np.float64(_TOL), _ITERATIONS_PER_SAMPLE * size)

    spread, inner, outer = _find_means(problem, given, n_samples), 0.0, np.inf
    for i in range(n_samples):
        distance = 2 * means[i] - spread
        if sub.coefs[i] < sub.bounds[i] - _BOUND_SLACK:
            inner = max(inner, distance)
        if sub.coefs[i] > _BOUND_SLACK:
            outer = min(outer, distance)
        else:
            sub.coefs[i] = 0
    return total, spread, inner, outer


@compiled_step
def _find_means(problem: _BallProblem, half_distances: Array, n_samples: int) -> float:
    """Fill in `means`, and return their own weighted mean."""
    coefs, means, mean = problem.sub.coefs, problem.means, 0.0
    for j in range(problem.sub.size):
        means[j] = 0
    for i in range(n_samples):
        coef, row = coefs[i], half_distances[i * (len(half_distances) // n_samples) :]
        for j in range(n_samples if coef else 0):
            means[j] += coef * row[j]
    for i in range(n_samples):
        mean += coefs[i] * means[i]
    return mean
