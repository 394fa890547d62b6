"""How near the solver's loops come to one core's limits: ``python -m benchmarks.limits``."""

import timeit

import numpy as np
from numba import njit
from scipy import sparse
from threadpoolctl import threadpool_limits

from ecoc._native.arrays import aligned
from ecoc._native.simd import lanes, load, total
from ecoc._native.spans import span
from ecoc.solver import Expansion, Kernel
from ecoc.solver._evaluate import STREAMS, add_rows, packed_targets
from ecoc.solver._samples import Preprocessing

ROW, N_ROWS = 2064, 2**17  # A gigabyte of float32: far beyond the processor's caches.


def rate(work, function):
    return work / min(timeit.repeat(function, number=1, repeat=5)) / 1e9


def kernel_gflops(n_features):
    rng = np.random.default_rng(0)
    vectors, X = rng.normal(size=(2, 2400, n_features))
    expansion = Expansion(
        kernel=Kernel("rbf", 1 / n_features),
        vectors=vectors,
        support=np.arange(len(vectors)),
        coef=sparse.csc_array(np.ones((len(vectors), 1))),
        intercept=np.zeros(1),
        use_float32=True,
    )
    return rate(2 * len(X) * vectors.size, lambda: expansion.evaluate(X))


@njit
def read_in_order(values):
    quarter = len(values) // 4
    sums = load(values, 0)
    for at in range(0, quarter, lanes(values)):
        for stream in range(4):
            sums = sums + load(values, stream * quarter + at)
    return total(sums)


@njit
def update_gradient(targets, values, offsets, weights, gradient):
    for row in range(0, len(offsets), STREAMS):
        few = span(weights)[row : row + STREAMS]
        add_rows(targets, span(values), span(offsets)[row:], few, span(gradient), len(gradient))


def main():
    square = np.ones((2048, 2048), np.float32)
    with threadpool_limits(1):
        arithmetic = rate(2 * 2048**3, lambda: square @ square)
    values = aligned(ROW * N_ROWS, np.float32)
    values[:] = 1
    memory = rate(values.nbytes, lambda: read_in_order(values))
    offsets, weights = np.random.default_rng(0).permutation(N_ROWS) * ROW, np.ones(N_ROWS)
    targets = packed_targets(Preprocessing(Kernel(), square[:16], np.float32), np.arange(16))
    update = rate(
        values.nbytes, lambda: update_gradient(targets, values, offsets, weights, np.zeros(ROW))
    )
    rows = [
        (
            f"rbf kernel values, {n} features",
            kernel_gflops(n),
            "BLAS product",
            arithmetic,
            "GFLOP/s",
        )
        for n in (784, 64, 16)
    ]
    rows.append(("gradient update from cached rows", update, "reading in order", memory, "GB/s"))
    print("| loop | rate | limit | share |\n|---|---:|---|---:|")
    for loop, ours, name, limit, unit in rows:
        print(f"| {loop} | {ours:.0f} {unit} | {name}, {limit:.0f} {unit} | {ours / limit:.0%} |")


if __name__ == "__main__":
    main()
