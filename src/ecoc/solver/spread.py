"""Products of sparse rows: with a query in each lane, one pass over a target serves them all."""

from typing import NamedTuple

import numpy as np

from ecoc._native.compiling import compiled_step
from ecoc._native.simd import PADDING, fma, full, lanes, load, minimum, store
from ecoc._typing import Array
from ecoc.solver.frame import SPARSE_PRODUCTS, Formula, Rows, aligned


class Spread(NamedTuple):
    """One thread's room for a vector of queries. Only their own features take any of it."""

    #: Per feature: where its vector lies in `values`. At 0 lie zeros, for the features that the
    #: queries lack.
    places: Array
    values: Array


def empty_spread(formula: Formula, rows: Rows) -> Spread:
    n_features = rows.values.shape[1] if formula.pairing == SPARSE_PRODUCTS else 0
    values = aligned((n_features + 3) * PADDING, rows.norms.dtype)
    return Spread(np.zeros(n_features, np.uint32), values)


@compiled_step
def pair_sparse(
    manhattan: bool,
    queries: Rows,
    ids: Array,
    rows: Rows,
    targets: Array,
    out: Array,
    offsets: Array,
    spread: Spread,
) -> None:
    """Write the products of up to a vector of queries with an even number of targets."""
    places, values, width = spread.places, spread.values, lanes(out)
    products = values[_spread_out(queries, ids, spread) :]
    indices, data = rows.indices, rows.data
    # Two targets at a time, since each one's sum must wait for its own last term.
    for column in range(0, len(targets), 2):
        i, i_end = (
            np.uintp(rows.indptr[targets[column]]),
            np.uintp(rows.indptr[targets[column] + 1]),
        )
        j, j_end = (
            np.uintp(rows.indptr[targets[column + 1]]),
            np.uintp(rows.indptr[targets[column + 1] + 1]),
        )
        first = second = full(out, 0)
        both = min(i_end - i, j_end - j)
        if manhattan:
            for k in range(i, i_end):
                first = first + minimum(load(values, places[indices[k]]), data[k])
            for k in range(j, j_end):
                second = second + minimum(load(values, places[indices[k]]), data[k])
            i_end, j_end, both = i, j, np.uintp(0)
        for k in range(both):
            first = fma(load(values, places[indices[i + k]]), data[i + k], first)
            second = fma(load(values, places[indices[j + k]]), data[j + k], second)
        for k in range(i + both, i_end):
            first = fma(load(values, places[indices[k]]), data[k], first)
        for k in range(j + both, j_end):
            second = fma(load(values, places[indices[k]]), data[k], second)
        store(products, 0, first)
        store(products, width, second)
        for lane in range(len(ids)):
            at = np.uintp(offsets[lane] + column)
            out[at], out[at + np.uintp(1)] = products[lane], products[np.uintp(width + lane)]
    for row in ids:
        for entry in range(queries.indptr[row], queries.indptr[row + 1]):
            places[queries.indices[entry]] = 0


@compiled_step
def sparse_distance(a: Rows, row: int, b: Rows, other: int) -> float:
    """Return the squared distance from the differences themselves, which cancel nothing."""
    i, j, total = a.indptr[row], b.indptr[other], 0.0
    while i < a.indptr[row + 1] or j < b.indptr[other + 1]:
        left = np.int64(a.indices[i]) if i < a.indptr[row + 1] else 2**40
        right = np.int64(b.indices[j]) if j < b.indptr[other + 1] else 2**40
        difference = (a.data[i] if left <= right else 0.0) - (b.data[j] if right <= left else 0.0)
        i, j, total = i + (left <= right), j + (right <= left), total + difference * difference
    return total


@compiled_step
def _spread_out(queries: Rows, ids: Array, spread: Spread) -> int:
    """Lay the queries out, one to a lane, and return how many of the values they take."""
    places, values = spread.places, spread.values
    store(values, 0, full(values, 0))
    used = lanes(values)
    for lane in range(len(ids)):
        for entry in range(queries.indptr[ids[lane]], queries.indptr[ids[lane] + 1]):
            feature = queries.indices[entry]
            if not places[feature]:
                store(values, used, full(values, 0))
                places[feature], used = used, used + lanes(values)
            values[places[feature] + lane] = queries.data[entry]
    return used
