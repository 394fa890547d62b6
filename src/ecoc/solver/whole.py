"""Programs that are their own working set: small ones, and those where most rows are free."""

import numpy as np

from ecoc._compile import compiled_inline, compiled_step
from ecoc._typing import Array
from ecoc.solver.cache import pin, unpin
from ecoc.solver.combine import STREAMS, add_rows
from ecoc.solver.fetch import fetch_rows
from ecoc.solver.simd import PADDING, lanes, load, store
from ecoc.solver.state import FETCH_ROWS, Scratch, Source


@compiled_inline
def fill_whole(
    source: Source, scratch: Scratch, blocks: Array, positions: Array, square: Array, keep: bool
) -> None:
    """Give every row of `blocks` a slot, in order, and fill `square` with their kernel values.

    Only the blocks on and above the diagonal are fetched.
    """
    cache, offsets, ends = source.cache, scratch.lists[0], scratch.ends
    size = 0
    for index in range(len(blocks)):
        for position in range(
            source.block_starts[blocks[index]], source.block_starts[blocks[index] + 1]
        ):
            positions[size] = position
            size += 1
        ends[index] = size
    for turn in range(len(blocks)):
        # Threads that start from opposite ends find each other's half in the cache.
        index = len(blocks) - 1 - turn if scratch.thread % 2 else turn
        left, right = ends[index - 1] if index else 0, ends[index]
        for first in range(0, right, FETCH_ROWS):
            some = positions[first : min(first + FETCH_ROWS, right)]
            fetch_rows(source, scratch, some, blocks[index], pin(cache, scratch.thread), keep)
            for row in range(len(some)):
                for column in range(0, right - left, lanes(square)):
                    store(
                        square[first + row],
                        left + column,
                        load(cache.values, offsets[row] + column),
                    )
        _mirror_block(square, left, right)
    unpin(cache, scratch.thread)


@compiled_step
def _mirror_block(square: Array, left: int, right: int) -> None:
    """Copy the columns `left` to `right`, above the diagonal block, into those rows."""
    for first in range(0, left, PADDING):
        for row in range(left, right):
            for column in range(first, first + PADDING):
                square[np.uintp(row), np.uintp(column)] = square[np.uintp(column), np.uintp(row)]


@compiled_step
def subtract_square_rows(
    flat: Array, offsets: Array, weights: Array, starts: Array, blocks: Array, gradient: Array
) -> None:
    """Subtract weighted rows of a whole program's square from its gradient."""
    for row in range(0, len(weights), STREAMS):
        left, few = 0, weights[row : row + STREAMS]
        for block in blocks:
            length = starts[block + 1] - starts[block]
            add_rows(flat[left:], offsets[row:], few, length, gradient, starts[block], -1.0)
            left += length
