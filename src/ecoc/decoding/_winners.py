"""Finding the codeword of least likelihood loss without a logarithm, where it is clear.

With u = entry * log-odds, an entry costs log(1 + exp(-u)), which lies between the hinge term
max(-u, 0) and that plus log(1 + exp(-|u|)), the remainder.
"""

import numpy as np

from ecoc._native.compiling import compiled_loop, compiled_sums
from ecoc._typing import Array
from ecoc.decoding._base import LARGEST_SCORE

#: Losses within this share of each other may be tied, so both must be computed.
_NEAR_TIE = 1e-9


@compiled_loop
def winners_by_bounds(
    scores: Array, scales: Array, starts: Array, sides: Array, hinges: Array, winners: Array
) -> None:
    """A codeword wins if its upper bound lies under the lower bounds of all others.

    `starts` and `sides` are `CodewordSums.entries`; `hinges` has room for a value per side.
    """
    n_columns = len(scales)
    on_minus = hinges[n_columns:]
    for sample in range(len(scores)):
        for column in range(n_columns):
            log_odds = scores[sample, column] * scales[column]
            hinges[column], on_minus[column] = max(-log_odds, 0.0), max(log_odds, 0.0)
        leader, least, second = 0, np.inf, np.inf
        for codeword in range(len(starts) - 1):
            bound = 0.0
            for entry in range(starts[codeword], starts[codeword + 1]):
                bound += hinges[sides[entry]]
            leader = codeword if bound < least else leader
            least, second = min(least, bound), min(second, max(least, bound))
        for entry in range(starts[leader], starts[leader + 1]):
            column = sides[entry] - n_columns * (sides[entry] >= n_columns)
            least += _over_remainder(hinges[column] + on_minus[column])
        if least * (1 + _NEAR_TIE) < min(second, LARGEST_SCORE):
            winners[sample] = leader


@compiled_loop
def winners_by_elimination(
    scores: Array, scales: Array, columns: Array, signs: Array, margins: Array, winners: Array
) -> None:
    """The same for one-vs-one, given its `pair_index`, in time that grows with the classes alone.

    Elimination as in a DAG-SVM (Platt, Cristianini and Shawe-Taylor, 2000) finds a leader. Most
    rivals lose more against it alone than it does in all.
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


@compiled_loop
def winners_by_agreement(agreements: Array, log_odds: Array, winners: Array) -> None:
    """In a code without zeros, a loss is a constant less the log-odds of the codeword's +1s."""
    for sample in range(len(log_odds)):
        own, leader, first, second = agreements[sample], 0, -np.inf, -np.inf
        for codeword in range(len(own)):
            leader = codeword if own[codeword] > first else leader
            first, second = max(first, own[codeword]), max(second, min(first, own[codeword]))
        greatest_loss = _sum_of_sizes(log_odds[sample]) + log_odds.shape[1]
        if greatest_loss < LARGEST_SCORE and first - second > _NEAR_TIE * greatest_loss:
            winners[sample] = leader


@compiled_sums
def _sum_of_sizes(values: Array) -> float:
    total = 0.0
    for index in range(len(values)):
        total += abs(values[index])
    return total
