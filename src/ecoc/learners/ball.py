"""SVDD balls without the estimator, whose set-up costs far more than solving a small one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.simd import PADDING
from ecoc._typing import Array
from ecoc.learners.svdd import SVDD
from ecoc.solver import Expansion, Kernel
from ecoc.solver.smo import Subproblem, mark_room, optimise

#: As a share of the mean squared distance between two rows.
_TOL = 1e-5
_STEPS_PER_ROW = 1000
#: The share of a squared distance that a kernel matrix computed in float32 may be off by.
_GRAM_ERROR = 2e-4
#: Rounding must not leave a coefficient this near a bound, where it would fix the radius.
_SLIVER = 1e-12


@dataclass(frozen=True, eq=False, kw_only=True)
class Ball:
    kernel: Kernel
    #: The number of features, or of rows under a precomputed kernel.
    width: int
    support: Array
    #: None under a precomputed kernel.
    vectors: Any
    coef: Array
    centre_norm: float
    radius: float
    #: The squared distance up to which the solver cannot tell a row from the boundary.
    boundary: float

    def centre(self) -> Expansion:
        """Return the function that gives a row's inner product with the centre."""
        size = len(self.coef)
        return Expansion(
            kernel=self.kernel,
            vectors=self.vectors,
            support=self.support,
            coef=sparse.csc_array((self.coef, np.arange(size), [0, size]), shape=(size, 1)),
            intercept=np.zeros(1),
            single=False,
        )

    def as_svdd(self, *, nu: float, C: float | None) -> SVDD:
        """Return the fitted estimator, given the options that the ball was fitted with."""
        svdd = SVDD(nu=nu, C=C, kernel=self.kernel.name, gamma=self.kernel.gamma)
        svdd.n_features_in_ = self.width
        svdd._set_ball(self.centre(), self.centre_norm, self.radius**2, self.boundary)
        if self.vectors is None:
            svdd.constant_diagonal_, svdd.training_diagonal_ = None, np.empty(0)
        return svdd


def small_ball(
    gaps: Array, rows: Array, bounds: Array | float
) -> tuple[Array, float, float, float]:
    """Solve for the ball around some rows, with coefficients under `bounds` that sum to 1.

    `gaps` holds half the squared distances between rows in the kernel's space, which lose far
    less in float32 than the kernel does. Return the coefficients, the mean gap between two rows
    drawn by them, the radius, and the squared distance of the boundary.
    """
    n_rows = len(rows)
    size = -(-n_rows // PADDING) * PADDING
    single, double = np.zeros((size + 4, size), np.float32), np.zeros((3, size))
    double[1, :n_rows] = bounds
    coefs = double[0]
    total, spread, inner, outer = _solve(gaps, rows, single, double)
    if total < 1 + _SLIVER:  # The ball is the mean.
        return coefs[:n_rows], spread, 0.0, 0.0
    # Rows under their bound are inside and support vectors outside; the boundary lies between.
    squared_radius = max((inner + outer) / 2, 0.0)
    boundary = max(inner, squared_radius) * (1 + _GRAM_ERROR)
    return coefs[:n_rows], spread, squared_radius**0.5, boundary


@compiled_loop
def _solve(gaps: Array, rows: Array, single: Array, double: Array) -> tuple[float, ...]:
    size = single.shape[1]
    coefs, bounds, products = double[0], double[1], double[2]
    diagonal, gradient = single[size], single[size + 1]
    part = Subproblem(single, diagonal, gradient, single[size + 2], single[size + 3], coefs, bounds)
    total = 0.0
    for i in range(len(rows)):
        total += bounds[i]
        its_gaps = gaps[rows[i]]
        for j in range(len(rows)):
            single[i, j] = -its_gaps[np.uintp(rows[j])]
    for i in range(size):
        coefs[i] = bounds[i] / total
        mark_room(part, i)
    mean_gap = _mean_gaps(part, products)
    for i in range(size):
        gradient[i] = products[i]
    # The solver's floor on curvature assumes values near 1.
    unit = np.float32(1 / max(mean_gap, 1e-30))
    for i in range(size + 2):
        for j in range(size):
            single[i, j] *= unit
    optimise(part, size, _TOL, _STEPS_PER_ROW * size)

    spread = _mean_gaps(part, products) / unit
    inner, outer = 0.0, np.inf
    for i in range(size):
        distance = 2 * products[i] / unit - spread
        if coefs[i] < bounds[i] - _SLIVER:
            inner = max(inner, distance)
        if coefs[i] > _SLIVER:
            outer = min(outer, distance)
        else:
            coefs[i] = 0
    return total, spread, inner, outer


@compiled_step
def _mean_gaps(part: Subproblem, gaps: Array) -> float:
    """Fill in each row's mean gap to the others under the coefficients, and return their mean."""
    for j in range(len(gaps)):
        gaps[j] = 0
    for i in range(len(gaps)):
        coef = part.coefs[i]
        for j in range(len(gaps)):
            gaps[j] -= coef * part.kernel[i, j]
    mean = 0.0
    for i in range(len(gaps)):
        mean += part.coefs[i] * gaps[i]
    return mean
