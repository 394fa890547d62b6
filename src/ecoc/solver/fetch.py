"""Getting kernel values for the solver: from the cache where they are, else computed."""

import numpy as np

from ecoc._compile import compiled_step
from ecoc._typing import Array
from ecoc.solver.cache import MISSING, find, pin, publish, reserve, unpin
from ecoc.solver.simd import PADDING
from ecoc.solver.state import Scratch, Source
from ecoc.solver.tiles import kernel_tile, pack, padded


@compiled_step
def _key(source: Source, position: int, block: int) -> int:
    return block * len(source.targets.ids) + position


@compiled_step
def fetch_rows(
    source: Source, scratch: Scratch, positions: Array, block: int, oldest: int, keep: bool
) -> None:
    """Point `scratch.offsets` at these rows' values against a block. The cache must be pinned.

    Rows that have to be computed go into the cache if `keep` and there is room.
    """
    cache, start, stop = source.cache, source.block_starts[block], source.block_starts[block + 1]
    # An odd number of vectors apart, rows do not compete for the same cache sets.
    stride, n_missing = (stop - start) | PADDING, 0
    for row in range(len(positions)):
        offset = find(cache, _key(source, positions[row], block), oldest)
        if offset == MISSING:
            reserved = reserve(cache, stride) if keep else MISSING
            offset = scratch.offset + n_missing * stride
            if reserved != MISSING:
                offset = reserved % cache.capacity
            scratch.missing[n_missing], scratch.reserved[n_missing] = positions[row], reserved
            scratch.ids[n_missing] = source.targets.ids[positions[row]]
            scratch.places[n_missing] = offset
            n_missing += 1
        scratch.offsets[row] = offset
    kernel_tile(
        source.formula,
        source.rows,
        scratch.ids[:n_missing],
        source.rows,
        source.targets,
        start,
        stop,
        cache.values,
        scratch.places,
        scratch.spread,
    )
    for row in range(n_missing):
        if scratch.reserved[row] != MISSING:
            publish(cache, _key(source, scratch.missing[row], block), scratch.reserved[row])


@compiled_step
def fill_square(
    source: Source, scratch: Scratch, positions: Array, blocks: Array, square: Array
) -> None:
    """Fill `square` with the kernel values among the working rows, in padded rows."""
    size, n_fresh = padded(len(positions)), 0
    fresh, targets = scratch.missing, scratch.targets
    oldest = pin(source.cache, scratch.thread)
    for row in range(len(positions)):
        values = square[row * size : (row + 1) * size]
        if not (
            source.costly and _gather(source, positions[row], positions, blocks, oldest, values)
        ):
            fresh[n_fresh], targets.ids[n_fresh] = row, source.targets.ids[positions[row]]
            scratch.places[n_fresh] = row * size
            n_fresh += 1
    unpin(source.cache, scratch.thread)
    pack(source.rows, targets, n_fresh)
    kernel_tile(
        source.formula,
        source.rows,
        targets.ids[:n_fresh],
        source.rows,
        targets,
        np.intp(0),
        padded(n_fresh),
        square,
        scratch.places,
        scratch.spread,
    )
    if n_fresh < len(positions):
        _complete_by_symmetry(square, size, len(positions), fresh[:n_fresh])


@compiled_step
def _gather(
    source: Source, position: int, positions: Array, blocks: Array, oldest: int, values: Array
) -> bool:
    """Copy one row's values at `positions` from the cache, if they are all there."""
    column = 0
    for block in blocks:
        start, stop = source.block_starts[block], source.block_starts[block + 1]
        if column < len(positions) and positions[column] < stop:
            offset = find(source.cache, _key(source, position, block), oldest)
            if offset == MISSING:
                return False
            while column < len(positions) and positions[column] < stop:
                values[column] = source.cache.values[np.uintp(offset + positions[column] - start)]
                column += 1
    for padding in range(column, len(values)):
        values[padding] = 0
    return True


@compiled_step
def _complete_by_symmetry(square: Array, size: int, count: int, fresh: Array) -> None:
    """Fresh rows hold their values against each other, packed to the left: spread them out."""
    for row in fresh:
        values, packed = square[row * size :], len(fresh) - 1
        for column in range(size - 1, -1, -1):
            if packed >= 0 and fresh[packed] == column:
                values[column] = values[packed]
                packed -= 1
            else:
                values[column] = square[column * size + row] if column < count else 0
