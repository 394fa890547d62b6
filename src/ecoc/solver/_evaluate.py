"""Blocks of a kernel matrix, whose rows are the query samples and columns the target samples.

A vector here is a SIMD vector, with a target in each lane.

The targets are packed first. Their dense features go into panels, as in a matrix product (Goto and
van de Geijn, ACM TOMS 34, 2008), and their sparse ones into an inverted index. A value has the same
digits whichever block it falls in, and whichever of its two samples is the query.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from ecoc._native import simd
from ecoc._native.arrays import PADDING, aligned, padded_length
from ecoc._native.compiling import compiled_indirect, compiled_inline, compiled_loop, compiled_step
from ecoc._native.simd import add_byte_products as add_bytes
from ecoc._native.simd import add_l1, add_l2, fma, full, lanes, load, places, store, zeros
from ecoc._native.simd import integer_distance as distance
from ecoc._native.spans import row_stride
from ecoc._native.structs import FunctionPointer, Struct, call
from ecoc._typing import Array
from ecoc.solver._kernels import Measure, Transform
from ecoc.solver._samples import KernelParameters, Preprocessing, Samples

_DOT_PRODUCT, _EUCLIDEAN, _MANHATTAN = map(
    int, (Measure.DOT_PRODUCT, Measure.EUCLIDEAN_DISTANCE, Measure.MANHATTAN_DISTANCE)
)
_IDENTITY, _EXP, _POWER = map(int, (Transform.IDENTITY, Transform.EXP, Transform.POWER))

#: So many queries meet so many vectors of targets at a time, with all their sums in registers.
_ABREAST, _MEASURED = 6, 2 if simd.REGISTERS >= 16 else 1
#: Vectors that are transformed at a time.
_TRANSFORMED = 4 if simd.REGISTERS >= 16 else 2
#: Panels of this many values stay in the CPU's cache for all the queries.
_CACHED_VALUES, _FEW_FEATURES = 2**15, 64
#: So many measures are still in the fastest cache when they are transformed.
_FRESH_VALUES = 2**11
#: A squared distance under this share of the two squared norms has lost too much for a root.
_CANCELLED = 1 / 64
_TWO_LOG2_E = 2 / log(2)


@dataclass(eq=False)
class Targets(Struct):
    """Some of `samples`, in the order in which their kernel values are wanted."""

    kernel: KernelParameters
    samples: Samples
    #: Per target: the sample for the next `pack`, the one last packed there, and that one's norm.
    ids: Array
    packed_ids: Array
    norms: Array
    #: A vector of targets for each dense feature, then the same for the next targets.
    panels: Array
    #: Per sparse feature: where its postings start and end. A posting is a target and its value.
    postings: Array
    posting_targets: Array
    posting_values: Array
    pack: FunctionPointer
    evaluate: FunctionPointer
    #: How many targets the inverted index holds.
    n_indexed: int = 0


def empty_targets(
    form: Preprocessing, samples: Samples, ids: Array | slice, capacity: int
) -> Targets:
    """Make room for any `capacity` of the samples `ids`, and for repeats that pad them."""
    pack, evaluate = _pack_dense, _evaluate_dense
    n_dense, n_sparse, n_postings = samples.dense.shape[1], 0, 0
    if form.is_precomputed:
        evaluate, n_dense = _look_up, 0
    elif form.is_sparse:
        pack, evaluate, n_sparse = _pack_sparse, _evaluate_sparse, len(form.origin)
        lengths = np.sort(np.diff(samples.indptr)[ids])
        n_postings = lengths[-capacity:].sum() + PADDING * lengths.max(initial=0)
    norms, (ids, packed_ids) = np.empty(capacity, form.dtype), np.full((2, capacity), -1)
    return Targets(
        form.parameters,
        samples,
        ids,
        packed_ids,
        norms,
        aligned(capacity * n_dense, form.dtype),
        np.zeros((n_sparse, 2), np.int64),
        np.empty(n_postings, np.uint32),
        np.empty(n_postings, form.dtype),
        FunctionPointer(pack, (0,)),
        FunctionPointer(evaluate, (samples, ids, 0, 0, norms, ids)),
    )


def packed_targets(form: Preprocessing, ids: Array) -> Targets:
    """Pack these of the form's own samples. The last is repeated to fill a vector."""
    targets = empty_targets(form, form.samples, ids, padded_length(len(ids)))
    targets.ids[: len(ids)], targets.ids[len(ids) :] = ids, ids[-1]
    _pack_all(targets)
    return targets


