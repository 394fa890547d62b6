"""The decomposition loop that each thread runs.

A round picks a working set, optimises over it alone, and updates the whole gradient from the rows
that moved. Programs in one team share the working set, and so every kernel value that is read.
"""

import numpy as np

from ecoc._compile import compiled_loop, compiled_step
from ecoc._typing import Array
from ecoc.solver.atomics import atomic_add, atomic_read
from ecoc.solver.fetch import fill_square
from ecoc.solver.gradient import update_gradients
from ecoc.solver.selection import (
    collect_picked,
    find_violators,
    keep_free_rows,
    pick_worst,
    set_room,
)
from ecoc.solver.smo import Block, mark_room, optimise
from ecoc.solver.state import (
    CONVERGED,
    FINISHED,
    IMPRECISE,
    NEXT_COEF,
    NEXT_TEAM,
    OUT_OF_STEPS,
    RUNNING,
    STOP,
    Batch,
    Results,
    Scratch,
    Source,
    Team,
    WorkingSet,
)
from ecoc.solver.tiles import padded

#: A round's steps per working row are capped, so that a request to stop is soon seen.
_STEPS_PER_ROW = 40


@compiled_loop
def solve_teams(
    source: Source,
    batch: Batch,
    results: Results,
    team: Team,
    working: WorkingSet,
    block: Block,
    scratch: Scratch,
    all_blocks: Array,
) -> None:
    """Take teams from the batch and solve them, until none is left or the batch is stopped."""
    starts, capacity = source.block_starts, len(block.coefs)
    while True:
        index = atomic_add(batch.counters, NEXT_TEAM, 1)
        if index >= len(batch.team_starts) - 1:
            return
        first = batch.team_starts[index]
        n_members = batch.team_starts[index + 1] - first
        blocks = all_blocks[: _find_blocks(batch, first, all_blocks)]
        n_rows = 0
        for b in blocks:
            n_rows += starts[b + 1] - starts[b]
        n_waiting = 0
        for member in range(n_members):
            n_waiting += _start(batch, first + member, team, member, starts, blocks, working.picked)
        whole = n_rows <= batch.tuning[4]
        changes, size, wanted = working.changes[:n_members], np.intp(0), np.intp(batch.tuning[0])
        while not atomic_read(batch.counters, STOP):
            starting = n_waiting > 0
            if starting:
                size, n_waiting = _next_started_rows(team, starts, blocks, working, n_members)
            else:
                limit = min(capacity, max(wanted, 4 * n_members))
                size = _select(
                    batch,
                    results,
                    first,
                    n_members,
                    team,
                    starts,
                    blocks,
                    working,
                    size,
                    limit,
                    whole,
                )
                if size == 0:
                    break
                fill_square(source, scratch, working.positions[:size], blocks, block.kernel)
                moved = 0
                for member in range(n_members):
                    moved += _advance(
                        batch, results, first + member, team, member, working, size, block, whole
                    )
                wanted = min(capacity, int(batch.tuning[1] * wanted))
                batch.tuning[10] += 1
                batch.tuning[11] += moved
                batch.tuning[12] += size
            positions = working.positions[:size]
            _count_noise(batch, results.noise[first:], positions, changes)
            keep = not starting and (source.costly or not whole)
            update_gradients(source, scratch, positions, changes, blocks, team.gradient, keep)
        else:
            return
        for member in range(n_members):
            _finish(batch, results, first + member, team, member, starts, blocks)


@compiled_step
def _find_blocks(batch: Batch, program: int, blocks: Array) -> int:
    """List the blocks in which the program may have rows."""
    count = 0
    for block in range(len(batch.block_groups)):
        for group in range(batch.block_groups[block, 0], batch.block_groups[block, 1] + 1):
            if batch.signs[program, group]:
                blocks[count] = block
                count += 1
                break
    return count


@compiled_step
def _bound(batch: Batch, program: int, position: int) -> float:
    sign = batch.signs[program, batch.groups[position]]
    return sign * batch.costs[program] * batch.weights[position]


@compiled_step
def _start(
    batch: Batch, program: int, team: Team, member: int, starts: Array, blocks: Array, picked: Array
) -> int:
    """Set the starting coefficients, pick the non-zero ones, and set the gradient without them."""
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            team.coefs[member, position] = 0
    total = 0.0
    for entry in range(batch.start_indptr[program], batch.start_indptr[program + 1]):
        team.coefs[member, batch.start_positions[entry]] = batch.start_coefs[entry]
        picked[batch.start_positions[entry]] = True
        total += batch.start_coefs[entry]
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            target = batch.margin * batch.signs[program, batch.groups[position]]
            team.gradient[member, position] = target + total / 2 * batch.diagonal[position]
            set_room(team, member, position, _bound(batch, program, position), batch.tol)
    return batch.start_indptr[program + 1] - batch.start_indptr[program]


@compiled_step
def _next_started_rows(
    team: Team, starts: Array, blocks: Array, working: WorkingSet, n_members: int
) -> tuple[int, int]:
    """Treat some of the starting coefficients as changes; return how many, and how many wait."""
    size = n_waiting = 0
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            if working.picked[position] and size < working.changes.shape[1]:
                working.picked[position], working.positions[size] = False, position
                for member in range(n_members):
                    working.changes[member, size] = team.coefs[member, position]
                size += 1
            n_waiting += working.picked[position]
    return size, n_waiting


