"""The loops that evaluate an expansion, and its vectors and coefficients as they read them."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ecoc._compile import compiled_loop
from ecoc._typing import Array, Matrix
from ecoc.solver.combine import add_rows, weighted_sum
from ecoc.solver.frame import Formula, Frame, Rows, aligned
from ecoc.solver.kernel import Kernel
from ecoc.solver.simd import PADDING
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
_CHUNK, TILE = 48, 128
_STRIDE = TILE + PADDING
_OFFSETS = np.arange(_CHUNK) * _STRIDE


class _Terms(NamedTuple):
    """Coefficients by chunk of support vectors; a run holds one output's within one chunk."""

    #: Chunk c has the runs ``chunk_runs[c]`` to ``chunk_runs[c + 1]``.
    chunk_runs: Array
    run_outputs: Array
    run_starts: Array
    #: Per coefficient: where its vector's kernel values lie, and its value.
    offsets: Array
    weights: Array


class Scorer:
    """Evaluates ``kernel(X, vectors) @ coef`` in one precision, from any number of threads."""

    def __init__(self, kernel: Kernel, vectors: Matrix, coef: Any, dtype: Any) -> None:
        self.dtype = dtype
        self.frame = Frame(kernel, vectors, centre_linear=False)
        self.vectors = self.frame.rows(vectors, dtype)
        self.formula = self.frame.formula(self.vectors)
        self.ids = np.arange(vectors.shape[0], dtype=np.int32)
        self.terms = _as_terms(coef)

    def fill(self, X: Matrix, out: Array) -> Array:
        rows = self.frame.rows(X, self.dtype)
        spread = empty_spread(self.formula, rows)
        if len(out) == 1 and len(self.ids):
            terms, targets = self._for_one_row
            values = np.empty(len(targets.ids), self.dtype)
            _score_one(
                self.formula, self.vectors, self.ids, terms, rows, targets, spread, values, out[0]
            )
        else:
            width = min(TILE, -(-len(out) // PADDING) * PADDING)
            targets = empty_targets(self.formula, rows, width)
            values, totals = aligned(_CHUNK * _STRIDE, self.dtype), np.empty((out.shape[1], width))
            _score(
                self.formula,
                self.vectors,
                self.ids,
                self.terms,
                rows,
                targets,
                spread,
                values,
                _OFFSETS,
                totals,
                out,
            )
        return out

    @cached_property
    def _for_one_row(self) -> tuple[_Terms, Targets]:
        """One row would fill one lane in sixteen, so there the vectors are the targets."""
        ids = np.pad(self.ids, (0, -len(self.ids) % PADDING))
        targets = empty_targets(self.formula, self.vectors, len(ids))
        place_all(self.vectors, ids, targets)
        offsets = (self.terms.offsets // _STRIDE).astype(np.uint8)
        return self.terms._replace(
            offsets=offsets, weights=self.terms.weights.astype(self.dtype)
        ), targets


def _as_terms(coef: Any) -> _Terms:
    n_vectors, n_outputs = coef.shape
    by_output = coef if coef.format == "csc" else sparse.csc_array(coef)
    chunks = by_output.indices // _CHUNK
    outputs = np.repeat(np.arange(n_outputs), np.diff(by_output.indptr))
    n_chunks = -(-n_vectors // _CHUNK)
    order = np.argsort(chunks.astype(np.min_scalar_type(n_chunks)), kind="stable")
    chunks, outputs = chunks[order], outputs[order]
    firsts = np.flatnonzero(np.diff(chunks * np.int64(n_outputs) + outputs, prepend=-1))
    return _Terms(
        np.searchsorted(chunks[firsts], np.arange(n_chunks + 1)),
        outputs[firsts],
        np.append(firsts, len(order)),
        _OFFSETS[by_output.indices[order] - chunks * _CHUNK],
        by_output.data[order].astype(np.float64, copy=False),
    )


@compiled_loop
def _score(
    formula: Formula,
    vectors: Rows,
    ids: Array,
    terms: _Terms,
    rows: Rows,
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
            place(rows, first + min(target, count - 1), targets, target)
        for output in range(len(totals)):
            for row in range(totals.shape[1]):
                totals[output, row] = 0
        for chunk in range(len(terms.chunk_runs) - 1):
            some = ids[chunk * _CHUNK : (chunk + 1) * _CHUNK]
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
    terms: _Terms,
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
        some = values[chunk * _CHUNK :]
        for run in range(terms.chunk_runs[chunk], terms.chunk_runs[chunk + 1]):
            span = slice(terms.run_starts[run], terms.run_starts[run + 1])
            out[terms.run_outputs[run]] += weighted_sum(
                some, terms.offsets[span], terms.weights[span]
            )
