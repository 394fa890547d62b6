"""Newton's method with the exact Hessian, compiled, for few features.

A column's samples are packed feature by feature, with the sign folded in and a last feature of ones
for the intercept, so that every loop runs along the samples and vectorises.
"""

import numpy as np

from ecoc._dot import dot
from ecoc._native.compiling import compiled_loop, compiled_step, compiled_sums
from ecoc._native.simd import prefetch
from ecoc._typing import Array
from ecoc.learners._logistic.loss import (
    CURVATURE,
    ERROR,
    MARGIN,
    SHIFT,
    WEIGHT,
    has_converged,
    line_search,
    move_margins,
)

#: Columns are padded with weightless samples to a multiple of this, so loops have no scalar tail.
LANES = 16
#: The samples handled at a time, which stay in the fastest caches.
TILE = 256
#: A pivot below this share of its diagonal entry is rounding error.
MIN_PIVOT = 1e-13


def workspace(n_samples: int, n_features: int) -> tuple[Array, Array, Array, Array]:
    """Allocate the last four arguments of `fit_columns`, for columns of up to `n_samples`."""
    # Rows an odd number of cache lines apart do not evict each other.
    capacity = (n_samples // LANES + 1) * LANES + 8
    size = n_features + 1
    return (
        np.empty((size, capacity)),
        np.empty((5, capacity)),
        np.empty((size, size)),
        np.empty((2, size)),
    )


@compiled_loop
def fit_columns(
    X: Array,
    centre: Array,
    weights: Array,
    order: Array,
    starts: Array,
    signs: Array,
    Cs: Array,
    tol: float,
    max_iter: int,
    stop: Array,
    first: int,
    coef: Array,
    n_iter: Array,
    converged: Array,
    Z: Array,
    work: Array,
    hessian: Array,
    vectors: Array,
) -> None:
    """Improve `coef` for the columns from `first` on, which have a row of `signs` each."""
    for j in range(len(signs)):
        n, total = _pack(X, centre, weights, order, starts, signs[j], Z, work)
        _project(Z, coef[0, j], n, work[SHIFT])
        move_margins(work, n, 1.0)
        for c in range(len(Cs)):
            w = coef[c, j]
            if c:
                for a in range(len(w)):
                    w[a] = coef[c - 1, j, a]
            n_iter[c, first + j], converged[c, first + j] = _minimise(
                Z, work, n, total, w, 1 / Cs[c], tol, max_iter, stop, hessian, vectors
            )


@compiled_step
def _pack(
    X: Array,
    centre: Array,
    weights: Array,
    order: Array,
    starts: Array,
    signs: Array,
    Z: Array,
    work: Array,
) -> tuple[int, float]:
    """Gather a column's samples, and return their padded number and their total weight."""
    n, total, d = 0, 0.0, X.shape[1]
    for k in range(len(signs)):
        if signs[k] == 0:
            continue
        sign = np.float64(signs[k])
        for place in range(starts[k], starts[k + 1]):
            i = order[place]
            # A class's samples lie scattered, so each would otherwise wait for main memory.
            ahead = order[place + 8 if place + 8 < len(order) else place]
            prefetch(weights, ahead)
            for a in range(0, d + 7, 8):
                prefetch(X, ahead * d + a)
            for a in range(d):
                Z[a, n] = sign * (X[i, a] - centre[a])
            Z[d, n], work[WEIGHT, n], work[MARGIN, n] = sign, weights[i], 0.0
            total += weights[i]
            n += 1
    while n % LANES:
        for a in range(d + 1):
            Z[a, n] = 0.0
        work[WEIGHT, n] = work[MARGIN, n] = 0.0
        n += 1
    return n, total


@compiled_step
def _minimise(
    Z: Array,
    work: Array,
    n: int,
    total: float,
    w: Array,
    ridge: float,
    tol: float,
    max_iter: int,
    stop: Array,
    hessian: Array,
    vectors: Array,
) -> tuple[int, bool]:
    """Improve `w` in place, and return the iterations taken and whether it converged."""
    descent, step, d = vectors[0], vectors[1], len(w) - 1
    decrement = last_decrement = np.inf
    for iteration in range(max_iter + 1):
        gradient_norm = 0.0
        for a in range(d + 1):
            descent[a] = dot(Z[a], work[ERROR], n) - (ridge * w[a] if a < d else 0.0)
            if abs(descent[a]) > gradient_norm:
                gradient_norm = abs(descent[a])
        penalty = ridge / 2 * dot(w, w, d)
        if has_converged(work, n, total, penalty, gradient_norm, decrement, last_decrement, tol):
            return iteration, True
        if iteration == max_iter or stop[0]:
            return iteration, False
        _fill_hessian(Z, work[CURVATURE], n, ridge, hessian)
        _solve(hessian, descent, step)
        decrement, last_decrement = abs(dot(descent, step, d + 1)), decrement
        if not decrement < np.inf:
            return iteration, False
        _project(Z, step, n, work[SHIFT])
        length = line_search(
            work, n, decrement, ridge * dot(w, step, d), ridge * dot(step, step, d)
        )
        for a in range(d + 1):
            w[a] += length * step[a]
    return max_iter, False


@compiled_sums
def _project(Z: Array, step: Array, n: int, shift: Array) -> None:
    """Find how far the step moves each sample's margin."""
    for start in range(0, n, TILE):
        out = shift[start : start + TILE if start + TILE < n else n]
        for i in range(len(out)):
            out[i] = 0.0
        for a in range(len(step)):
            z, factor = Z[a, start:], step[a]
            for i in range(len(out)):
                out[i] += factor * z[i]


@compiled_step
def _fill_hessian(Z: Array, curvature: Array, n: int, ridge: float, hessian: Array) -> None:
    """Fill the lower triangle."""
    size = len(hessian)
    for a in range(size):
        for b in range(size):
            hessian[a, b] = ridge if a == b < size - 1 else 0.0
    for start in range(0, n, TILE):
        tile = curvature[start : start + TILE if start + TILE < n else n]
        for a in range(0, size, 3):
            for b in range(0, a + 1, 3):
                _add_block(Z, start, tile, a, b, hessian)


@compiled_sums
def _add_block(Z: Array, start: int, curvature: Array, a: int, b: int, hessian: Array) -> None:
    """Add a tile's part of three by three entries: seven loads feed nine running sums."""
    last = len(Z) - 1
    p0, q0 = Z[a, start:], Z[b, start:]
    p1, q1 = Z[a + 1 if a < last else last, start:], Z[b + 1 if b < last else last, start:]
    p2, q2 = Z[a + 2 if a + 1 < last else last, start:], Z[b + 2 if b + 1 < last else last, start:]
    s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
    for i in range(len(curvature)):
        u0, u1, u2 = p0[i] * curvature[i], p1[i] * curvature[i], p2[i] * curvature[i]
        s00, s01, s02 = s00 + u0 * q0[i], s01 + u0 * q1[i], s02 + u0 * q2[i]
        s10, s11, s12 = s10 + u1 * q0[i], s11 + u1 * q1[i], s12 + u1 * q2[i]
        s20, s21, s22 = s20 + u2 * q0[i], s21 + u2 * q1[i], s22 + u2 * q2[i]
    sums = (s00, s01, s02, s10, s11, s12, s20, s21, s22)
    for k in range(9):
        if a + k // 3 <= last and b + k % 3 <= last:
            hessian[a + k // 3, b + k % 3] += sums[k]


@compiled_step
def _solve(hessian: Array, descent: Array, step: Array) -> None:
    """Solve ``hessian @ step = descent`` by Cholesky's method, in place.

    Collinear features with large values drown the penalty in rounding; such a pivot is raised.
    """
    size = len(hessian)
    for a in range(size):
        row = hessian[a]
        for b in range(a):
            row[b] = (row[b] - dot(row, hessian[b], b)) * hessian[b, b]
        pivot, least = row[a] - dot(row, row, a), MIN_PIVOT * row[a]
        pivot = pivot if pivot > least else least
        # The diagonal keeps reciprocals, in a form that turns an overflow into NaN and not into 0.
        row[a] = np.sqrt(pivot) / pivot if pivot != 0 else 0.0
        step[a] = (descent[a] - dot(row, step, a)) * row[a]
    for a in range(size - 1, -1, -1):
        step[a] *= hessian[a, a]
        for b in range(a):
            step[b] -= hessian[a, b] * step[a]
