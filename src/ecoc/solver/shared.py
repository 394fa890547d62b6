"""One kernel over one set of rows, with the cache that every program solved on it shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver.cache import new_cache
from ecoc.solver.frame import GIVEN, SPARSE_PRODUCTS, Frame, rounding_errors
from ecoc.solver.kernel import Kernel
from ecoc.solver.layout import lay_out
from ecoc.solver.loop import solve_teams
from ecoc.solver.programs import Programs, Solution
from ecoc.solver.simd import PADDING
from ecoc.solver.state import (
    CONVERGED,
    FINISHED,
    IMPRECISE,
    STOP,
    Batch,
    Results,
    Source,
    new_workspace,
)
from ecoc.solver.tiles import empty_targets, pack

_WORKING_ROWS = 256
_TEAM = 1
TUNING = np.array([64, 2, 0.33, 0.1, 256, 0, 0.25, 0, 0, 0, 0, 0, 0, 0])
#: From this many features on, a kernel value is quicker to gather than to compute.
_COSTLY_FEATURES = 128
#: Programs are solved in batches of about this many rows in all, which bounds their results.
_BATCH_ROWS = 2**24


class SharedKernel:
    """Solves programs over the rows X, whose `classes` say which rows tend to go together."""

    def __init__(
        self, kernel: Kernel, X: Matrix, classes: Array, *, cache_bytes: int, n_threads: int
    ) -> None:
        self.X, self.cache_bytes, self.n_threads = X, cache_bytes, n_threads
        self.frame = Frame(kernel, X, centre_linear=True)
        self.layout = lay_out(classes)
        self._capacity = min(_WORKING_ROWS, len(self.layout.samples))
        self._scratch_size = self._capacity * int(np.diff(self.layout.starts).max() + PADDING)
        self._source: Source | None = None

    def diagonal(self) -> Array:
        """Return k(x, x) for each row, as the solver sees it."""
        kernel = self.frame.kernel
        return kernel.diagonal(self.frame.centred(self.X) if kernel.name == "linear" else self.X)

    def solve(
        self,
        programs: Programs,
        *,
        diagonal: Array | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Solution:
        """Solve in float32, and go on in float64 wherever rounding came near the tolerance."""
        n_rows, n_programs = len(programs.groups), programs.signs.shape[1]
        start = programs.start
        coefs = sparse.csc_array((n_rows, n_programs)) if start is None else start
        status = np.full(n_programs, IMPRECISE)
        steps, levels = np.zeros(n_programs, np.int64), np.zeros((n_programs, 4))
        for dtype in (np.float32, np.float64):
            source = self._source_in(dtype)
            which = np.flatnonzero(status == IMPRECISE)
            coefs = self._solve_some(
                source, programs, diagonal, which, coefs, status, steps, levels, progress
            )
            if IMPRECISE not in status:
                break
        return Solution(
            coefs=coefs,
            bias=levels[:, 0],
            highest=levels[:, 1],
            product=levels[:, 2],
            error=levels[:, 3],
            steps=steps,
            converged=status == CONVERGED,
            single=dtype is np.float32,
        )

    def _source_in(self, dtype: Any) -> Source:
        if self._source is None or self._source.rows.norms.dtype != dtype:
            self._source = None  # Only one cache is ever held.
            rows = self.frame.rows(self.X, dtype)
            formula = self.frame.formula(rows)
            n_positions, n_blocks = len(self.layout.samples), len(self.layout.starts) - 1
            targets = empty_targets(formula, rows, n_positions)
            targets.ids[:] = self.layout.samples
            pack(rows, targets, n_positions)
            n_values = n_positions * (n_positions + n_blocks * PADDING)
            cache = new_cache(
                self.cache_bytes,
                n_positions * n_blocks,
                n_values,
                self._scratch_size,
                self.n_threads,
                dtype,
            )
            costly = formula.pairing == SPARSE_PRODUCTS or (
                formula.pairing != GIVEN and rows.values.shape[1] >= _COSTLY_FEATURES
            )
            self._source = Source(formula, rows, targets, self.layout.starts, cache, costly)
        return self._source

    def _solve_some(
        self, source, programs, diagonal, which, coefs, status, steps, levels, progress
    ):  # type: ignore
        layout = self.layout
        n_groups = len(programs.signs)
        groups = np.where(layout.is_padding, -1, programs.groups[layout.samples])
        absent = groups < 0
        sizes = np.bincount(groups[~absent], minlength=n_groups)
        block_groups = np.column_stack(
            [
                np.minimum.reduceat(np.where(absent, n_groups, groups), layout.starts[:-1]),
                np.maximum.reduceat(groups, layout.starts[:-1]),
            ]
        )
        weights = np.where(absent, 0.0, programs.weights[layout.samples])
        groups = np.maximum(groups, 0).astype(np.int32)
        signs = programs.signs.T[which]
        rising, falling = (signs > 0) @ sizes, (signs < 0) @ sizes
        order = np.argsort(-(rising + falling) * np.minimum(rising, falling), kind="stable")
        which, signs = which[order], np.ascontiguousarray(signs[order], dtype=np.int8)
        start = coefs[:, which]
        n = len(which)
        total = int((rising + falling).sum())
        batch = Batch(
            signs,
            np.full(n, float(programs.cost)),
            float(programs.margin),
            groups,
            weights,
            np.zeros(len(groups)) if diagonal is None else diagonal[layout.samples],
            rounding_errors(source.formula, source.rows)[layout.samples],
            block_groups,
            start.indptr.astype(np.int64),
            layout.positions[start.indices],
            start.data.astype(float),
            np.append(np.arange(0, n, _TEAM), n),
            float(programs.tol),
            int(programs.max_steps),
            np.zeros(4, np.int64),
            TUNING,
        )
        results = Results(
            np.zeros(n, np.int64),
            steps[which],
            np.zeros((n, 2), np.int64),
            np.zeros((n, 3)),
            np.zeros(n),
            np.empty(total, np.int32),
            np.empty(total),
        )

        def work(thread: int) -> None:
            workspace = new_workspace(source, thread, self._scratch_size, _TEAM, self._capacity)
            solve_teams(source, batch, results, *workspace)

        def stop() -> None:
            batch.counters[STOP] = 1

        poll = (lambda: progress(int(batch.counters[FINISHED]))) if progress else None
        n_threads = min(self.n_threads, len(batch.team_starts) - 1)
        map_on_threads(work, range(n_threads), n_threads, stop=stop, poll=poll)
        status[which], steps[which], levels[which] = (
            results.status,
            results.steps,
            np.column_stack([results.levels, np.sqrt(results.noise)]),
        )
        counts = results.spans[:, 1] - results.spans[:, 0]
        indptr = np.concatenate([[0], np.cumsum(counts)])
        entries = np.repeat(results.spans[:, 0] - indptr[:-1], counts) + np.arange(indptr[-1])
        solved = sparse.csc_array(
            (results.coefs[entries], layout.samples[results.positions[entries]], indptr),
            shape=(coefs.shape[0], n),
        )
        columns = np.arange(coefs.shape[1])
        columns[which] = coefs.shape[1] + np.arange(n)
        return sparse.hstack([coefs, solved], format="csc")[:, columns]
