"""Kernel values between a list of query rows and a run of target rows."""

from typing import Any, NamedTuple

import numpy as np

from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._native.simd import (
    PADDING,
    add_absolute_difference,
    add_squared_difference,
    exp2,
    fma,
    full,
    lanes,
    load,
    maximum,
    sqrt,
    store,
    where_greater,
)
from ecoc._typing import Array
from ecoc.solver.frame import (
    AS_IS,
    DIFFERENCES,
    EXP_OF_DISTANCE,
    EXP_OF_PRODUCT,
    GIVEN,
    PRODUCTS,
    SPARSE_PRODUCTS,
    TANH,
    Formula,
    Rows,
    aligned,
)
from ecoc.solver.spread import Spread, pair_sparse, sparse_distance

#: Queries that meet one vector of targets at a time: their sums fill twelve AVX2 registers.
_ABREAST = 6
#: A stretch of dense targets with this many values stays in the cache for all the queries.
_STRETCH_VALUES = 2**15


class Targets(NamedTuple):
    """Rows in the order in which their kernel values are wanted."""

    ids: Array
    norms: Array
    #: For dense rows: a vector of targets per feature, then the same for the next targets.
    panels: Array


def empty_targets(formula: Formula, rows: Rows, capacity: int) -> Targets:
    dtype = rows.norms.dtype
    n_features = rows.values.shape[1] if formula.pairing in (DIFFERENCES, PRODUCTS) else 0
    panels = aligned(capacity * n_features, dtype)
    return Targets(np.full(capacity, -1, np.int32), aligned(capacity, dtype), panels)


@compiled_step
def padded(count: int) -> int:
    return (count + PADDING - 1) // PADDING * PADDING


@compiled_step
def place(rows: Rows, row: int, targets: Targets, target: int) -> None:
    """Make a row the target with this number."""
    targets.ids[target], targets.norms[target] = row, rows.norms[row]
    if len(targets.panels):
        width, n_features = lanes(rows.norms), rows.values.shape[1]
        lane = target % width
        panel = targets.panels[(target - lane) * n_features + lane :]
        for feature in range(n_features):
            panel[feature * width] = rows.values[row, feature]


@compiled_loop
def place_all(rows: Rows, ids: Array, targets: Targets) -> None:
    for target in range(len(ids)):
        place(rows, np.intp(ids[target]), targets, target)


