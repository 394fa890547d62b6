"""Bringing a problem's whole gradient up to date after some coefficients have moved.

This costs most in a large problem, so it is done for one of the cache's blocks of samples at a
time, and any thread may claim a block. A sample's sum is the same whichever thread makes it.
"""

from dataclasses import dataclass

import numpy as np

from ecoc._native.atomics import atomic_add, atomic_read, atomic_write
from ecoc._native.compiling import compiled_indirect, compiled_step
from ecoc._native.simd import add_to, fma, full, lanes, load
from ecoc._native.structs import FunctionPointer, Struct, call
from ecoc._typing import Array
from ecoc.solver._cache import Cache, RowFetcher, fetch_rows, unpin
from ecoc.solver._evaluate import STREAMS, add_rows
from ecoc.solver._problem import Dual
from ecoc.solver._samples import Preprocessing
from ecoc.solver._working_set import WorkingSet

# The elements of `GradientUpdate.blocks_left`.
_UNCLAIMED, _UNFINISHED = range(2)


@dataclass(eq=False)
class GradientUpdate(Struct):
    """The negative gradient of `dual` is to gain ``decreases @ K[positions]``."""

    dual: Dual
    #: Per sample that moved: its position, its coefficient's fall, its row in the Gram matrix.
    positions: Array
    decreases: Array
    gram_offsets: Array
    #: Under a linear kernel, their weighted sum can stand for them: its dense and sparse features.
    dense_sum: Array
    sparse_sum: Array
    sum_moved: FunctionPointer | int
    add_products: FunctionPointer | int
    blocks_left: Array
    n_moved: int = 0
    #: Whether this update uses that sum, and no kernel rows.
    is_summed: bool = False
    #: Whether kernel rows are worth a place in the cache.
    keep: bool = False


def new_update(form: Preprocessing, cache: Cache, dual: Dual, capacity: int) -> GradientUpdate:
    is_linear = form.kernel.is_linear
    return GradientUpdate(
        dual,
        np.empty(capacity, np.int64),
        np.empty(capacity),
        np.empty(capacity, np.int64),
        np.zeros(form.samples.dense.shape[1] if is_linear else 0),
        np.zeros(len(form.origin) if is_linear and form.is_sparse else 0),
        FunctionPointer(_sum_moved, (cache,)) if is_linear else 0,
        FunctionPointer(_add_products, (cache, 0, 0)) if is_linear else 0,
        np.zeros(2, np.int64),
    )


@compiled_step
def post_update(update: GradientUpdate, cache: Cache, keep: bool) -> None:
    """Offer the update's blocks to `update_block`."""
    n_dense, n_sparse = len(update.dense_sum), len(update.sparse_sum)
    if n_sparse:  # One pass over the samples is far less work than a few rows, unless cached.
        update.is_summed = not len(cache.matrix)
    else:
        update.is_summed = 0 < n_dense < 2 * update.n_moved
    if update.is_summed:
        call(update.sum_moved, (update, cache))
    update.keep = keep
    atomic_write(update.blocks_left, _UNFINISHED, update.dual.n_blocks)
    atomic_write(update.blocks_left, _UNCLAIMED, update.dual.n_blocks)


@compiled_step
def is_finished(update: GradientUpdate) -> bool:
    return atomic_read(update.blocks_left, _UNFINISHED) == 0


@compiled_step
def update_block(update: GradientUpdate, cache: Cache, fetcher: RowFetcher) -> bool:
    """Claim one block of any thread's update, and do it. Return whether there was one."""
    if atomic_read(update.blocks_left, _UNCLAIMED) <= 0:
        return False
    n_unclaimed = atomic_add(update.blocks_left, _UNCLAIMED, -1)
    if n_unclaimed <= 0:
        return False
    block = update.dual.blocks[update.dual.n_blocks - n_unclaimed]
    start, stop = cache.block_starts[block], cache.block_starts[block + 1]
    if update.is_summed:
        call(update.add_products, (update, cache, start, stop))
        fetcher.work += 4 * cache.cost * (stop - start)
    else:
        totals, first = update.dual.neg_gradient[start:], 0
        while first < update.n_moved:
            positions = update.positions[first : update.n_moved]
            count = fetch_rows(cache, fetcher, positions, block, update.keep != 0)
            weights = update.decreases[first : first + count]
            for row in range(0, count, STREAMS):
                few = weights[row : row + STREAMS]
                add_rows(
                    cache.targets, cache.values, fetcher.offsets[row:], few, totals, stop - start
                )
            first += count
        unpin(cache, fetcher)
    atomic_add(update.blocks_left, _UNFINISHED, -1)
    return True


@compiled_step
def update_from_gram(update: GradientUpdate, working: WorkingSet, starts: Array) -> None:
    """Do the whole update at once, for a working set that is the whole problem."""
    dual, weights = update.dual, update.decreases[: update.n_moved]
    for row in range(0, len(weights), STREAMS):
        left, offsets, few = 0, update.gram_offsets[row:], weights[row : row + STREAMS]
        for index in range(dual.n_blocks):
            totals = dual.neg_gradient[starts[dual.blocks[index]] :]
            add_rows(
                working.targets,
                working.gram.flat[left:],
                offsets,
                few,
                totals,
                working.ends[index] - left,
            )
            left = working.ends[index]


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
