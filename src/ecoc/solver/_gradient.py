"""Bringing a problem's whole gradient up to date after some coefficients have moved.

This costs most in a large problem, so it is done for one of the cache's blocks of samples at a
time, and any thread may do a block. A sample's sum is the same whichever thread makes it.
"""

from dataclasses import dataclass

import numpy as np

from ecoc._native.compiling import compiled_indirect, compiled_step
from ecoc._native.simd import add_to, fma, full, lanes, load, places, zeros
from ecoc._native.structs import FunctionPointer, Struct, call
from ecoc._typing import Array
from ecoc.solver._cache import STREAMS, Cache, RowFetcher, fetch_rows, unpin
from ecoc.solver._gram import Gram
from ecoc.solver._problem import Dual
from ecoc.solver._samples import Preprocessing

# Where an update's values come from: the cache's rows, the Gram matrix of a working set that is
# the whole problem, or, under a linear kernel, the weighted sum of the samples that moved.
_CACHE, _GRAM, _SUM = range(3)
#: Vectors that are summed side by side.
_ADDED = 4


@dataclass(eq=False)
class GradientUpdate(Struct):
    """The negative gradient of `dual` is to gain ``decreases @ K[positions]``."""

    dual: Dual
    gram: Gram
    #: Per sample that moved: its position, its coefficient's fall, its row in the Gram matrix.
    positions: Array
    decreases: Array
    gram_offsets: Array
    #: The dense and the sparse features of their weighted sum.
    dense_sum: Array
    sparse_sum: Array
    sum_moved: FunctionPointer | int
    add_products: FunctionPointer | int
    n_moved: int = 0
    source: int = _CACHE
    #: Whether kernel rows are worth a place in the cache.
    keep: bool = False


def new_update(form: Preprocessing, cache: Cache, gram: Gram) -> GradientUpdate:
    is_linear, capacity = form.kernel.is_linear, len(gram.values)
    return GradientUpdate(
        gram.dual,
        gram,
        np.empty(capacity, np.int64),
        np.empty(capacity),
        np.empty(capacity, np.int64),
        np.zeros(form.samples.dense.shape[1] if is_linear else 0),
        np.zeros(len(form.origin) if is_linear and form.is_sparse else 0),
        FunctionPointer(_sum_moved, (cache,)) if is_linear else 0,
        FunctionPointer(_add_products, (cache, 0, 0)) if is_linear else 0,
    )


@compiled_step
def plan_update(update: GradientUpdate, cache: Cache, has_whole_gram: bool) -> int:
    """Get ready for `update_block`, and return the number of blocks."""
    n_dense, n_sparse = len(update.dense_sum), len(update.sparse_sum)
    # One pass over sparse samples is far less work than a few rows, unless those are cached.
    is_summed = len(cache.matrix) == 0 if n_sparse else 0 < n_dense < 2 * update.n_moved
    update.source = _GRAM if has_whole_gram else _SUM if is_summed else _CACHE
    if update.source == _SUM:
        call(update.sum_moved, (update, cache))
    # Most samples of a start never move again, so their rows are not kept.
    update.keep = update.gram.working.size > 0
    return update.dual.n_blocks


@compiled_step
def update_block(update: GradientUpdate, index: int, cache: Cache, fetcher: RowFetcher) -> None:
    """Update the gradient within one of the problem's blocks."""
    block, first = update.dual.blocks[index], 0
    start, stop = cache.block_starts[block], cache.block_starts[block + 1]
    if update.source == _SUM:
        call(update.add_products, (update, cache, start, stop))
        fetcher.work += 4 * cache.cost * (stop - start)
        return
    while first < update.n_moved:
        if update.source == _GRAM:
            values = update.gram.values.flat[update.gram.ends[index] - (stop - start) :]
            offsets = update.gram_offsets[: update.n_moved]
        else:
            positions = update.positions[first : update.n_moved]
            count = fetch_rows(cache, fetcher, positions, block, update.keep != 0)
            values, offsets = cache.values, fetcher.offsets[:count]
        _add_rows(values, offsets, update.decreases[first:], update.dual.neg_gradient[start:stop])
        first += len(offsets)
    unpin(cache, fetcher)


@compiled_step
def _add_rows(values: Array, offsets: Array, weights: Array, totals: Array) -> None:
    """Add the rows of kernel values at ``values[offsets[r]:]``, times `weights`, to `totals`.

    A few rows at a time are summed in the kernel's precision, so little rounding gathers.
    """
    width = lanes(values)
    for top in range(0, len(offsets), STREAMS):
        for column in range(0, len(totals), _ADDED * width):
            at = places(column, width, len(totals) - width, _ADDED)
            sums = zeros(values, at)
            for row in range(top, min(top + STREAMS, len(offsets))):
                sums = fma(load(values[offsets[row] :], at), weights[row], sums)
            add_to(totals, at, sums)


@compiled_indirect
def _sum_moved(update: GradientUpdate, cache: Cache) -> None:
    samples, ids = cache.targets.samples, cache.targets.ids
    dense_sum, sparse_sum = update.dense_sum, update.sparse_sum
    for feature in range(len(dense_sum)):
        dense_sum[feature] = 0
    for feature in range(len(sparse_sum)):
        sparse_sum[feature] = 0
    for moved in range(update.n_moved):
        sample, weight = ids[update.positions[moved]], update.decreases[moved]
        for feature in range(len(dense_sum)):
            dense_sum[feature] += weight * samples.dense[sample, feature]
        if len(sparse_sum):
            for entry in range(samples.indptr[sample], samples.indptr[sample + 1]):
                sparse_sum[samples.indices[entry]] += weight * samples.data[entry]


@compiled_indirect
def _add_products(update: GradientUpdate, cache: Cache, start: int, stop: int) -> None:
    """Add each sample's dot product with the sum of the samples that moved."""
    targets, samples, totals = cache.targets, cache.targets.samples, update.dual.neg_gradient
    width, n_features = lanes(targets.panels), len(update.dense_sum)
    for at in range(start, stop, width):
        products = full(targets.panels, 0)
        for feature in range(n_features):
            column = load(targets.panels, at * n_features + feature * width)
            products = fma(column, update.dense_sum[feature], products)
        add_to(totals, at, products)
    for position in range(start, stop if len(update.sparse_sum) else start):
        sample, product = targets.ids[position], 0.0
        for entry in range(samples.indptr[sample], samples.indptr[sample + 1]):
            product += update.sparse_sum[samples.indices[entry]] * samples.data[entry]
        totals[position] += product
