"""Choosing the working set: the worst violators join the rows that are free."""

import numpy as np

from ecoc._native.compiling import compiled_step
from ecoc._native.simd import (
    PADDING,
    full,
    greatest,
    lane_numbers,
    lanes,
    load,
    load_as_double,
    maximum,
    store,
    total,
    where_greater,
)
from ecoc._typing import Array
from ecoc.solver.dual import is_free
from ecoc.solver.state import BUCKETS_PER_PICK, Dual, WorkingSet

# A position's mark: outside the set, in it, or picked for the coming round.
OUTSIDE, INSIDE, PICKED = range(3)
_LEAST_PICKS = 160
_MOST_BISECTIONS = 40


@compiled_step
def count_free(dual: Dual, positions: Array) -> int:
    count = 0
    for position in positions:
        count += is_free(dual, position)
    return count


@compiled_step
def pick_quota(n_free: int, size: int, capacity: int) -> int:
    """Return how many violators to pick in each direction.

    The set grows with its free rows, and faster while nearly all of its rows turn out free.
    """
    wanted = 2 * n_free if 5 * n_free > 4 * size else n_free
    return min(max(capacity // 2, capacity - n_free), max(_LEAST_PICKS, wanted)) // 2


@compiled_step
def find_violators(
    dual: Dual, starts: Array, blocks: Array, buckets: Array, quota: int
) -> tuple[int, float, float]:
    """Deal the rows into buckets, and keep each bucket's worst violator in each direction.

    One vectorised pass thus finds most of the `quota` worst, and always the very worst. Returns
    the buckets used, the highest gradient that can rise, and the lowest that can fall.
    """
    gradient, stride = dual.gradient, buckets.shape[1]
    n_buckets = (BUCKETS_PER_PICK * quota // PADDING + 1) * PADDING
    highest = negated_lowest = nothing = full(gradient, -np.inf)
    bucket = used = 0
    for block in blocks:
        for at in range(starts[block], starts[block + 1], lanes(gradient)):
            if bucket == used:
                store(buckets, bucket, nothing)
                store(buckets, 2 * stride + bucket, nothing)
                used += lanes(gradient)
            here, places = load(gradient, at), lane_numbers(gradient) + at
            rising = load_as_double(dual.can_rise, at) + here
            falling = load_as_double(dual.can_fall, at) - here
            highest, negated_lowest = maximum(rising, highest), maximum(falling, negated_lowest)
            for cell, value in ((bucket, rising), (2 * stride + bucket, falling)):
                best, best_places = load(buckets, cell), load(buckets, cell + stride)
                store(buckets, cell + stride, where_greater(value, best, places, best_places))
                store(buckets, cell, maximum(value, best))
            bucket += lanes(gradient)
            bucket = bucket if bucket < n_buckets else 0
    return used, greatest(highest), -greatest(negated_lowest)


@compiled_step
def pick_violators(
    working: WorkingSet, used: int, highest: float, lowest: float, quota: int
) -> int:
    """Pick the worst buckets' rows in both directions; return how many are new to the set."""
    n_joining = 0
    for row, floor, worst in ((0, lowest, highest), (2, -highest, -lowest)):
        values, left = working.buckets[row, :used], quota
        level = _cut_off(values, floor, worst, quota)
        for bucket in range(used):
            if left and values[bucket] >= level:
                position = int(working.buckets[row + 1, bucket])
                if working.marks[position] == OUTSIDE:
                    working.joining[n_joining] = position
                    n_joining += 1
                working.marks[position], left = PICKED, left - 1
    return n_joining


@compiled_step
def _cut_off(values: Array, floor: float, worst: float, quota: int) -> float:
    """Bisect for a level, from `floor` to `worst`, that a little under `quota` values exceed."""
    low, high, trial = floor, worst, floor
    for _ in range(_MOST_BISECTIONS):
        counts = full(values, 0)
        for bucket in range(0, len(values), lanes(values)):
            counts = counts + where_greater(load(values, bucket), trial, 1, 0)
        if total(counts) >= quota:
            low = trial
        elif trial == floor or total(counts) >= 0.875 * quota:
            return trial
        else:
            high = trial
        trial = (low + high) / 2
    return high


@compiled_step
def admit(
    working: WorkingSet, dual: Dual, size: int, n_joining: int, oldest: int
) -> tuple[int, int]:
    """Give the joining rows slots; return the set's new size and its next slot to give up.

    Free rows are the last to leave, and leave in turn: without them to take up each step's side
    effects, rounds undo each other's work.
    """
    positions, marks = working.positions, working.marks
    spare, old_size = 0, size
    for newcomer in range(n_joining):
        while spare < old_size and (
            marks[positions[spare]] == PICKED or is_free(dual, positions[spare])
        ):
            spare += 1
        if spare == old_size and size < len(positions):
            slot, size = size, size + 1
        else:
            while spare == old_size and marks[positions[oldest]] == PICKED:
                oldest = (oldest + 1) % size
            slot = spare if spare < old_size else oldest
            marks[positions[slot]] = OUTSIDE
        working.slots[working.joining[newcomer]] = slot
        positions[slot], working.joining[newcomer] = working.joining[newcomer], slot
    mark_rows(marks, positions[:size], np.intp(INSIDE))
    return size, oldest


@compiled_step
def mark_rows(marks: Array, positions: Array, mark: int) -> None:
    for position in positions:
        marks[position] = mark
