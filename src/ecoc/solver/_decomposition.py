"""The decomposition method (Osuna, Freund and Girosi, 1997): the loop that each thread runs.

A round selects a working set, optimises over it alone by SMO, and updates the whole gradient from
the samples that moved. The update costs most, so sets grow until they hold every free sample, and
rounds are few. There is no shrinking. Filling the set's Gram matrix and updating the gradient are
done in parts, which threads with no problem of their own claim too. All state is in the `Worker`,
so the loop can leave for Python after any step, which is how Ctrl-C gets through.

A position is a sample's place in the cache's order, a block is a run of positions, and a slot is a
place in the working set. A kernel is costly if its values are quicker to look up than to compute.
"""

from dataclasses import dataclass

import numpy as np

from ecoc._native.arrays import aligned_rows
from ecoc._native.atomics import atomic_add, atomic_read, atomic_write
from ecoc._native.compiling import compiled_inline, compiled_loop, compiled_step
from ecoc._native.spans import row_stride
from ecoc._native.structs import Struct, address_of, struct_at
from ecoc._typing import Array
from ecoc.solver import _gram, _working_set
from ecoc.solver._cache import Cache, RowFetcher
from ecoc.solver._evaluate import padded
from ecoc.solver._gradient import GradientUpdate, new_update, plan_update, update_block
from ecoc.solver._gram import Gram
from ecoc.solver._problem import Dual, is_free, set_coef
from ecoc.solver._samples import Preprocessing
from ecoc.solver._smo import Subproblem, new_subproblem, optimise, update_sets
from ecoc.solver._working_set import WorkingSet

# A problem's status.
RUNNING, CONVERGED, OUT_OF_ITERATIONS, IMPRECISE = range(4)
# What `work` returns.
BUSY, IDLE, DONE = range(3)
# The elements of `Batch.counters`.
NEXT_PROBLEM, N_COEFS, N_FINISHED = range(3)
# The elements of `Worker.parts_left`.
_UNCLAIMED, _UNFINISHED = range(2)
# `Worker.mode`: the working set is some of the problem's samples, or all of them with a Gram matrix
# of their own, or all of them with the cache's whole kernel matrix as theirs.
_SUBSET, _WHOLE, _WHOLE_IN_PLACE = range(3)

#: A problem of up to this many samples is its own working set from the start.
_SMALL, _SMALL_IF_COSTLY = 256, 512
#: A larger one becomes so once it has no more than this many samples for each free one.
_SAMPLES_PER_FREE, _SAMPLES_PER_FREE_IN_PLACE = 2, 5
#: The multiplications after which `work` returns, and what an iteration costs for each sample.
_MOST_WORK, _ITERATION_COST = 2 * 10**9, 20
#: How often a thread with nothing to do looks for something, before it leaves to sleep.
_MOST_LOOKS = 20_000
#: How many times the estimated rounding error a KKT gap must be to mean anything.
_ERROR_MARGIN = 8.0


@dataclass(eq=False)
class Batch(Struct):
    """Some `DualProblems`, which threads take one at a time, and room for their results."""

    #: The problems to solve, in this order. Problem p has the column p % n_columns and the C at
    #: p // n_columns. If `follows_path`, its column is then solved for each later C.
    queue: Array
    follows_path: bool
    n_columns: int
    signs: Array
    Cs: Array
    #: Per block: the least and the greatest group in it.
    first_groups: Array
    last_groups: Array
    #: Per position: its group, its weight, k(x, x), and the rounding error in its kernel row.
    groups: Array
    weights: Array
    diagonal: Array
    errors: Array
    margin: float
    tol: float
    max_iter: int
    #: The starting coefficients, as CSC arrays.
    start_indptr: Array
    start_positions: Array
    start_coefs: Array
    #: Per problem: its status, where its coefficients lie below, and what `DualSolution` holds.
    status: Array
    n_iter: Array
    first_coef: Array
    n_coefs: Array
    bias: Array
    up_max: Array
    product: Array
    error_variance: Array
    #: The non-zero coefficients of finished problems, and their positions.
    coefs: Array
    coef_positions: Array
    #: How many lie before them, from earlier batches.
    n_earlier_coefs: int
    counters: Array
    #: Per thread: its worker's address, or 0 until it has joined in.
    workers: Array


