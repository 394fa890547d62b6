"""Bringing the whole gradient up to date after some coefficients have moved."""

from ecoc._native.atomics import atomic_read
from ecoc._native.compiling import compiled_inline, compiled_step
from ecoc._native.simd import add_to, fma, full, lanes, load
from ecoc._typing import Array
from ecoc.solver.cache import pin, unpin
from ecoc.solver.combine import STREAMS, add_rows
from ecoc.solver.fetch import fetch_rows
from ecoc.solver.state import STOP, Scratch, Source
from ecoc.solver.tiles import Targets


@compiled_inline
def subtract_kernel_rows(
    source: Source,
    scratch: Scratch,
    positions: Array,
    weights: Array,
    blocks: Array,
    gradient: Array,
    keep: bool,
    counters: Array,
) -> None:
    """Subtract ``weights @ K[positions]`` from `gradient`, within `blocks`, unless told to stop."""
    cache, offsets = source.cache, scratch.lists[0]
    for block in blocks:
        start = source.block_starts[block]
        length = source.block_starts[block + 1] - start
        first = 0
        while first < len(positions) and not atomic_read(counters, STOP):
            oldest = pin(cache, scratch.thread)
            count = fetch_rows(source, scratch, positions[first:], block, oldest, keep)
            for row in range(0, count, STREAMS):
                few = weights[first + row : first + row + STREAMS]
                add_rows(cache.values, offsets[row:], few, length, gradient, start, -1.0)
            first += count
    unpin(cache, scratch.thread)


@compiled_step
def subtract_linear_rows(
    values: Array,
    targets: Targets,
    positions: Array,
    weights: Array,
    starts: Array,
    blocks: Array,
    gradient: Array,
    direction: Array,
) -> None:
    """The same for a linear kernel over dense rows, where all the rows sum to one direction."""
    width, n_features = lanes(values), len(direction)
    for feature in range(n_features):
        direction[feature] = 0
    for moved in range(len(positions)):
        row, weight = values[targets.ids[positions[moved]]], weights[moved]
        for feature in range(n_features):
            direction[feature] -= weight * row[feature]
    for block in blocks:
        for at in range(starts[block], starts[block + 1], width):
            products, panel = full(values, 0), at * n_features
            for feature in range(n_features):
                column = load(targets.panels, panel + feature * width)
                products = fma(column, direction[feature], products)
            add_to(gradient, at, products)
