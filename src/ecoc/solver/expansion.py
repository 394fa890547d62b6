"""Sums of kernel values over support vectors: every column's score from one pass."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ecoc._compile import compiled_loop
from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver.combine import add_rows
from ecoc.solver.frame import Formula, Frame, Rows, aligned
from ecoc.solver.kernel import Kernel
from ecoc.solver.simd import PADDING
from ecoc.solver.tiles import Targets, empty_spread, empty_targets, kernel_tile, padded, place

#: A tile of this many support vectors by this many rows stays in the fastest cache.
_CHUNK, _TILE = 48, 144
#: A thread takes rows worth about this many multiplications at a time, and within these limits.
_WORK, _LEAST_ROWS, _MOST_ROWS = 2e8, _TILE, 16 * _TILE


@dataclass(frozen=True, eq=False, kw_only=True)
class Expansion:
    """The function ``kernel(X, vectors) @ coef + intercept``."""

    kernel: Kernel
    #: Dense or CSR; None for a precomputed kernel, of which `support` picks the columns.
    vectors: Any
    #: The vectors' indices among the training rows.
    support: Array
    #: CSC of shape (vectors, outputs).
    coef: Any
    intercept: Array
    #: Whether float32 kernel values are precise enough.
    single: bool

    def __post_init__(self) -> None:
        given = self.kernel.name == "precomputed"
        if given != (self.vectors is None) or not sparse.issparse(self.coef):
            raise ValueError("The support vectors or coefficients do not suit the kernel.")
        n_vectors = len(self.support) if given else self.vectors.shape[0]
        if self.coef.shape != (n_vectors, len(self.intercept)) or (self.support < 0).any():
            raise ValueError("The coefficients do not match the support vectors and intercepts.")

    def evaluate(self, X: Matrix, n_threads: int = 1) -> Array:
        """Return float64 values of shape (rows, outputs). A row's do not depend on the others."""
        n_rows, n_features = X.shape
        if self.vectors is not None and n_features != self.vectors.shape[1]:
            raise ValueError(f"X has {n_features} features; expected {self.vectors.shape[1]}.")
        scores = np.empty((n_rows, len(self.intercept)))
        if self.vectors is None:
            evaluate, cost = self._evaluate_given, self.coef.nnz
        else:
            evaluate = self._single.evaluate if self.single else self._double.evaluate
            cost = self.coef.nnz + self.vectors.size + 20 * self.vectors.shape[0]
        step = int(np.clip(_WORK / max(cost, 1), _LEAST_ROWS, _MOST_ROWS)) // _TILE * _TILE

        def fill(first: int) -> None:
            part, out = (
                X if n_rows <= step else X[first : first + step],
                scores[first : first + step],
            )
            evaluate(part, out)
            if self.single and self.kernel.name == "poly" and not np.isfinite(out).all():
                overflowed = ~np.isfinite(out).all(axis=1)
                out[overflowed] = self._double.evaluate(part[overflowed], out[overflowed])
            out += self.intercept

        map_on_threads(fill, range(0, n_rows, step), n_threads)
        return scores

    def _evaluate_given(self, X: Matrix, out: Array) -> Array:
        products = X[:, self.support] @ self.coef
        out[:] = products.toarray() if sparse.issparse(products) else products
        return out

    @cached_property
    def _single(self) -> "_Evaluator":
        return _Evaluator(self, np.float32)

    @cached_property
    def _double(self) -> "_Evaluator":
        return _Evaluator(self, np.float64)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


class _Terms(NamedTuple):
    """Coefficients by chunk of support vectors; a run holds one output's within one chunk."""

    #: Chunk c has the runs ``chunk_runs[c]`` to ``chunk_runs[c + 1]``.
    chunk_runs: Array
    run_outputs: Array
    run_starts: Array
    #: Per coefficient: where its vector's values lie in the tile, and its value.
    offsets: Array
    weights: Array


class _Evaluator:
    """An expansion's vectors and coefficients as compiled code reads them, in one precision."""

    def __init__(self, expansion: Expansion, dtype: Any) -> None:
        self.dtype = dtype
        self.frame = Frame(expansion.kernel, expansion.vectors, centre_linear=False)
        self.vectors = self.frame.rows(expansion.vectors, dtype)
        self.formula = self.frame.formula(self.vectors)
        self.ids = np.arange(expansion.vectors.shape[0], dtype=np.int32)
        self.terms = _as_terms(expansion.coef)

    def evaluate(self, X: Matrix, out: Array) -> Array:
        rows = self.frame.rows(X, self.dtype)
        tile = min(_TILE, -(-len(out) // PADDING) * PADDING)
        _evaluate(
            self.formula,
            self.vectors,
            self.ids,
            self.terms,
            rows,
            empty_targets(self.formula, rows, tile),
            empty_spread(self.formula, rows),
            aligned(_CHUNK * _TILE, self.dtype),
            np.arange(0, _CHUNK * _TILE, _TILE),
            np.empty((out.shape[1], tile)),
            out,
        )
        return out


def _as_terms(coef: Any) -> _Terms:
    n_vectors, n_outputs = coef.shape
    by_output = sparse.csc_array(coef)
    chunks, rows = np.divmod(by_output.indices, _CHUNK)
    outputs = np.repeat(np.arange(n_outputs), np.diff(by_output.indptr))
    n_chunks = -(-n_vectors // _CHUNK)
    order = np.argsort(chunks.astype(np.min_scalar_type(n_chunks)), kind="stable")
    chunks, outputs = chunks[order], outputs[order]
    firsts = np.flatnonzero(np.diff(chunks, prepend=-1) | np.diff(outputs, prepend=-1))
    return _Terms(
        np.searchsorted(chunks[firsts], np.arange(n_chunks + 1)),
        outputs[firsts],
        np.append(firsts, len(order)),
        rows[order].astype(np.int64) * _TILE,
        by_output.data[order].astype(np.float64),
    )


@compiled_loop
def _evaluate(
    formula: Formula,
    vectors: Rows,
    ids: Array,
    terms: _Terms,
    rows: Rows,
    targets: Targets,
    spread: Array,
    values: Array,
    offsets: Array,
    totals: Array,
    out: Array,
) -> None:
    origin = np.intp(0)
    for first in range(0, len(out), len(targets.ids)):
        count = min(len(targets.ids), len(out) - first)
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
