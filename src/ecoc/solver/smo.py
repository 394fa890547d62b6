"""Sequential minimal optimisation on a working set whose kernel values are all at hand.

Pairs are chosen by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005), with rough gains.
"""

from typing import Any, NamedTuple

import numpy as np

from ecoc._native.compiling import compiled_step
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
from ecoc._typing import Array
from ecoc.solver.ranks import best_place, higher, rank

#: Stands in for the curvature along a pair where that is zero or negative.
_LEAST_CURVATURE = 1e-35
#: Going this far past each pair's own optimum saves about a quarter of the steps. In a set of
#: very few rows, exact steps soon end at the exact solution.
_RELAXATION, _MOST_EXACT_ROWS = 1.3, 64
#: How many values ahead to ask for a row that is new to the processor's cache.
_AHEAD = 256


class Subproblem(NamedTuple):
    #: The kernel values among its rows.
    kernel: Array
    diagonal: Array
    gradient: Array
    #: 0 where a coefficient has room in that direction, and minus infinity where not.
    can_rise: Array
    can_fall: Array
    #: In float64. A coefficient lies between 0 and its signed bound.
    coefs: Array
    bounds: Array


@compiled_step
def mark_room(part: Subproblem, i: int) -> None:
    part.can_rise[i] = 0 if part.coefs[i] < max(part.bounds[i], 0.0) else -np.inf
    part.can_fall[i] = 0 if part.coefs[i] > min(part.bounds[i], 0.0) else -np.inf


@compiled_step
def optimise(part: Subproblem, size: int, goal: float, max_steps: int) -> int:
    """Step until the gap among the first `size` rows is down to `goal`; return the steps taken."""
    i = j = np.intp(0)
    step, relaxation = np.float64(0), _RELAXATION if size > _MOST_EXACT_ROWS else 1.0
    for steps in range(max_steps):
        i, highest = _apply_and_find_riser(part, size, i, j, step)
        j, gap = _find_partner(part, size, i, highest)
        if not gap > goal:
            return steps
        step = _move_pair(part, i, j, relaxation)
    return max_steps


@compiled_step
def _apply_and_find_riser(
    part: Subproblem, size: int, i: int, j: int, step: float
) -> tuple[int, Any]:
    """Bring the gradient up to date with the last step, and find its highest that can rise."""
    gradient, risen, fallen = part.gradient, part.kernel[i], part.kernel[j]
    best, places = full(gradient, -np.inf), lane_numbers(gradient)
    best_places = places
    for at in range(0, size, lanes(gradient)):
        prefetch(fallen, at + _AHEAD)
        change = load(fallen, at) - load(risen, at)
        updated = fma(change, step, load(gradient, at))
        store(gradient, at, updated)
        candidate = updated + load(part.can_rise, at)
        best_places = where_greater(candidate, best, places, best_places)
        best = maximum(candidate, best)
        places = places + lanes(gradient)
    highest = greatest(best)
    return int(greatest(where_greater(highest, best, 0, best_places))), highest


@compiled_step
def _find_partner(part: Subproblem, size: int, i: int, highest: Any) -> tuple[int, Any]:
    """Return the coefficient whose fall gains most as `i` rises, and the gap."""
    gradient, row, own = part.gradient, part.kernel[i], part.diagonal[i]
    widest = full(gradient, 0)
    best = rank(widest, full(gradient, np.inf), 0)
    for at in range(0, size, lanes(gradient)):
        prefetch(row, at + _AHEAD)
        slope = maximum(load(part.can_fall, at) - load(gradient, at) + highest, 0)
        curvature = maximum(fma(load(row, at), -2, load(part.diagonal, at) + own), _LEAST_CURVATURE)
        best, widest = higher(rank(slope, curvature, at), best), maximum(slope, widest)
    return best_place(best), greatest(widest)


@compiled_step
def _move_pair(part: Subproblem, i: int, j: int, relaxation: float) -> float:
    """Raise `i` and lower `j` by one step that their bounds allow, and return it."""
    coefs = part.coefs
    curvature = np.float64(part.diagonal[i]) + part.diagonal[j] - 2.0 * part.kernel[i, j]
    ceiling, floor = max(part.bounds[i], 0.0), min(part.bounds[j], 0.0)
    room_i, room_j = ceiling - coefs[i], coefs[j] - floor
    step = relaxation * (part.gradient[i] - part.gradient[j]) / max(curvature, _LEAST_CURVATURE)
    step = min(step, min(room_i, room_j)) if step > 0 else 0.0
    # A coefficient that reaches its bound must land on it exactly.
    coefs[i] = ceiling if step >= room_i * (1 - 1e-14) else coefs[i] + step
    coefs[j] = floor if step >= room_j * (1 - 1e-14) else coefs[j] - step
    mark_room(part, i)
    mark_room(part, j)
    return step