@compiled_loop
def _pack_all(targets: Targets) -> None:
    call(targets.pack, (targets, len(targets.ids)))


@compiled_step
def pack(targets: Targets, count: int) -> None:
    """Pack the first `count` of ``targets.ids``, a multiple of PADDING."""
    call(targets.pack, (targets, count))


@compiled_step
def kernel_block(
    targets: Targets,
    queries: Samples,
    ids: Array,
    start: int,
    stop: int,
    out: Array,
    offsets: Array,
) -> None:
    """Write k(queries[ids[i]], targets start to stop) at ``out[offsets[i]:]``, for every i."""
    call(targets.evaluate, (targets, queries, ids, start, stop, out, offsets))


@compiled_step
def padded(count: int) -> int:
    return (count + PADDING - 1) & -PADDING


@compiled_indirect
def _look_up(
    targets: Targets,
    queries: Samples,
    ids: Array,
    start: int,
    stop: int,
    out: Array,
    offsets: Array,
) -> None:
    for i in range(len(ids)):
        given, values = queries.dense[ids[i]], out[offsets[i] :]
        for column in range(stop - start):
            values[column] = given[targets.ids[start + column]]


@compiled_indirect
def _pack_dense(targets: Targets, count: int) -> None:
    samples, width = targets.samples, lanes(targets.panels)
    n_features = row_stride(samples.dense) if len(targets.panels) else 0
    for target in range(count):
        sample, lane = targets.ids[target], target & (width - 1)
        if targets.packed_ids[target] != sample:
            targets.packed_ids[target], targets.norms[target] = sample, samples.norms[sample]
            first, features = (target - lane) * n_features + lane, samples.dense[sample]
            for feature in range(n_features):
                targets.panels[first + feature * width] = features[feature]


