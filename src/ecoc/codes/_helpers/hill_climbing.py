"""Hill climbing on a code book, to move its closest codewords apart.

The minimum distance is too flat to climb, so the search lowers a smooth surrogate: the sum over
pairs of codewords of base ** -distance. With the other columns fixed, that asks a column to oppose
the pairs of greatest weight. Pairs that stay closest gain a penalty, which lets the search leave
local optima.
"""

import numpy as np

from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._typing import Array
from ecoc.engine import Code

_STEEPNESS = 4.0
_PENALTY_STEP = 0.2
_MIN_SWEEPS, _MAX_SWEEPS = 3, 60
# Both count visits to a pair of codewords. A call is kept short so that Ctrl-C is heard.
_BUDGET = 400_000
_WORK_PER_CALL = 10**8
_MIN_GAIN = 1e-9


def spread_codewords(matrix: Array) -> tuple[Array, int]:
    """Return the best code book met on a climb from this one, and its least distance.

    Columns stay distinct and two-sided, and each keeps its number of zeros.
    """
    n_codewords, n_columns = matrix.shape
    columns = matrix.T.copy()
    hash_weights = np.random.default_rng(0).integers(2**63, size=(n_codewords,))
    keys = columns @ hash_weights
    log_base = _STEEPNESS / np.sqrt(np.count_nonzero(matrix) / n_codewords)
    n_sweeps = min(max(_BUDGET // (n_codewords * matrix.size), _MIN_SWEEPS), _MAX_SWEEPS)
    step = max(1, _WORK_PER_CALL // (n_codewords**2 + n_codewords * n_columns))
    pair_penalties, opposed = (
        np.zeros((n_codewords, n_codewords), np.float32),
        np.empty((2, n_codewords)),
    )

    best, best_distance = matrix, -1
    for sweeps_left in range(n_sweeps, -1, -1):
        distances = Code.of_classes(columns.T, np.arange(n_codewords)).opposition()
        np.fill_diagonal(distances, n_columns)
        least = int(distances.min())
        if least >= best_distance:
            best, best_distance = columns.T.copy(), least
        if sweeps_left == 0:
            break
        pair_penalties += np.float32(_PENALTY_STEP) * (distances == least)
        weights = np.exp(log_base * (least - distances) + (pair_penalties - pair_penalties.max()))
        np.fill_diagonal(weights, 0)
        for start in range(0, n_columns, step):
            stop = min(start + step, n_columns)
            _sweep(columns, start, stop, weights, np.exp(log_base), hash_weights, keys, opposed)
    return best, best_distance


@compiled_loop
def _sweep(
    columns: Array,
    start: int,
    stop: int,
    weights: Array,
    base: float,
    hash_weights: Array,
    keys: Array,
    opposed: Array,
) -> None:
    """Move each sign of each column in turn to where it opposes the most weight.

    ``opposed[0, k]`` is the weight that a +1 in codeword k would oppose; ``opposed[1, k]`` a -1.
    A column's key is its product with `hash_weights`, and so changes sign when the column does.
    """
    for index in range(start, stop):
        column = columns[index]
        _scale_opposed(weights, column, base)
        for k in range(len(column)):
            opposed[0, k] = opposed[1, k] = 0.0
        for k in range(len(column)):
            if column[k] != 0:
                _add(opposed[int(column[k] > 0)], weights[k], 1.0)
        for k in range(len(column)):
            sign = column[k]
            if sign == 0:
                continue
            place, new_sign = _best_place(column, k, weights[k], opposed)
            key = keys[index] - sign * hash_weights[k] + new_sign * hash_weights[place]
            if key != keys[index] and not _is_taken(key, keys):
                keys[index], column[k] = key, 0
                column[place] = new_sign
                _add(opposed[int(sign > 0)], weights[k], -1.0)
                _add(opposed[int(new_sign > 0)], weights[place], 1.0)
        _scale_opposed(weights, column, 1 / base)


@compiled_step
def _best_place(column: Array, k: int, weights: Array, opposed: Array) -> tuple[int, int]:
    """Return the best codeword (k or one with a zero) and sign for codeword k's sign."""
    sign = int(column[k])
    best = k, sign
    most = opposed[int(sign < 0), k] + _MIN_GAIN
    for place in range(len(column)):
        if column[place] == 0 or place == k:
            same, flipped = (
                opposed[int(sign < 0), place],
                opposed[int(sign > 0), place] - weights[place],
            )
            if max(same, flipped) > most:
                most, best = max(same, flipped), (place, sign if same > flipped else -sign)
    return best


@compiled_step
def _scale_opposed(weights: Array, column: Array, factor: float) -> None:
    for k in range(len(column)):
        opposite = -column[k]
        if opposite != 0:
            for other in range(len(column)):
                weights[k, other] *= factor if column[other] == opposite else 1.0


@compiled_step
def _add(total: Array, values: Array, factor: float) -> None:
    for index in range(len(total)):
        total[index] += factor * values[index]


@compiled_step
def _is_taken(key: int, keys: Array) -> bool:
    taken = False
    for other in keys:
        taken |= abs(other) == abs(key)
    return taken
