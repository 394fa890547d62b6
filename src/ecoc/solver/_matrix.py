"""Kernel matrices and their blocks, for callers that want the values themselves."""

from dataclasses import dataclass

import numpy as np

from ecoc._dot import dot
from ecoc._native.arrays import PADDING, aligned_rows, padded_length
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.simd import copy_transposed
from ecoc._native.structs import Struct
from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver._evaluate import Targets, empty_targets, kernel_block, pack, padded
from ecoc.solver._kernels import Kernel
from ecoc.solver._samples import Preprocessing

_STRIP_ROWS = 96
#: So many rows of kernel values stay in the fastest cache until they are summed.
_TILE_ROWS = 12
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
    ids: Array
    values: Array
    offsets: Array


class SmallBlocks:
    """Float32 kernel values among the samples X, in one buffer that each call overwrites.

    For a set of a hundred samples, a new matrix takes longer to set up than to compute.
    """

    def __init__(self, kernel: Kernel, X: Matrix, capacity: int) -> None:
        form, size = Preprocessing(kernel, X, np.float32), padded_length(capacity)
        #: Per sample: the typical rounding error in its kernel values.
        self.errors = form.rounding_errors()
        self._all, values = np.arange(X.shape[0]), aligned_rows(size, size, np.float32)
        targets = empty_targets(form, form.samples, self._all, size)
        offsets = np.arange(size) * values.shape[1]
        self._buffers = _Buffers(targets, np.empty(size, np.intp), values, offsets)

    def half_distances(self, samples: Array) -> Array:
        """Return 1 - K among up to `capacity` distinct samples, with spare columns.

        Where k(x, x) is 1, that is half the squared distance in the kernel's space.
        """
        buffers = self._buffers
        buffers.ids[: len(samples)] = buffers.targets.ids[: len(samples)] = self._all.take(samples)
        _fill_half_distances(buffers, len(samples))
        return buffers.values[: len(samples)]

    def dot(self, rows: Array, columns: Array, coef: Array) -> Array:
        """Return ``K[rows][:, columns] @ coef`` in float64, for any number of distinct samples."""
        rows, sums, step = self._all.take(rows), np.zeros(len(rows)), len(self._buffers.ids)
        for first in range(0, len(columns), step):
            some = self._all.take(columns[first : first + step])
            self._buffers.targets.ids[: len(some)] = some
            _add_sums(self._buffers, rows, coef[first : first + len(some)], sums)
        return sums


@compiled_step
def _pack_first(targets: Targets, count: int) -> int:
    """Pack so many targets, with repeats of the last to fill a vector; return the full count."""
    for target in range(count, padded(count)):
        targets.ids[target] = targets.ids[count - 1]
    pack(targets, padded(count))
    return padded(count)


@compiled_loop
def _fill_half_distances(buffers: _Buffers, count: int) -> None:
    targets, values, zero = buffers.targets, buffers.values, np.intp(0)
    width, ids = _pack_first(targets, count), buffers.ids[:count]
    kernel_block(targets, targets.samples, ids, zero, width, values.flat, buffers.offsets)
    for i in range(count):
        row = values[i]
        for j in range(width):
            row[j] = np.float32(1) - row[j]
        row[i] = 0


@compiled_loop
def _add_sums(buffers: _Buffers, rows: Array, coef: Array, sums: Array) -> None:
    targets, values, zero = buffers.targets, buffers.values, np.intp(0)
    width = _pack_first(targets, len(coef))
    for top in range(0, len(rows), _TILE_ROWS):
        ids = buffers.ids[: min(_TILE_ROWS, len(rows) - top)]
        for i in range(len(ids)):
            ids[i] = rows[top + i]
        kernel_block(targets, targets.samples, ids, zero, width, values.flat, buffers.offsets)
        for i in range(len(ids)):
            sums[top + i] += dot(values[i], coef, len(coef))