@compiled_step
def kernel_tile(
    formula: Formula,
    queries: Rows,
    ids: Array,
    target_rows: Rows,
    targets: Targets,
    start: int,
    stop: int,
    out: Array,
    offsets: Array,
    spread: Spread,
) -> None:
    """Write k(query ids[i], targets start to stop) at ``out[offsets[i]:]``, for every i."""
    batch, stretch = lanes(out), stop - start + 1
    if len(targets.panels):
        batch, stretch = _ABREAST, padded(_STRETCH_VALUES // queries.values.shape[1] + 1)
    for left in range(start, stop, stretch):
        right, shift = min(left + stretch, stop), left - start
        for first in range(0, len(ids), batch):
            some, places = ids[first : first + batch], offsets[first : first + batch]
            if formula.pairing == SPARSE_PRODUCTS:
                pair_sparse(
                    formula.manhattan,
                    queries,
                    some,
                    target_rows,
                    targets.ids[left:right],
                    out,
                    places,
                    spread,
                )
            elif formula.pairing == GIVEN:
                _look_up(queries.values, some, targets.ids[left:right], out, places)
            else:
                differences, panels = formula.pairing == DIFFERENCES, targets.panels
                _pair_dense(
                    differences,
                    formula.manhattan,
                    queries.values,
                    some,
                    panels,
                    left,
                    right,
                    out[shift:],
                    places,
                )
            if formula.finish != AS_IS:
                for i in range(len(some)):
                    norm, norms = queries.norms[some[i]], targets.norms[left:right]
                    if formula.root and formula.pairing == SPARSE_PRODUCTS:
                        for column in range(right - left):
                            both = norm + norms[column]
                            value = both - 2 * out[places[i] + column]
                            if value < both / 64:
                                target = targets.ids[left + column]
                                value = sparse_distance(queries, some[i], target_rows, target)
                            out[places[i] + column] = value
                    _finish(formula, norm, norms, out, places[i] + shift)


@compiled_step
def _pair_dense(
    differences: bool,
    manhattan: bool,
    values: Array,
    ids: Array,
    panels: Array,
    start: int,
    stop: int,
    out: Array,
    offsets: Array,
) -> None:
    """Pair up to six queries with the targets. The last stands in for any that are lacking."""
    width, n_features, last = lanes(out), values.shape[1], len(ids) - 1
    j, k, m, n, p = min(1, last), min(2, last), min(3, last), min(4, last), min(5, last)
    xi, xj, xk = values[ids[0]], values[ids[j]], values[ids[k]]
    xm, xn, xp = values[ids[m]], values[ids[n]], values[ids[p]]
    i, j, k, m, n, p = offsets[0], offsets[j], offsets[k], offsets[m], offsets[n], offsets[p]
    for column in range(0, stop - start, width):
        panel = (start + column) * n_features
        si = sj = sk = sm = sn = sp = full(out, 0)
        if manhattan:
            for f in range(n_features):
                y = load(panels, panel + f * width)
                si = add_absolute_difference(y, xi[f], si)
                sj = add_absolute_difference(y, xj[f], sj)
                sk = add_absolute_difference(y, xk[f], sk)
                sm = add_absolute_difference(y, xm[f], sm)
                sn = add_absolute_difference(y, xn[f], sn)
                sp = add_absolute_difference(y, xp[f], sp)
        elif differences:
            for f in range(n_features):
                y = load(panels, panel + f * width)
                si = add_squared_difference(y, xi[f], si)
                sj = add_squared_difference(y, xj[f], sj)
                sk = add_squared_difference(y, xk[f], sk)
                sm = add_squared_difference(y, xm[f], sm)
                sn = add_squared_difference(y, xn[f], sn)
                sp = add_squared_difference(y, xp[f], sp)
        else:
            for f in range(n_features):
                y = load(panels, panel + f * width)
                si, sj, sk = fma(y, xi[f], si), fma(y, xj[f], sj), fma(y, xk[f], sk)
                sm, sn, sp = fma(y, xm[f], sm), fma(y, xn[f], sn), fma(y, xp[f], sp)
        store(out, i + column, si)
        store(out, j + column, sj)
        store(out, k + column, sk)
        store(out, m + column, sm)
        store(out, n + column, sn)
        store(out, p + column, sp)


@compiled_step
def _look_up(gram: Array, ids: Array, targets: Array, out: Array, offsets: Array) -> None:
    for i in range(len(ids)):
        given, values = gram[ids[i]], out[offsets[i] :]
        for column in range(len(targets)):
            values[column] = given[np.uint32(targets[column])]


@compiled_step
def _finish(formula: Formula, norm: Any, norms: Array, out: Array, offset: int) -> None:
    for column in range(0, len(norms), lanes(out)):
        value = load(out, offset + column)
        if formula.root:
            value = exp2(sqrt(value) * -1)
        elif formula.finish == TANH:
            value = value + formula.coef0
            small = exp2(maximum(value, value * -1) * (-2 / np.log(2.0)))
            value = where_greater(value, 0, 1, -1) * fma(small, -1, 1) / (small + 1)
        elif formula.finish == EXP_OF_DISTANCE:
            value = exp2(value * -1)
        elif formula.finish == EXP_OF_PRODUCT:
            # Rounding may leave a distance below zero. Overflow leaves NaN, which exp2 floors.
            value = exp2(maximum(0, fma(value, -2, load(norms, column) + norm)) * -1)
        else:
            base, value = value + formula.coef0, full(out, 1)
            for _ in range(formula.degree):
                value = value * base
        store(out, offset + column, value)
