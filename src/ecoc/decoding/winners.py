"""Finding the row of least likelihood loss without the losses of the rest."""

import numpy as np

from ecoc._decay import decay
from ecoc._native.compiling import compiled_loop, compiled_step, compiled_sums
from ecoc._typing import Array
from ecoc.decoding.base import LARGEST_SCORE
from ecoc.decoding.shapes import Duels

#: Losses within this share of each other may be tied, so both must be exact.
NEAR_TIE = 1e-9
#: This many factors of at most 2 cannot overflow.
LONGEST_PRODUCT = 1000


@compiled_step
def bounded_odds(score: float, scale: float) -> float:
    return scale * min(max(score, -LARGEST_SCORE), LARGEST_SCORE)


@compiled_loop
def knock_out(scores: Array, scale: float, duels: Duels, margins: Array, losses: Array) -> None:
    """Fill in the least losses of a one-vs-one code, in time that grows with its rows alone.

    A knock-out finds a leader, and most rows lose more in their duel with it than it does in all.
    """
    for sample in range(len(scores)):
        own, found, leader = scores[sample], losses[sample], 0
        for row in range(1, len(found)):
            if duels.signs[leader, row] * own[duels.columns[leader, row]] < 0:
                leader = row
        _gather_margins(own, scale, duels, leader, margins)
        least = _wrongs(margins) + _doubt(margins)
        for row in range(len(found)):
            found[row] = margins[row]
        found[leader] = least
        for row in range(len(found)):
            if found[row] <= least * (1 + NEAR_TIE) and row != leader:
                _gather_margins(own, scale, duels, row, margins)
                found[row] = _wrongs(margins)
                if found[row] <= least * (1 + NEAR_TIE):
                    found[row] += _doubt(margins)
                    least = min(least, found[row])


@compiled_step
def _gather_margins(scores: Array, scale: float, duels: Duels, row: int, margins: Array) -> None:
    for rival in range(len(margins)):
        margins[rival] = duels.signs[row, rival] * scores[duels.columns[row, rival]]
    for rival in range(len(margins)):
        margins[rival] = bounded_odds(margins[rival], scale)
    margins[row] = np.inf


@compiled_sums
def _wrongs(margins: Array) -> float:
    total = 0.0
    for rival in range(len(margins)):
        total += max(-margins[rival], 0.0)
    return total


@compiled_sums
def _doubt(margins: Array) -> float:
    total = 0.0
    for start in range(0, len(margins), LONGEST_PRODUCT):
        part, product = margins[start : start + LONGEST_PRODUCT], 1.0
        for rival in range(len(part)):
            product *= 1.0 + decay(abs(part[rival]))
        total += np.log(product)
    return total


@compiled_loop
def find_clear_leaders(agreements: Array, scores: Array, scale: float, leaders: Array) -> bool:
    """Find each sample's greatest agreement, and return whether none is nearly tied."""
    clear = True
    for sample in range(len(scores)):
        own, leader, first, second = agreements[sample], 0, -np.inf, -np.inf
        for row in range(len(own)):
            leader = row if own[row] > first else leader
            first, second = max(first, own[row]), max(second, min(first, own[row]))
        leaders[sample] = leader
        size = _size(scores[sample])
        greatest_loss = scale * size + scores.shape[1]
        clear &= size < LARGEST_SCORE and scale * (first - second) > NEAR_TIE * greatest_loss
    return clear


@compiled_sums
def _size(scores: Array) -> float:
    total = 0.0
    for column in range(len(scores)):
        total += abs(scores[column])
    return total
