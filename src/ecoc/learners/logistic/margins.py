"""What the compiled solvers do with a column's samples, wherever their features are kept."""

import numpy as np

from ecoc._decay import decay
from ecoc._native.compiling import compiled_step, compiled_sums
from ecoc._typing import Array
from ecoc.learners.logistic.problem import (
    FLAT_ENOUGH,
    LEAST_OBJECTIVE,
    MOST_TRIALS,
    NEGLIGIBLE_GAIN,
)

#: The first rows of the per-sample work array.
WEIGHT, MARGIN, SHIFT, MISS, CURVATURE = range(5)


@compiled_step
def has_converged(
    work: Array,
    n: int,
    total: float,
    penalty: float,
    steepest: float,
    gain: float,
    last_gain: float,
    tol: float,
) -> bool:
    """Apply the rule in `problem`, given the total weight and the gradient's largest entry."""
    # The weighted misses bound the loss from below, and need no logarithm.
    objective = _total(work[MISS], n) + penalty + LEAST_OBJECTIVE * total
    stalled = last_gain / 2 <= gain <= NEGLIGIBLE_GAIN * objective
    return bool(stalled or (gain <= tol * objective and steepest <= tol * total))


@compiled_step
def line_search(work: Array, n: int, gain: float, ridge_slope: float, ridge_bend: float) -> float:
    """Move the margins to near the lowest point along the step, and return how far that was.

    Going beyond Newton's own step saves many iterations on classes that are far apart.
    """
    length, trial, low, high = 0.0, 1.0, 0.0, np.inf
    for _ in range(MOST_TRIALS):
        slope, bend = move(work, n, trial - length)
        length = trial
        slope += ridge_slope + length * ridge_bend
        if abs(slope) <= FLAT_ENOUGH * gain:
            break
        if slope < 0:
            low = length
        else:
            high = length
        trial = length - slope / (bend + ridge_bend)
        if not low < trial < (high if high < np.inf else 4 * low):
            trial = (low + high) / 2 if high < np.inf else 4 * low
    return length


@compiled_sums
def move(work: Array, n: int, distance: float) -> tuple[float, float]:
    """Move the margins along their shifts, and return the loss's first two derivatives there."""
    weight, margin, shift = work[WEIGHT], work[MARGIN], work[SHIFT]
    miss, curvature = work[MISS], work[CURVATURE]
    slope = bend = 0.0
    for i in range(n):
        u = shift[i]
        m = margin[i] + distance * u
        odds = decay(abs(m))
        likelier = 1 / (1 + odds)
        wrong = weight[i] * likelier * (odds if m > 0 else 1.0)
        curved = weight[i] * odds * likelier * likelier
        margin[i], miss[i], curvature[i] = m, wrong, curved
        slope -= wrong * u
        bend += curved * u * u
    return slope, bend


@compiled_sums
def _total(u: Array, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += u[i]
    return total
