"""Bringing a team's whole gradients up to date after some coefficients have moved."""

from ecoc._compile import compiled_step
from ecoc._typing import Array
from ecoc.solver.cache import pin, unpin
from ecoc.solver.combine import Terms, add_chunk
from ecoc.solver.fetch import fetch_rows
from ecoc.solver.state import Scratch, Source

#: Kernel rows read side by side. The CPU follows only so many streams from memory; a team takes
#: more, so that each member finds enough of its own among them.
_CHUNK_ALONE, _CHUNK_IN_TEAM = 12, 48


@compiled_step
def update_gradients(
    source: Source,
    scratch: Scratch,
    positions: Array,
    changes: Array,
    blocks: Array,
    gradient: Array,
    keep: bool,
) -> None:
    """Subtract ``changes @ K[positions]`` from `gradient`, within `blocks`."""
    chunk_size = _CHUNK_ALONE if len(changes) == 1 else _CHUNK_IN_TEAM
    moved = scratch.moved[: _find_moved(changes, len(positions), scratch.moved)]
    n_chunks = _list_terms(changes, moved, chunk_size, scratch.terms)
    for row in range(len(moved)):
        moved[row] = positions[moved[row]]
    for block in blocks:
        start = source.block_starts[block]
        length = source.block_starts[block + 1] - start
        fetch_rows(source, scratch, moved, block, pin(source.cache, scratch.thread), keep)
        for chunk in range(n_chunks):
            offsets = scratch.offsets[chunk * chunk_size :]
            add_chunk(scratch.terms, chunk, source.cache.values, offsets, length, gradient, start)
    unpin(source.cache, scratch.thread)


@compiled_step
def _find_moved(changes: Array, size: int, moved: Array) -> int:
    count = 0
    for row in range(size):
        any_moved = False
        for member in range(len(changes)):
            any_moved |= changes[member, row] != 0
        moved[count] = row
        count += any_moved
    return count


@compiled_step
def _list_terms(changes: Array, moved: Array, chunk_size: int, terms: Terms) -> int:
    """Write the non-zero changes, negated, as `terms`; return the number of chunks."""
    n_chunks = n_runs = n_terms = 0
    terms.chunk_runs[0] = terms.run_starts[0] = 0
    for first in range(0, len(moved), chunk_size):
        for member in range(len(changes)):
            for row in range(min(chunk_size, len(moved) - first)):
                change = changes[member, moved[first + row]]
                terms.rows[n_terms], terms.weights[n_terms] = row, -change
                n_terms += change != 0
            if n_terms > terms.run_starts[n_runs]:
                terms.run_outputs[n_runs] = member
                n_runs += 1
                terms.run_starts[n_runs] = n_terms
        n_chunks += 1
        terms.chunk_runs[n_chunks] = n_runs
    return n_chunks