@dataclass(eq=False)
class Worker(Struct):
    """All that one thread needs, and how far it has come."""

    dual: Dual
    working: WorkingSet
    gram: Gram
    subproblem: Subproblem
    update: GradientUpdate
    fetcher: RowFetcher
    #: Of the Gram matrix if `is_filling`, and else of the gradient's update.
    parts_left: Array
    is_filling: bool = False
    #: Whether the last round moved nothing.
    has_stalled: bool = False
    #: The problem in hand, or -1.
    problem: int = -1
    mode: int = _SUBSET
    #: The starting coefficients enter the gradient in parts: how many, and how many are left.
    n_start_parts: int = 0
    start_parts_left: int = 0


def new_worker(form: Preprocessing, cache: Cache, thread: int, capacity: int) -> Worker:
    """Allocate for working sets of up to `capacity` samples."""
    n_positions = len(cache.targets.ids)
    coefs, bounds, neg_gradient = aligned_rows(3, n_positions, np.float64)
    in_up, in_low = aligned_rows(2, n_positions, np.float32)
    blocks = np.empty(len(cache.block_starts), np.int64)
    dual = Dual(coefs, bounds, neg_gradient, in_up, in_low, blocks)
    fetcher = RowFetcher(thread, *np.empty((5, capacity), np.int64))
    working = _working_set.new_working_set(n_positions, capacity)
    gram = _gram.new_gram(form, cache, dual, working)
    subproblem, update = new_subproblem(capacity, form.dtype), new_update(form, cache, gram)
    parts_left = np.zeros(16, np.int64)[7:9]  # Other threads watch it, so it has a cache line.
    return Worker(dual, working, gram, subproblem, update, fetcher, parts_left)


@compiled_loop
def work(worker: Worker, batch: Batch, cache: Cache) -> int:
    """Solve the batch's problems for a while. With none left to start, help the other workers."""
    fetcher, counters, n_looks = worker.fetcher, batch.counters, 0
    atomic_write(batch.workers, fetcher.thread, address_of(worker))
    fetcher.work = 0
    while fetcher.work < _MOST_WORK:
        owner = worker  # Of the problem that this thread takes a part of.
        if worker.problem >= 0:
            if atomic_read(worker.parts_left, _UNFINISHED) == 0:
                if worker.is_filling or worker.start_parts_left:
                    n_parts = _move_coefs(worker, batch, cache)
                else:
                    n_parts = _begin_round(worker, batch, cache)
                atomic_write(worker.parts_left, _UNFINISHED, n_parts)
                atomic_write(worker.parts_left, _UNCLAIMED, n_parts)
                n_looks = 0
        elif atomic_read(counters, NEXT_PROBLEM) < len(batch.queue):
            _begin_next_problem(worker, batch, cache.block_starts)
        elif atomic_read(counters, N_FINISHED) == len(batch.queue):
            return DONE
        else:
            address = atomic_read(batch.workers, n_looks % len(batch.workers))
            owner = struct_at(worker, address) if address else worker
        part = _claim_part(owner)
        n_looks = n_looks + 1 if part < 0 else 0
        if part >= 0:
            _do_part(owner, part, cache, fetcher)
        elif n_looks > _MOST_LOOKS:
            return IDLE
    return BUSY


@compiled_step
def _claim_part(owner: Worker) -> int:
    """Return the number of a part that the owner is waiting for, or a negative one."""
    if atomic_read(owner.parts_left, _UNCLAIMED) <= 0:
        return -1
    return atomic_add(owner.parts_left, _UNCLAIMED, -1) - 1


