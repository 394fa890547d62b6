"""The loops that evaluate an expansion, and its vectors and coefficients as they read them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ecoc._native.compiling import compiled_loop
from ecoc._native.simd import PADDING
from ecoc._typing import Array, Matrix
from ecoc.solver._kernels import Kernel
from ecoc.solver.combine import add_rows, weighted_sum
from ecoc.solver.frame import Formula, Frame, Rows, aligned
from ecoc.solver.gram import fill_gram
from ecoc.solver.spread import Spread, empty_spread
from ecoc.solver.tiles import (
    Targets,
    empty_targets,
    kernel_tile,
    padded,
    place,
    place_all,
)

#: A tile of this many support vectors by this many rows stays in the fastest cache.
CHUNK, _TILE = 48, 128
_STRIDE = _TILE + PADDING
_OFFSETS = np.arange(CHUNK) * _STRIDE
#: Multiplications that are worth starting threads for, and that one thread takes at a time.
_LEAST_WORK, _MOST_WORK = 4e7, 4e8
_MOST_TILES = 16


class Terms(NamedTuple):
    """Coefficients by chunk of support vectors; a run holds one output's within one chunk."""

    #: Chunk c has the runs ``chunk_runs[c]`` to ``chunk_runs[c + 1]``.
    chunk_runs: Array
    run_outputs: Array
    run_starts: Array
    #: Per coefficient: where its vector's kernel values lie, and its value.
    offsets: Array
    weights: Array


def as_terms(vectors: Array, outputs: Array, weights: Array, n_vectors: int) -> Terms:
    """Arrange coefficients, which come output by output, each with its vector and its output."""
    chunks, n_chunks = vectors // CHUNK, -(-n_vectors // CHUNK)
    order = chunks.astype(np.min_scalar_type(n_chunks)).argsort(kind="stable")
    offsets = _OFFSETS.take(vectors - chunks * CHUNK).take(order)
    chunks, outputs = chunks.take(order), outputs.take(order)
    is_edge = np.ones(len(order) + 1, dtype=bool)
    is_edge[1:-1] = (chunks[1:] != chunks[:-1]) | (outputs[1:] != outputs[:-1])
    (edges,) = is_edge.nonzero()
    chunk_runs = chunks.take(edges[:-1]).searchsorted(np.arange(n_chunks + 1))
    weights = weights.take(order).astype(np.float64, copy=False)
    return Terms(chunk_runs, outputs.take(edges[:-1]), edges, offsets, weights)


def entries(coef: Any) -> tuple[Array, Array, Array]:
    """Return the vector, output and value of each coefficient in a matrix, output by output."""
    coef = coef.tocsc()
    outputs = np.arange(coef.shape[1]).repeat(coef.indptr[1:] - coef.indptr[:-1])
    return coef.indices, outputs, coef.data


class Vectors:
    """Rows made ready, in one precision, for any number of threads to take kernel values with."""

    def __init__(self, kernel: Kernel, X: Matrix, dtype: Any) -> None:
        self.dtype = dtype
        self.frame = Frame(kernel, X, centre_linear=False)
        self.rows = self.frame.rows(X, dtype)
        self.formula = self.frame.formula(self.rows)
        self.ids = np.arange(X.shape[0], dtype=np.int32)
        #: Of one kernel value, in multiplications.
        self.cost = X.size / max(X.shape[0], 1) + 20

    def sums(self, ids: Array, terms: Terms, rows: Rows, chosen: Array, out: Array) -> Array:
        """Fill `out` with the sums of `terms` over the vectors `ids`, for the `chosen` `rows`."""
        width = _padded(min(len(out), _TILE))
        _score(
            self.formula,
            self.rows,
            ids.astype(np.int32, copy=False),
            terms,
            rows,
            chosen,
            empty_targets(self.formula, rows, width),
            empty_spread(self.formula, rows),
            aligned(CHUNK * _STRIDE, self.dtype),
            _OFFSETS,
            np.empty((out.shape[1], width)),
            out,
        )
        return out

    def square(self, ids: Array, n_threads: int) -> Array:
        """Return the kernel among the vectors `ids`, with some spare columns on the right."""
        targets = self._as_targets(ids)
        size = len(targets.ids)
        square = aligned(size * size, self.dtype).reshape(size, size)
        fill_gram(self.formula, self.rows, targets, square, n_threads)
        return square[: len(ids)]

    def _as_targets(self, ids: Array) -> Targets:
        filled_out = np.zeros(_padded(len(ids)), np.int32)
        filled_out[: len(ids)] = ids
        targets = empty_targets(self.formula, self.rows, len(filled_out))
        place_all(self.rows, filled_out, targets)
        return targets


