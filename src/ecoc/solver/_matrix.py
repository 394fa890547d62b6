"""Kernel matrices and their blocks, for callers that want the values themselves."""

from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ecoc._native.arrays import PADDING, aligned
from ecoc._native.compiling import compiled_loop
from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver._kernels import Kernel
from ecoc.solver.frame import Formula, Rows, rounding_errors
from ecoc.solver.scoring import Vectors, as_terms, parts
from ecoc.solver.spread import Spread, empty_spread
from ecoc.solver.tiles import Targets, kernel_tile


class KernelMatrix:
    """The kernel among the samples X, dense or CSR, of which blocks are computed on request.

    Samples are named by their indices, and None is all of them. Threads may share one.
    """

    def __init__(self, kernel: Kernel, X: Matrix, dtype: DTypeLike = np.float32) -> None:
        self._vectors = Vectors(kernel, X, dtype)

    @cached_property
    def errors(self) -> Array:
        """Per sample: the typical rounding error in its kernel values."""
        return rounding_errors(self._vectors.formula, self._vectors.rows)

    def gram(self, samples: Array | None = None, n_threads: int = 1) -> Array:
        """Return the kernel among these samples, for half the cost of a `block`."""
        samples = self._vectors.ids if samples is None else samples
        return self._vectors.square(samples, n_threads)[:, : len(samples)]

    def block(
        self, rows: Array | None = None, columns: Array | None = None, n_threads: int = 1
    ) -> Array:
        """Return ``K[rows][:, columns]``."""
        return self._block(self._vectors.rows, rows, columns, n_threads)

    def between(self, Y: Matrix, n_threads: int = 1) -> Array:
        """Return the kernel between other samples and these, of shape (len(Y), len(X))."""
        return self._block(self._vectors.frame.rows(Y, self._vectors.dtype), None, None, n_threads)

    def dot(self, rows: Array, columns: Array, coef: Array, n_threads: int = 1) -> Array:
        """Return ``K[rows][:, columns] @ coef`` in float64, without storing the block."""
        vectors, size, sums = self._vectors, len(columns), np.empty((len(rows), 1))
        terms = as_terms(np.arange(size), np.zeros(size, np.intp), coef, size)

        def fill(span: slice) -> None:
            vectors.sums(columns, terms, vectors.rows, rows[span], sums[span])

        map_on_threads(fill, parts(len(rows), size * vectors.cost, n_threads), n_threads)
        return sums[:, 0]

    def _block(
        self, queries: Rows, rows: Array | None, columns: Array | None, n_threads: int
    ) -> Array:
        vectors = self._vectors
        ids = (np.arange(len(queries.norms)) if rows is None else rows).astype(np.int32)
        columns = vectors.ids if columns is None else columns
        targets = vectors._as_targets(columns)
        stride = len(targets.ids) | PADDING
        out, offsets = aligned(len(ids) * stride, vectors.dtype), np.arange(len(ids)) * stride

        def fill(span: slice) -> None:
            spread = empty_spread(vectors.formula, vectors.rows)
            _fill(
                vectors.formula,
                queries,
                ids[span],
                vectors.rows,
                targets,
                out,
                offsets[span],
                spread,
            )

        map_on_threads(fill, parts(len(ids), stride * vectors.cost, n_threads), n_threads)
        return out.reshape(-1, stride)[:, : len(columns)]


def kernel_matrix(
    kernel: Kernel,
    X: Matrix,
    Y: Matrix | None = None,
    *,
    dtype: DTypeLike = np.float32,
    n_threads: int = 1,
) -> Array:
    """Return the kernel between the samples X and Y, or among X. Its rows are a little apart."""
    if Y is None:
        return KernelMatrix(kernel, X, dtype).gram(n_threads=n_threads)
    return KernelMatrix(kernel, Y, dtype).between(X, n_threads)


@compiled_loop
def _fill(
    formula: Formula,
    queries: Rows,
    ids: Array,
    rows: Rows,
    targets: Targets,
    out: Array,
    offsets: Array,
    spread: Spread,
) -> None:
    origin = np.intp(0)
    kernel_tile(
        formula, queries, ids, rows, targets, origin, len(targets.ids), out, offsets, spread
    )
