"""Sums of kernel values over support vectors: every column's score from one pass."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ecoc._native.arrays import PADDING, aligned, aligned_rows, even_parts, padded_length
from ecoc._native.atomics import atomic_add
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.simd import (
    REGISTERS,
    add_to,
    fma,
    full,
    lanes,
    load,
    places,
    scalar_fma,
    store,
    zeros,
)
from ecoc._native.spans import span
from ecoc._native.structs import Struct
from ecoc._threads import map_on_threads, thread_count
from ecoc._typing import Array, Jobs, Matrix, as_dense, is_sparse
from ecoc.solver._evaluate import Targets, empty_targets, kernel_block, pack, packed_targets, padded
from ecoc.solver._kernels import Kernel, Measure
from ecoc.solver._samples import Preprocessing, Samples

#: An output's terms within a run of this many support vectors are summed in the kernel's
#: precision, and the runs in float64. That alone fixes a score's digits.
_RUN = 48
#: Samples that are scored together. A sparse support vector looks up its features once for a tile.
_TILE, _SPARSE_TILE = 128, 768
#: A chunk of support vectors has about this many terms for each output, if its kernel values for
#: a tile are no more than this many, which stay in the CPU's cache.
_CHUNK_TERMS, _CHUNK_VALUES = 16, 2**17
#: SIMD vectors of samples that share a pass over an output's terms.
_SUMMED = 8 if REGISTERS >= 16 else 4
#: Multiplications that one thread does between checks for Ctrl-C, and features converted at a time.
_MOST_WORK, _MOST_CELLS = 1e9, 2**19
#: Samples for which a user's kernel function is called at a time.
_MOST_SAMPLES = 2048
#: Setting up a thread takes as long as this many multiplications. For work W, the time
#: ``n * _THREAD_COST + W / n`` is then least with the square root of their ratio as n.
_THREAD_COST = 7e6
#: Storing a score takes as long as this many multiplications.
_OUTPUT_COST = 30


@dataclass(frozen=True, eq=False, kw_only=True)
class Expansion:
    """The function ``kernel(X, vectors) @ coef + intercept``."""

    kernel: Kernel
    #: Dense or CSR; None for a precomputed kernel, of which `support` picks the columns.
    vectors: Matrix | None
    #: The vectors' indices among the training samples.
    support: Array
    #: Of shape (vectors, outputs).
    coef: sparse.csc_array
    intercept: Array
    #: Whether float32 kernel values are precise enough.
    use_float32: bool

    def __post_init__(self) -> None:
        is_precomputed = self.kernel.name == "precomputed"
        if is_precomputed != (self.vectors is None) or not is_sparse(self.coef):
            raise ValueError("The support vectors or coefficients do not suit the kernel.")
        n_vectors = len(self.support) if self.vectors is None else self.vectors.shape[0]
        if self.coef.shape != (n_vectors, len(self.intercept)) or (self.support < 0).any():
            raise ValueError("The coefficients do not match the support vectors and intercepts.")

    @property
    def support_vectors(self) -> Matrix:
        """`vectors`, for callers that cannot do with a precomputed kernel."""
        if self.vectors is None:
            raise ValueError("A precomputed kernel has no support vectors, only their indices.")
        return self.vectors

    def evaluate(self, X: Matrix, n_jobs: Jobs = 1) -> Array:
        """Return float64 values of shape (samples, outputs), the same in any batch of samples.

        An output's values lie together in memory, as the decoders' SIMD loops read them.
        """
        self._check_features(X)
        n_samples = X.shape[0]
        if n_samples == 1:
            out = np.empty((len(self.intercept), 1))
            self._fill(X, out, 1)
            return out.T
        out = aligned_rows(len(self.intercept), padded_length(n_samples), np.float64)
        cost = self.coef.nnz + _OUTPUT_COST * len(self.intercept) + 1.0
        most = _MOST_SAMPLES
        if self._is_compiled:
            cost += self._evaluator.form.cost * len(self.support)
            affordable = min(_MOST_WORK / cost, _MOST_CELLS * n_samples / (X.size + 1))
            most = max(int(affordable), self._evaluator.tile)
        # Counting the cores imports joblib, which takes longer than a short prediction.
        n_threads = int((n_samples * cost / _THREAD_COST) ** 0.5)
        n_threads = min(n_threads, thread_count(n_jobs)) if n_threads > 1 else 1
        if self._is_compiled and n_samples <= most * n_threads:
            self._fill(X, out, n_threads)
        else:
            parts = even_parts(n_samples, most, n_threads)
            map_on_threads(lambda part: self._fill(X[part], out[:, part], 1), parts, n_threads)
        return out[:, :n_samples].T

    def kernel_values(self, X: Matrix) -> Array:
        """Return ``kernel(X, vectors)`` for a built-in kernel, in float32 if `use_float32`."""
        self._check_features(X)
        form, vectors = self._evaluator.form, self._evaluator.packed_vectors
        ids, width = np.arange(X.shape[0]), len(vectors.ids)
        samples, values = form.apply(X), aligned(len(ids) * width, form.dtype)
        _fill_kernel(vectors, samples, ids, values, ids * width)
        values = values.reshape(-1, width)[:, : len(self.support)]
        if len(redone := form.off_lattice(samples)):
            values[redone] = self._in_float64.kernel_values(X[redone])
        return values

    def _check_features(self, X: Matrix) -> None:
        if self.vectors is not None and X.shape[1] != self.vectors.shape[1]:
            raise ValueError(f"X has {X.shape[1]} features; expected {self.vectors.shape[1]}.")

    def _fill(self, X: Matrix, room: Array, n_threads: int) -> None:
        """Write each output's values into a row of `room`, whose padding may be overwritten."""
        out = room[:, : X.shape[0]].T
        if self._is_compiled:
            samples = self._evaluator.form.apply(X)
            self._evaluator.fill(samples, room, n_threads)
            if len(redone := self._evaluator.form.off_lattice(samples)):
                out[redone] = self._in_float64.evaluate(X[redone], n_threads)
        elif len(self.support):
            K = X[:, self.support] if self.vectors is None else self.kernel.call(X, self.vectors)
            out[:] = as_dense(K @ self.coef) + self.intercept
        else:
            out[:] = self.intercept
        if self.kernel.type.is_distance or np.isfinite(out).all():
            return
        if not (self._is_compiled and self.use_float32):
            raise ValueError(
                "The kernel overflows on some samples, which lie far outside the training "
                "data. Check their values, or scale the features (StandardScaler)."
            )
        overflowed = np.flatnonzero(~np.isfinite(out).all(axis=1))
        out[overflowed] = self._in_float64.evaluate(X[overflowed])

    @property
    def _is_compiled(self) -> bool:
        return self.kernel.type.measure != Measure.PRECOMPUTED and len(self.support) > 0

    @cached_property
    def _evaluator(self) -> "_Evaluator":
        return _Evaluator(self, np.float32 if self.use_float32 else np.float64)

    @cached_property
    def _in_float64(self) -> "Expansion":
        return replace(self, use_float32=False)

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(eq=False)
class _Terms(Struct):
    #: The support vectors, and their numbers from 0 up.
    vectors: Samples
    ids: Array
    #: The coefficients, as CSC with sorted indices.
    weights: Array
    indices: Array
    indptr: Array
    intercept: Array


