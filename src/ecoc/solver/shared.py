"""One kernel over one set of rows, with the cache that every program solved on it shares."""

from collections.abc import Callable
from functools import partial
from math import isqrt
from typing import Any

import numpy as np

from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver.batches import Ledger
from ecoc.solver.cache import new_cache
from ecoc.solver.frame import GIVEN, SPARSE_PRODUCTS, Frame, rounding_errors
from ecoc.solver.kernel import Kernel
from ecoc.solver.layout import Layout, lay_out
from ecoc.solver.loop import solve_batch
from ecoc.solver.programs import Programs, Solution
from ecoc.solver.simd import PADDING
from ecoc.solver.state import (
    CONVERGED,
    FETCH_ROWS,
    FINISHED,
    IMPRECISE,
    OUT_OF_STEPS,
    STOP,
    Batch,
    Setting,
    Source,
    new_workspace,
)
from ecoc.solver.tiles import empty_targets, place_all

_LEAST_WORKING_ROWS, _MOST_WORKING_ROWS = 256, 4096
#: From this many features on, a kernel value is quicker to gather than to compute.
_COSTLY_FEATURES = 96
#: A batch with this many rows in all is tried without threads, for this many steps a program.
_TINY_BATCH, _TINY_STEPS = 1000, 5000
#: Float32 is not even tried under this tolerance, or over this error in a kernel value.
_LEAST_SINGLE_TOL, _MOST_SINGLE_ERROR = 1e-5, 1.0


class SharedKernel:
    """Solves programs over the rows X, whose `classes` say which rows tend to go together.

    It serves one caller at a time.
    """

    def __init__(
        self, kernel: Kernel, X: Matrix, classes: Array, *, cache_bytes: int, n_threads: int
    ) -> None:
        self.X, self.cache_bytes, self.n_threads = X, cache_bytes, n_threads
        self.frame = Frame(kernel, X, centre_linear=True)
        self.classes = classes
        self.layout: Layout
        self._machines: dict[Any, _Machine] = {}

    def diagonal(self) -> Array:
        """Return k(x, x) for each row, as the solver sees it."""
        kernel = self.frame.kernel
        return kernel.diagonal(self.frame.centred(self.X) if kernel.name == "linear" else self.X)

    def solve(
        self, programs: Programs, progress: Callable[[int, int], None] | None = None
    ) -> Solution:
        """Solve in float32, and go on in float64 wherever rounding came near the tolerance.

        `progress` is called now and then with the programs finished, and the programs in all.
        """
        if not self._machines:
            # Many short blocks are slow to look up, so the first programs' sizes set their length.
            mean_rows = len(self.classes) * np.count_nonzero(programs.signs) // programs.signs.size
            self.layout = lay_out(self.classes, min(512, int(mean_rows) // 4))
        ledger = Ledger(self.layout, programs)
        outcomes, coefs = ledger.outcomes, programs.start
        which = np.arange(len(outcomes))
        for dtype in self._precisions(programs.tol):
            setting = ledger.setting(self._machine_for(dtype).errors)
            done = len(outcomes) - len(which)
            for batch in ledger.batches(which, coefs):
                poll = partial(_report, progress, done, len(outcomes), batch) if progress else None
                self._machine_for(dtype).run(setting, batch, poll)
                done += len(batch.outcomes)
            coefs, which = ledger.coefs(), np.flatnonzero(outcomes["status"] == IMPRECISE)
            if len(which) == 0:
                break
        return Solution(
            coefs=coefs,
            bias=outcomes["bias"].copy(),
            highest=outcomes["highest"],
            product=outcomes["product"],
            error=np.sqrt(outcomes["noise"]),
            steps=outcomes["steps"].copy(),
            converged=outcomes["status"] == CONVERGED,
            single=dtype is np.float32,
        )

    def _precisions(self, tol: float) -> list[Any]:
        if tol >= _LEAST_SINGLE_TOL:
            errors = self._machine_for(np.float32).errors
            if errors.max() <= _MOST_SINGLE_ERROR:
                return [np.float32, np.float64]
        if not self._machine_for(np.float64).errors.max() < 1e130:
            raise ValueError(
                "The kernel's values are too large to compute with. Scale the features "
                "(StandardScaler), or lower gamma or degree."
            )
        return [np.float64]

    def _machine_for(self, dtype: Any) -> "_Machine":
        if dtype not in self._machines:
            # Both precisions are kept only if both whole kernel matrices fit in the budget.
            if 16 * len(self.layout.samples) ** 2 > self.cache_bytes:
                self._machines.clear()
            self._machines[dtype] = _Machine(
                self.frame, self.X, self.layout, dtype, self.cache_bytes, self.n_threads
            )
        return self._machines[dtype]


class _Machine:
    """The rows, the cache and the threads' share of memory, in one precision."""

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
        self.capacity = min(max(affordable, _LEAST_WORKING_ROWS), _MOST_WORKING_ROWS, n_positions)
        longest = int(np.diff(layout.starts).max()) + PADDING
        self.scratch_size = min(FETCH_ROWS, n_positions) * longest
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
        self.source = Source(formula, rows, targets, layout.starts, cache, costly)
        self.errors, self.n_threads = rounding_errors(formula, rows), n_threads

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


def _report(
    progress: Callable[[int, int], None], done_before: int, n_programs: int, batch: Batch
) -> None:
    progress(done_before + int(batch.counters[FINISHED]), n_programs)
