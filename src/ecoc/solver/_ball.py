"""The SVDD ball around a few hundred samples, by one call of SMO on their distances."""

from dataclasses import dataclass

import numpy as np

from ecoc._native.arrays import padded_length
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.structs import Struct
from ecoc._typing import Array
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
    half_distances: Array
    samples: Array
    #: Minus the samples' half distances, which serve as a kernel: constants drop out of the dual.
    gram: Array
    sub: Subproblem
    #: Per sample: its mean half distance to the others, weighted by the coefficients.
    means: Array


def small_ball(
    half_distances: Array, samples: Array, bounds: Array | float
) -> tuple[Array, float, float, float]:
    """Solve for the ball around some samples, with coefficients under `bounds` that sum to 1.

    `half_distances` holds half the squared distances between samples in the kernel's space, which
    lose far less in float32 than the kernel does. Return the coefficients, the mean half distance
    between two samples drawn by them, the radius, and the squared distance of the boundary.
    """
    size = padded_length(len(samples))
    sub, gram = new_subproblem(size, np.float32), np.zeros((size, size), np.float32)
    sub.bounds[: len(samples)] = bounds
    samples = np.ascontiguousarray(samples, np.int64)
    problem = _BallProblem(half_distances, samples, gram, sub, np.empty(size))
    total, spread, inner, outer = _solve(problem)
    coefs = sub.coefs[: len(samples)]
    if total < 1 + _BOUND_SLACK:  # The ball is the mean.
        return coefs, spread, 0.0, 0.0
    # Samples under their bound are inside and support vectors outside; the boundary lies between.
    squared_radius = max((inner + outer) / 2, 0.0)
    return coefs, spread, squared_radius**0.5, max(inner, squared_radius) * (1 + _GRAM_ERROR)


@compiled_loop
def _solve(problem: _BallProblem) -> tuple[float, float, float, float]:
    sub, gram, samples, means = problem.sub, problem.gram, problem.samples, problem.means
    sub.size, total = len(gram), 0.0
    for i in range(len(samples)):
        total += sub.bounds[i]
        for j in range(len(samples)):
            gram[i, j] = -problem.half_distances[samples[i], samples[j]]
    for i in range(len(gram)):
        sub.coefs[i] = sub.bounds[i] / total
        update_sets(sub, i)
    unit = np.float32(1 / max(_find_means(problem), 1e-30))  # SMO's tau assumes values near 1.
    for i in range(len(gram)):
        sub.diagonal[i], sub.neg_gradient[i] = 0, means[i] * unit
    for cell in range(len(gram.flat)):
        gram.flat[cell] *= unit
    optimise(sub, gram, np.float64(_TOL), _ITERATIONS_PER_SAMPLE * len(gram))

    spread, inner, outer = _find_means(problem) / unit, 0.0, np.inf
    for i in range(len(samples)):
        distance = 2 * means[i] / unit - spread
        if sub.coefs[i] < sub.bounds[i] - _BOUND_SLACK:
            inner = max(inner, distance)
        if sub.coefs[i] > _BOUND_SLACK:
            outer = min(outer, distance)
        else:
            sub.coefs[i] = 0
    return total, spread, inner, outer


@compiled_step
def _find_means(problem: _BallProblem) -> float:
    """Fill in `means`, and return their own weighted mean."""
    coefs, means, mean = problem.sub.coefs, problem.means, 0.0
    for j in range(len(means)):
        means[j] = 0
    for i in range(len(means)):
        coef, row = coefs[i], problem.gram[i]
        for j in range(len(means)):
            means[j] -= coef * row[j]
    for i in range(len(means)):
        mean += coefs[i] * means[i]
    return mean
