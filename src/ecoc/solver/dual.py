"""The state of the program in hand: setting it up, lending part of it to SMO, reading it out."""

from typing import Any

import numpy as np

from ecoc._native.compiling import compiled_step
from ecoc._typing import Array
from ecoc.solver.smo import Subproblem, mark_room
from ecoc.solver.state import Dual, Setting
from ecoc.solver.tiles import padded


@compiled_step
def set_coef(dual: Dual, position: int, coef: float, tol: float) -> None:
    """Set a coefficient, and record which ways it can move.

    "Can" is a hash of the position, far below the tolerance, rather than plain 0. Added to equal
    gradients, as all are at the start, it spreads the picks evenly over the classes.
    """
    bound = dual.bounds[position]
    tie_break = (position * 2654435761 & 0xFFFFF) * (tol * 1e-9)
    dual.coefs[position] = coef
    dual.can_rise[position] = tie_break if coef < max(bound, 0.0) else -np.inf
    dual.can_fall[position] = tie_break if coef > min(bound, 0.0) else -np.inf


@compiled_step
def is_free(dual: Dual, position: int) -> bool:
    """Whether a coefficient lies strictly between its bounds."""
    return dual.can_rise[position] + dual.can_fall[position] >= 0


@compiled_step
def begin(
    dual: Dual,
    setting: Setting,
    signs: Array,
    starts: Array,
    blocks: Array,
    positions: Array,
    coefs: Array,
) -> None:
    """Set the bounds and the starting `coefs`, and the gradient as it would be without them."""
    total = 0.0
    for coef in coefs:
        total += coef
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            sign = signs[setting.groups[position]]
            dual.bounds[position] = sign * setting.sizes[position]
            dual.gradient[position] = setting.margin * sign + total / 2 * setting.diagonal[position]
            set_coef(dual, position, 0.0, setting.tol)
    for entry in range(len(coefs)):
        set_coef(dual, positions[entry], coefs[entry], setting.tol)


@compiled_step
def lend(dual: Dual, positions: Array, level: float, subproblem: Subproblem) -> None:
    """Copy the working rows' state. Gradients less a common `level` keep more float32 digits."""
    for slot in range(padded(len(positions))):
        real = slot < len(positions)
        position = positions[slot if real else 0]
        subproblem.gradient[slot] = dual.gradient[position] - level
        subproblem.diagonal[slot] = subproblem.kernel[slot, slot] if real else 0
        subproblem.coefs[slot] = dual.coefs[position] if real else 0
        subproblem.bounds[slot] = dual.bounds[position] if real else 0
        mark_room(subproblem, slot)


@compiled_step
def take_back(
    dual: Dual,
    positions: Array,
    part: Subproblem,
    moved: Array,
    offsets: Array,
    changes: Array,
    tol: float,
) -> int:
    """Adopt the working rows' new coefficients; list those that moved, and return how many."""
    count = 0
    for slot in range(len(positions)):
        change = part.coefs[slot] - dual.coefs[positions[slot]]
        if change:
            set_coef(dual, positions[slot], part.coefs[slot], tol)
            moved[count], changes[count] = positions[slot], change
            offsets[count] = slot * part.kernel.shape[1]
            count += 1
    return count


@compiled_step
def summarise(dual: Dual, starts: Array, blocks: Array, outcome: Any) -> None:
    """Count the non-zero coefficients, and find the bias: the free rows' mean gradient."""
    count, n_free, free_sum, product = 0, 0, 0.0, 0.0
    lowest, highest = np.inf, -np.inf
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            gradient = dual.gradient[position]
            highest = max(highest, gradient + min(dual.can_rise[position], 0))
            lowest = min(lowest, gradient - min(dual.can_fall[position], 0))
            if dual.coefs[position]:
                count, product = count + 1, product + dual.coefs[position] * gradient
                if is_free(dual, position):
                    n_free, free_sum = n_free + 1, free_sum + gradient
    outcome.n_coefs, outcome.product, outcome.highest = count, product, highest
    outcome.bias = free_sum / n_free if n_free else (lowest + highest) / 2


@compiled_step
def write_coefs(coefs: Array, starts: Array, blocks: Array, positions: Array, found: Array) -> None:
    count = 0
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            if coefs[position]:
                positions[count], found[count] = position, coefs[position]
                count += 1