@compiled_step
def _select(
    batch: Batch,
    results: Results,
    first: int,
    n_members: int,
    team: Team,
    starts: Array,
    blocks: Array,
    working: WorkingSet,
    last_size: int,
    limit: int,
    whole: bool,
) -> int:
    """Retire the members that are done, and choose the others' next set; 0 if none is left."""
    n_running = 0
    for program in range(first, first + n_members):
        n_running += results.status[program] == RUNNING
    kept = keep_free_rows(team, n_members, working, last_size, int(limit * batch.tuning[2]))
    quota = max(1, (limit - kept) // (2 * max(1, n_running)))
    values, positions = working.bucket_values, working.bucket_positions
    for member in range(n_members):
        program = first + member
        if results.status[program] != RUNNING:
            continue
        used, highest, lowest = find_violators(team, member, starts, blocks, working, quota)
        results.levels[program, 0], results.levels[program, 1] = lowest, highest
        results.status[program] = _status(batch, results, program, highest - lowest)
        if results.status[program] != RUNNING:
            n_running -= 1
        elif not whole:
            slack = batch.tuning[5] * (highest - lowest)
            for side, floor, worst in (
                (0, lowest - slack, highest),
                (1, -highest - slack, -lowest),
            ):
                pick_worst(
                    values[side, :used], positions[side], floor, worst, quota, working.picked
                )
    if whole:
        for block in blocks:
            for position in range(starts[block], starts[block + 1]):
                working.picked[position] = batch.weights[position] > 0
    size = collect_picked(starts, blocks, working)
    return size if n_running else 0


@compiled_step
def _status(batch: Batch, results: Results, program: int, gap: float) -> int:
    if not results.noise[program] <= (batch.tol * batch.tuning[6]) ** 2:
        return IMPRECISE
    if not gap > batch.tol:
        return CONVERGED
    return RUNNING if results.steps[program] < batch.max_steps else OUT_OF_STEPS


@compiled_step
def _advance(
    batch: Batch,
    results: Results,
    program: int,
    team: Team,
    member: int,
    working: WorkingSet,
    size: int,
    block: Block,
    whole: bool,
) -> int:
    """Optimise one member over the working set, record its changes, and return how many."""
    changes, positions, width = working.changes[member], working.positions, padded(size)
    for row in range(size):
        changes[row] = 0
    if results.status[program] != RUNNING:
        return 0
    # Only differences of gradients matter, and small ones keep their digits in float32.
    level = (results.levels[program, 0] + results.levels[program, 1]) / 2
    for row in range(width):
        position, real = positions[min(row, size - 1)], row < size
        block.gradient[row] = team.gradient[member, position] - level
        block.diagonal[row] = block.kernel[row * width + row] if real else 0
        block.coefs[row] = team.coefs[member, position] if real else 0
        block.bounds[row] = _bound(batch, program, position) if real else 0
        mark_room(block, row)
    allowed = min(_STEPS_PER_ROW * width, batch.max_steps - results.steps[program])
    steps = optimise(block, width, 0.9 * batch.tol, 1e-4 if whole else batch.tuning[3], allowed)
    results.steps[program] += steps
    n_moved = 0
    for row in range(size):
        changes[row] = block.coefs[row] - team.coefs[member, positions[row]]
        if changes[row]:
            team.coefs[member, positions[row]] = block.coefs[row]
            set_room(team, member, positions[row], block.bounds[row], batch.tol)
            n_moved += 1
    if n_moved == 0:  # The worst pair was there, so its step was lost to rounding.
        results.status[program] = IMPRECISE
    return n_moved


@compiled_step
def _count_noise(batch: Batch, noise: Array, positions: Array, changes: Array) -> None:
    for member in range(len(changes)):
        for row in range(len(positions)):
            error = changes[member, row] * batch.errors[positions[row]]
            noise[member] += error * error


@compiled_step
def _finish(
    batch: Batch,
    results: Results,
    program: int,
    team: Team,
    member: int,
    starts: Array,
    blocks: Array,
) -> None:
    """Write out the non-zero coefficients, and the bias: the free rows' mean gradient."""
    coefs, gradient = team.coefs[member], team.gradient[member]
    count = 0
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            count += coefs[position] != 0
    entry = atomic_add(batch.counters, NEXT_COEF, count)
    results.spans[program, 0], results.spans[program, 1] = entry, entry + count
    n_free, free_sum, product = 0, 0.0, 0.0
    for block in blocks:
        for position in range(starts[block], starts[block + 1]):
            if coefs[position]:
                results.positions[entry], results.coefs[entry] = position, coefs[position]
                entry += 1
                product += coefs[position] * gradient[position]
                if coefs[position] != _bound(batch, program, position):
                    n_free, free_sum = n_free + 1, free_sum + gradient[position]
    lowest, highest = results.levels[program, 0], results.levels[program, 1]
    results.levels[program, 0] = free_sum / n_free if n_free else (lowest + highest) / 2
    results.levels[program, 2] = product
    atomic_add(batch.counters, FINISHED, 1)
