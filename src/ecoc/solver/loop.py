"""The decomposition loop that each thread runs.

A round picks a working set, optimises over it alone, and updates the whole gradient from the rows
that moved. The update costs most, so sets grow until they hold every free row, and rounds are few.
"""

from typing import Any

import numpy as np

from ecoc._native.atomics import atomic_add, atomic_read
from ecoc._native.compiling import compiled_inline, compiled_loop, compiled_step
from ecoc._typing import Array
from ecoc.solver.dual import begin, lend, summarise, take_back, write_coefs
from ecoc.solver.frame import AS_IS, PRODUCTS
from ecoc.solver.gradient import subtract_kernel_rows, subtract_linear_rows
from ecoc.solver.selection import (
    OUTSIDE,
    admit,
    count_free,
    find_violators,
    mark_rows,
    pick_quota,
    pick_violators,
)
from ecoc.solver.smo import Subproblem, optimise
from ecoc.solver.square import fill_square
from ecoc.solver.state import (
    CONVERGED,
    FINISHED,
    IMPRECISE,
    NEXT_COEF,
    NEXT_PROGRAM,
    OUT_OF_STEPS,
    RUNNING,
    STOP,
    Batch,
    Setting,
    Source,
    Workspace,
)
from ecoc.solver.tiles import padded
from ecoc.solver.whole import fill_whole, seat_all, subtract_square_rows

#: A program of up to this many rows is its own working set from the start.
_SMALL, _SMALL_IF_COSTLY = 256, 512
#: A larger one becomes so once it has no more than this many rows for each free one.
_ROWS_PER_FREE, _ROWS_PER_FREE_IN_PLACE = 3, 5
#: A round's steps times its rows are capped, so that a request to stop is soon seen.
_MOST_ROUND_WORK = 10**8
#: How many times the estimated rounding error a gap must be to mean anything.
_NOISE_MARGIN = 8.0


@compiled_loop
def solve_batch(source: Source, setting: Setting, batch: Batch, space: Workspace) -> None:
    """Take programs from the batch and solve them, until none is left or the batch is stopped."""
    starts, dual, counters = source.block_starts, space.dual, batch.counters
    while not atomic_read(counters, STOP):
        program = atomic_add(counters, NEXT_PROGRAM, 1)
        if program >= len(batch.outcomes):
            return
        outcome, signs = batch.outcomes[program], batch.signs[program]
        n_blocks, n_rows = _find_blocks(signs, batch.block_groups, starts, space.blocks)
        blocks = space.blocks[:n_blocks]
        entries = slice(batch.start_indptr[program], batch.start_indptr[program + 1])
        positions, coefs = batch.start_positions[entries], batch.start_coefs[entries]
        begin(dual, setting, signs, starts, blocks, positions, coefs)
        _run_rounds(source, setting, space, blocks, n_rows, positions, coefs, outcome, counters)
        summarise(dual, starts, blocks, outcome)
        at = outcome.first_coef = atomic_add(counters, NEXT_COEF, outcome.n_coefs)
        write_coefs(dual.coefs, starts, blocks, batch.found_positions[at:], batch.found_coefs[at:])
        atomic_add(counters, FINISHED, 1)


