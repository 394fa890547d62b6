"""The Gram matrix of a working set: the kernel values among its samples, by their slots.

After each selection the owner plans what is lacking, in parts that any thread may then fill.
"""

from dataclasses import dataclass

import numpy as np

from ecoc._memory import buffer
from ecoc._native.arrays import PADDING
from ecoc._native.compiling import compiled_step
from ecoc._native.simd import full, lanes, load, store
from ecoc._native.spans import row_stride
from ecoc._native.structs import Struct
from ecoc._typing import Array
from ecoc.solver._cache import MISSING, Cache, RowFetcher, fetch_rows, find_row, pin, unpin
from ecoc.solver._evaluate import Targets, empty_targets, kernel_block, pack, padded
from ecoc.solver._matrix import mirror
from ecoc.solver._problem import Dual
from ecoc.solver._samples import Preprocessing
from ecoc.solver._working_set import WorkingSet

#: So many newcomers' rows stay in the CPU's cache until they are copied into their columns.
_ROWS_PER_PART = 48


@dataclass(eq=False)
class Gram(Struct):
    dual: Dual
    working: WorkingSet
    values: Array
    #: The set's samples by slot, for `kernel_block`.
    targets: Targets
    #: The slots of the samples that were in the set before this round.
    stayed: Array
    #: The set's samples in the cache's order: each one's place in its block, and its slot.
    places: Array
    slots: Array
    #: Per block of the problem: how many of the set's samples lie in it or before it.
    ends: Array


def new_gram(form: Preprocessing, cache: Cache, dual: Dual, working: WorkingSet) -> Gram:
    capacity = len(working.positions)
    values = buffer(capacity * (capacity | PADDING), form.dtype).reshape(capacity, -1)
    targets = empty_targets(form, form.samples, cache.targets.ids, capacity)
    stayed, places, slots = np.empty((3, capacity), np.int32)
    ends = np.empty(len(cache.block_starts), np.int64)
    return Gram(dual, working, values, targets, stayed, places, slots, ends)


@compiled_step
def plan_new_rows(gram: Gram, cache: Cache) -> int:
    """Get ready to fill the newcomers' rows and columns, and return the number of parts."""
    working, stayed, size, width = (
        gram.working,
        gram.stayed,
        gram.working.size,
        padded(gram.working.size),
    )
    for slot in range(size):
        stayed[slot] = 1
        for padding in range(size, width):
            gram.values[slot, padding] = 0
    # SMO may add a padding slot's row with a step of 0, which a NaN left in memory would spoil.
    for padding in range(size, width):
        for at in range(0, width, lanes(gram.values)):
            store(gram.values[padding], at, full(gram.values, 0))
    for newcomer in range(working.n_joining):
        stayed[working.joining[newcomer]] = 0
    n_stayed = 0
    for slot in range(size):
        stays, stayed[n_stayed] = stayed[slot], slot
        n_stayed += stays
    if cache.is_costly:
        _list_by_position(gram, cache.block_starts)
    if not (cache.is_costly and len(cache.matrix)):
        for slot in range(width):
            gram.targets.ids[slot] = cache.targets.ids[working.positions[min(slot, size - 1)]]
        pack(gram.targets, width)
    return -(-working.n_joining // _ROWS_PER_PART)


@compiled_step
def _list_by_position(gram: Gram, starts: Array) -> None:
    dual, working, count = gram.dual, gram.working, 0
    for index in range(dual.n_blocks):
        start = starts[dual.blocks[index]]
        for position in range(start, starts[dual.blocks[index] + 1]):
            if working.marks[position]:
                gram.places[count], gram.slots[count] = position - start, working.slots[position]
                count += 1
        gram.ends[index] = count


@compiled_step
def fill_new_rows(gram: Gram, part: int, cache: Cache, fetcher: RowFetcher) -> None:
    """Fill some newcomers' rows, from the cache if that is quicker, and then their columns."""
    working, values, targets, n_missing = gram.working, gram.values, gram.targets, 0
    slots = working.joining[: working.n_joining][part * _ROWS_PER_PART :][:_ROWS_PER_PART]
    for newcomer in range(len(slots)):
        if not (cache.is_costly and _copy_row(gram, slots[newcomer], cache, fetcher)):
            fetcher.ids[n_missing] = targets.ids[slots[newcomer]]
            fetcher.offsets[n_missing] = slots[newcomer] * row_stride(values)
            n_missing += 1
    ids, width = fetcher.ids[:n_missing], padded(working.size)
    kernel_block(targets, targets.samples, ids, np.intp(0), width, values.flat, fetcher.offsets)
    fetcher.work += n_missing * width * cache.cost

    # A few rows at a time, so that each cache line that is read is used whole.
    stayed = gram.stayed[: working.size - working.n_joining]
    for first in range(0, len(stayed), PADDING):
        some = stayed[first : first + PADDING]
        for newcomer in range(len(slots)):
            column = slots[newcomer]
            for other in range(len(some)):
                values[some[other], column] = values[column, some[other]]


@compiled_step
def _copy_row(gram: Gram, slot: int, cache: Cache, fetcher: RowFetcher) -> bool:
    """Copy a slot's row from the cache, and return whether all of it was there."""
    dual, row, first, offset = gram.dual, gram.values[slot], 0, 0
    pin(cache, fetcher)
    for index in range(dual.n_blocks):
        offset = find_row(cache, fetcher, gram.working.positions[slot], dual.blocks[index])
        if offset == MISSING:
            break
        for k in range(first, gram.ends[index]):
            row[gram.slots[k]] = cache.values[offset + gram.places[k]]
        first = gram.ends[index]
    unpin(cache, fetcher)
    return offset != MISSING


@compiled_step
def plan_whole(gram: Gram, starts: Array) -> int:
    """Get ready to fill the matrix after `admit_all`, and return the number of parts."""
    dual, size = gram.dual, 0
    for index in range(dual.n_blocks):
        size += starts[dual.blocks[index] + 1] - starts[dual.blocks[index]]
        gram.ends[index] = size
    return dual.n_blocks


@compiled_step
def fill_block(gram: Gram, index: int, cache: Cache, fetcher: RowFetcher, keep: bool) -> None:
    """Fill the columns of one of the problem's blocks down to the diagonal, and their mirror."""
    left, right, first = gram.ends[index - 1] if index else 0, gram.ends[index], 0
    while first < right:
        positions = gram.working.positions[first:right]
        count = fetch_rows(cache, fetcher, positions, gram.dual.blocks[index], keep)
        for row in range(count):
            values, offset = gram.values[first + row], fetcher.offsets[row]
            for column in range(0, right - left, lanes(values)):
                store(values, left + column, load(cache.values, offset + column))
        first += count
    unpin(cache, fetcher)
    mirror(gram.values, left, right, np.intp(0), left)
