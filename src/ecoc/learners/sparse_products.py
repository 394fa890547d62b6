"""Products of a CSR matrix with several vectors at once, one vector in each SIMD lane."""

from collections.abc import Callable

import numpy as np

from ecoc._native.compiling import compiled_loop
from ecoc._native.simd import VECTOR_BYTES, fma, full, lanes, load, store
from ecoc._typing import Array, Matrix
from ecoc.solver.frame import aligned

#: Fewer vectors would leave most lanes empty, and SciPy is as fast.
_LEAST_VECTORS = 3


def project(X: Matrix, vectors: Array) -> Array:
    """Return ``vectors @ X.T``."""
    if len(vectors) < _LEAST_VECTORS:
        return np.array([X @ vector for vector in vectors])
    return _product(_gather, X, vectors, X.shape[0])


def multiply(X: Matrix, rows: slice, matrix: Array, out: Array) -> None:
    """Set `out`, which is contiguous, to ``X[rows] @ matrix``."""
    width = matrix.shape[1]
    # The compiled loop checks no index, so a wrong shape is left for SciPy to refuse.
    if width * out.itemsize < VECTOR_BYTES or len(matrix) != X.shape[1]:
        out[:] = X[rows] @ matrix
    else:
        starts = X.indptr[rows.start : rows.stop + 1]
        by_feature = np.asarray(matrix, out.dtype).ravel()
        _gather(X.data, X.indices, starts, width, by_feature, out.ravel())


def combine(X: Matrix, factors: Array) -> Array:
    """Return ``factors @ X``."""
    if len(factors) < _LEAST_VECTORS:
        return np.array([X.T @ vector for vector in factors])
    return _product(_scatter, X, factors, X.shape[1])


def _product(loop: Callable[..., None], X: Matrix, vectors: Array, length: int) -> Array:
    width = len(vectors) + -len(vectors) % (VECTOR_BYTES // vectors.itemsize)
    given, result = (aligned(n * width, vectors.dtype) for n in (vectors.shape[1], length))
    given.fill(0)
    result.fill(0)
    given.reshape(-1, width)[:, : len(vectors)] = vectors.T
    loop(X.data, X.indices, X.indptr, width, given, result)
    return result.reshape(-1, width)[:, : len(vectors)].T


@compiled_loop
def _gather(
    values: Array, features: Array, starts: Array, width: int, by_feature: Array, by_row: Array
) -> None:
    for row in range(len(starts) - 1):
        own, places = values[starts[row] : starts[row + 1]], features[starts[row] :]
        for first in range(0, width, lanes(by_row)):
            # The last vector overlaps the one before, if the width is not a multiple.
            lane, total = min(first, width - lanes(by_row)), full(by_row, 0.0)
            for k in range(len(own)):
                total = fma(load(by_feature, places[k] * width + lane), own[k], total)
            store(by_row, row * width + lane, total)


@compiled_loop
def _scatter(
    values: Array, features: Array, starts: Array, width: int, by_row: Array, by_feature: Array
) -> None:
    for row in range(len(starts) - 1):
        own, places = values[starts[row] : starts[row + 1]], features[starts[row] :]
        for lane in range(0, width, lanes(values)):
            factors = load(by_row, row * width + lane)
            for k in range(len(own)):
                place = places[k] * width + lane
                store(by_feature, place, fma(factors, own[k], load(by_feature, place)))