@compiled_inline
def _do_part(owner: Worker, part: int, cache: Cache, fetcher: RowFetcher) -> None:
    if not owner.is_filling:
        update_block(owner.update, part, cache, fetcher)
    elif owner.mode == _SUBSET:
        _gram.fill_new_rows(owner.gram, part, cache, fetcher)
    else:
        # Owners that start from opposite ends find each other's half in the cache.
        index = owner.dual.n_blocks - 1 - part if owner.fetcher.thread & 1 else part
        keep = cache.is_costly != 0 or owner.dual.size > _SMALL
        _gram.fill_block(owner.gram, index, cache, fetcher, keep)
    atomic_add(owner.parts_left, _UNFINISHED, -1)


@compiled_inline
def _move_coefs(worker: Worker, batch: Batch, cache: Cache) -> int:
    """Move some coefficients, and return the number of parts in the gradient's update."""
    if worker.start_parts_left:
        _take_start_part(worker, batch)
    else:
        _optimise_working_set(worker, batch, cache)
    worker.is_filling = False
    _add_rounding_error(worker, batch)
    return plan_update(worker.update, cache, worker.mode == _WHOLE)


@compiled_inline
def _begin_round(worker: Worker, batch: Batch, cache: Cache) -> int:
    """Finish the problem, or select a working set and return the parts that its Gram lacks."""
    dual, working, starts = worker.dual, worker.working, cache.block_starts
    _working_set.find_violators(working, dual, starts)
    batch.status[worker.problem] = _status(worker, batch, working.up_max - working.low_min)
    n_parts, worker.is_filling = 0, batch.status[worker.problem] == RUNNING
    if not worker.is_filling:
        _write_solution(worker, batch, starts)
        _raise_C_or_finish(worker, batch, starts)
    elif worker.mode == _SUBSET:
        worker.mode = _choose_mode(worker, cache)
        if worker.mode == _SUBSET:
            _working_set.pick_violators(working)
            _working_set.admit(working, dual)
            n_parts = _gram.plan_new_rows(worker.gram, cache)
        else:
            _working_set.admit_all(working, dual, starts)
            if worker.mode == _WHOLE:
                n_parts = _gram.plan_whole(worker.gram, starts)
    return n_parts


@compiled_step
def _status(worker: Worker, batch: Batch, gap: float) -> int:
    """Return the problem's status. A gap that rounding could explain proves nothing."""
    error = _ERROR_MARGIN * np.sqrt(batch.error_variance[worker.problem])
    if gap <= batch.tol and error <= batch.tol:
        return CONVERGED
    if batch.n_iter[worker.problem] >= batch.max_iter:
        return OUT_OF_ITERATIONS
    return RUNNING if gap > error and not worker.has_stalled else IMPRECISE


@compiled_step
def _choose_mode(worker: Worker, cache: Cache) -> int:
    """A problem that is small, or mostly free and far from solved, is best solved whole."""
    working, size = worker.working, worker.dual.size
    is_in_place = size == len(cache.matrix)
    per_free = _SAMPLES_PER_FREE_IN_PLACE if is_in_place else _SAMPLES_PER_FREE
    most = 0 if _is_nearly_final(working) else per_free * working.n_free
    most = max(most, _SMALL_IF_COSTLY if cache.is_costly else _SMALL)
    if size > min(len(working.positions), most):
        return _SUBSET
    return _WHOLE_IN_PLACE if is_in_place else _WHOLE


@compiled_step
def _is_nearly_final(working: WorkingSet) -> bool:
    return 4 * working.n_joining <= working.size


