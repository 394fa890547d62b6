"""The kernel values among the working rows, of which only the newcomers' need finding."""

import numpy as np

from ecoc._native.compiling import compiled_inline, compiled_step
from ecoc._native.simd import PADDING, prefetch
from ecoc._typing import Array
from ecoc.solver.cache import MISSING, pin, unpin
from ecoc.solver.fetch import locate
from ecoc.solver.state import Scratch, Source, WorkingSet, Workspace
from ecoc.solver.tiles import kernel_tile, padded, place

#: The processor cannot guess which row is read next, so it is told this many rows ahead.
_ROWS_AHEAD = 8


@compiled_inline
def fill_square(source: Source, space: Workspace, size: int, n_joining: int, blocks: Array) -> None:
    """Fill the rows and columns of the slots that have just been taken."""
    scratch, targets, square = space.scratch, space.targets, space.subproblem.kernel
    positions, slots = space.working.positions[:size], space.working.joining[:n_joining]
    rows, places, flat = source.rows, scratch.lists[0], space.flat_square
    n_missing = len(slots)
    for row in range(n_missing):
        places[row] = slots[row]
    if source.costly:
        n_missing = _gather_rows(source, scratch, space.working, places[:n_missing], blocks, square)
    # Targets are laid out only when needed: with a warm cache, most never are.
    for slot in range(padded(size) if n_missing else 0):
        sample = source.targets.ids[positions[min(slot, size - 1)]]
        if targets.ids[slot] != sample:
            place(rows, np.intp(sample), targets, slot)
    for row in range(n_missing):
        scratch.ids[row] = targets.ids[places[row]]
        places[row] *= square.shape[1]
    ids, origin = scratch.ids[:n_missing], np.intp(0)
    kernel_tile(
        source.formula, rows, ids, rows, targets, origin, padded(size), flat, places, scratch.spread
    )
    mirror_rows(square, size, slots, places)


@compiled_step
def _gather_rows(
    source: Source,
    scratch: Scratch,
    working: WorkingSet,
    slots: Array,
    blocks: Array,
    square: Array,
) -> int:
    """Copy the rows that the cache holds; move the other slots to the front, and count them."""
    cache, starts, ends = source.cache, source.block_starts, scratch.ends
    places, seats = scratch.lists[1], scratch.lists[2]
    _list_in_order(working, starts, blocks, places, seats, ends)
    oldest, n_missing = pin(cache, scratch.thread), 0
    for slot in slots:
        values, first = square[slot], 0
        for index in range(len(blocks)):
            offset = locate(source, working.positions[slot], blocks[index], oldest)
            if offset == MISSING:
                slots[n_missing] = slot
                n_missing += 1
                break
            for k in range(np.uintp(first), np.uintp(ends[index])):
                values[np.uintp(seats[k])] = cache.values[np.uintp(offset + places[k])]
            first = ends[index]
    unpin(cache, scratch.thread)
    return n_missing


@compiled_step
def _list_in_order(
    working: WorkingSet, starts: Array, blocks: Array, places: Array, seats: Array, ends: Array
) -> None:
    """List the working rows' places in their blocks, and their slots, in the order of memory."""
    count = 0
    for index in range(len(blocks)):
        start = starts[blocks[index]]
        for position in range(start, starts[blocks[index] + 1]):
            if working.marks[position]:
                places[count], seats[count] = position - start, working.slots[position]
                count += 1
        ends[index] = count


@compiled_step
def mirror_rows(square: Array, size: int, slots: Array, stayed: Array) -> None:
    """Copy the rows at `slots` into their columns, and clear the padding."""
    for slot in range(size):
        stayed[slot] = 1
        for padding in range(size, padded(size)):
            square[slot, padding] = 0
    for slot in slots:
        stayed[slot] = 0
    n_stayed = 0
    for slot in range(size):
        stays, stayed[n_stayed] = stayed[slot], slot
        n_stayed += stays
    # A few rows at a time, so that each cache line that is read is used whole.
    for first in range(0, n_stayed, PADDING):
        some = stayed[first : min(first + PADDING, n_stayed)]
        for index in range(len(slots)):
            ahead = slots[min(index + _ROWS_AHEAD, len(slots) - 1)] * square.shape[1]
            prefetch(square, ahead + some[0])
            prefetch(square, ahead + some[-1])
            column = np.uintp(slots[index])
            for other in some:
                square[np.uintp(other), column] = square[column, np.uintp(other)]
