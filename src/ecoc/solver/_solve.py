"""The solver's entry: it chooses the precision, shares out the memory, and runs the threads."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from math import ceil, isqrt

import numpy as np
from scipy import sparse

from ecoc._memory import grant
from ecoc._native.arrays import PADDING
from ecoc._native.ranks import MOST_PLACES
from ecoc._threads import map_on_threads, quiet_blas
from ecoc._typing import Array, Matrix, is_sparse
from ecoc.solver._cache import STREAMS, SampleOrder, lay_out, new_cache, with_matrix
from ecoc.solver._decomposition import (
    CONVERGED,
    DONE,
    IDLE,
    IMPRECISE,
    N_COEFS,
    N_FINISHED,
    Batch,
    Worker,
    new_worker,
    work,
)
from ecoc.solver._kernels import Kernel, Measure, squared_norms
from ecoc.solver._predict import Expansion
from ecoc.solver._problem import DualProblems, DualSolution
from ecoc.solver._samples import Preprocessing, centred

#: Float32 is not even tried under this tolerance, or over this error in a kernel value.
_LEAST_FLOAT32_TOL, _MOST_FLOAT32_ERROR = 1e-5, 1.0
#: Long blocks are read faster, but threads that share their last problem need several each.
_LONGEST_BLOCK, _LEAST_SHARED_BLOCK, _BLOCKS_PER_THREAD = 8192, 1024, 4
_LEAST_WORKING_SET = 256
#: One thread's room for kernel rows that the cache does not keep.
_MOST_SCRATCH_VALUES = 2**20
#: A cache saves little where values are cheap to compute, so left to itself it takes this many
#: bytes for each multiplication that a value costs, up to a limit.
_CACHE_BYTES_PER_COST, _MOST_CACHE_BYTES = 2**23, 2**32
#: The kernel rows that one problem is likely to need: support vectors multiply with the features.
_ROWS_PER_FEATURE, _MOST_ROWS_EACH = 1.5, 400
#: Sparse values cost about this much more in short pieces of rows than in the whole matrix.
_SHORT_SPARSE_ROW_COST = 4
#: With up to this many samples for each of many features, most are support vectors.
_SAMPLES_PER_FEATURE = 12
#: With fewer dense features, a linear kernel sums the samples that moved, and wants few rows.
_LEAST_LINEAR_FEATURES = 512
#: A batch's problems have about this many samples in all, which bounds the room for results.
_BATCH_SAMPLES = 2**24
#: Up to this many samples in all its problems, a batch ends before another thread could join in.
_MOST_SAMPLES_ALONE = 2000
#: How long a thread with nothing to do sleeps, for each thread: waking takes the GIL.
_PAUSE_SECONDS = 5e-5


class Solver:
    """Solves `DualProblems` over the samples X, with one kernel cache for them all.

    `classes` say which samples tend to go together. With `cache_bytes` None, the cache sizes
    itself. A solver serves one caller at a time.
    """

    def __init__(
        self, kernel: Kernel, X: Matrix, classes: Array, *, cache_bytes: int | None, n_threads: int
    ) -> None:
        self.kernel, self.X, self._classes = kernel, X, classes
        self._cache_bytes, self._n_threads = cache_bytes, n_threads
        self._values = kernel.call(X, X) if callable(kernel.name) else X
        #: The samples in the form that compiled code reads.
        self._form = self._preprocess(np.float32)
        self._errors = self._form.rounding_errors()
        self._is_float32_apt = self._errors.max() <= _MOST_FLOAT32_ERROR
        self._order: SampleOrder
        self._keeps_classes_apart = False
        self._runners: dict[type, _Runner] = {}

    def solve(
        self, problems: DualProblems, progress: Callable[[int, int], None] | None = None
    ) -> list[DualSolution]:
        """Solve for each C in float32, and go on in float64 wherever rounding came near `tol`.

        `progress` is called now and then with the problems finished, and the problems in all.
        """
        # The share of the groups, and so roughly of the samples, in the average problem.
        coverage = np.count_nonzero(problems.signs) / problems.signs.size
        if not self._runners or (coverage < 1 and not self._keeps_classes_apart):
            self._lay_out(problems.signs.shape[1], coverage)
        schedule = _Schedule(problems, self._order, progress)
        tries_float32 = problems.tol >= _LEAST_FLOAT32_TOL and self._is_float32_apt
        for dtype in (np.float32, np.float64) if tries_float32 else (np.float64,):
            if n_pending := schedule.count_pending():
                runner = self._runner(dtype)
                runner.expect(n_pending, coverage)
                for batch in schedule.batches(runner.errors, dtype is np.float32, self._n_threads):
                    runner.run(batch, schedule.report)
        return [schedule.solution(step) for step in range(len(problems.Cs))]

    def diagonal(self) -> Array:
        """Return k(x, x) for each sample as the solver sees it: a linear kernel is centred."""
        if callable(self.kernel.name):
            return self._values.diagonal().copy()
        is_centred = self.kernel.is_linear
        return self.kernel.diagonal(centred(self.X, self._form.origin) if is_centred else self.X)

    def distances_from_mean(self, shares: Array) -> Array:
        """Return the samples' squared distances from a weighted mean of them, less a constant."""
        with quiet_blas(self._values.size):
            if self.kernel.type.measure == Measure.PRECOMPUTED:
                return self.diagonal() - 2 * (self._values @ shares)
            X = centred(self.X, self._form.origin)
            return squared_norms(X) - 2 * (X @ (X.T @ shares))

    def expansion(self, coefs: sparse.csc_array, intercept: Array, use_float32: bool) -> Expansion:
        """Keep the support vectors, class by class so that a column meets its own in runs."""
        order, is_used = self._order, np.zeros(coefs.shape[0], dtype=bool)
        is_used[coefs.indices] = True
        support = order.samples[is_used[order.samples] & ~order.is_padding]
        ranks = np.empty(len(is_used), coefs.indices.dtype)
        ranks[support] = np.arange(len(support))
        shape = len(support), len(intercept)
        return Expansion(
            kernel=self.kernel,
            vectors=None if self.kernel.name == "precomputed" else self.X[support],
            support=support,
            coef=sparse.csc_array((coefs.data, ranks.take(coefs.indices), coefs.indptr), shape),
            intercept=intercept,
            # A linear kernel is evaluated on new samples without the centring that it had here.
            use_float32=use_float32 and not (self.kernel.is_linear and self._form.origin.any()),
        )

    def intercepts(self, solution: DualSolution) -> Array:
        """Return an SVM's intercepts: its biases, but for a linear kernel's centring."""
        if not self.kernel.is_linear:
            return solution.bias
        moved, weights = self._centred_weights(solution.coefs)
        return solution.bias - np.einsum("f,fc->c", self._form.origin[moved], weights)

    def weights(self, solution: DualSolution) -> Array:
        """Return a linear SVM's weights, of shape (features, problems)."""
        moved, centred_weights = self._centred_weights(solution.coefs)
        if not is_sparse(self.X):
            return centred_weights
        weights = (solution.coefs.T @ self.X).toarray(order="F").T
        weights[moved] = centred_weights
        return np.asarray(weights)

    def _centred_weights(self, coefs: sparse.csc_array) -> tuple[Array | slice, Array]:
        """Return the features that were centred, and their weights, to which an offset adds 0."""
        X, origin = self.X, self._form.origin
        moved = np.flatnonzero(origin) if is_sparse(X) else slice(None)
        X = X[:, moved].toarray() if is_sparse(X) else X
        return moved, np.ascontiguousarray((coefs.T @ (X - origin[moved])).T)

    def _preprocess(self, dtype: type) -> Preprocessing:
        return Preprocessing(self.kernel, self._values, dtype, centre_linear=True)

    def _lay_out(self, n_problems: int, coverage: float) -> None:
        """Suit the blocks to problems over this share of the samples. The cache starts anew."""
        n_samples, self._keeps_classes_apart = len(self._classes), coverage < 1
        shortest = min(512, int(coverage * n_samples) // 4) if coverage < 1 else n_samples + 1
        longest = _LONGEST_BLOCK
        if self._n_threads > 1:
            turns = ceil(n_problems * coverage / self._n_threads)
            each = turns * n_samples // (_BLOCKS_PER_THREAD * self._n_threads) + 1
            longest = min(longest, max(_LEAST_SHARED_BLOCK, each))
        self._order = lay_out(self._classes, shortest, longest)
        self._runners.clear()

    def _runner(self, dtype: type) -> "_Runner":
        if dtype not in self._runners:
            # Both precisions are kept only if both whole kernel matrices fit in the budget.
            both = 16 * len(self._order.samples) ** 2
            if any(both > runner.n_bytes for runner in self._runners.values()):
                self._runners.clear()
            form, errors = self._form, self._errors
            if dtype is np.float64:
                form = self._preprocess(dtype)
                errors = form.rounding_errors()
            if not errors.max() < 1e130:
                raise ValueError(
                    "The kernel's values are too large to compute with. Scale the features "
                    "(StandardScaler), or lower gamma or degree."
                )
            self._runners[dtype] = _Runner(
                form, errors, self._order, self._cache_bytes, self._n_threads
            )
        return self._runners[dtype]


class _Runner:
    """Holds the cache and the workers of one precision, and runs batches on threads."""

    def __init__(
        self,
        form: Preprocessing,
        errors: Array,
        order: SampleOrder,
        n_bytes: int | None,
        n_threads: int,
    ) -> None:
        self.form, self.errors, self._n_threads = form, errors, n_threads
        n_positions, cell_bytes = len(order.samples), n_threads * form.dtype.itemsize
        longest = int((order.starts[1:] - order.starts[:-1]).max()) + PADDING
        scratch_size = min(_MOST_SCRATCH_VALUES, (n_positions + STREAMS) * longest)
        capacity, useful = min(MOST_PLACES, n_positions), n_bytes or 0
        if n_bytes is None:
            useful = min(
                int(_CACHE_BYTES_PER_COST * max(form.cost, 20)),
                _MOST_CACHE_BYTES,
                2**20 + 16 * n_positions * (n_positions + len(order.starts) * PADDING),
            )
            n_bytes = grant(self, useful + cell_bytes * (4 * capacity**2 + scratch_size), n_threads)
        # The working sets' Gram matrices are kernel values too, and may take a quarter.
        affordable = isqrt(n_bytes // 4 // cell_bytes) // PADDING * PADDING
        self._capacity = min(capacity, max(affordable, _LEAST_WORKING_SET))
        left = n_bytes - cell_bytes * (self._capacity**2 + scratch_size)
        self.n_bytes = max(0, min(useful, left))
        self._cache = new_cache(form, order, self.n_bytes, scratch_size, n_threads)
        self._workers: dict[int, Worker] = {}
        self._n_rows_wanted = 0.0

    def expect(self, n_problems: int, coverage: float) -> None:
        """Compute the whole kernel matrix, once the problems so far are likely to want most of it.

        By symmetry it costs as much as half of its rows.
        """
        form, cache = self.form, self._cache
        n_features = len(form.origin)
        if len(cache.matrix) or form.is_precomputed or not (cache.is_costly or coverage == 1):
            return
        if form.kernel.is_linear and n_features < _LEAST_LINEAR_FEATURES:
            return
        rows_each = min(_ROWS_PER_FEATURE * n_features, _MOST_ROWS_EACH)
        rows_each *= _SHORT_SPARSE_ROW_COST if form.is_sparse else 1
        self._n_rows_wanted += rows_each * n_problems * coverage
        n_rows = self._n_rows_wanted
        if cache.is_costly and coverage > 0.5:  # However few the problems, they need many rows.
            n_rows = max(n_rows, min(_SAMPLES_PER_FEATURE * n_features, MOST_PLACES))
        if n_rows >= len(cache.targets.ids):
            self._cache = with_matrix(cache, form, self._n_threads)

    def run(self, batch: Batch, report: Callable[[Batch], None]) -> None:
        """Solve a batch on as many threads as it has room for workers."""
        # After an error or Ctrl-C the workers are in the middle of a problem, and are not kept.
        workers, self._workers, n_threads = self._workers, {}, len(batch.workers)

        def worker_of(thread: int) -> Worker:
            if thread not in workers:
                workers[thread] = new_worker(self.form, self._cache, thread, self._capacity)
            return workers[thread]

        worker_of(0)  # It may compile, which only the main thread can break off.
        is_over, caller = threading.Event(), threading.get_ident()

        def run_worker(thread: int) -> None:
            try:
                while not is_over.is_set():
                    if (state := work(worker_of(thread), batch, self._cache)) == DONE:
                        return
                    if threading.get_ident() == caller:
                        report(batch)
                    if state == IDLE:
                        is_over.wait(_PAUSE_SECONDS * n_threads)
            finally:
                is_over.set()

        map_on_threads(run_worker, range(n_threads), n_threads)
        self._workers = workers


class _Schedule:
    """Hands out problems in batches, the hardest first, and keeps the latest result of each."""

    def __init__(
        self,
        problems: DualProblems,
        order: SampleOrder,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._problems, self._order, self._progress = problems, order, progress
        #: The problems are numbered column by column for the first C, then for the next.
        self._n_columns = problems.signs.shape[1]
        start = problems.start
        if start is not None and start.shape != (len(order.positions), self._n_columns):
            raise ValueError("The starting coefficients do not match the samples and problems.")
        n_problems = self._n_columns * len(problems.Cs)
        counts, values = np.zeros((5, n_problems), np.int64), np.zeros((4, n_problems))
        self._status, self._n_iter, self._first_coef, self._n_coefs, self._in_float32 = counts
        self._bias, self._up_max, self._product, self._error_variance = values
        self._coefs, self._coef_samples = np.empty(0), np.empty(0, np.int32)
        self._is_begun, self._n_finished, self._n_queued = False, 0, 0

    def count_pending(self) -> int:
        return int((self._status == IMPRECISE).sum()) if self._is_begun else len(self._status)

    def batches(self, errors: Array, in_float32: bool, n_threads: int) -> Iterator[Batch]:
        """Yield all problems, or later the imprecise ones. Solve each batch before the next."""
        problems, order, follows_path = self._problems, self._order, not self._is_begun
        if follows_path:
            pending, start = np.arange(self._n_columns), problems.start
            self._in_float32[:], self._is_begun = in_float32, True
        else:
            pending, start = np.flatnonzero(self._status == IMPRECISE), self._matrix(slice(None))
            self._in_float32[pending] = in_float32
        signs, firsts = np.ascontiguousarray(problems.signs, np.int8), order.starts[:-1]
        groups = problems.groups.take(order.samples).astype(np.int64, copy=False)
        groups[order.is_padding] = -1
        is_out, block_groups = groups < 0, np.empty((len(firsts), 2), np.int64)
        block_groups[:, 0] = np.minimum.reduceat(np.where(is_out, len(signs), groups), firsts)
        block_groups[:, 1] = np.maximum.reduceat(groups, firsts)
        weights = np.where(is_out, 0.0, problems.weights.take(order.samples))
        diagonal = weights * 0 if problems.diagonal is None else problems.diagonal[order.samples]
        start_indptr, start_positions, start_coefs = self._start(start)
        new_batch = partial(
            Batch,
            follows_path=follows_path,
            n_columns=self._n_columns,
            signs=signs,
            Cs=np.array(problems.Cs, np.float64),
            block_groups=block_groups,
            groups=np.maximum(groups, 0),
            weights=weights.astype(np.float64, copy=False),
            diagonal=diagonal.astype(np.float64, copy=False),
            errors=errors.take(order.samples),
            margin=float(problems.margin),
            tol=float(problems.tol),
            max_iter=min(int(problems.max_iter), 2**62),
            start_indptr=start_indptr,
            start_positions=start_positions,
            start_coefs=start_coefs,
            status=self._status,
            n_iter=self._n_iter,
            first_coef=self._first_coef,
            n_coefs=self._n_coefs,
            bias=self._bias,
            up_max=self._up_max,
            product=self._product,
            error_variance=self._error_variance,
        )
        group_sizes = np.bincount(groups + 1, minlength=len(signs) + 1)[1:]
        sizes = np.einsum("g,gp,gp->p", group_sizes, signs, signs)
        smaller_sides = sizes - np.abs(np.einsum("g,gp->p", group_sizes, signs))
        pending = pending[(-sizes * smaller_sides)[pending % len(sizes)].argsort(kind="stable")]
        n_steps = len(problems.Cs) if follows_path else 1
        rooms = sizes[pending % len(sizes)] * n_steps
        ends = (rooms + len(signs)).cumsum()
        self._n_finished, self._n_queued, first = 0, len(pending), 0
        coefs, samples = [self._coefs], [self._coef_samples]
        while first < len(pending):
            last = int(ends.searchsorted(ends[first] + _BATCH_SAMPLES))
            queue, room, first = pending[first:last], int(rooms[first:last].sum()), last
            n_tasks = max(len(queue), room // n_steps // _LEAST_SHARED_BLOCK)
            n_workers = min(n_threads, n_tasks) if room > _MOST_SAMPLES_ALONE else 1
            batch = new_batch(
                queue=queue,
                coefs=np.empty(room),
                coef_samples=np.empty(room, np.int32),
                n_earlier_coefs=sum(map(len, coefs)),
                counters=np.zeros(3, np.int64),
                workers=np.zeros(n_workers, np.int64),
            )
            yield batch
            coefs.append(batch.coefs[: batch.counters[N_COEFS]].copy())
            samples.append(batch.coef_samples[: batch.counters[N_COEFS]].copy())
            self._n_finished += len(queue)
        self._coefs, self._coef_samples = np.concatenate(coefs), np.concatenate(samples)

    def _start(self, start: sparse.csc_array | None) -> tuple[Array, Array, Array]:
        if start is None:
            return np.zeros(self._n_columns + 1, np.int64), np.empty(0, np.int64), np.empty(0)
        positions = self._order.positions.take(start.indices)
        return start.indptr.astype(np.int64), positions, start.data.astype(np.float64)

    def report(self, batch: Batch) -> None:
        if self._progress:
            n_left = self._n_queued - self._n_finished - int(batch.counters[N_FINISHED])
            self._progress(max(0, self._n_columns - n_left), self._n_columns)

    def solution(self, step: int) -> DualSolution:
        """Return the results for the C with this index."""
        own = slice(step * self._n_columns, (step + 1) * self._n_columns)
        return DualSolution(
            coefs=self._matrix(own),
            bias=self._bias[own].copy(),
            up_max=self._up_max[own],
            product=self._product[own],
            error=np.sqrt(self._error_variance[own]),
            n_iter=self._n_iter[own].copy(),
            converged=self._status[own] == CONVERGED,
            use_float32=bool(self._in_float32[own].all()),
        )

    def _matrix(self, problems: slice) -> sparse.csc_array:
        """Return these problems' coefficients, of shape (samples, problems)."""
        counts = self._n_coefs[problems]
        indptr: Array = np.zeros(
            len(counts) + 1, np.int32 if len(self._coefs) < 2**31 else np.int64
        )
        counts.cumsum(out=indptr[1:])
        entries = (self._first_coef[problems] - indptr[:-1]).repeat(counts) + np.arange(indptr[-1])
        values = self._coefs.take(entries), self._coef_samples.take(entries), indptr
        return sparse.csc_array(values, (len(self._order.positions), len(counts)))
