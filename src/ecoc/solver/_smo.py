"""Sequential minimal optimisation (Platt, 1998) on a working set whose Gram matrix is at hand.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005), as in LIBSVM, but the
gains are compared only to a few per cent, and steps are over-relaxed. Coefficients are signed
(y * alpha), so every step raises one and lowers the other. `_problem` states the problem.

Choosing a pair costs far more than its step, so each sweep over the set chooses two, in separate
halves of the SIMD lanes. The halves change with every sweep; then two pairs gain nearly twice one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ecoc._native.arrays import PADDING, aligned_rows
from ecoc._native.compiling import compiled_indirect, compiled_step
from ecoc._native.ranks import best_place, higher, rank
from ecoc._native.simd import (
    fma,
    full,
    greatest,
    lane_numbers,
    lanes,
    load,
    maximum,
    store,
    where_greater,
)
from ecoc._native.spans import row_stride
from ecoc._native.structs import FunctionPointer, Struct, call
from ecoc._typing import Array

#: Stands in for the curvature along a pair where that is zero or negative: LIBSVM's tau.
_TAU = 1e-35
#: Going this far past each pair's own optimum saves about a quarter of the iterations. In a set
#: of very few samples, exact steps soon end at the exact solution.
_RELAXATION, _MOST_EXACT_SAMPLES = 1.3, 64
#: Signs in no order: a vector of them splits the lanes into two halves. I_up and I_low go through
#: differing numbers of such splits, so that any two samples soon meet.
_SIDES, _UP_SPLITS, _LOW_SPLITS = np.sign(np.sin(np.arange(1, 81) ** 2)), 64, 61
#: After so many iterations for each sample in the set, a problem counts as slow to converge.
_SLOW = 5


@dataclass(eq=False)
class Subproblem(Struct):
    """A `Dual` cut down to the working set. Only coefficients and bounds are always float64."""

    diagonal: Array
    neg_gradient: Array
    #: 0 for the members of I_up and of I_low, and minus infinity for other samples.
    in_up: Array
    in_low: Array
    coefs: Array
    bounds: Array
    sides: Array
    smo: FunctionPointer
    #: The samples in use, padded to whole SIMD vectors, and the latest `optimise`'s iterations.
    size: int = 0
    n_iter: int = 0
    #: The iterations that its problem took before.
    n_earlier: int = 0


def new_subproblem(capacity: int, dtype: DTypeLike) -> Subproblem:
    diagonal, neg_gradient, in_up, in_low = aligned_rows(4, capacity, dtype)
    coefs, bounds = np.zeros((2, capacity))
    smo = FunctionPointer(_smo, (diagonal, 0, 0.0, 0))
    return Subproblem(
        diagonal, neg_gradient, in_up, in_low, coefs, bounds, _SIDES.astype(dtype), smo
    )


@compiled_step
def optimise(sub: Subproblem, gram: Array, goal: float, max_iter: int) -> int:
    """Iterate until the KKT gap is down to `goal`; return the number of iterations."""
    call(sub.smo, (sub, gram.flat, row_stride(gram), goal, max_iter))
    return sub.n_iter


@compiled_step
def update_sets(sub: Subproblem, i: int) -> None:
    """Put a sample in or out of I_up and I_low, by its coefficient."""
    sub.in_up[i] = 0 if sub.coefs[i] < max(sub.bounds[i], 0.0) else -np.inf
    sub.in_low[i] = 0 if sub.coefs[i] > min(sub.bounds[i], 0.0) else -np.inf


@compiled_indirect
def _smo(sub: Subproblem, gram: Array, stride: int, goal: float, max_iter: int) -> None:
    neg_gradient, diagonal, size, width = sub.neg_gradient, sub.diagonal, sub.size, lanes(gram)
    # The pairs are (i, j) and (k, m). With steps of 0, the first pass changes nothing.
    row_i = row_j = row_k = row_m = gram
    step_ij = step_km = 0.0
    n_iter = 0
    for sweep in range(max_iter):
        # A handful of samples, and a problem that converges slowly, need the very best pairs. Then
        # the signs are lifted, so that the first half has every lane.
        lift = 2 if size <= PADDING or sub.n_earlier + n_iter > _SLOW * size else 0

        # Apply the last steps to the gradient, and select i and k: the greatest of I_up.
        best, places = full(gram, -np.inf), lane_numbers(gram)
        best_places = places
        for at in range(0, size, width):
            updated = fma(load(row_j, at) - load(row_i, at), step_ij, load(neg_gradient, at))
            updated = fma(load(row_m, at) - load(row_k, at), step_km, updated)
            store(neg_gradient, at, updated)
            candidate = updated + load(sub.in_up, at)
            best_places = where_greater(candidate, best, places, best_places)
            best, places = maximum(candidate, best), places + width
        sides = load(sub.sides, sweep % _UP_SPLITS) + lift
        i, up_i = _greatest_at(where_greater(sides, 0, best, -np.inf), best_places)
        k, up_k = _greatest_at(where_greater(sides, 0, -np.inf, best), best_places)
        row_i, row_k = gram[i * stride :], gram[k * stride :]

        # Select j and m: the members of I_low whose fall gains most as i or k rises. The gain is
        # slope ** 2 / curvature, which `rank` orders and tags with its place.
        sides = load(sub.sides, 7 * (sweep + 1) % _LOW_SPLITS) + lift
        ups = where_greater(sides, 0, up_i, up_k)
        owns = where_greater(sides, 0, diagonal[i], diagonal[k])
        lows, ranks = full(gram, -np.inf), rank(full(gram, 0), full(gram, np.inf), 0)
        for at in range(0, size, width):
            low = load(sub.in_low, at) - load(neg_gradient, at)
            values = where_greater(sides, 0, load(row_i, at), load(row_k, at))
            curvatures = maximum(fma(values, -2, load(diagonal, at) + owns), _TAU)
            ranks = higher(rank(maximum(low + ups, 0), curvatures, at), ranks)
            lows = maximum(low, lows)
        if not greatest(lows) + max(up_i, up_k) > goal:  # This is the KKT gap.
            break
        j, m = best_place(ranks, sides), best_place(ranks, sides * -1)
        row_j, row_m = gram[j * stride :], gram[m * stride :]

        step_ij = _step(sub, i, j, row_i[j], np.float64(neg_gradient[i] - neg_gradient[j]))
        # That step has moved the gradients of k and m too.
        change = (row_k[j] - row_i[k]) - (row_j[m] - row_i[m])
        slope = neg_gradient[k] - neg_gradient[m] + step_ij * change
        may_step = not lift and n_iter + 1 < max_iter
        step_km = _step(sub, k, m, row_k[m], slope) if may_step else 0.0
        n_iter += 2 if step_km else 1
        if n_iter >= max_iter:
            break
    sub.n_iter = n_iter


@compiled_step
def _greatest_at(values: Any, places: Any) -> tuple[int, Any]:
    value = greatest(values)
    return int(greatest(where_greater(value, values, 0, places))), value


@compiled_step
def _step(sub: Subproblem, i: int, j: int, value: float, slope: float) -> float:
    """Raise i and lower j by one step that their bounds allow, given their kernel value."""
    coefs, relaxation = sub.coefs, _RELAXATION if sub.size > _MOST_EXACT_SAMPLES else 1.0
    curvature = np.float64(sub.diagonal[i]) + sub.diagonal[j] - 2.0 * value
    ceiling, floor = max(sub.bounds[i], 0.0), min(sub.bounds[j], 0.0)
    room_i, room_j = ceiling - coefs[i], coefs[j] - floor
    step = relaxation * slope / max(curvature, _TAU)
    if not step > 0 or i == j:
        return 0.0
    step = min(step, min(room_i, room_j))
    # A coefficient that reaches its bound must land on it exactly.
    coefs[i] = ceiling if step >= room_i * (1 - 1e-14) else coefs[i] + step
    coefs[j] = floor if step >= room_j * (1 - 1e-14) else coefs[j] - step
    update_sets(sub, i)
    update_sets(sub, j)
    return step