class _Evaluator:
    """Evaluates an expansion in one precision. Threads may share one."""

    def __init__(self, expansion: Expansion, dtype: DTypeLike) -> None:
        self.form = Preprocessing(expansion.kernel, expansion.support_vectors, dtype)
        self.tile = _SPARSE_TILE if self.form.is_sparse else _TILE
        coef = expansion.coef.tocsc()
        coef = coef if coef.has_sorted_indices else coef.sorted_indices()
        n_vectors, n_outputs = coef.shape
        self.terms = _Terms(
            self.form.samples,
            np.arange(n_vectors),
            coef.data.astype(dtype),
            coef.indices.astype(np.uint32),
            coef.indptr.astype(np.int64),
            expansion.intercept.astype(np.float64),
        )
        wanted = _CHUNK_TERMS * n_vectors * n_outputs // (coef.nnz + 1)
        self._chunk = _RUN * (1 + min(wanted, n_vectors, _CHUNK_VALUES // self.tile) // _RUN)

    def fill(self, samples: Samples, out: Array, n_threads: int) -> None:
        dtype, n_samples = self.form.dtype, len(samples.norms)
        if out.shape[1] == 1:
            vectors = self.packed_vectors
            _score_one(self.terms, vectors, samples, np.empty(len(vectors.ids), dtype), out[:, 0])
            return
        width, next_sample = _tile_width(n_samples, n_threads, self.tile), np.zeros(1, np.int64)
        offsets = np.arange(0, self._chunk * width, width)
        jobs = [
            _Scoring(
                self.terms,
                empty_targets(self.form, samples, slice(None), width),
                aligned(self._chunk * width, dtype),
                offsets,
                np.empty(len(out), np.int64),
                next_sample,
                out,
            )
            for _ in range(n_threads)
        ]
        map_on_threads(_score, jobs, n_threads)

    @cached_property
    def packed_vectors(self) -> Targets:
        """The support vectors across the SIMD lanes, of which one sample would fill one."""
        return packed_targets(self.form, self.terms.ids)


def _tile_width(n_samples: int, n_threads: int, most: int) -> int:
    """Return the width with which the busiest thread is done soonest."""

    def duration(width: int) -> int:
        n_rounds, rest = divmod(n_samples, width * n_threads)
        return n_rounds * (width + PADDING) + min(rest, width)  # A tile has a cost of its own.

    return min(min(range(most, 0, -most // 4), key=duration), padded_length(n_samples))


@dataclass(eq=False)
class _Scoring(Struct):
    terms: _Terms
    #: One thread's room for a tile of the samples, and for its kernel with a chunk of support
    #: vectors; where each vector's values lie; and per output, its first term not yet added.
    targets: Targets
    values: Array
    offsets: Array
    cursors: Array
    #: Shared by the threads: the first sample that none has taken, and a row for each output.
    next_sample: Array
    out: Array


@compiled_loop
def _score(job: _Scoring) -> None:
    """Score tiles of samples (the targets), each against a chunk of support vectors at a time."""
    terms, targets, values, zero = job.terms, job.targets, job.values, np.intp(0)
    n_samples, tile, chunk = len(targets.samples.norms), len(targets.ids), len(job.offsets)
    while True:
        first = atomic_add(job.next_sample, 0, tile)
        if first >= n_samples:
            return
        width = padded(min(tile, n_samples - first))
        for target in range(width):
            targets.ids[target] = min(first + target, n_samples - 1)
        pack(targets, width)
        for top in range(0, len(terms.ids), chunk):
            vectors = terms.ids[top : top + chunk]
            kernel_block(targets, terms.vectors, vectors, zero, width, values, job.offsets)
            for output in range(len(job.out)):
                _add_terms(job, output, top, job.out[output][first : first + width])


@compiled_step
def _add_terms(job: _Scoring, output: int, top: int, totals: Array) -> None:
    """Add an output's terms in the chunk of support vectors that starts at `top`."""
    terms, values, width, tile = job.terms, job.values, lanes(job.values), len(job.targets.ids)
    if top == 0:
        job.cursors[output] = terms.indptr[output]
        for sample in range(0, len(totals), lanes(totals)):
            store(totals, sample, full(totals, terms.intercept[output]))
    indices, end, bottom = terms.indices, terms.indptr[output + 1], top + len(job.offsets)
    term = start = job.cursors[output]
    for first in range(0, len(totals), _SUMMED * width):
        at, term = places(first, width, len(totals) - width, _SUMMED), start
        while term < end and indices[term] < bottom:
            sums, run_end = zeros(values, at), (indices[term] // _RUN + 1) * _RUN
            while term < end and indices[term] < run_end:
                own = values[(indices[term] - top) * tile :]
                sums, term = fma(load(own, at), terms.weights[term], sums), term + 1
            add_to(totals, at, sums)
    job.cursors[output] = term


@compiled_loop
def _fill_kernel(
    vectors: Targets, samples: Samples, ids: Array, out: Array, offsets: Array
) -> None:
    width = len(vectors.ids)
    kernel_block(vectors, samples, span(ids), np.intp(0), width, span(out), span(offsets))


@compiled_loop
def _score_one(
    terms: _Terms, vectors: Targets, sample: Samples, room: Array, scores: Array
) -> None:
    """Score one sample by the very same sums as `_score`, so that it gets the same digits."""
    values, out, first, indices = span(room), span(scores), terms.ids[:1], terms.indices
    kernel_block(vectors, sample, first, np.intp(0), len(values), values, first)
    for output in range(len(out)):
        total, term, end = terms.intercept[output], terms.indptr[output], terms.indptr[output + 1]
        while term < end:
            run_end = (indices[term] // _RUN + 1) * _RUN
            part, term = values[indices[term]] * terms.weights[term], term + 1
            while term < end and indices[term] < run_end:
                part, term = scalar_fma(values[indices[term]], terms.weights[term], part), term + 1
            total += part
        out[output] = total
