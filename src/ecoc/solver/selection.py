"""Choosing the next working set: each program's worst violators, and recent free rows."""

import numpy as np

from ecoc._compile import compiled_step
from ecoc._typing import Array
from ecoc.solver.simd import (
    PADDING,
    full,
    greatest,
    lane_numbers,
    lanes,
    load,
    load_as_double,
    maximum,
    store,
    where_greater,
)
from ecoc.solver.state import BUCKETS_PER_PICK, Team, WorkingSet

_MOST_BISECTIONS = 40


@compiled_step
def set_room(team: Team, member: int, position: int, bound: float, tol: float) -> None:
    """Record which ways a coefficient can move.

    "Can" is a hash of the position, far below the tolerance, rather than plain 0. Added to equal
    gradients, as all are at the start, it spreads the picks evenly over the classes.
    """
    coef = team.coefs[member, position]
    tie_break = (position * 2654435761 & 0xFFFFF) * (tol * 1e-9)
    team.can_rise[member, position] = tie_break if coef < max(bound, 0.0) else -np.inf
    team.can_fall[member, position] = tie_break if coef > min(bound, 0.0) else -np.inf


@compiled_step
def find_violators(
    team: Team, member: int, starts: Array, blocks: Array, working: WorkingSet, quota: int
) -> tuple[int, float, float]:
    """Deal the rows into buckets, and keep each bucket's worst violator in each direction.

    One vectorised pass thus finds most of the `quota` worst, and always the very worst. Returns
    the buckets used, the highest gradient that can rise, and the lowest that can fall.
    """
    gradient, rise, fall = team.gradient[member], team.can_rise[member], team.can_fall[member]
    values, positions = working.bucket_values, working.bucket_positions
    n_buckets = (BUCKETS_PER_PICK * quota // PADDING + 1) * PADDING
    bucket = used = 0
    for block in blocks:
        for at in range(starts[block], starts[block + 1], lanes(gradient)):
            if bucket == used:
                store(values[0], bucket, full(values, -np.inf))
                store(values[1], bucket, full(values, -np.inf))
                used += lanes(gradient)
            here, places = load(gradient, at), lane_numbers(gradient) + at
            for side, value in (
                (0, load_as_double(rise, at) + here),
                (1, load_as_double(fall, at) - here),
            ):
                slot = side * values.shape[1] + bucket
                best = load(values, slot)
                store(positions, slot, where_greater(value, best, places, load(positions, slot)))
                store(values, slot, maximum(value, best))
            bucket += lanes(gradient)
            bucket = bucket if bucket < n_buckets else 0
    highest = negated_lowest = full(values, -np.inf)
    for bucket in range(0, used, lanes(gradient)):
        highest = maximum(load(values[0], bucket), highest)
        negated_lowest = maximum(load(values[1], bucket), negated_lowest)
    return used, greatest(highest), -greatest(negated_lowest)


@compiled_step
def pick_worst(
    values: Array, positions: Array, floor: float, worst: float, quota: int, picked: Array
) -> None:
    """Pick the `worst` of the values and the next ones over `floor`: at most `quota` in all."""
    low, threshold = floor, worst
    trial = floor
    for _ in range(_MOST_BISECTIONS):
        count = 0
        for bucket in range(len(values)):
            count += values[bucket] > trial
        if count > quota:
            low = trial
        else:
            threshold = trial
            if trial == floor or 8 * count >= 7 * quota:
                break
        trial = (low + threshold) / 2
    for bucket in range(len(values)):
        if quota and values[bucket] >= threshold:
            picked[int(positions[bucket])] = True
            quota -= 1


@compiled_step
def keep_free_rows(team: Team, n_members: int, working: WorkingSet, size: int, quota: int) -> int:
    """Pick again up to `quota` of the last set's free rows, which stops a zigzag between sets."""
    kept = 0
    for position in working.positions[:size]:
        room = -np.inf
        for member in range(n_members):
            room = max(room, team.can_rise[member, position] + team.can_fall[member, position])
        # Keeping the free rows by their hash favours no class.
        if room >= 0 and kept < quota:
            working.picked[position] = True
            kept += 1
    return kept


@compiled_step
def collect_picked(starts: Array, blocks: Array, working: WorkingSet) -> int:
    """Make the picked rows the working set, and return its size."""
    words, size = working.picked.view(np.uint64), 0
    for block in blocks:
        for word in range(starts[block] // 8, starts[block + 1] // 8):
            if words[word]:
                for position in range(8 * word, 8 * word + 8):
                    working.positions[size] = position
                    size += working.picked[position]
                words[word] = 0
    return size
