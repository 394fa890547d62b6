"""The logistic loss of one column's samples, its line search and its stopping rule, compiled.

Both Newton solvers keep the samples' state in a `work` array, with the rows named below. The
`decrement` of a step is its product with minus the gradient: the squared Newton decrement, or
twice the fall in the objective that the step promises.

A column has converged when no entry of the gradient exceeds ``tol`` times its total weight, which
is scikit-learn's rule, and the last decrement was under ``tol`` times the objective, which holds
the answer to the same accuracy however the features are scaled.
"""

import numpy as np

from ecoc._native.compiling import compiled_step, compiled_sums
from ecoc._typing import Array

#: Per sample: its weight, its margin, how far the step moves that margin, its weighted probability
#: of the wrong side (minus the loss's derivative), and the loss's second derivative.
WEIGHT, MARGIN, SHIFT, ERROR, CURVATURE = range(5)

#: A decrement below this share of the objective that has stopped shrinking is rounding error, and
#: ends a fit whatever `tol` is. One that still shrinks may be due to a far outlier.
_NEGLIGIBLE_DECREMENT = 1e-16
#: The objective counts as at least this share of the total weight, as with C = inf it can vanish.
_MIN_OBJECTIVE = 1e-10
#: A line search ends when the slope has shrunk to this share of its start (the strong Wolfe
#: curvature condition), or after so many trials.
_WOLFE_SHARE, _MAX_TRIALS = 0.1, 30
#: From here on, exp(-x) added to 1 changes nothing in float64.
_EXP_CUTOFF = 40.0


@compiled_step
def has_converged(
    work: Array,
    n: int,
    total_weight: float,
    penalty: float,
    gradient_norm: float,
    decrement: float,
    last_decrement: float,
    tol: float,
) -> bool:
    # The weighted errors bound the loss from below, and need no logarithm.
    objective = _sum(work[ERROR], n) + penalty + _MIN_OBJECTIVE * total_weight
    stalled = last_decrement / 2 <= decrement <= _NEGLIGIBLE_DECREMENT * objective
    return bool(stalled or (decrement <= tol * objective and gradient_norm <= tol * total_weight))


@compiled_step
def line_search(
    work: Array, n: int, decrement: float, penalty_slope: float, penalty_curvature: float
) -> float:
    """Move the margins to near the lowest point along the step, and return how far that was.

    Going beyond Newton's own step saves many iterations on classes that are far apart.
    """
    length, trial, low, high = 0.0, 1.0, 0.0, np.inf
    for _ in range(_MAX_TRIALS):
        slope, curvature = move_margins(work, n, trial - length)
        length = trial
        slope += penalty_slope + length * penalty_curvature
        if abs(slope) <= _WOLFE_SHARE * decrement:
            break
        if slope < 0:
            low = length
        else:
            high = length
        trial = length - slope / (curvature + penalty_curvature)
        if not low < trial < (high if high < np.inf else 4 * low):
            trial = (low + high) / 2 if high < np.inf else 4 * low
    return length


@compiled_sums
def move_margins(work: Array, n: int, distance: float) -> tuple[float, float]:
    """Move the margins along their shifts, and return the loss's first two derivatives there."""
    weights, margins, shifts = work[WEIGHT], work[MARGIN], work[SHIFT]
    errors, curvatures = work[ERROR], work[CURVATURE]
    first = second = 0.0
    for i in range(n):
        shift = shifts[i]
        margin = margins[i] + distance * shift
        odds = _exp_minus(abs(margin))
        likelier = 1 / (1 + odds)
        error = weights[i] * likelier * (odds if margin > 0 else 1.0)
        curvature = weights[i] * odds * likelier * likelier
        margins[i], errors[i], curvatures[i] = margin, error, curvature
        first -= error * shift
        second += curvature * shift * shift
    return first, second


@compiled_sums
def _exp_minus(x: float) -> float:
    """Return exp(-x) for x >= 0, to within 1e-14. A call to `math.exp` would not vectorise."""
    t = (x if x < _EXP_CUTOFF else _EXP_CUTOFF) * (-1 / 64)
    square = t * t
    low = (1.0 + t) + square * (1 / 2 + t * (1 / 6))
    high = (1 / 24 + t * (1 / 120)) + square * (1 / 720 + t * (1 / 5040) + square * (1 / 40320))
    return (low + square * square * high) ** 64 if x < _EXP_CUTOFF else 0.0


@compiled_sums
def _sum(values: Array, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += values[i]
    return total