@compiled_inline
def _run_rounds(
    source: Source,
    setting: Setting,
    space: Workspace,
    blocks: Array,
    n_rows: int,
    moved: Array,
    changes: Array,
    outcome: Any,
    counters: Array,
) -> None:
    """Solve one program. Its starting coefficients come in as a first move, from zero."""
    starts, dual, working = source.block_starts, space.dual, space.working
    capacity, part = len(working.positions), space.subproblem
    in_place = len(source.gram) == n_rows  # Then the whole program's square is there already.
    most_per_free = _ROWS_PER_FREE_IN_PLACE if in_place else _ROWS_PER_FREE
    whole, small = False, _SMALL_IF_COSTLY if source.costly else _SMALL
    size = oldest = np.intp(0)
    while True:
        outcome.noise += _rounding_variance(setting.errors, moved, changes)
        # Most rows of a start never move again, so they are not worth a place in the cache.
        in_square, keep = whole and not in_place, size > 0
        _update_gradient(source, space, blocks, moved, changes, in_square, keep, counters)

        n_free = count_free(dual, working.positions[:size])
        quota = pick_quota(n_free, size, capacity)
        used, highest, lowest = find_violators(dual, starts, blocks, working.buckets, quota)
        outcome.status = _status(outcome, setting, highest - lowest, size > 0 and len(moved) == 0)
        if outcome.status != RUNNING or atomic_read(counters, STOP):
            break

        reduction = 1e-4
        if not whole and n_rows <= min(capacity, max(small, most_per_free * n_free)):
            whole, size = True, np.intp(n_rows)
            seat_all(starts, blocks, working.positions, space.scratch.ends)
            if in_place:
                part = Subproblem(source.gram, *part[1:])
            else:
                reused = source.costly or n_rows > _SMALL
                fill_whole(source, space.scratch, blocks, working.positions, part.kernel, reused)
        elif not whole:
            n_joining = pick_violators(working, used, highest, lowest, quota)
            size, oldest = admit(working, dual, size, n_joining, oldest)
            fill_square(source, space, size, n_joining, blocks)
            # A set that few rows had to join is nearly the final one, and worth solving further.
            reduction = 0.25 if 4 * n_joining > size else 0.01

        count = _solve_working_set(setting, space, part, size, highest, lowest, reduction, outcome)
        moved, changes = space.moved[:count], space.changes[:count]
    mark_rows(working.marks, working.positions[:size], np.intp(OUTSIDE))


@compiled_inline
def _update_gradient(
    source: Source,
    space: Workspace,
    blocks: Array,
    moved: Array,
    changes: Array,
    in_square: bool,
    keep: bool,
    counters: Array,
) -> None:
    """Take the moved rows' kernel values from wherever they come cheapest."""
    starts, gradient, rows = source.block_starts, space.dual.gradient, source.rows.values
    linear = source.formula.pairing == PRODUCTS and source.formula.finish == AS_IS
    if in_square:
        subtract_square_rows(space.flat_square, space.offsets, changes, starts, blocks, gradient)
    elif linear and 2 * len(moved) > len(space.direction):
        subtract_linear_rows(
            rows, source.targets, moved, changes, starts, blocks, gradient, space.direction
        )
    else:
        subtract_kernel_rows(
            source, space.scratch, moved, changes, blocks, gradient, keep, counters
        )


@compiled_inline
def _solve_working_set(
    setting: Setting,
    space: Workspace,
    part: Subproblem,
    size: int,
    highest: float,
    lowest: float,
    reduction: float,
    outcome: Any,
) -> int:
    """Narrow the gap within the set by the factor `reduction`; return how many rows moved."""
    dual, positions = space.dual, space.working.positions[:size]
    lend(dual, positions, (lowest + highest) / 2, part)
    goal = max(0.9 * setting.tol, reduction * (highest - lowest))
    allowed = min(_MOST_ROUND_WORK // padded(size), setting.max_steps - outcome.steps)
    outcome.steps += optimise(part, padded(size), goal, allowed)
    return take_back(dual, positions, part, space.moved, space.offsets, space.changes, setting.tol)


@compiled_step
def _find_blocks(
    signs: Array, block_groups: Array, starts: Array, blocks: Array
) -> tuple[int, int]:
    """List the blocks in which a program may have rows; return how many, and their total length."""
    count = n_rows = 0
    for block in range(len(block_groups)):
        for group in range(block_groups[block, 0], block_groups[block, 1] + 1):
            if signs[group]:
                blocks[count] = block
                count, n_rows = count + 1, n_rows + starts[block + 1] - starts[block]
                break
    return count, n_rows


@compiled_step
def _rounding_variance(errors: Array, moved: Array, changes: Array) -> float:
    variance = 0.0
    for row in range(len(moved)):
        error = changes[row] * errors[moved[row]]
        variance += error * error
    return variance


@compiled_step
def _status(outcome: Any, setting: Setting, gap: float, stalled: bool) -> int:
    """A gap that rounding could explain proves nothing, even if it is under the tolerance."""
    noise = _NOISE_MARGIN * np.sqrt(outcome.noise)
    if gap <= setting.tol and noise <= setting.tol:
        return CONVERGED
    if outcome.steps >= setting.max_steps:
        return OUT_OF_STEPS
    return RUNNING if gap > noise and not stalled else IMPRECISE