@compiled_inline
def _optimise_working_set(worker: Worker, batch: Batch, cache: Cache) -> None:
    working, problem = worker.working, worker.problem
    gram = cache.matrix if worker.mode == _WHOLE_IN_PLACE else worker.gram.values
    goal = max(0.9 * batch.tol, _reduction(worker) * (working.up_max - working.low_min))

    _gather(worker, gram)
    worker.subproblem.n_earlier = batch.n_iter[problem]
    cost = _ITERATION_COST * worker.subproblem.size
    max_iter = min(_MOST_WORK // cost, batch.max_iter - batch.n_iter[problem])
    n_iter = optimise(worker.subproblem, gram, goal, max_iter)
    _scatter(worker)
    worker.has_stalled = worker.update.n_moved == 0
    batch.n_iter[problem] += n_iter
    worker.fetcher.work += n_iter * cost + _ITERATION_COST * worker.dual.size


@compiled_step
def _reduction(worker: Worker) -> float:
    """Return the share of the present gap at which SMO stops."""
    working = worker.working
    if worker.mode != _SUBSET:
        return 1e-4
    if not _is_nearly_final(working):
        return 0.25
    # Where SMO is slow, another round costs less than precision that newcomers would undo.
    return 0.1 if working.n_joining and worker.subproblem.n_iter > working.size else 0.01


@compiled_step
def _gather(worker: Worker, gram: Array) -> None:
    """Copy the working set's state into the subproblem."""
    dual, working, sub = worker.dual, worker.working, worker.subproblem
    # SMO uses only differences of gradients, which keep more float32 digits when centred.
    level = min(max(0.0, working.low_min), working.up_max)
    sub.size = padded(working.size)
    for slot in range(sub.size):
        is_real = slot < working.size
        position = working.positions[slot if is_real else 0]
        sub.neg_gradient[slot] = dual.neg_gradient[position] - level
        sub.diagonal[slot] = gram[slot, slot] if is_real else 0
        sub.coefs[slot] = dual.coefs[position] if is_real else 0
        sub.bounds[slot] = dual.bounds[position] if is_real else 0
        update_sets(sub, slot)


@compiled_step
def _scatter(worker: Worker) -> None:
    """Adopt the subproblem's coefficients, and list those that moved for the gradient's update."""
    dual, working, update, count = worker.dual, worker.working, worker.update, 0
    for slot in range(working.size):
        position, coef = working.positions[slot], worker.subproblem.coefs[slot]
        if coef != dual.coefs[position]:
            update.positions[count], update.decreases[count] = position, dual.coefs[position] - coef
            update.gram_offsets[count] = slot * row_stride(worker.gram.values)
            set_coef(dual, position, coef)
            count += 1
    update.n_moved = count


@compiled_step
def _add_rounding_error(worker: Worker, batch: Batch) -> None:
    """Add to the gradient's estimated error what the moved samples' kernel rows will bring."""
    update, variance = worker.update, 0.0
    for moved in range(update.n_moved):
        error = update.decreases[moved] * batch.errors[update.positions[moved]]
        variance += error * error
    batch.error_variance[worker.problem] += variance


@compiled_step
def _begin_next_problem(worker: Worker, batch: Batch, starts: Array) -> None:
    """Take a problem, if one is left, and set up its dual with all coefficients at zero."""
    turn = atomic_add(batch.counters, NEXT_PROBLEM, 1)
    if turn >= len(batch.queue):
        return
    dual, problem, n_columns = worker.dual, batch.queue[turn], batch.n_columns
    column, C = problem % n_columns, batch.Cs[problem // n_columns]
    start = batch.start_coefs[batch.start_indptr[problem] : batch.start_indptr[problem + 1]]
    total = 0.0
    for entry in range(len(start)):
        total += start[entry]
    dual.n_blocks, dual.size, dual.tol = 0, 0, batch.tol
    for block in range(len(batch.first_groups)):  # Take those in which some group has a sign.
        group = batch.first_groups[block]
        while group <= batch.last_groups[block] and not batch.signs[group, column]:
            group += 1
        if group > batch.last_groups[block]:
            continue
        dual.blocks[dual.n_blocks] = block
        dual.n_blocks += 1
        dual.size += starts[block + 1] - starts[block]
        for position in range(starts[block], starts[block + 1]):
            sign = batch.signs[batch.groups[position], column]
            dual.bounds[position] = sign * C * batch.weights[position]
            dual.neg_gradient[position] = batch.margin * sign + total / 2 * batch.diagonal[position]
            set_coef(dual, position, 0.0)
    batch.error_variance[problem] = 0
    worker.problem, worker.mode, worker.has_stalled = problem, _SUBSET, False
    n_parts = -(-len(start) // len(worker.update.positions))
    worker.n_start_parts = worker.start_parts_left = n_parts


@compiled_step
def _take_start_part(worker: Worker, batch: Batch) -> None:
    """Move some coefficients from zero to their start: every nth, so that their signs balance."""
    update, indptr, count = worker.update, batch.start_indptr[worker.problem :], 0
    worker.start_parts_left -= 1
    for entry in range(indptr[0] + worker.start_parts_left, indptr[1], worker.n_start_parts):
        position, coef = batch.start_positions[entry], batch.start_coefs[entry]
        set_coef(worker.dual, position, coef)
        update.positions[count], update.decreases[count] = position, -coef
        count += 1
    update.n_moved = count


@compiled_step
def _write_solution(worker: Worker, batch: Batch, starts: Array) -> None:
    """Write out the non-zero coefficients, and the bias: the free samples' negative gradient."""
    dual, problem = worker.dual, worker.problem
    count, n_free, free_sum, product = 0, 0, 0.0, 0.0
    low_min, up_max = np.inf, -np.inf
    for index in range(dual.n_blocks):
        for position in range(starts[dual.blocks[index]], starts[dual.blocks[index] + 1]):
            value = dual.neg_gradient[position]
            up_max = max(up_max, value) if dual.in_up[position] >= 0 else up_max
            low_min = min(low_min, value) if dual.in_low[position] >= 0 else low_min
            if dual.coefs[position]:
                count, product = count + 1, product + dual.coefs[position] * value
                if is_free(dual, position):
                    n_free, free_sum = n_free + 1, free_sum + value
    batch.bias[problem] = free_sum / n_free if n_free else (low_min + up_max) / 2
    batch.n_coefs[problem], batch.product[problem], batch.up_max[problem] = count, product, up_max
    at = atomic_add(batch.counters, N_COEFS, count)
    batch.first_coef[problem] = batch.n_earlier_coefs + at
    for index in range(dual.n_blocks):
        for position in range(starts[dual.blocks[index]], starts[dual.blocks[index] + 1]):
            if dual.coefs[position]:
                batch.coefs[at] = dual.coefs[position]
                batch.coef_positions[at] = position
                at += 1


@compiled_step
def _raise_C_or_finish(worker: Worker, batch: Batch, starts: Array) -> None:
    """Go on to the path's next C, if any, with the gradient and the working set as they are."""
    dual, n_columns = worker.dual, batch.n_columns
    problem = worker.problem + n_columns
    if not batch.follows_path or problem >= len(batch.status):
        _working_set.clear(worker.working)
        worker.problem = -1
        atomic_add(batch.counters, N_FINISHED, 1)
        return
    column, C = problem % n_columns, batch.Cs[problem // n_columns]
    for index in range(dual.n_blocks):
        for position in range(starts[dual.blocks[index]], starts[dual.blocks[index] + 1]):
            sign = batch.signs[batch.groups[position], column]
            dual.bounds[position] = sign * C * batch.weights[position]
            set_coef(dual, position, dual.coefs[position])
    batch.error_variance[problem] = batch.error_variance[worker.problem]
    worker.working.n_joining = worker.working.size  # The set is no longer nearly final.
    worker.problem, worker.has_stalled = problem, False
