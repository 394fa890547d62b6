"""Dense or sparse rows for compiled loops, and their products with one vector.

Each row ends in a 1, for the intercept. Rows are taken `GROUP` at a time, which then share each
load of the vector and stay in the fastest cache between two products.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ecoc._native.compiling import compiled_step, compiled_sums
from ecoc._native.simd import PADDING, fma, full, lanes, load, store, total
from ecoc._typing import Array, Matrix
from ecoc.solver.frame import aligned

GROUP = 4

#: A value for each row of a group.
Four = tuple[Any, Any, Any, Any]


class WideRows(NamedTuple):
    #: Row i is ``values[starts[i]:starts[i + 1]]``.
    values: Array
    starts: Array
    #: Each value's feature. Dense rows list none, and are padded with zeros to whole vectors.
    features: Array
    #: Each row's squared length.
    squares: Array


def dense_rows(X: Array, centre: Array) -> tuple[WideRows, WideRows]:
    """Return the centred rows in float64 and in float32."""
    n_rows, n_features = X.shape
    width = n_features + PADDING - n_features % PADDING
    exact, rough = (aligned(n_rows * width, dtype) for dtype in (np.float64, np.float32))
    table = exact.reshape(n_rows, width)
    np.subtract(X, centre, out=table[:, :n_features])
    table[:, n_features:] = np.arange(width - n_features) == 0
    with np.errstate(over="ignore"):  # Such rows are only ever used in float64.
        rough[:], squares = exact, np.einsum("ij,ij->i", table, table)
    rows = WideRows(exact, width * np.arange(n_rows + 1), np.empty(0, np.uint32), squares)
    return rows, rows._replace(values=rough)


def sparse_rows(X: Matrix) -> WideRows:
    X = with_ones(X)
    starts = X.indptr.astype(np.intp)
    with np.errstate(over="ignore"):
        squares = np.add.reduceat(np.square(X.data), starts[:-1])
    return WideRows(X.data, starts, X.indices.astype(np.uint32), squares)


def with_ones(X: Matrix) -> Matrix:
    return sparse.hstack([X, sparse.csr_matrix(np.ones((X.shape[0], 1)))], "csr", np.float64)


@compiled_step
def entries(rows: WideRows, row: int) -> range:
    """Return where a row's values are. Unsigned places spare Numba the test for a negative one."""
    return range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1]))


@compiled_step
def dots(rows: WideRows, samples: Array, at: int, vector: Array) -> Four:
    """Return the vector's products with the group of `samples` that starts `at` this place."""
    i0, i1, i2, i3 = samples[at], samples[at + 1], samples[at + 2], samples[at + 3]
    if len(rows.features):
        return (
            _sparse_dot(rows, i0, vector),
            _sparse_dot(rows, i1, vector),
            _sparse_dot(rows, i2, vector),
            _sparse_dot(rows, i3, vector),
        )
    X, width = rows.values, rows.starts[1]
    s0 = s1 = s2 = s3 = full(X, 0.0)
    for a in range(0, width, lanes(X)):
        v = load(vector, a)
        s0, s1 = fma(load(X, i0 * width + a), v, s0), fma(load(X, i1 * width + a), v, s1)
        s2, s3 = fma(load(X, i2 * width + a), v, s2), fma(load(X, i3 * width + a), v, s3)
    return total(s0), total(s1), total(s2), total(s3)


@compiled_step
def add_rows(
    rows: WideRows, samples: Array, at: int, factors: Four, squared: bool, sums: Array
) -> None:
    """Add multiples of a group's rows, or of their squares, to `sums`."""
    if len(rows.features):
        for k in range(GROUP):
            _add_sparse_row(rows, samples[at + k], factors[k], squared, sums)
        return
    X, width = rows.values, rows.starts[1]
    i0, i1, i2, i3 = samples[at], samples[at + 1], samples[at + 2], samples[at + 3]
    f0, f1, f2, f3 = factors
    for a in range(0, width, lanes(X)):
        x0, x1 = load(X, i0 * width + a), load(X, i1 * width + a)
        x2, x3 = load(X, i2 * width + a), load(X, i3 * width + a)
        if squared:
            x0, x1, x2, x3 = x0 * x0, x1 * x1, x2 * x2, x3 * x3
        store(sums, a, fma(x0, f0, fma(x1, f1, fma(x2, f2, fma(x3, f3, load(sums, a))))))


@compiled_sums
def _sparse_dot(rows: WideRows, row: int, vector: Array) -> Any:
    result = vector.dtype.type(0)
    for k in entries(rows, row):
        result += rows.values[k] * vector[rows.features[k]]
    return result


@compiled_sums
def _add_sparse_row(rows: WideRows, row: int, factor: float, squared: bool, sums: Array) -> None:
    for k in entries(rows, row):
        value = rows.values[k]
        sums[rows.features[k]] += factor * (value * value if squared else value)
