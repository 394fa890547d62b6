"""What the compiled loop reads, works in and writes. Rows are named by their layout position."""

from typing import Any, NamedTuple

import numpy as np

from ecoc._native.simd import PADDING
from ecoc._typing import Array
from ecoc.solver.cache import Cache
from ecoc.solver.frame import Formula, Rows, aligned
from ecoc.solver.smo import Subproblem
from ecoc.solver.spread import Spread, empty_spread
from ecoc.solver.tiles import Targets, empty_targets

RUNNING, CONVERGED, OUT_OF_STEPS, IMPRECISE = range(4)
# The elements of `Batch.counters`.
NEXT_PROGRAM, NEXT_COEF, FINISHED, STOP = range(4)
#: Candidates that the search for violators keeps, for each one that it needs.
BUCKETS_PER_PICK = 4

#: One program's outcome. See `Solution`; `noise` is the square of its error.
OUTCOME = np.dtype(
    [(name, np.int64) for name in ("status", "steps", "first_coef", "n_coefs")]
    + [(name, np.float64) for name in ("highest", "noise", "bias", "product")],
    align=True,
)


class Source(NamedTuple):
    """Where kernel values come from."""

    formula: Formula
    rows: Rows
    targets: Targets
    block_starts: Array
    cache: Cache
    #: The whole kernel matrix, at the start of the cache's values; or no rows.
    gram: Array
    #: Whether computing a value costs more than gathering it from the cache.
    costly: bool


class Setting(NamedTuple):
    """What a batch's programs have in common."""

    #: Per position: its group, its bound's size, k(x, x), and the rounding error in its kernel row.
    groups: Array
    sizes: Array
    diagonal: Array
    errors: Array
    margin: float
    tol: float
    max_steps: int


class Batch(NamedTuple):
    """Some programs, which threads take one at a time, and room for their results."""

    #: Shape (programs, groups).
    signs: Array
    #: Per block: the least and greatest group in it.
    block_groups: Array
    #: Starting coefficients, as CSC arrays.
    start_indptr: Array
    start_positions: Array
    start_coefs: Array
    counters: Array
    outcomes: Array
    #: The non-zero coefficients of finished programs.
    found_positions: Array
    found_coefs: Array


class Dual(NamedTuple):
    """The program in hand, by position."""

    coefs: Array
    #: A coefficient lies between 0 and its signed bound.
    bounds: Array
    gradient: Array
    #: About 0 where a coefficient has room in that direction, and minus infinity where not.
    can_rise: Array
    can_fall: Array


class WorkingSet(NamedTuple):
    """Rows keep their slot from round to round, and so do the kernel values among them."""

    #: Per slot: its row.
    positions: Array
    #: Per position: its mark (see `selection`), and its slot if it has one.
    marks: Array
    slots: Array
    #: The rows that join in this round: first their positions, then their slots.
    joining: Array
    #: For rising, then for falling: the worst violation in each bucket, and its position.
    buckets: Array


class Scratch(NamedTuple):
    """One thread's room for fetching kernel rows."""

    thread: int
    #: Where its part of the cache's values starts, and how long that is.
    offset: int
    size: int
    #: Four rows of integers, each as long as the working set or the list of blocks.
    lists: Array
    #: Per block of the program: how many working rows lie in it or before it.
    ends: Array
    ids: Array
    spread: Spread


class Workspace(NamedTuple):
    dual: Dual
    working: WorkingSet
    subproblem: Subproblem
    #: The subproblem's kernel as one row.
    flat_square: Array
    #: The working rows, by slot.
    targets: Targets
    scratch: Scratch
    #: Rows that have just moved: their positions, their offsets in the square, and by how much.
    moved: Array
    offsets: Array
    changes: Array
    #: Their sum, under a linear kernel.
    direction: Array
    blocks: Array


def new_workspace(source: Source, thread: int, scratch_size: int, capacity: int) -> Workspace:
    """Allocate all that one thread needs for working sets of up to `capacity` rows."""
    dtype, n_positions = source.rows.norms.dtype, len(source.targets.ids)
    n_blocks = len(source.block_starts)

    def table(n_rows: int, n_columns: int, dtype: Any) -> Array:
        return aligned(n_rows * n_columns, dtype).reshape(n_rows, n_columns)

    positions, joining, moved, offsets = np.empty((4, capacity), np.int64)
    buckets = table(4, BUCKETS_PER_PICK * capacity + PADDING, np.float64)
    # An odd number of vectors apart, the square's rows do not compete for the same cache sets.
    square = table(capacity, capacity | PADDING, dtype)
    return Workspace(
        Dual(*table(3, n_positions, np.float64), *table(2, n_positions, np.float32)),
        WorkingSet(
            positions,
            np.zeros(n_positions, np.uint8),
            np.empty(n_positions, np.uint16),
            joining,
            buckets,
        ),
        Subproblem(square, *table(4, capacity, dtype), *np.empty((2, capacity))),
        square.ravel(),
        empty_targets(source.formula, source.rows, capacity),
        Scratch(
            thread,
            source.cache.capacity + thread * scratch_size,
            scratch_size,
            np.empty((4, max(capacity, n_blocks)), np.int64),
            np.empty(n_blocks, np.int64),
            np.empty(max(capacity, n_blocks), np.int32),
            empty_spread(source.formula, source.rows),
        ),
        moved,
        offsets,
        np.empty(capacity),
        np.empty(source.rows.values.shape[1]),
        np.empty(n_blocks, np.int64),
    )
