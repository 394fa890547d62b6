"""Hessian products over only those (sample, column) pairs whose curvature counts.

Near the answer most samples are far from most columns' boundaries, so this is a small part of the
work of two matrix products.
"""

from ecoc._native.compiling import compiled_loop, compiled_sums
from ecoc._typing import Array


@compiled_loop
def add_products(
    X: Array,
    samples: Array,
    curvature: Array,
    ends: Array,
    live: Array,
    vectors: Array,
    totals: Array,
) -> None:
    """Add X' diag(curvature) X v to the total of each live column, v being its vector.

    The pairs are listed column by column, and those of column c stop at ``ends[c]``.
    """
    start = 0
    for column, end in enumerate(ends):
        for pair in range(start, end if live[column] else start, 4):
            _add_four(X, samples, curvature, pair, end - 1, vectors[column], totals[column])
        start = end


@compiled_sums
def _add_four(
    X: Array, samples: Array, curvature: Array, pair: int, last: int, vector: Array, total: Array
) -> None:
    """Four rows share each load of the vector and of the total. Those past `last` weigh nothing."""
    p1, p2, p3 = min(pair + 1, last), min(pair + 2, last), min(pair + 3, last)
    x0, x1, x2, x3 = X[samples[pair]], X[samples[p1]], X[samples[p2]], X[samples[p3]]
    s0 = s1 = s2 = s3 = zero = X.dtype.type(0)
    for a in range(len(vector)):
        v = vector[a]
        s0, s1, s2, s3 = s0 + x0[a] * v, s1 + x1[a] * v, s2 + x2[a] * v, s3 + x3[a] * v
    s0 *= curvature[pair]
    s1 *= curvature[p1] if p1 > pair else zero
    s2 *= curvature[p2] if p2 > p1 else zero
    s3 *= curvature[p3] if p3 > p2 else zero
    for a in range(len(vector)):
        total[a] += s0 * x0[a] + s1 * x1[a] + s2 * x2[a] + s3 * x3[a]
