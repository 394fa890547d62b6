"""Hill climbing on a code book, to widen the gap between its closest rows.

The least distance is too flat a thing to climb, so the search lowers a smooth stand-in: the sum
over pairs of rows of base ** -distance. With the other columns fixed, that asks a column to oppose
the pairs of greatest weight. Pairs that stay closest gain weight, which shakes the search out of
local optima.
"""

import numpy as np

from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._typing import Array
from ecoc.engine import Code

_STEEPNESS = 4.0
_NUDGE = 0.2
_FEWEST_SWEEPS, _MOST_SWEEPS = 3, 60
# Both count visits to a pair of rows. A call is kept short so that Ctrl-C is heard.
_BUDGET = 400_000
_WORK_PER_CALL = 10**8
_LEAST_GAIN = 1e-9


def spread_rows(matrix: Array) -> tuple[Array, int]:
    """Return the best code book met on a climb from this one, and its least distance.

    Columns stay distinct and two-sided, and each keeps its number of zeros.
    """
    n_rows, n_columns = matrix.shape
    columns = matrix.T.copy()
    marks = np.random.default_rng(0).integers(2**63, size=(n_rows,))
    keys = columns @ marks
    log_base = _STEEPNESS / np.sqrt(np.count_nonzero(matrix) / n_rows)
    n_sweeps = min(max(_BUDGET // (n_rows * matrix.size), _FEWEST_SWEEPS), _MOST_SWEEPS)
    step = max(1, _WORK_PER_CALL // (n_rows**2 + n_rows * n_columns))
    grudges, pulls = np.zeros((n_rows, n_rows), np.float32), np.empty((2, n_rows))

    best, best_distance = matrix, -1
    for sweeps_left in range(n_sweeps, -1, -1):
        distances = Code.of_classes(columns.T, np.arange(n_rows)).opposition()
        np.fill_diagonal(distances, n_columns)
        least = int(distances.min())
        if least >= best_distance:
            best, best_distance = columns.T.copy(), least
        if sweeps_left == 0:
            break
        grudges += np.float32(_NUDGE) * (distances == least)
        weights = np.exp(log_base * (least - distances) + (grudges - grudges.max()))
        np.fill_diagonal(weights, 0)
        for start in range(0, n_columns, step):
            stop = min(start + step, n_columns)
            _sweep(columns, start, stop, weights, np.exp(log_base), marks, keys, pulls)
    return best, best_distance


@compiled_loop
def _sweep(
    columns: Array,
    start: int,
    stop: int,
    weights: Array,
    base: float,
    marks: Array,
    keys: Array,
    pulls: Array,
) -> None:
    """Lift out each sign of each column in turn, and put it back where it opposes most weight.

    ``pulls[0, row]`` is the weight that a +1 in that row would oppose, and ``pulls[1, row]`` a -1.
    A column's key is its product with `marks`: a hash that changes sign when the column does.
    """
    for index in range(start, stop):
        column = columns[index]
        _scale_opposed(weights, column, base)
        for row in range(len(column)):
            pulls[0, row] = pulls[1, row] = 0.0
        for row in range(len(column)):
            if column[row] != 0:
                _add(pulls[int(column[row] > 0)], weights[row], 1.0)
        for row in range(len(column)):
            sign = column[row]
            if sign == 0:
                continue
            place, new_sign = _best_place(column, row, weights[row], pulls)
            key = keys[index] - sign * marks[row] + new_sign * marks[place]
            if key != keys[index] and not _is_taken(key, keys):
                keys[index], column[row] = key, 0
                column[place] = new_sign
                _add(pulls[int(sign > 0)], weights[row], -1.0)
                _add(pulls[int(new_sign > 0)], weights[place], 1.0)
        _scale_opposed(weights, column, 1 / base)


@compiled_step
def _best_place(column: Array, row: int, weights: Array, pulls: Array) -> tuple[int, int]:
    """Return the row, this one or a zero, and the sign to which this row's sign had best move."""
    sign = int(column[row])
    best = row, sign
    most = pulls[int(sign < 0), row] + _LEAST_GAIN
    for place in range(len(column)):
        if column[place] == 0 or place == row:
            same, flipped = (
                pulls[int(sign < 0), place],
                pulls[int(sign > 0), place] - weights[place],
            )
            if max(same, flipped) > most:
                most, best = max(same, flipped), (place, sign if same > flipped else -sign)
    return best


@compiled_step
def _scale_opposed(weights: Array, column: Array, factor: float) -> None:
    for row in range(len(column)):
        opposite = -column[row]
        if opposite != 0:
            for other in range(len(column)):
                weights[row, other] *= factor if column[other] == opposite else 1.0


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
