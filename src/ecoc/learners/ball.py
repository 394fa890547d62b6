"""SVDD balls without the estimator, whose set-up costs far more than solving a small one."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from ecoc._compile import compiled_loop
from ecoc._typing import Array, Matrix
from ecoc.learners.svdd import SVDD
from ecoc.solver import Expansion, Kernel
from ecoc.solver.simd import PADDING
from ecoc.solver.smo import Subproblem, mark_room, optimise

#: As a share of the largest squared distance between two rows.
_TOL = 1e-5
_STEPS_PER_ROW = 1000
#: The share of a squared distance that a kernel matrix computed in float32 may be off by.
_GRAM_ERROR = 2e-4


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

    @classmethod
    def of(cls, svdd: SVDD) -> Self:
        return cls(
            kernel=svdd.kernel_,
            width=svdd.n_features_in_,
            support=svdd.support_,
            vectors=svdd.support_vectors_,
            coef=svdd.dual_coef_[0],
            centre_norm=svdd.centre_norm_,
            radius=svdd.radius_,
            boundary=svdd.boundary_,
        )

    def centre(self, *, single: bool = False) -> Expansion:
        """Return the function that gives a row's inner product with the centre."""
        size = len(self.coef)
        return Expansion(
            kernel=self.kernel,
            vectors=self.vectors,
            support=self.support,
            coef=sparse.csc_array((self.coef, np.arange(size), [0, size]), shape=(size, 1)),
            intercept=np.zeros(1),
            single=single,
        )

    def as_svdd(self, *, nu: float, C: float | None) -> SVDD:
        """Return the fitted estimator, given the options that the ball was fitted with."""
        svdd = SVDD(nu=nu, C=C, kernel=self.kernel.name, gamma=self.kernel.gamma)
        svdd.n_features_in_, svdd.kernel_, svdd.centre_ = self.width, self.kernel, self.centre()
        svdd.support_, svdd.support_vectors_ = self.support, self.vectors
        svdd.dual_coef_, svdd.centre_norm_ = self.coef[None], self.centre_norm
        svdd.radius_, svdd.offset_, svdd.boundary_ = self.radius, -(self.radius**2), self.boundary
        if self.vectors is None:
            svdd.constant_diagonal_, svdd.training_diagonal_ = None, np.empty(0)
        return svdd


def small_ball(kernel: Kernel, X: Matrix, gram: Array, bounds: Array) -> Ball:
    """Solve from the whole kernel matrix of X. Coefficients stay under `bounds` and sum to 1."""
    diagonal = gram.diagonal()
    if is_mean := bounds.sum() < 1 + 1e-12:
        coef = bounds / bounds.sum()
    else:
        coef = _coefficients(gram - diagonal / 2 - diagonal[:, None] / 2, bounds)
    products = gram @ coef
    norm = float(coef @ products)
    distances, support = diagonal - 2 * products + norm, np.flatnonzero(coef)
    # Rows under their bound are inside and support vectors outside; the boundary lies between.
    inner = 0.0 if is_mean else float(distances[coef < bounds].max(initial=0))
    squared_radius = 0.0 if is_mean else (inner + float(distances[support].min())) / 2
    rounding = 1e-13 * abs(norm)
    return Ball(
        kernel=kernel,
        width=X.shape[1],
        support=support,
        vectors=None if kernel.name == "precomputed" else X[support],
        coef=coef[support],
        centre_norm=norm,
        radius=squared_radius**0.5 if squared_radius > rounding else 0.0,
        boundary=max(inner, squared_radius) * (1 + _GRAM_ERROR) + rounding,
    )


def _coefficients(closeness: Array, bounds: Array) -> Array:
    """Solve over minus half the squared distances, which lose less in float32 than the kernel."""
    n_rows = len(bounds)
    size = -(-n_rows // PADDING) * PADDING
    kernel = np.zeros((size, size), np.float32)
    np.divide(closeness, np.abs(closeness).max() or 1, out=kernel[:n_rows, :n_rows])
    coefs, padded_bounds = np.zeros((2, size))
    padded_bounds[:n_rows] = bounds
    order = np.argsort(closeness @ bounds, kind="stable")  # Farthest from the mean first.
    left = 1 - (np.cumsum(bounds[order]) - bounds[order])
    # Rounding must not leave a coefficient just off a bound, where it would fix the radius.
    coefs[order] = np.where(left > bounds[order] - 1e-12, bounds[order], left * (left > 1e-12))
    diagonal, can_rise, can_fall = np.zeros((3, size), np.float32)
    gradient = kernel @ -coefs.astype(np.float32)
    _solve(Subproblem(kernel, diagonal, gradient, can_rise, can_fall, coefs, padded_bounds))
    return np.asarray(coefs[:n_rows])


@compiled_loop
def _solve(part: Subproblem) -> None:
    size = len(part.coefs)
    for index in range(size):
        mark_room(part, index)
    optimise(part, size, _TOL, _STEPS_PER_ROW * size)
