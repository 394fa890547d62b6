"""What the compiled loop reads, works in and writes. All rows are named by layout position."""

from typing import Any, NamedTuple

import numpy as np

from ecoc._typing import Array
from ecoc.solver.cache import Cache
from ecoc.solver.combine import Terms
from ecoc.solver.frame import Formula, Rows, aligned
from ecoc.solver.simd import PADDING
from ecoc.solver.smo import Block
from ecoc.solver.tiles import Targets, empty_spread, empty_targets

RUNNING, CONVERGED, OUT_OF_STEPS, IMPRECISE = range(4)
# The elements of `Batch.counters`.
NEXT_TEAM, NEXT_COEF, FINISHED, STOP = range(4)
#: Candidates that the search for violators keeps, for each one that it needs.
BUCKETS_PER_PICK = 4


class Source(NamedTuple):
    """Where kernel values come from."""

    formula: Formula
    rows: Rows
    targets: Targets
    block_starts: Array
    cache: Cache
    #: Whether computing a value costs more than gathering it from the cache.
    costly: bool


class Batch(NamedTuple):
    """Some programs, in teams that threads take one at a time."""

    signs: Array
    costs: Array
    margin: float
    #: Per position.
    groups: Array
    weights: Array
    diagonal: Array
    errors: Array
    #: Per block: the least and greatest group in it.
    block_groups: Array
    #: Starting coefficients, as CSC arrays.
    start_indptr: Array
    start_positions: Array
    start_coefs: Array
    #: Team t has the programs ``team_starts[t]`` to ``team_starts[t + 1]``.
    team_starts: Array
    tol: float
    max_steps: int
    counters: Array
    tuning: Array


class Results(NamedTuple):
    #: Per program: status, steps, and where its non-zero coefficients start and stop.
    status: Array
    steps: Array
    spans: Array
    #: Per program: bias, highest gradient with room to rise, coefs . gradient.
    levels: Array
    #: Per program: the variance that rounding has added to each gradient.
    noise: Array
    positions: Array
    coefs: Array


class Team(NamedTuple):
    """The state of programs that advance together: a row per member, a column per position."""

    coefs: Array
    gradient: Array
    #: About 0 where a coefficient has room in that direction, and minus infinity where not.
    can_rise: Array
    can_fall: Array


class WorkingSet(NamedTuple):
    #: In rising order.
    positions: Array
    #: Per member and working row: by how much its coefficient has just moved.
    changes: Array
    #: Per position: whether it is picked for the next set.
    picked: Array
    #: For rising and for falling: the worst violator in each bucket, and its position.
    bucket_values: Array
    bucket_positions: Array


class Scratch(NamedTuple):
    """One thread's room for fetching kernel rows."""

    thread: int
    #: Where its part of the cache's values starts.
    offset: int
    moved: Array
    offsets: Array
    missing: Array
    ids: Array
    places: Array
    reserved: Array
    spread: Array
    targets: Targets
    terms: Terms


def new_workspace(
    source: Source, thread: int, scratch_size: int, n_members: int, capacity: int
) -> tuple[Team, WorkingSet, Block, Scratch, Array]:
    """Allocate all that one thread needs for teams with working sets of up to `capacity` rows."""
    dtype, n_positions = source.rows.norms.dtype, len(source.targets.ids)

    def table(n_rows: int, n_columns: int, dtype: Any) -> Array:
        return aligned(n_rows * n_columns, dtype).reshape(n_rows, n_columns)

    def integers(size: int = capacity) -> Array:
        return np.empty(size, np.int64)

    team = Team(*(table(n_members, n_positions, kind) for kind in "ddff"))
    n_buckets = BUCKETS_PER_PICK * capacity + PADDING
    working = WorkingSet(
        integers(capacity + 1),
        np.empty((n_members, capacity)),
        np.zeros(n_positions, np.bool_),
        table(2, n_buckets, np.float64),
        table(2, n_buckets, np.float64),
    )
    block = Block(aligned(capacity**2, dtype), *table(4, capacity, dtype), *np.empty((2, capacity)))
    n_terms = n_members * capacity
    terms = Terms(
        integers(capacity + 1),
        integers(n_terms),
        integers(n_terms + 1),
        np.empty(n_terms, np.uint8),
        np.empty(n_terms, dtype),
    )
    scratch = Scratch(
        thread,
        source.cache.capacity + thread * scratch_size,
        integers(),
        integers(),
        integers(),
        np.empty(capacity, np.int32),
        integers(),
        integers(),
        empty_spread(source.formula, source.rows),
        empty_targets(source.formula, source.rows, capacity),
        terms,
    )
    return team, working, block, scratch, integers(len(source.block_starts))
