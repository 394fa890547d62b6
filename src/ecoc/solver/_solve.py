"""The solver's entry: it chooses the precision, shares out the memory, and runs the threads."""

import threading
from collections.abc import Callable
from math import ceil, isqrt

import numpy as np

from ecoc._memory import grant
from ecoc._native.arrays import PADDING
from ecoc._native.ranks import MOST_PLACES
from ecoc._threads import map_on_threads, quiet_blas
from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.solver._cache import STREAMS, SampleOrder, lay_out, new_cache, with_matrix
from ecoc.solver._decomposition import DONE, IDLE, Batch, Worker, new_worker, work
from ecoc.solver._kernels import Kernel, Measure, squared_norms
from ecoc.solver._predict import Expansion
from ecoc.solver._problem import DualProblems, DualSolution
from ecoc.solver._samples import Preprocessing, centred
from ecoc.solver._schedule import Schedule

#: Float32 is not even tried under this tolerance, or over this error in a kernel value.
_LEAST_FLOAT32_TOL, _MOST_FLOAT32_ERROR = 1e-5, 1.0
#: Long blocks are read faster, but threads that share their last problem need several each.
_LONGEST_BLOCK, _LEAST_SHARED_BLOCK, _BLOCKS_PER_THREAD = 8192, 1024, 4
_LEAST_WORKING_SET = 256
#: One thread's room for kernel rows that the cache does not keep. Cheap ones are best added while
#: still in the CPU's cache, and costly ones computed many at a time.
_SCRATCH_VALUES_PER_COST, _MOST_SCRATCH_VALUES = 2**12, 2**20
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
        self._is_float32_apt = bool(self._errors.max() <= _MOST_FLOAT32_ERROR)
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
        schedule = Schedule(problems, self._order, self._n_threads, progress)
        in_float32 = problems.tol >= _LEAST_FLOAT32_TOL and self._is_float32_apt
        runner = self._runner(np.float32 if in_float32 else np.float64)
        runner.expect(problems.signs.shape[1] * len(problems.Cs), coverage)
        for batch in schedule.all_problems(runner.errors, in_float32):
            runner.run(batch, schedule.report)
        if in_float32 and (n_imprecise := len(schedule.imprecise())):
            del runner  # Its cache may have to make room.
            runner = self._runner(np.float64)
            runner.expect(n_imprecise, coverage)
            for batch in schedule.imprecise_problems(runner.errors):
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

    def expansion(self, solution: DualSolution, intercept: Array) -> Expansion:
        # A linear kernel is evaluated on new samples without the centring that it had here.
        has_moved = self.kernel.is_linear and self._form.origin.any()
        return Expansion(
            kernel=self.kernel,
            vectors=None if self.kernel.name == "precomputed" else self._vectors(solution),
            support=solution.support,
            coef=solution.coefs,
            intercept=intercept,
            use_float32=solution.use_float32 and not has_moved,
        )

    def intercepts(self, solution: DualSolution) -> Array:
        """Return an SVM's intercepts: its biases, but for a linear kernel's centring."""
        if not self.kernel.is_linear:
            return solution.bias
        moved, weights = self._centred_weights(solution)
        return solution.bias - np.einsum("f,fc->c", self._form.origin[moved], weights)

    def weights(self, solution: DualSolution) -> Array:
        """Return a linear SVM's weights, of shape (features, problems)."""
        moved, centred_weights = self._centred_weights(solution)
        if not is_sparse(self.X):
            return centred_weights
        weights = (solution.coefs.T @ self._vectors(solution)).toarray(order="F").T
        weights[moved] = centred_weights
        return np.asarray(weights)

    def _vectors(self, solution: DualSolution) -> Matrix:
        X = self.X  # Short rows are taken twice as fast as they are indexed.
        is_plain = isinstance(X, np.ndarray) and X.flags.c_contiguous
        return X.take(solution.support, axis=0) if is_plain else X[solution.support]

    def _centred_weights(self, solution: DualSolution) -> tuple[Array | slice, Array]:
        """Return the features that were centred, and their weights, to which an offset adds 0."""
        X, origin = self._vectors(solution), self._form.origin
        moved = np.flatnonzero(origin) if is_sparse(X) else slice(None)
        offsets = as_dense(X[:, moved]) - origin[moved]
        return moved, np.ascontiguousarray((solution.coefs.T @ offsets).T)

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
        scratch_size = min(_SCRATCH_VALUES_PER_COST * int(form.cost), _MOST_SCRATCH_VALUES)
        scratch_size = min(n_positions + STREAMS, max(STREAMS, scratch_size // longest)) * longest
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
