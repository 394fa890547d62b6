"""Sums of kernel values over support vectors: every column's score from one pass."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ecoc._native.arrays import PADDING, aligned, padded_length
from ecoc._native.compiling import compiled_loop
from ecoc._native.simd import scalar_fma
from ecoc._native.spans import span
from ecoc._native.structs import Struct
from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.solver._evaluate import (
    Targets,
    add_rows,
    empty_targets,
    kernel_block,
    pack,
    packed_targets,
    padded,
)
from ecoc.solver._kernels import Kernel, Measure
from ecoc.solver._samples import Preprocessing, Samples

#: The kernel between a chunk of support vectors and a tile of samples stays in the fastest cache.
#: Sparse tiles are longer, since each vector looks up its features once for a tile.
_CHUNK, _TILE, _SPARSE_TILE = 48, 128, 768
#: Multiplications that are worth starting threads for, and that one thread takes at a time.
_LEAST_WORK, _MOST_WORK = 4e7, 4e8
_MOST_SAMPLES = 2048
#: Storing and decoding a score takes as long as this many multiplications.
_OUTPUT_COST = 300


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

    def evaluate(self, X: Matrix, n_threads: int = 1) -> Array:
        """Return float64 values of shape (samples, outputs), the same in any batch of samples."""
        n_samples, n_features = X.shape
        if self.vectors is not None and n_features != self.vectors.shape[1]:
            raise ValueError(f"X has {n_features} features; expected {self.vectors.shape[1]}.")
        scores = np.empty((n_samples, len(self.intercept)))
        tile = self._evaluator(self.use_float32).tile if self._is_compiled else _TILE
        spans = _parts(n_samples, self._cost(X), tile, n_threads)

        def fill(part: slice) -> None:
            self._fill(X if len(spans) == 1 else X[part], scores[part])

        map_on_threads(fill, spans, n_threads)
        return scores

    def is_worth_threads(self, X: Matrix) -> bool:
        return bool(X.shape[0] * self._cost(X) >= _LEAST_WORK)

    def _cost(self, X: Matrix) -> float:
        """Return one sample's multiplications. It also builds the evaluator, for all threads."""
        cost = self.coef.nnz + _OUTPUT_COST * len(self.intercept) + 4 * X.size / max(X.shape[0], 1)
        if self._is_compiled:
            cost += self._evaluator(self.use_float32).form.cost * len(self.support)
        return float(cost)

    def _fill(self, X: Matrix, out: Array) -> None:
        if self._is_compiled:
            self._evaluator(self.use_float32).fill(X, out)
        elif len(self.support):
            K = X[:, self.support] if self.vectors is None else self.kernel.call(X, self.vectors)
            products = K @ self.coef
            out[:] = as_dense(products)
        else:
            out[:] = 0
        if not (self.kernel.type.is_distance or np.isfinite(out).all()):
            if self._is_compiled:
                overflowed = np.flatnonzero(~np.isfinite(out).all(axis=1))
                out[overflowed] = self._evaluator(False).fill(X[overflowed], out[overflowed])
            if not np.isfinite(out).all():
                raise ValueError(
                    "The kernel overflows on some samples, which lie far outside the training "
                    "data. Check their values, or scale the features (StandardScaler)."
                )
        out += self.intercept

    @property
    def _is_compiled(self) -> bool:
        return self.kernel.type.measure != Measure.PRECOMPUTED and len(self.support) > 0

    def _evaluator(self, use_float32: bool) -> "_Evaluator":
        made: dict[bool, _Evaluator] = vars(self).setdefault("_evaluators", {})
        if use_float32 not in made:
            made[use_float32] = _Evaluator(self, np.float32 if use_float32 else np.float64)
        return made[use_float32]

    def __getstate__(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def _parts(n_samples: int, cost: float, tile: int, n_threads: int) -> list[slice]:
    """Share samples out evenly, in parts small enough to bound memory and let Ctrl-C through."""
    most = tile * max(1, int(min(_MOST_WORK / cost, _MOST_SAMPLES)) // tile)
    n_threads = n_threads if n_samples * cost >= _LEAST_WORK else 1
    n_parts = max(1, -(-n_samples // (most * n_threads))) * n_threads
    step = padded_length(-(-n_samples // n_parts))
    return [slice(first, first + step) for first in range(0, n_samples, step)]


@dataclass(eq=False)
class _Terms(Struct):
    """Coefficients by chunk of support vectors; a run holds one output's within one chunk."""

    #: The support vectors, and their numbers from 0 up.
    vectors: Samples
    ids: Array
    #: Chunk c has the runs ``chunk_runs[c]`` to ``chunk_runs[c + 1]``.
    chunk_runs: Array
    run_outputs: Array
    run_starts: Array
    #: Per coefficient: where its vector's kernel values lie, and its value.
    offsets: Array
    weights: Array
    #: Per vector of a chunk: where its kernel values lie.
    chunk_offsets: Array


def _terms_of(vectors: Samples, coef: sparse.csc_array, stride: int) -> _Terms:
    """Arrange the coefficients for kernel values that lie `stride` apart from vector to vector."""
    coef = coef.tocsc()
    outputs = np.arange(coef.shape[1]).repeat(coef.indptr[1:] - coef.indptr[:-1])
    chunks, n_chunks = coef.indices // _CHUNK, -(-coef.shape[0] // _CHUNK)
    order = chunks.astype(np.min_scalar_type(n_chunks)).argsort(kind="stable")
    chunk_offsets = np.arange(_CHUNK) * stride
    offsets = chunk_offsets.take(coef.indices - chunks * _CHUNK).take(order)
    chunks, outputs = chunks.take(order), outputs.take(order)
    is_edge = np.ones(len(order) + 1, dtype=bool)
    is_edge[1:-1] = (chunks[1:] != chunks[:-1]) | (outputs[1:] != outputs[:-1])
    (edges,) = is_edge.nonzero()
    chunk_runs = chunks.take(edges[:-1]).searchsorted(np.arange(n_chunks + 1))
    weights, ids = coef.data.take(order).astype(np.float64, copy=False), np.arange(coef.shape[0])
    return _Terms(
        vectors, ids, chunk_runs, outputs.take(edges[:-1]), edges, offsets, weights, chunk_offsets
    )


class _Evaluator:
    """Evaluates an expansion, less its intercept, in one precision. Threads may share one."""

    def __init__(self, expansion: Expansion, dtype: DTypeLike) -> None:
        self.form = Preprocessing(expansion.kernel, expansion.support_vectors, dtype)
        self.tile = _SPARSE_TILE if self.form.is_sparse else _TILE
        self._stride = self.tile + PADDING
        self.terms = _terms_of(self.form.samples, expansion.coef, self._stride)
        self._for_one: tuple[_Terms, Targets] | None = None

    def fill(self, X: Matrix, out: Array) -> Array:
        samples = self.form.apply(X)
        if len(out) == 1:
            self._for_one = terms, targets = self._for_one or self._arrange_for_one_sample()
            _score_one(terms, targets, samples, np.empty(len(targets.ids), self.form.dtype), out[0])
        else:
            width = padded_length(min(len(out), self.tile))
            targets = empty_targets(self.form, samples, np.arange(len(out)), width)
            values, totals = (
                aligned(_CHUNK * self._stride, self.form.dtype),
                np.empty((out.shape[1], width)),
            )
            _score(_Scoring(self.terms, targets, values, totals, out))
        return out

    def _arrange_for_one_sample(self) -> tuple[_Terms, Targets]:
        """Put the support vectors across the SIMD lanes, of which one sample would fill one."""
        offsets = (self.terms.offsets // self._stride).astype(np.uint8)
        weights = self.terms.weights.astype(self.form.dtype)
        terms = replace(self.terms, offsets=offsets, weights=weights)
        return terms, packed_targets(self.form, terms.ids)


@dataclass(eq=False)
class _Scoring(Struct):
    terms: _Terms
    #: Room for a tile of the samples, its kernel values and its sums.
    targets: Targets
    values: Array
    totals: Array
    out: Array


@compiled_loop
def _score(job: _Scoring) -> None:
    """Score a tile of samples (the targets) against a chunk of support vectors at a time."""
    terms, targets, totals, zero = job.terms, job.targets, job.totals, np.intp(0)
    for first in range(0, len(job.out), len(targets.ids)):
        count = min(len(targets.ids), len(job.out) - first)
        width = padded(count)
        for target in range(width):
            targets.ids[target] = first + min(target, count - 1)
        pack(targets, width)
        for cell in range(len(totals.flat)):
            totals.flat[cell] = 0
        for chunk in range(len(terms.chunk_runs) - 1):
            if terms.chunk_runs[chunk] == terms.chunk_runs[chunk + 1]:
                continue
            vectors = terms.ids[chunk * _CHUNK : (chunk + 1) * _CHUNK]
            kernel_block(
                targets, terms.vectors, vectors, zero, width, job.values, terms.chunk_offsets
            )
            for run in range(terms.chunk_runs[chunk], terms.chunk_runs[chunk + 1]):
                start, stop = terms.run_starts[run], terms.run_starts[run + 1]
                sums = totals[terms.run_outputs[run]]
                add_rows(
                    targets,
                    job.values,
                    terms.offsets[start:],
                    terms.weights[start:stop],
                    sums,
                    width,
                )
        for sample in range(count):
            for output in range(len(totals)):
                job.out[first + sample, output] = totals[output, sample]


@compiled_loop
def _score_one(
    terms: _Terms, vectors: Targets, sample: Samples, room: Array, scores: Array
) -> None:
    """Score one sample by the very same sums as `_score`, so that it gets the same digits."""
    values, out, zeros = span(room), span(scores), terms.ids[:1]
    kernel_block(vectors, sample, zeros, np.intp(0), len(values), values, zeros)
    for output in range(len(out)):
        out[output] = 0
    for chunk in range(len(terms.chunk_runs) - 1):
        own = values[chunk * _CHUNK :]
        for run in range(terms.chunk_runs[chunk], terms.chunk_runs[chunk + 1]):
            first = terms.run_starts[run]
            total = own[terms.offsets[first]] * terms.weights[first]
            for term in range(first + 1, terms.run_starts[run + 1]):
                total = scalar_fma(own[terms.offsets[term]], terms.weights[term], total)
            out[terms.run_outputs[run]] += total
