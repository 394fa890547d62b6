"""Kernel matrices and their blocks, for callers that want the values themselves."""

from dataclasses import dataclass

import numpy as np

from ecoc._memory import buffer
from ecoc._native.arrays import PADDING, aligned_rows, padded_length
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.simd import copy_transposed, fma, full, lanes, load, load_as_double, store, total
from ecoc._native.spans import span
from ecoc._native.structs import Struct
from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver._evaluate import Targets, empty_targets, kernel_block, pack, packed_targets, padded
from ecoc.solver._kernels import Kernel
from ecoc.solver._samples import Preprocessing

_STRIP_ROWS = 96
#: So many rows of kernel values stay in the fastest cache until they are summed.
_TILE_ROWS = 48
#: From this cost on, a kernel value is quicker to look up than to compute.
COSTLY = 116
#: `SmallBlocks` keeps the whole matrix of such values among so many samples at most: 32 MB.
_MOST_MATRIX_ROWS = 2800
#: Multiplications that are worth starting threads for, and that one call does at most.
_LEAST_WORK, _MOST_WORK = 2e7, 2e9


@dataclass(eq=False)
class _Gram(Struct):
    targets: Targets
    out: Array
    offsets: Array


def fill_gram(form: Preprocessing, targets: Targets, out: Array, n_threads: int) -> None:
    """Write the kernel among the targets into the first columns of `out`."""
    gram = _Gram(targets, out, np.arange(len(out)) * out.shape[1])
    strip_work = _STRIP_ROWS * out.shape[1] * form.cost / 2
    n_threads = n_threads if strip_work * len(out) / _STRIP_ROWS > _LEAST_WORK else 1
    # One thread takes many strips a call, since each return has to wait for the GIL.
    step = _STRIP_ROWS * (1 if n_threads > 1 else 1 + int(_MOST_WORK / strip_work))
    longest_first = range(0, len(out), step)[::-1]
    map_on_threads(lambda top: _fill_rows(gram, top, top + step), longest_first, n_threads)


@compiled_loop
def _fill_rows(gram: _Gram, first: int, last: int) -> None:
    """Fill some rows as far as the diagonal, and then their mirror image."""
    zero, targets, out = np.intp(0), gram.targets, gram.out
    for top in range(first, min(last, len(out)), _STRIP_ROWS):
        bottom = min(top + _STRIP_ROWS, len(out))
        ids, offsets = targets.ids[top:bottom], gram.offsets[top:]
        kernel_block(targets, targets.samples, ids, zero, bottom, out.flat, offsets)
        mirror(out, zero, top, top, bottom)


@compiled_step
def mirror(matrix: Array, top: int, bottom: int, left: int, right: int) -> None:
    """Fill a rectangle of a symmetric matrix from its mirror image, a square of it at a time."""
    for row in range(top, bottom, PADDING):
        for column in range(left, right, PADDING):
            copy_transposed(matrix, column, row)


@dataclass(eq=False)
class _Buffers(Struct):
    targets: Targets
    values: Array
    offsets: Array
    coef: Array


class SmallBlocks:
    """Float32 kernel values among the samples X, in one buffer that each call overwrites.

    For a set of a hundred samples, a new matrix takes longer to set up than to compute.
    """

    def __init__(self, kernel: Kernel, X: Matrix, capacity: int, n_threads: int = 1) -> None:
        form, size = Preprocessing(kernel, X, np.float32), padded_length(capacity)
        #: Per sample: the typical rounding error in its kernel values.
        self.errors = form.rounding_errors()
        self._all, values = (
            np.arange(X.shape[0]),
            aligned_rows(max(size, _TILE_ROWS), size, np.float32),
        )
        if form.cost >= COSTLY and X.shape[0] <= _MOST_MATRIX_ROWS:
            n_rows = padded_length(X.shape[0])
            matrix = buffer(n_rows * (n_rows | PADDING), np.float32).reshape(n_rows, -1)
            fill_gram(form, packed_targets(form, self._all), matrix, n_threads)
            form = Preprocessing(Kernel("precomputed"), matrix, np.float32)
        targets = empty_targets(form, form.samples, self._all, size)
        offsets = np.arange(len(values)) * values.shape[1]
        self._buffers = _Buffers(targets, values, offsets, np.empty(size))

    def half_distances(self, samples: Array) -> Array:
        """Return 1 - K among up to `capacity` distinct samples, with spare columns.

        Where k(x, x) is 1, that is half the squared distance in the kernel's space.
        """
        _fill_half_distances(self._buffers, self._all.take(samples))
        return self._buffers.values[: len(samples)]

    def dot(self, rows: Array, columns: Array, coef: Array) -> Array:
        """Return ``K[rows][:, columns] @ coef`` in float64, for any number of distinct samples."""
        sums = np.zeros(len(rows))
        _add_sums(self._buffers, self._all.take(rows), self._all.take(columns), coef, sums)
        return sums


@compiled_step
def _pack(targets: Targets, samples: Array) -> int:
    """Pack these samples, with repeats of the last to fill a vector; return the full count."""
    for target in range(padded(len(samples))):
        targets.ids[target] = samples[min(target, len(samples) - 1)]
    pack(targets, padded(len(samples)))
    return padded(len(samples))


@compiled_loop
def _fill_half_distances(buffers: _Buffers, samples: Array) -> None:
    targets, values, ids, zero = buffers.targets, buffers.values, span(samples), np.intp(0)
    width = _pack(targets, ids)
    kernel_block(targets, targets.samples, ids, zero, width, values.flat, buffers.offsets)
    for i in range(len(ids)):
        row = values[i]
        for at in range(0, width, lanes(row)):
            store(row, at, fma(load(row, at), -1, 1))
        row[i] = 0


@compiled_loop
def _add_sums(buffers: _Buffers, rows: Array, columns: Array, coef: Array, sums: Array) -> None:
    targets, values, weights, zero = buffers.targets, buffers.values, buffers.coef, np.intp(0)
    for left in range(0, len(columns), len(weights)):
        some = span(columns)[left:][: len(weights)]
        width = _pack(targets, some)
        for column in range(width):
            weights[column] = span(coef)[left + column] if column < len(some) else 0.0
        for top in range(0, len(rows), _TILE_ROWS):
            ids = span(rows)[top:][:_TILE_ROWS]
            kernel_block(targets, targets.samples, ids, zero, width, values.flat, buffers.offsets)
            for i in range(len(ids)):
                terms = full(weights, 0)
                for at in range(0, width, lanes(weights)):
                    terms = fma(load_as_double(values[i], at), load(weights, at), terms)
                span(sums)[top + i] += total(terms)
