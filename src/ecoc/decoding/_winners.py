"""Finding the codeword of least likelihood loss from rough losses, where it is clear.

With u = entry * log-odds, an entry costs log(1 + exp(-u)). That is the hinge term max(-u, 0) plus
the remainder log(1 + exp(-|u|)).
"""

from dataclasses import dataclass
from math import e, log2
from typing import Any

import numpy as np

from ecoc._native.arrays import PADDING, aligned
from ecoc._native.compiling import compiled_inline, compiled_loop, compiled_sums
from ecoc._native.simd import (
    fma,
    full,
    half_to_the,
    load,
    load_as_single,
    maximum,
    store,
    where_greater,
)
from ecoc._native.structs import Struct
from ecoc._typing import Array
from ecoc.decoding._base import LARGEST_SCORE

#: Losses within this share of each other may be tied, so both must be computed.
_NEAR_TIE = 1e-9
#: Twice float32's relative rounding error, and how many such errors one entry's loss may have.
_EPSILON, _ROUNDINGS = 2.0**-23, 32
_LOG2_E = log2(e)


def sides_of(code_book: Array) -> tuple[Array, Array, bool]:
    """Return where each codeword's entries start, their sides, and whether the code has no zeros.

    Column j's +1 side is numbered j, and its -1 side ``n_columns + j``. With no zeros, a loss is a
    constant less the log-odds of the codeword's +1s, so only those entries are listed.
    """
    is_binary = bool(np.count_nonzero(code_book) == code_book.size)
    is_on = code_book > 0 if is_binary else np.concatenate([code_book > 0, code_book < 0], axis=1)
    (cells,) = is_on.ravel().nonzero()
    starts = cells.searchsorted(np.arange(0, is_on.size + 1, is_on.shape[1]))
    return starts, cells % is_on.shape[1], is_binary


def winners_in_float32(
    scores: Array, scales: Array, starts: Array, sides: Array, is_binary: bool
) -> Array:
    """Return the codeword that leads by more than rounding could explain, or -1; see `sides_of`."""
    n_samples, n_columns = scores.shape
    by_column = scores.T
    if n_samples < PADDING or scores.strides[0] != scores.itemsize:
        by_column = np.zeros((n_columns, max(n_samples, PADDING)))
        by_column[:, :n_samples] = scores.T
    winners = np.empty(by_column.shape[1], np.intp)
    costs = aligned(2 * n_columns * PADDING, np.float32)
    _find_winners(_Contest(by_column, scales, starts, sides, is_binary, costs, winners))
    return winners[:n_samples]


@dataclass(eq=False)
class _Contest(Struct):
    by_column: Array
    scales: Array
    starts: Array
    sides: Array
    is_binary: bool
    #: Room for a SIMD vector per side, with a sample in each lane.
    costs: Array
    winners: Array


@compiled_loop
def _find_winners(job: _Contest) -> None:
    costs, starts, n_columns = job.costs, job.starts, len(job.scales)
    for next_sample in range(0, len(job.winners), PADDING):
        first = min(next_sample, len(job.winners) - PADDING)  # The last vectors may overlap.
        largest = leader = full(costs, 0)
        for column in range(n_columns):
            u = load_as_single(job.by_column[column], first) * job.scales[column]
            on_plus = u * -1
            magnitude = maximum(u, on_plus)
            largest = maximum(largest, magnitude)
            if not job.is_binary:
                remainder = _log_one_plus(half_to_the(magnitude * _LOG2_E))
                on_plus = maximum(on_plus, 0) + remainder
                store(costs, (n_columns + column) * PADDING, maximum(u, 0) + remainder)
            store(costs, column * PADDING, on_plus)
        least = second = full(costs, np.inf)
        longest = 0
        for codeword in range(len(starts) - 1):
            loss, sides = full(costs, 0), job.sides[starts[codeword] : starts[codeword + 1]]
            for entry in range(len(sides)):
                loss = loss + load(costs, sides[entry] * PADDING)
            leader, longest = where_greater(least, loss, codeword, leader), max(longest, len(sides))
            second = where_greater(least, loss, least, where_greater(second, loss, loss, second))
            least = where_greater(least, loss, loss, least)
        size = largest * longest if job.is_binary else second
        doubt = (size + 1) * ((longest + _ROUNDINGS) * _EPSILON)
        leader = where_greater(second - least, doubt, leader, -1)
        store(costs, 0, where_greater(LARGEST_SCORE, largest, leader, -1))
        for lane in range(PADDING):
            job.winners[first + lane] = costs[lane]


@compiled_inline
def _log_one_plus(x: Any) -> Any:
    """For x from 0 to 1, to float32's precision: the series of 2 artanh(x / (x + 2))."""
    z = x / (x + 2)
    square = z * z
    series = fma(fma(fma(square, 2 / 11, 2 / 9), square, 2 / 7), square, 2 / 5)
    return fma(fma(series, square, 2 / 3), square, 2) * z


@compiled_loop
def winners_by_elimination(
    scores: Array, scales: Array, columns: Array, signs: Array, margins: Array, winners: Array
) -> None:
    """For one-vs-one, given its `pair_index`, in time that grows with the classes alone.

    Elimination as in a DAG-SVM (Platt, Cristianini and Shawe-Taylor, 2000) finds a leader. It wins
    if its loss is under each rival's hinge terms, and for most rivals one such term is enough.
    """
    for sample in range(len(scores)):
        own, leader = scores[sample], 0
        for rival in range(1, len(margins)):
            leader = rival if signs[leader, rival] * own[columns[leader, rival]] < 0 else leader
        for rival in range(len(margins)):
            column = columns[leader, rival]
            margins[rival] = signs[leader, rival] * scales[column] * own[column]
        margins[leader] = np.inf
        upper = _upper_bound(margins) * (1 + _NEAR_TIE)
        is_clear = upper < LARGEST_SCORE
        for rival in range(len(margins)):
            if is_clear and margins[rival] <= upper:
                lower = 0.0
                for other in range(len(margins)):
                    column = columns[rival, other]
                    lower += max(-signs[rival, other] * scales[column] * own[column], 0.0)
                is_clear = lower > upper
        if is_clear:
            winners[sample] = leader


@compiled_sums
def _upper_bound(margins: Array) -> float:
    total = 0.0
    for index in range(len(margins)):
        total += max(-margins[index], 0.0) + _over_remainder(abs(margins[index]))
    return total


@compiled_sums
def _over_remainder(size: float) -> float:
    """Return a little more than log(1 + exp(-size))."""
    return min(0.7, 1 / (1 + min(size, 1e3) / 32) ** 32)
