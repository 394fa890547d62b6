"""The working set: which samples SMO optimises next.

The worst violators of the KKT conditions join the samples that are free, as in SVMlight (Joachims,
1999) and ThunderSVM (Wen and others, JMLR 19, 2018). A sample keeps its slot in the set from round
to round, so only the newcomers' kernel values need finding. Its position is its place in the
cache's order of all samples.
"""

from dataclasses import dataclass

import numpy as np

from ecoc._native.arrays import PADDING, aligned_rows
from ecoc._native.compiling import compiled_step
from ecoc._native.simd import (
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
from ecoc._native.spans import row_stride
from ecoc._native.structs import Struct
from ecoc._typing import Array
from ecoc.solver._problem import Dual, is_free

# A position's mark: outside the set, in it, or picked for the coming round.
OUTSIDE, INSIDE, _PICKED = range(3)
#: Candidates that the search for violators keeps, for each one that it needs.
_BUCKETS_PER_PICK = 4
#: A round picks at least this many violators, times the fourth root of the problem's size: their
#: Gram matrix grows with the square of the picks, and each round's other costs with that size.
_LEAST_PICKS = 12
_MOST_BISECTIONS = 40


@dataclass(eq=False)
class WorkingSet(Struct):
    #: Per slot: its sample's position.
    positions: Array
    #: Per position: its mark, and its slot if it has one.
    marks: Array
    slots: Array
    #: The samples that join in this round: first their positions, then their slots.
    joining: Array
    #: Four rows. Per bucket: the greatest negative gradient in I_up, its position, and then the
    #: greatest gradient in I_low and its position.
    buckets: Array
    size: int = 0
    n_joining: int = 0
    n_free: int = 0
    #: The next slot to give up once all hold free samples.
    oldest: int = 0
    #: Violators to pick from each of I_up and I_low, and the buckets that hold candidates.
    quota: int = 0
    n_buckets: int = 0
    #: LIBSVM's m and M, over the whole problem.
    up_max: float = 0.0
    low_min: float = 0.0


def new_working_set(n_positions: int, capacity: int) -> WorkingSet:
    return WorkingSet(
        np.empty(capacity, np.int64),
        np.zeros(n_positions, np.uint8),
        np.empty(n_positions, np.uint16),
        np.empty(capacity, np.int64),
        aligned_rows(4, _BUCKETS_PER_PICK * capacity + PADDING, np.float64),
    )


@compiled_step
def find_violators(working: WorkingSet, dual: Dual, starts: Array) -> None:
    """Find m and M, and deal the samples into buckets that keep their worst violators.

    One vectorised pass thus finds most of the worst, and always the very worst. The set grows with
    its free samples, and faster while nearly all of its samples turn out free.
    """
    capacity, n_free = len(working.positions), 0
    for slot in range(working.size):
        n_free += is_free(dual, working.positions[slot])
    wanted = 2 * n_free if 5 * n_free > 4 * working.size else n_free
    wanted = max(wanted, int(_LEAST_PICKS * np.sqrt(np.sqrt(dual.size))))
    quota = min(max(capacity // 2, capacity - n_free), wanted) // 2

    values, buckets, stride = dual.neg_gradient, working.buckets.flat, row_stride(working.buckets)
    most_buckets = (_BUCKETS_PER_PICK * quota // PADDING + 1) * PADDING
    up_max = low_max = nothing = full(values, -np.inf)
    bucket = used = 0
    for index in range(dual.n_blocks):
        for at in range(starts[dual.blocks[index]], starts[dual.blocks[index] + 1], lanes(values)):
            if bucket == used:
                store(buckets, bucket, nothing)
                store(buckets, 2 * stride + bucket, nothing)
                used += lanes(values)
            here, places = load(values, at), lane_numbers(values) + at
            up, low = load_as_double(dual.in_up, at) + here, load_as_double(dual.in_low, at) - here
            up_max, low_max = maximum(up, up_max), maximum(low, low_max)
            for cell, value in ((bucket, up), (2 * stride + bucket, low)):
                best, best_places = load(buckets, cell), load(buckets, cell + stride)
                store(buckets, cell + stride, where_greater(value, best, places, best_places))
                store(buckets, cell, maximum(value, best))
            bucket += lanes(values)
            bucket = bucket if bucket < most_buckets else 0
    working.n_free, working.quota, working.n_buckets = n_free, quota, used
    working.up_max, working.low_min = greatest(up_max), -greatest(low_max)


@compiled_step
def pick_violators(working: WorkingSet) -> None:
    """Pick the worst buckets' samples from I_up and I_low, and list those new to the set."""
    working.n_joining = 0
    for row in range(0, 4, 2):  # I_up, then I_low.
        values, left = working.buckets[row][: working.n_buckets], working.quota
        floor = -working.up_max if row else working.low_min
        worst = -working.low_min if row else working.up_max
        level = _cut_off(values, floor, worst, working.quota)
        for bucket in range(len(values)):
            if left and values[bucket] >= level:
                position = int(working.buckets[row + 1, bucket])
                if working.marks[position] == OUTSIDE:
                    working.joining[working.n_joining] = position
                    working.n_joining += 1
                working.marks[position], left = _PICKED, left - 1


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
def admit(working: WorkingSet, dual: Dual) -> None:
    """Give the joining samples slots, first those of samples at a bound.

    Free samples are the last to leave, and leave in turn: without them to take up each step's
    side effects, rounds undo each other's work.
    """
    positions, marks, joining = working.positions, working.marks, working.joining
    spare, old_size = 0, working.size
    for newcomer in range(working.n_joining):
        while spare < old_size and (
            marks[positions[spare]] == _PICKED or is_free(dual, positions[spare])
        ):
            spare += 1
        if spare == old_size and working.size < len(positions):
            slot = working.size
            working.size += 1
        else:
            while spare == old_size and marks[positions[working.oldest]] == _PICKED:
                working.oldest = (working.oldest + 1) % working.size
            slot = spare if spare < old_size else working.oldest
            marks[positions[slot]] = OUTSIDE
        working.slots[joining[newcomer]] = slot
        positions[slot], joining[newcomer] = joining[newcomer], slot
    for slot in range(working.size):
        marks[positions[slot]] = INSIDE


@compiled_step
def clear(working: WorkingSet) -> None:
    for slot in range(working.size):
        working.marks[working.positions[slot]] = OUTSIDE
    working.size = working.oldest = 0


@compiled_step
def admit_all(working: WorkingSet, dual: Dual, starts: Array) -> None:
    """Make the whole problem the working set, with its samples in their order."""
    clear(working)
    for index in range(dual.n_blocks):
        for position in range(starts[dual.blocks[index]], starts[dual.blocks[index] + 1]):
            working.positions[working.size] = position
            working.size += 1
