"""Kernel rows against one block of targets: from the cache where they are, else computed."""

from ecoc._compile import compiled_step
from ecoc._typing import Array
from ecoc.solver.cache import MISSING, find, publish, reserve
from ecoc.solver.simd import PADDING
from ecoc.solver.state import Scratch, Source
from ecoc.solver.tiles import kernel_tile


@compiled_step
def entry_key(n_positions: int, position: int, block: int) -> int:
    return block * n_positions + position


@compiled_step
def fetch_rows(
    source: Source, scratch: Scratch, positions: Array, block: int, oldest: int, keep: bool
) -> None:
    """Set ``scratch.lists[0]`` to these rows' offsets in the cache's values. Pin it first.

    Rows that have to be computed stay in the cache if `keep` and there is room.
    """
    cache, start, stop = source.cache, source.block_starts[block], source.block_starts[block + 1]
    lists = scratch.lists
    offsets, places, keys, reserved = lists[0], lists[1], lists[2], lists[3]
    # An odd number of vectors apart, rows do not compete for the same cache sets.
    stride, n_missing = (stop - start) | PADDING, 0
    for row in range(len(positions)):
        key = entry_key(len(source.targets.ids), positions[row], block)
        offsets[row] = find(cache, key, oldest)
        if offsets[row] == MISSING:
            room = reserve(cache, stride) if keep else MISSING
            offsets[row] = (
                scratch.offset + n_missing * stride if room == MISSING else room % cache.capacity
            )
            places[n_missing], keys[n_missing], reserved[n_missing] = offsets[row], key, room
            scratch.ids[n_missing] = source.targets.ids[positions[row]]
            n_missing += 1
    rows, ids = source.rows, scratch.ids[:n_missing]
    kernel_tile(
        source.formula,
        rows,
        ids,
        rows,
        source.targets,
        start,
        stop,
        cache.values,
        places,
        scratch.spread,
    )
    for row in range(n_missing):
        if reserved[row] != MISSING:
            publish(cache, keys[row], reserved[row])
