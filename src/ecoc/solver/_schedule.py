"""Handing `DualProblems` to compiled code in batches, and gathering their solutions."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse

from ecoc._typing import Array
from ecoc.solver._cache import SampleOrder
from ecoc.solver._decomposition import CONVERGED, IMPRECISE, N_COEFS, N_FINISHED, Batch
from ecoc.solver._problem import DualProblems, DualSolution

#: A batch's problems have about this many samples in all, which bounds the room for results.
_BATCH_SAMPLES = 2**24
#: A batch gets a thread for every so many of those: a shorter one ends before another could help.
_SAMPLES_PER_THREAD = 1000


class Schedule:
    """Keeps the latest result of each problem, numbered column by column for each C in turn."""

    def __init__(
        self,
        problems: DualProblems,
        order: SampleOrder,
        n_threads: int,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._problems, self._order = problems, order
        self._n_threads, self._progress = n_threads, progress
        signs, firsts = np.ascontiguousarray(problems.signs, np.int8), order.starts[:-1]
        self._n_groups, self._n_columns = signs.shape
        counts = np.zeros((5, self._n_columns * len(problems.Cs)), np.int64)
        self._status, self._n_iter, self._first_coef, self._n_coefs, self._in_float32 = counts
        self._bias, self._up_max, self._product, self._error_variance = np.zeros(counts[1:].shape)
        self._coefs, self._positions, self._n_left = np.empty(0), np.empty(0, np.int32), 0

        groups = problems.groups.take(order.samples).astype(np.int64, copy=False)
        weights = problems.weights.take(order.samples).astype(np.float64, copy=False)
        is_out = order.is_padding | (groups < 0)
        groups[is_out], weights[is_out] = self._n_groups, 0
        first_groups = np.minimum.reduceat(groups, firsts)
        group_sizes = np.bincount(groups, minlength=self._n_groups + 1)[:-1].astype(np.int32)
        groups[is_out] = 0
        self._sizes = np.einsum("g,gp,gp->p", group_sizes, signs, signs).astype(np.int64)
        self._hardness = self._sizes * (self._sizes - abs(np.einsum("g,gp->p", group_sizes, signs)))
        diagonal = problems.diagonal
        self._new_batch = partial(
            Batch,
            n_columns=self._n_columns,
            signs=signs,
            Cs=np.array(problems.Cs, np.float64),
            first_groups=first_groups,
            last_groups=np.maximum.reduceat(groups, firsts),
            groups=groups,
            weights=weights,
            diagonal=np.zeros(len(groups)) if diagonal is None else diagonal.take(order.samples),
            margin=float(problems.margin),
            tol=float(problems.tol),
            max_iter=min(int(problems.max_iter), 2**62),
            status=self._status,
            n_iter=self._n_iter,
            first_coef=self._first_coef,
            n_coefs=self._n_coefs,
            bias=self._bias,
            up_max=self._up_max,
            product=self._product,
            error_variance=self._error_variance,
        )

    def all_problems(self, errors: Array, in_float32: bool) -> Iterator[Batch]:
        """Yield every column's path, given the samples' rounding errors. Solve each in turn."""
        self._in_float32[:], start = in_float32, self._problems.start
        if start is None:
            arrays = np.zeros(self._n_columns + 1, np.int64), self._positions, self._coefs
        elif start.shape != (len(self._order.positions), self._n_columns):
            raise ValueError("The starting coefficients do not match the samples and problems.")
        else:
            positions = self._order.positions.take(start.indices).astype(np.int32)
            arrays = start.indptr.astype(np.int64), positions, start.data.astype(np.float64)
        return self._batches(np.arange(self._n_columns), len(self._problems.Cs), errors, arrays)

    def imprecise(self) -> Array:
        return (self._status == IMPRECISE).nonzero()[0]

    def imprecise_problems(self, errors: Array) -> Iterator[Batch]:
        """Yield those that float32 could not finish, each from where it stopped."""
        pending = self.imprecise()
        self._in_float32[pending] = False
        return self._batches(pending, 1, errors, self._by_problem(slice(None)))

    def _batches(
        self, pending: Array, n_steps: int, errors: Array, start: tuple[Array, Array, Array]
    ) -> Iterator[Batch]:
        """Queue the problems, the hardest first, each to be solved for so many values of C."""
        pending = pending[(-self._hardness.take(pending, mode="wrap")).argsort(kind="stable")]
        rooms = self._sizes.take(pending, mode="wrap") * n_steps
        ends, errors = (rooms + self._n_groups).cumsum(), errors.take(self._order.samples)
        coefs, positions, first = [self._coefs], [self._positions], 0
        while first < len(pending):
            last = int(ends.searchsorted(ends[first] + _BATCH_SAMPLES))
            room, self._n_left = int(rooms[first:last].sum()), len(pending) - first
            batch = self._new_batch(
                queue=pending[first:last],
                follows_path=n_steps > 1,
                errors=errors,
                start_indptr=start[0],
                start_positions=start[1],
                start_coefs=start[2],
                coefs=np.empty(room),
                coef_positions=np.empty(room, np.int32),
                n_earlier_coefs=sum(map(len, coefs)),
                counters=np.zeros(3, np.int64),
                workers=np.zeros(min(self._n_threads, room // _SAMPLES_PER_THREAD or 1), np.int64),
            )
            yield batch
            count, first = batch.counters[N_COEFS], last
            coefs.append(batch.coefs[:count].copy())
            positions.append(batch.coef_positions[:count].copy())
        self._coefs, self._positions = np.concatenate(coefs), np.concatenate(positions)

    def report(self, batch: Batch) -> None:
        if self._progress:
            n_left = self._n_left - int(batch.counters[N_FINISHED])
            self._progress(max(0, self._n_columns - n_left), self._n_columns)

    def solution(self, step: int) -> DualSolution:
        """Return the results for the C with this index."""
        own = slice(step * self._n_columns, (step + 1) * self._n_columns)
        indptr, positions, coefs = self._by_problem(own)
        is_used = np.zeros(len(self._order.samples), bool)
        is_used[positions] = True
        (used,), ranks = is_used.nonzero(), np.empty(len(is_used), np.int32)
        ranks[used] = np.arange(len(used))
        indptr = indptr.astype(np.int32) if len(coefs) < 2**31 else indptr
        return DualSolution(
            support=self._order.samples.take(used),
            coefs=sparse.csc_array(
                (coefs, ranks.take(positions), indptr), (len(used), self._n_columns)
            ),
            bias=self._bias[own].copy(),
            up_max=self._up_max[own],
            product=self._product[own],
            error=np.sqrt(self._error_variance[own]),
            n_iter=self._n_iter[own].copy(),
            converged=self._status[own] == CONVERGED,
            use_float32=bool(self._in_float32[own].all()),
        )

    def _by_problem(self, problems: slice) -> tuple[Array, Array, Array]:
        """Return these problems' coefficients as CSC arrays: pointers, positions and values."""
        counts = self._n_coefs[problems]
        indptr = np.zeros(len(counts) + 1, np.int64)
        counts.cumsum(out=indptr[1:])
        entries = (self._first_coef[problems] - indptr[:-1]).repeat(counts) + np.arange(indptr[-1])
        return indptr, self._positions.take(entries), self._coefs.take(entries)
