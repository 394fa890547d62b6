"""Programs that are their own working set: small ones, and those where most rows are free."""

import numpy as np

from ecoc._native.compiling import compiled_inline, compiled_step
from ecoc._native.simd import PADDING, lanes, load, store
from ecoc._typing import Array
from ecoc.solver.cache import pin, unpin
from ecoc.solver.combine import STREAMS, add_rows
from ecoc.solver.fetch import fetch_rows
from ecoc.solver.state import Scratch, Source


@compiled_step
def seat_all(starts: Array, blocks: Array, positions: Array, ends: Array) -> None:
    """Give every row of `blocks` a slot, in order, and note the slot after each block's last."""
    size = 0
    for index in range(len(blocks)):
        for position in range(starts[blocks[index]], starts[blocks[index] + 1]):
            positions[size] = position
            size += 1
        ends[index] = size


@compiled_inline
def fill_whole(
    source: Source, scratch: Scratch, blocks: Array, positions: Array, square: Array, keep: bool
) -> None:
    """Fill `square` for the seated rows. Only the blocks on and above the diagonal are fetched."""
    cache, offsets, ends = source.cache, scratch.lists[0], scratch.ends
    for turn in range(len(blocks)):
        # Threads that start from opposite ends find each other's half in the cache.
        index = len(blocks) - 1 - turn if scratch.thread % 2 else turn
        left, right = ends[index - 1] if index else 0, ends[index]
        first = 0
        while first < right:
            oldest = pin(cache, scratch.thread)
            count = fetch_rows(source, scratch, positions[first:right], blocks[index], oldest, keep)
            for row in range(count):
                values = square[first + row]
                for column in range(0, right - left, lanes(square)):
                    store(values, left + column, load(cache.values, offsets[row] + column))
            first += count
        mirror(square, left, right, np.intp(0), left)
    unpin(cache, scratch.thread)


@compiled_step
def mirror(square: Array, top: int, bottom: int, left: int, right: int) -> None:
    """Fill a rectangle of a symmetric matrix from its mirror image, a few cache lines at a time."""
    for first_row in range(top, bottom, PADDING):
        for first in range(left, right, PADDING):
            for row in range(np.uintp(first_row), np.uintp(first_row + PADDING)):
                for column in range(np.uintp(first), np.uintp(first + PADDING)):
                    square[row, column] = square[column, row]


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
