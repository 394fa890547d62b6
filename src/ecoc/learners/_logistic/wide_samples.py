"""Dense or sparse samples for compiled loops, and their products with one vector.

Each sample ends in a 1, for the intercept. Samples are taken `GROUP` at a time, which then share
each load of the vector and stay in the fastest cache between two products.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ecoc._native.arrays import PADDING, aligned
from ecoc._native.compiling import compiled_step, compiled_sums
from ecoc._native.simd import fma, full, lanes, load, store, total
from ecoc._typing import Array, Matrix

GROUP = 4

#: A value for each sample of a group.
Four = tuple[Any, Any, Any, Any]


class WideSamples(NamedTuple):
    #: Sample i is ``values[starts[i]:starts[i + 1]]``.
    values: Array
    starts: Array
    #: Each value's feature. Dense samples list none, and are padded with zeros to whole vectors.
    features: Array
    #: Each sample's squared length.
    squared_norms: Array


def dense_samples(X: Array, centre: Array) -> tuple[WideSamples, WideSamples]:
    """Return the centred samples in float64 and in float32."""
    n_samples, n_features = X.shape
    width = n_features + PADDING - n_features % PADDING
    values64, values32 = (aligned(n_samples * width, dtype) for dtype in (np.float64, np.float32))
    table = values64.reshape(n_samples, width)
    np.subtract(X, centre, out=table[:, :n_features])
    table[:, n_features:] = np.arange(width - n_features) == 0
    with np.errstate(over="ignore"):  # Such samples are only ever used in float64.
        values32[:], squared_norms = values64, np.einsum("ij,ij->i", table, table)
    samples = WideSamples(
        values64, width * np.arange(n_samples + 1), np.empty(0, np.uint32), squared_norms
    )
    return samples, samples._replace(values=values32)


def sparse_samples(X: Matrix) -> WideSamples:
    rows = sparse.hstack([X, sparse.csr_matrix(np.ones((X.shape[0], 1)))], "csr", np.float64)
    starts = rows.indptr.astype(np.intp)
    with np.errstate(over="ignore"):
        squared_norms = np.add.reduceat(np.square(rows.data), starts[:-1])
    return WideSamples(rows.data, starts, rows.indices.astype(np.uint32), squared_norms)


@compiled_step
def entries(X: WideSamples, sample: int) -> range:
    """Return where a sample's values are. An unsigned index spares Numba its test for a sign."""
    return range(np.uint64(X.starts[sample]), np.uint64(X.starts[sample + 1]))


@compiled_step
def dots(X: WideSamples, samples: Array, at: int, vector: Array) -> Four:
    """Return the vector's products with the group of `samples` that starts `at` this place."""
    i0, i1, i2, i3 = samples[at], samples[at + 1], samples[at + 2], samples[at + 3]
    if len(X.features):
        return (
            _sparse_dot(X, i0, vector),
            _sparse_dot(X, i1, vector),
            _sparse_dot(X, i2, vector),
            _sparse_dot(X, i3, vector),
        )
    values, width = X.values, X.starts[1]
    s0 = s1 = s2 = s3 = full(values, 0.0)
    for a in range(0, width, lanes(values)):
        v = load(vector, a)
        s0, s1 = fma(load(values, i0 * width + a), v, s0), fma(load(values, i1 * width + a), v, s1)
        s2, s3 = fma(load(values, i2 * width + a), v, s2), fma(load(values, i3 * width + a), v, s3)
    return total(s0), total(s1), total(s2), total(s3)


@compiled_step
def add_samples(
    X: WideSamples, samples: Array, at: int, factors: Four, squared: bool, sums: Array
) -> None:
    """Add multiples of a group's samples, or of their squares, to `sums`."""
    if len(X.features):
        for k in range(GROUP):
            _add_sparse_sample(X, samples[at + k], factors[k], squared, sums)
        return
    values, width = X.values, X.starts[1]
    i0, i1, i2, i3 = samples[at], samples[at + 1], samples[at + 2], samples[at + 3]
    f0, f1, f2, f3 = factors
    for a in range(0, width, lanes(values)):
        x0, x1 = load(values, i0 * width + a), load(values, i1 * width + a)
        x2, x3 = load(values, i2 * width + a), load(values, i3 * width + a)
        if squared:
            x0, x1, x2, x3 = x0 * x0, x1 * x1, x2 * x2, x3 * x3
        store(sums, a, fma(x0, f0, fma(x1, f1, fma(x2, f2, fma(x3, f3, load(sums, a))))))


@compiled_sums
def _sparse_dot(X: WideSamples, sample: int, vector: Array) -> Any:
    result = vector.dtype.type(0)
    for k in entries(X, sample):
        result += X.values[k] * vector[X.features[k]]
    return result


@compiled_sums
def _add_sparse_sample(
    X: WideSamples, sample: int, factor: float, squared: bool, sums: Array
) -> None:
    for k in entries(X, sample):
        value = X.values[k]
        sums[X.features[k]] += factor * (value * value if squared else value)
