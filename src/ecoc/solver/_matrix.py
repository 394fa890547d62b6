"""Kernel matrices and their blocks, for callers that want the values themselves."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from ecoc._native.arrays import PADDING, aligned_rows, padded_length
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.simd import copy_transposed
from ecoc._native.structs import Struct
from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver._evaluate import Targets, kernel_block, packed_targets
from ecoc.solver._kernels import Kernel, Measure
from ecoc.solver._predict import parts, sum_terms, terms_of_vector
from ecoc.solver._samples import Preprocessing, Samples

_STRIP_ROWS = 96
#: Multiplications that are worth starting threads for, and that one call does at most.
_LEAST_WORK, _MOST_WORK = 2e7, 2e9


class KernelMatrix:
    """The kernel among the samples X, dense or CSR, of which blocks are computed on request.

    Samples are named by their indices, and None is all of them. A result's rows lie a little
    apart in memory. Threads may share one of these.
    """

    def __init__(self, kernel: Kernel, X: Matrix, dtype: DTypeLike = np.float32) -> None:
        if kernel.type.measure == Measure.PRECOMPUTED:
            raise ValueError("A precomputed kernel or a function has no values to compute here.")
        self._form, self._all = Preprocessing(kernel, X, dtype), np.arange(X.shape[0])
        #: Per sample: the typical rounding error in its kernel values.
        self.errors = self._form.rounding_errors()

    def gram(self, samples: Array | None = None, n_threads: int = 1) -> Array:
        """Return the kernel among these samples, for half the cost of a `block`."""
        ids = self._ids(samples)
        gram = aligned_rows(padded_length(len(ids)), padded_length(len(ids)), self._form.dtype)
        if len(ids):
            fill_gram(self._form, packed_targets(self._form, ids), gram, n_threads)
        return gram[: len(ids), : len(ids)]

    def block(
        self, rows: Array | None = None, columns: Array | None = None, n_threads: int = 1
    ) -> Array:
        """Return ``K[rows][:, columns]``."""
        return self._block(self._form.samples, self._ids(rows), self._ids(columns), n_threads)

    def between(self, Y: Matrix, n_threads: int = 1) -> Array:
        """Return the kernel between other samples and these, of shape (len(Y), len(X))."""
        if Y.shape[1] != len(self._form.origin):
            raise ValueError(f"Y has {Y.shape[1]} features; expected {len(self._form.origin)}.")
        return self._block(self._form.apply(Y), np.arange(Y.shape[0]), self._all, n_threads)

    def dot(self, rows: Array, columns: Array, coef: Array, n_threads: int = 1) -> Array:
        """Return ``K[rows][:, columns] @ coef`` in float64, without storing the block."""
        form, rows, sums = self._form, self._ids(rows), np.empty((len(rows), 1))
        coef = np.ascontiguousarray(coef, np.float64).reshape(len(columns))
        terms = terms_of_vector(form.samples, self._ids(columns), coef)

        def fill(part: slice) -> None:
            sum_terms(form, terms, form.samples, rows[part], sums[part])

        map_on_threads(fill, parts(len(rows), 1 + len(coef) * form.cost, n_threads), n_threads)
        return sums[:, 0]

    def _ids(self, samples: Array | None) -> Array:
        """Compiled code checks no index, so this does."""
        return self._all if samples is None else self._all.take(samples)

    def _block(self, queries: Samples, rows: Array, columns: Array, n_threads: int) -> Array:
        out = aligned_rows(len(rows), padded_length(len(columns)), self._form.dtype)
        if len(columns):
            _fill(self._form, queries, rows, packed_targets(self._form, columns), out, n_threads)
        return out[:, : len(columns)]


def kernel_matrix(
    kernel: Kernel,
    X: Matrix,
    Y: Matrix | None = None,
    *,
    dtype: DTypeLike = np.float32,
    n_threads: int = 1,
) -> Array:
    """Return the kernel between the samples X and Y, or among X. Its rows lie a little apart."""
    if Y is None:
        return KernelMatrix(kernel, X, dtype).gram(n_threads=n_threads)
    return KernelMatrix(kernel, Y, dtype).between(X, n_threads)


def fill_gram(form: Preprocessing, targets: Targets, gram: Array, n_threads: int) -> None:
    """Write the kernel among the targets into the first columns of `gram`."""
    _fill(form, targets.samples, targets.ids, targets, gram, n_threads, is_symmetric=True)


@dataclass(eq=False)
class _Block(Struct):
    queries: Samples
    ids: Array
    targets: Targets
    out: Array
    offsets: Array
    is_symmetric: bool


def _fill(
    form: Preprocessing,
    queries: Samples,
    ids: Array,
    targets: Targets,
    out: Array,
    n_threads: int,
    is_symmetric: bool = False,
) -> None:
    block = _Block(queries, ids, targets, out, np.arange(len(out)) * out.shape[1], is_symmetric)
    strip_work = _STRIP_ROWS * out.shape[1] * form.cost / (1 + is_symmetric)
    n_threads = n_threads if strip_work * len(out) / _STRIP_ROWS > _LEAST_WORK else 1
    # One thread takes many strips a call, since each return has to wait for the GIL.
    step = _STRIP_ROWS * (1 if n_threads > 1 else 1 + int(_MOST_WORK / strip_work))
    longest_first = range(0, len(out), step)[::-1]
    map_on_threads(lambda top: _fill_rows(block, top, top + step), longest_first, n_threads)


@compiled_loop
def _fill_rows(block: _Block, first: int, last: int) -> None:
    """Fill some rows; of a symmetric block, as far as the diagonal and then their mirror image."""
    zero, out = np.intp(0), block.out
    for top in range(first, min(last, len(out)), _STRIP_ROWS):
        bottom = min(top + _STRIP_ROWS, len(out))
        stop = bottom if block.is_symmetric else len(block.targets.ids)
        ids, offsets = block.ids[top:bottom], block.offsets[top:]
        kernel_block(block.targets, block.queries, ids, zero, stop, out.flat, offsets)
        if block.is_symmetric:
            mirror(out, zero, top, top, bottom)


@compiled_step
def mirror(matrix: Array, top: int, bottom: int, left: int, right: int) -> None:
    """Fill a rectangle of a symmetric matrix from its mirror image, a square of it at a time."""
    for row in range(top, bottom, PADDING):
        for column in range(left, right, PADDING):
            copy_transposed(matrix, column, row)
