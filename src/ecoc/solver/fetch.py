"""Kernel rows against one block of targets: from the cache where they are, else computed."""

from ecoc._native.compiling import compiled_step
from ecoc._native.simd import PADDING
from ecoc._typing import Array
from ecoc.solver.cache import MISSING, find, publish, reserve
from ecoc.solver.combine import STREAMS
from ecoc.solver.state import Scratch, Source
from ecoc.solver.tiles import kernel_tile


@compiled_step
def _key(source: Source, position: int, block: int) -> int:
    return block * len(source.targets.ids) + position


@compiled_step
def locate(source: Source, position: int, block: int, oldest: int) -> int:
    """Return the offset in the cache's values of a row's part in one block, or MISSING."""
    if len(source.gram):
        return position * source.gram.shape[1] + source.block_starts[block]
    return find(source.cache, _key(source, position, block), oldest)


@compiled_step
def fetch_rows(
    source: Source, scratch: Scratch, positions: Array, block: int, oldest: int, keep: bool
) -> int:
    """Set ``scratch.lists[0]`` to the first rows' offsets in the cache's values. Pin it first.

    Rows that have to be computed stay in the cache if `keep` and there is room. Returns how many
    were fetched: all, or else a multiple of `STREAMS`, so that no sum depends on what was cached.
    """
    cache, start, stop = source.cache, source.block_starts[block], source.block_starts[block + 1]
    lists = scratch.lists
    offsets, places, keys, reserved = lists[0], lists[1], lists[2], lists[3]
    # An odd number of vectors apart, rows do not compete for the same cache sets.
    stride, count, n_missing = (stop - start) | PADDING, 0, 0
    for row in range(min(len(positions), len(offsets) // STREAMS * STREAMS)):
        if (n_missing + STREAMS) * stride > scratch.size and row % STREAMS == 0:
            break
        offsets[row], count = locate(source, positions[row], block, oldest), count + 1
        if offsets[row] == MISSING:
            room = reserve(cache, stride) if keep else MISSING
            offsets[row] = (
                scratch.offset + n_missing * stride if room == MISSING else room % cache.capacity
            )
            places[n_missing], reserved[n_missing] = offsets[row], room
            keys[n_missing] = _key(source, positions[row], block)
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
    return count
