"""The compiled loop's memory and threads."""

from collections.abc import Callable
from math import isqrt
from typing import Any

import numpy as np

from ecoc._native.simd import PADDING
from ecoc._threads import map_on_threads
from ecoc._typing import Matrix
from ecoc.solver.cache import new_cache
from ecoc.solver.combine import STREAMS
from ecoc.solver.frame import GIVEN, SPARSE_PRODUCTS, Frame, rounding_errors
from ecoc.solver.gram import gram_pays, with_gram
from ecoc.solver.layout import Layout
from ecoc.solver.loop import solve_batch
from ecoc.solver.ranks import MOST_PLACES
from ecoc.solver.state import (
    OUT_OF_STEPS,
    STOP,
    Batch,
    Setting,
    Source,
    new_workspace,
)
from ecoc.solver.tiles import empty_targets, place_all

_LEAST_WORKING_ROWS = 256
#: One thread's room for kernel rows that the cache does not keep.
_MOST_SCRATCH_VALUES = 2**20
#: From this many features on, a kernel value is quicker to gather than to compute.
_COSTLY_FEATURES = 96
#: A batch with this many rows in all is tried without threads, for this many steps a program.
_TINY_BATCH, _TINY_STEPS = 1000, 5000


class Runner:
    """Holds the rows and the cache in one precision, and runs batches over them on threads."""

    def __init__(
        self, frame: Frame, X: Matrix, layout: Layout, dtype: Any, n_bytes: int, n_threads: int
    ) -> None:
        rows = frame.rows(X, dtype)
        formula = frame.formula(rows)
        n_positions, n_blocks = len(layout.samples), len(layout.starts) - 1
        targets = empty_targets(formula, rows, n_positions)
        place_all(rows, layout.samples, targets)

        # The working sets' squares are kernel values too, and may take a quarter of the budget.
        bytes_per_cell = n_threads * np.dtype(dtype).itemsize
        affordable = isqrt(n_bytes // 4 // bytes_per_cell) // PADDING * PADDING
        self.capacity = min(max(affordable, _LEAST_WORKING_ROWS), MOST_PLACES, n_positions)
        longest = int(np.diff(layout.starts).max()) + PADDING
        self.scratch_size = min(_MOST_SCRATCH_VALUES, (n_positions + STREAMS) * longest)
        cache = new_cache(
            max(0, n_bytes - bytes_per_cell * (self.capacity**2 + self.scratch_size)),
            n_keys=n_positions * n_blocks,
            n_values=n_positions * (n_positions + n_blocks * PADDING),
            scratch=self.scratch_size,
            n_threads=n_threads,
            dtype=dtype,
        )
        wide = formula.pairing != GIVEN and X.shape[1] >= _COSTLY_FEATURES
        costly = wide or formula.pairing == SPARSE_PRODUCTS
        no_gram = np.empty((0, 0), dtype)
        self.source = Source(formula, rows, targets, layout.starts, cache, no_gram, costly)
        self.errors, self.n_threads = rounding_errors(formula, rows), n_threads

    def expect(self, n_programs: int, share: float) -> None:
        """Prepare for this many programs, each over this share of the rows on average."""
        if not len(self.source.gram) and gram_pays(self.source, n_programs, share):
            self.source = with_gram(self.source, self.n_threads)

    def run(self, setting: Setting, batch: Batch, poll: Callable[[], None] | None) -> None:
        def work(thread: int) -> None:
            space = new_workspace(self.source, thread, self.scratch_size, self.capacity)
            solve_batch(self.source, setting, batch, space)

        def stop() -> None:
            batch.counters[STOP] = 1

        if len(batch.found_coefs) <= _TINY_BATCH and self._finishes_at_once(setting, batch):
            return
        n_threads = min(self.n_threads, len(batch.outcomes))
        map_on_threads(work, range(n_threads), n_threads, stop=stop, poll=poll)

    def _finishes_at_once(self, setting: Setting, batch: Batch) -> bool:
        """Try a tiny batch on this thread, as starting others would take longer than it does.

        Ctrl-C cannot reach it here, so if it needs many steps after all, it is put back.
        """
        untouched = batch.outcomes.copy()
        space = new_workspace(self.source, 0, self.scratch_size, self.capacity)
        brief = setting._replace(max_steps=min(setting.max_steps, _TINY_STEPS))
        solve_batch(self.source, brief, batch, space)
        if OUT_OF_STEPS not in batch.outcomes["status"]:
            return True
        batch.outcomes[:], batch.counters[:] = untouched, 0
        return False