@compiled_indirect
def _evaluate_dense(
    targets: Targets,
    queries: Samples,
    ids: Array,
    start: int,
    stop: int,
    out: Array,
    offsets: Array,
) -> None:
    n_features = row_stride(queries.dense) if len(targets.panels) else 0
    step = (_CACHED_VALUES // (n_features + _FEW_FEATURES) | 4 * PADDING - 1) + 1
    height = _ABREAST * (1 + _FRESH_VALUES // _ABREAST // min(step, stop - start + 1))
    for left in range(start, stop, step):
        right, values = min(left + step, stop), out[left - start :]
        for top in range(0, len(ids), height):
            bottom = min(top + height, len(ids))
            for first in range(top, bottom, _ABREAST):
                some = ids[first : first + _ABREAST]
                _measure_dense(targets, queries, some, left, right, values, offsets[first:])
            norms = targets.norms[left:right]
            _transform(targets.kernel, queries, ids[top:bottom], norms, values, offsets[top:])


@compiled_inline
def _measure_dense(
    targets: Targets,
    queries: Samples,
    ids: Array,
    start: int,
    stop: int,
    out: Array,
    offsets: Array,
) -> None:
    """Measure up to six queries against the targets. With fewer, the last is repeated."""
    kernel, dense, width, last = targets.kernel, queries.dense, lanes(out), len(ids) - 1
    n_features = row_stride(dense) if len(targets.panels) else 0
    panels = targets.panels[start * n_features :]
    j, k, m, n, p = min(1, last), min(2, last), min(3, last), min(4, last), min(5, last)
    xi, xj, xk = dense[ids[0]], dense[ids[j]], dense[ids[k]]
    xm, xn, xp = dense[ids[m]], dense[ids[n]], dense[ids[p]]
    oi, oj, ok = out[offsets[0] :], out[offsets[j] :], out[offsets[k] :]
    om, on, op = out[offsets[m] :], out[offsets[n] :], out[offsets[p] :]
    measure, final = _DOT_PRODUCT if kernel.uses_norms else kernel.measure, stop - start - width
    for first in range(0, stop - start, _MEASURED * width):
        at = places(first, width, final, _MEASURED)
        panel = places(first * n_features, width * n_features, final * n_features, _MEASURED)
        si = sj = sk = sm = sn = sp = zeros(out, at)
        if len(queries.indptr):  # The sparse part's measure is there already.
            si, sj, sk = load(oi, at), load(oj, at), load(ok, at)
            sm, sn, sp = load(om, at), load(on, at), load(op, at)
        if kernel.squared_step:  # The rows are as `Lattice.encode` leaves them.
            for f in range(n_features - 2):
                y = load(panels[f * width :], panel)
                si, sj = add_bytes(y, xi[f], si), add_bytes(y, xj[f], sj)
                sk, sm = add_bytes(y, xk[f], sk), add_bytes(y, xm[f], sm)
                sn, sp = add_bytes(y, xn[f], sn), add_bytes(y, xp[f], sp)
            y, f, unit = (
                load(panels[(n_features - 1) * width :], panel),
                n_features - 2,
                kernel.squared_step,
            )
            si, sj = distance(y, xi[f], si) * unit, distance(y, xj[f], sj) * unit
            sk, sm = distance(y, xk[f], sk) * unit, distance(y, xm[f], sm) * unit
            sn, sp = distance(y, xn[f], sn) * unit, distance(y, xp[f], sp) * unit
        elif measure == _DOT_PRODUCT:
            for f in range(n_features):
                y = load(panels[f * width :], panel)
                si, sj, sk = fma(y, xi[f], si), fma(y, xj[f], sj), fma(y, xk[f], sk)
                sm, sn, sp = fma(y, xm[f], sm), fma(y, xn[f], sn), fma(y, xp[f], sp)
        elif measure == _MANHATTAN:
            for f in range(n_features):
                y = load(panels[f * width :], panel)
                si, sj, sk = add_l1(y, xi[f], si), add_l1(y, xj[f], sj), add_l1(y, xk[f], sk)
                sm, sn, sp = add_l1(y, xm[f], sm), add_l1(y, xn[f], sn), add_l1(y, xp[f], sp)
        else:
            for f in range(n_features):
                y = load(panels[f * width :], panel)
                si, sj, sk = add_l2(y, xi[f], si), add_l2(y, xj[f], sj), add_l2(y, xk[f], sk)
                sm, sn, sp = add_l2(y, xm[f], sm), add_l2(y, xn[f], sn), add_l2(y, xp[f], sp)
        store(oi, at, si)
        store(oj, at, sj)
        store(ok, at, sk)
        store(om, at, sm)
        store(on, at, sn)
        store(op, at, sp)


@compiled_inline
def _transform(
    kernel: KernelParameters, queries: Samples, ids: Array, norms: Array, out: Array, offsets: Array
) -> None:
    """Turn measures into kernel values. The features have absorbed gamma."""
    width, coef0 = lanes(out), kernel.coef0
    if kernel.transform == _EXP:
        uses_norms, is_squared = kernel.uses_norms, kernel.measure == _EUCLIDEAN
        for first in range(0, len(norms), _TRANSFORMED * width):
            some = places(first, width, len(norms) - width, _TRANSFORMED)
            for i in range(len(ids)):
                row = out[offsets[i] :]
                m = load(row, some)
                if uses_norms:
                    # Rounding may leave a distance below zero. Overflow leaves NaN, which stays.
                    m = simd.maximum(0, fma(m, -2, load(norms, some) + queries.norms[ids[i]]))
                store(row, some, simd.half_to_the(simd.sqrt(m) if is_squared else m))
    elif kernel.transform != _IDENTITY:
        for i in range(len(ids)):
            for at in range(offsets[i], offsets[i] + len(norms), width):
                base, value = load(out, at) + coef0, full(out, 1)
                if kernel.transform == _POWER:
                    for _ in range(kernel.degree):
                        value = value * base
                else:
                    sign = simd.where_greater(base, 0, 1, -1)
                    small = simd.half_to_the(base * sign * _TWO_LOG2_E)
                    # Adding 0 * base keeps an overflow visible, as NaN.
                    value = fma(base, 0, sign * fma(small, -1, 1) / (small + 1))
                store(out, at, value)


@compiled_indirect
def _pack_sparse(targets: Targets, count: int) -> None:
    """Rebuild the inverted index, in time that does not grow with the number of features."""
    indices, indptr, postings = targets.samples.indices, targets.samples.indptr, targets.postings
    for target in range(targets.n_indexed):
        sample = targets.packed_ids[target]
        for entry in range(indptr[sample], indptr[sample + 1]):
            postings[indices[entry], 0] = postings[indices[entry], 1] = 0
    _pack_dense(targets, count)
    targets.n_indexed, used = count, 0
    for target in range(count):  # A feature's end first counts its postings, downwards.
        for entry in range(indptr[targets.ids[target]], indptr[targets.ids[target] + 1]):
            postings[indices[entry], 1] -= 1
    for target in range(count):
        for entry in range(indptr[targets.ids[target]], indptr[targets.ids[target] + 1]):
            feature = indices[entry]
            end = postings[feature, 1]
            if end < 0:
                postings[feature, 0], end, used = used, used, used - end
            targets.posting_targets[end] = target
            targets.posting_values[end] = targets.samples.data[entry]
            postings[feature, 1] = end + 1


@compiled_indirect
def _evaluate_sparse(
    targets: Targets,
    queries: Samples,
    ids: Array,
    start: int,
    stop: int,
    out: Array,
    offsets: Array,
) -> None:
    for i in range(len(ids)):
        values = out[offsets[i] : offsets[i] + stop - start]
        _sum_overlaps(targets, queries, ids[i], start, stop, values)
        if targets.kernel.measure == _DOT_PRODUCT:
            continue
        norm, norms = queries.norms[ids[i]], targets.norms[start:]
        for at in range(0, len(values), lanes(out)):
            store(values, at, simd.maximum(0, fma(load(values, at), -2, load(norms, at) + norm)))
        if targets.kernel.measure == _EUCLIDEAN:
            for at in range(len(values)):
                if values[at] < _CANCELLED * (norm + norms[at]):
                    target = targets.ids[start + at]
                    values[at] = _squared_distance(queries, ids[i], targets.samples, target)
    _evaluate_dense(targets, queries, ids, start, stop, out, offsets)


@compiled_step
def _sum_overlaps(
    targets: Targets, queries: Samples, query: int, start: int, stop: int, out: Array
) -> None:
    """Sum over the sparse features that both samples have, so that m = |x| + |y| - 2 * sum.

    For squared norms that is their dot product. For L1 norms a term is the lesser size where the
    signs agree.
    """
    owners, values, is_manhattan = (
        targets.posting_targets,
        targets.posting_values,
        targets.kernel.measure == _MANHATTAN,
    )
    for at in range(0, len(out), lanes(out)):
        store(out, at, full(out, 0))
    for entry in range(queries.indptr[query], queries.indptr[query + 1]):
        feature, x = queries.indices[entry], queries.data[entry]
        first, end = targets.postings[feature, 0], targets.postings[feature, 1]
        if start > 0:
            first = _bisect(owners, first, end, start)
        low, high = min(x, x - x), max(x, x - x)
        for posting in range(first, end):
            target, y = owners[posting], values[posting]
            if target >= stop:
                break
            out[target - start] += abs(min(max(y, low), high)) if is_manhattan else x * y


@compiled_step
def _bisect(values: Array, first: int, end: int, least: int) -> int:
    """Return the first place from `first` to `end` whose value is `least` or more."""
    while first < end:
        middle = (first + end) >> 1
        is_less = values[middle] < least
        first, end = middle + 1 if is_less else first, end if is_less else middle
    return first


@compiled_step
def _squared_distance(a: Samples, one: int, b: Samples, other: int) -> float:
    """Sum the squared differences of two samples' sparse parts, in which nothing cancels."""
    i, j, total = a.indptr[one], b.indptr[other], 0.0
    while i < a.indptr[one + 1] or j < b.indptr[other + 1]:
        in_a = i < a.indptr[one + 1] and (j == b.indptr[other + 1] or a.indices[i] <= b.indices[j])
        in_b = j < b.indptr[other + 1] and (not in_a or a.indices[i] == b.indices[j])
        difference = (a.data[i] if in_a else 0.0) - (b.data[j] if in_b else 0.0)
        i, j, total = i + in_a, j + in_b, total + difference * difference
    return total