class Scorer(Vectors):
    """Evaluates ``kernel(X, vectors) @ coef``."""

    def __init__(self, kernel: Kernel, vectors: Matrix, coef: Any, dtype: Any) -> None:
        super().__init__(kernel, vectors, dtype)
        self.terms = as_terms(*entries(coef), vectors.shape[0])

    def fill(self, X: Matrix, out: Array) -> Array:
        rows = self.frame.rows(X, self.dtype)
        if len(out) != 1 or not len(self.ids):
            return self.sums(self.ids, self.terms, rows, np.arange(len(out)), out)
        terms, targets = self._for_one_row
        spread, values = empty_spread(self.formula, rows), np.empty(len(targets.ids), self.dtype)
        _score_one(self.formula, self.rows, self.ids, terms, rows, targets, spread, values, out[0])
        return out

    @cached_property
    def _for_one_row(self) -> tuple[Terms, Targets]:
        """One row would fill one lane in sixteen, so there the vectors are the targets."""
        offsets = (self.terms.offsets // _STRIDE).astype(np.uint8)
        terms = self.terms._replace(offsets=offsets, weights=self.terms.weights.astype(self.dtype))
        return terms, self._as_targets(self.ids)


def parts(n_rows: int, row_cost: float, n_threads: int) -> list[slice]:
    """Share the rows out evenly, in parts small enough to bound memory and let Ctrl-C through."""
    most = _TILE * min(max(1, int(_MOST_WORK / row_cost / _TILE)), _MOST_TILES)
    return even_parts(n_rows, most, n_threads if n_rows * row_cost >= _LEAST_WORK else 1)


def even_parts(n_rows: int, most: int, n_threads: int) -> list[slice]:
    """Split rows into like parts of up to `most`, and as many for each thread."""
    n_parts = max(1, -(-n_rows // (most * n_threads))) * n_threads
    step = _padded(-(-n_rows // n_parts))
    return [slice(first, first + step) for first in range(0, n_rows, step)]


def _padded(count: int) -> int:
    return max(1, -(-count // PADDING)) * PADDING


@compiled_loop
def _score(
    formula: Formula,
    vectors: Rows,
    ids: Array,
    terms: Terms,
    rows: Rows,
    chosen: Array,
    targets: Targets,
    spread: Spread,
    values: Array,
    offsets: Array,
    totals: Array,
    out: Array,
) -> None:
    origin = np.intp(0)
    for first in range(0, len(out), totals.shape[1]):
        count = min(totals.shape[1], len(out) - first)
        width = padded(count)
        for target in range(width):
            place(rows, chosen[first + min(target, count - 1)], targets, target)
        for output in range(len(totals)):
            for row in range(totals.shape[1]):
                totals[output, row] = 0
        for chunk in range(len(terms.chunk_runs) - 1):
            if terms.chunk_runs[chunk] == terms.chunk_runs[chunk + 1]:
                continue
            some = ids[chunk * CHUNK : (chunk + 1) * CHUNK]
            kernel_tile(
                formula, vectors, some, rows, targets, origin, width, values, offsets, spread
            )
            for run in range(terms.chunk_runs[chunk], terms.chunk_runs[chunk + 1]):
                span = slice(terms.run_starts[run], terms.run_starts[run + 1])
                sums = totals[terms.run_outputs[run]]
                add_rows(values, terms.offsets[span], terms.weights[span], width, sums, origin, 1.0)
        for row in range(count):
            for output in range(len(totals)):
                out[first + row, output] = totals[output, row]


@compiled_loop
def _score_one(
    formula: Formula,
    vectors: Rows,
    ids: Array,
    terms: Terms,
    row: Rows,
    targets: Targets,
    spread: Spread,
    values: Array,
    out: Array,
) -> None:
    """Score one row by the very same sums as `_score`, so that it gets the same digits."""
    origin, zero = np.intp(0), terms.chunk_runs[:1]
    kernel_tile(formula, row, ids[:1], vectors, targets, origin, len(values), values, zero, spread)
    for output in range(len(out)):
        out[output] = 0
    for chunk in range(len(terms.chunk_runs) - 1):
        some = values[chunk * CHUNK :]
        for run in range(terms.chunk_runs[chunk], terms.chunk_runs[chunk + 1]):
            span = slice(terms.run_starts[run], terms.run_starts[run + 1])
            out[terms.run_outputs[run]] += weighted_sum(
                some, terms.offsets[span], terms.weights[span]
            )
