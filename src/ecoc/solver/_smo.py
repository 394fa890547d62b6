"""Sequential minimal optimisation (Platt, 1998) on a working set whose Gram matrix is at hand.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005), as in LIBSVM, but the
gains are compared only to a few per cent, and steps are over-relaxed. Coefficients are signed
(y * alpha), so every step raises one and lowers the other. `_problem` states the problem.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from ecoc._native.arrays import aligned_rows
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
    prefetch,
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
#: How many values ahead to ask for a row that is new to the processor's cache.
_AHEAD = 256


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
    smo: FunctionPointer
    #: The samples in use, padded to whole SIMD vectors, and the latest `optimise`'s iterations.
    size: int = 0
    n_iter: int = 0


def new_subproblem(capacity: int, dtype: DTypeLike) -> Subproblem:
    diagonal, neg_gradient, in_up, in_low = aligned_rows(4, capacity, dtype)
    coefs, bounds = np.zeros((2, capacity))
    smo = FunctionPointer(_smo, (diagonal, 0, 0.0, 0))
    return Subproblem(diagonal, neg_gradient, in_up, in_low, coefs, bounds, smo)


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
    neg_gradient, diagonal, coefs, size = sub.neg_gradient, sub.diagonal, sub.coefs, sub.size
    relaxation = _RELAXATION if size > _MOST_EXACT_SAMPLES else 1.0
    # With a step of 0, the first pass changes nothing, whichever rows it reads.
    row_i, row_j, step, width = gram, gram, 0.0, lanes(gram)
    for n_iter in range(max_iter):
        # Apply the last step to the gradient, and select i: the greatest of I_up.
        best, places = full(gram, -np.inf), lane_numbers(gram)
        best_places = places
        for at in range(0, size, width):
            prefetch(row_j, at + _AHEAD)
            updated = fma(load(row_j, at) - load(row_i, at), step, load(neg_gradient, at))
            store(neg_gradient, at, updated)
            candidate = updated + load(sub.in_up, at)
            best_places = where_greater(candidate, best, places, best_places)
            best, places = maximum(candidate, best), places + width
        up_max = greatest(best)
        i = int(greatest(where_greater(up_max, best, 0, best_places)))
        row_i = gram[i * stride :]

        # Select j: the member of I_low whose fall gains most as i rises. The gain is slope ** 2 /
        # curvature, which `rank` orders and tags with its place. The greatest slope is the KKT gap.
        gaps, own = full(gram, 0), diagonal[i]
        ranks = rank(gaps, full(gram, np.inf), 0)
        for at in range(0, size, width):
            prefetch(row_i, at + _AHEAD)
            slopes = maximum(load(sub.in_low, at) - load(neg_gradient, at) + up_max, 0)
            curvatures = maximum(fma(load(row_i, at), -2, load(diagonal, at) + own), _TAU)
            ranks, gaps = higher(rank(slopes, curvatures, at), ranks), maximum(slopes, gaps)
        if not greatest(gaps) > goal:
            sub.n_iter = n_iter
            return
        j = best_place(ranks)
        row_j = gram[j * stride :]

        # Raise i and lower j by one step that their bounds allow.
        curvature = np.float64(own) + diagonal[j] - 2.0 * row_i[j]
        ceiling, floor = max(sub.bounds[i], 0.0), min(sub.bounds[j], 0.0)
        room_i, room_j = ceiling - coefs[i], coefs[j] - floor
        step = relaxation * (neg_gradient[i] - neg_gradient[j]) / max(curvature, _TAU)
        step = min(step, min(room_i, room_j)) if step > 0 else 0.0
        # A coefficient that reaches its bound must land on it exactly.
        coefs[i] = ceiling if step >= room_i * (1 - 1e-14) else coefs[i] + step
        coefs[j] = floor if step >= room_j * (1 - 1e-14) else coefs[j] - step
        update_sets(sub, i)
        update_sets(sub, j)
    sub.n_iter = max_iter
