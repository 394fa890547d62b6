"""The kernel cache: one bounded store of kernel rows for all problems and threads, without locks.

Samples are laid out class by class, in blocks. A column of a code then covers whole blocks, and an
entry, which is one sample's kernel row within one block, serves every column that has both.

Entries are laid in a ring, so the oldest go first. An entry's stamp is the number of values laid
before it. A thread pins the ring's head while it uses entries, and trusts only those at least a
`margin` clear of being overwritten. No thread writes more than that margin past any pin: it uses
its own scratch space instead. So nobody waits, and nothing in use is overwritten.

Where most of the kernel matrix will be needed, the cache holds that instead, computed at once.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ecoc._memory import buffer
from ecoc._native.arrays import PADDING
from ecoc._native.atomics import atomic_add, atomic_read, atomic_write
from ecoc._native.compiling import compiled_step
from ecoc._native.spans import row_stride
from ecoc._native.structs import Struct
from ecoc._typing import Array
from ecoc.solver._evaluate import Targets, kernel_block, packed_targets
from ecoc.solver._matrix import COSTLY, fill_gram
from ecoc.solver._samples import Preprocessing

MISSING = -1
#: Rows to add at a time from main memory, where the CPU follows only so many streams.
STREAMS = 12
_UNPINNED = 2**62
#: A directory word is a stamp (in units of PADDING, plus one) over this many bits of the key.
_TAG_BITS = 20


class SampleOrder(NamedTuple):
    """The order of the samples. A place in it is a position, and blocks fill SIMD vectors."""

    #: Block b has the positions ``starts[b]`` to ``starts[b + 1]``.
    starts: Array
    #: Per position: its sample, and whether it only pads a block (and repeats a sample).
    samples: Array
    is_padding: Array
    #: Per sample: its position.
    positions: Array


def lay_out(classes: Array, shortest: int, longest: int) -> SampleOrder:
    """Give each class blocks of its own, but let classes of under `shortest` samples share."""
    sizes: list[int] = []
    for count in np.bincount(classes).tolist():
        if sizes and count < shortest and sizes[-1] < shortest:
            sizes[-1] += count
        elif count:
            sizes.append(count)
    starts = [0]
    paddings: list[int] = []
    for size in sizes:
        first, n_vectors, n_blocks = starts[-1], -(-size // PADDING), -(-size // longest)
        starts += (first + n_vectors * (k + 1) // n_blocks * PADDING for k in range(n_blocks))
        paddings += range(first + size, starts[-1])
    is_padding = np.zeros(starts[-1], dtype=bool)
    is_padding[paddings] = True
    order = classes.astype(np.min_scalar_type(classes.max())).argsort(kind="stable")
    positions = np.empty(len(classes), np.int64)
    positions[order] = (~is_padding).nonzero()[0]
    return SampleOrder(np.array(starts), order[(~is_padding).cumsum() - 1], is_padding, positions)


@dataclass(eq=False)
class Cache(Struct):
    #: All samples, by position.
    targets: Targets
    block_starts: Array
    #: What computing a value costs, in vectorised multiplications, and whether that is much.
    cost: int
    is_costly: bool
    #: First `scratch_size` values for each thread, and from `ring_start` on the ring's `capacity`.
    values: Array
    ring_start: int
    capacity: int
    scratch_size: int
    margin: int
    #: From an entry's key, which is its position and block, to its stamp. Keys may share a word.
    directory: Array
    #: The stamp of the next entry, and per thread the one that it has pinned.
    head: Array
    pins: Array
    #: The whole kernel matrix, in place of the ring; or no rows.
    matrix: Array


def new_cache(
    form: Preprocessing, order: SampleOrder, n_bytes: int, scratch_size: int, n_threads: int
) -> Cache:
    """Reserve at most `n_bytes` beside the scratch space. Pages are touched only on use."""
    n_positions, n_blocks = len(order.samples), len(order.starts) - 1
    n_keys, n_values = n_positions * n_blocks, n_positions * (n_positions + n_blocks * PADDING)
    n_words = min(n_keys, max(n_bytes // 256 | 1, (n_keys >> _TAG_BITS) + 1))
    affordable = max(0, n_bytes - 8 * n_words) // form.dtype.itemsize // PADDING * PADDING
    capacity = min(affordable, 2 * n_values)
    ring_start = n_threads * scratch_size
    values = buffer(ring_start + capacity, form.dtype)
    return Cache(
        packed_targets(form, order.samples),
        order.starts,
        int(form.cost),
        form.cost >= COSTLY or form.is_sparse,
        values,
        ring_start,
        capacity,
        scratch_size,
        capacity // 8 if capacity == affordable else capacity // 2,
        np.zeros(n_words, np.int64),
        np.zeros(1, np.int64),
        np.full(n_threads, _UNPINNED),
        values[:0].reshape(0, 0),
    )


def with_matrix(cache: Cache, form: Preprocessing, n_threads: int) -> Cache:
    """Return the cache given over to the whole kernel matrix, if that fits."""
    n_positions = len(cache.targets.ids)
    size = n_positions * (n_positions | PADDING)
    if size > cache.capacity:
        return cache
    matrix = cache.values[cache.ring_start :][:size].reshape(n_positions, -1)
    cache.directory[:] = 0  # Its entries are about to be overwritten.
    fill_gram(form, cache.targets, matrix, n_threads)
    return replace(cache, matrix=matrix)


@dataclass(eq=False)
class RowFetcher(Struct):
    """One thread's room for fetching kernel rows."""

    thread: int
    #: Per fetched row: where it lies in the cache's values.
    offsets: Array
    #: Per row that has to be computed: its sample, where it goes, its key and its stamp.
    ids: Array
    destinations: Array
    keys: Array
    stamps: Array
    #: The oldest stamp that may be trusted while the cache is pinned.
    oldest: int = 0
    #: Multiplications done, or their equal, since the thread last came back to Python.
    work: int = 0


@compiled_step
def pin(cache: Cache, fetcher: RowFetcher) -> None:
    """Start using entries. Those found or fetched stay valid until the next `pin` or `unpin`."""
    atomic_write(cache.pins, fetcher.thread, atomic_read(cache.head, 0))
    fetcher.oldest = max(0, atomic_read(cache.head, 0) - cache.capacity + cache.margin)


@compiled_step
def unpin(cache: Cache, fetcher: RowFetcher) -> None:
    atomic_write(cache.pins, fetcher.thread, _UNPINNED)


@compiled_step
def find_row(cache: Cache, fetcher: RowFetcher, position: int, block: int) -> int:
    """Return where a sample's kernel row within a block lies in the cache's values, or MISSING."""
    if len(cache.matrix):
        return cache.ring_start + position * row_stride(cache.matrix) + cache.block_starts[block]
    key, n_words = _key(cache, position, block), len(cache.directory)
    tag = 0 if key < n_words else key // n_words
    word = atomic_read(cache.directory, key - tag * n_words)
    stamp = ((word >> _TAG_BITS) - 1) * PADDING
    if stamp < fetcher.oldest or word & ((1 << _TAG_BITS) - 1) != tag:
        return MISSING
    return _offset_of(cache, stamp)


@compiled_step
def _key(cache: Cache, position: int, block: int) -> int:
    """A sample's keys are neighbours, since its rows in several blocks are wanted together."""
    return position * (len(cache.block_starts) - 1) + block


@compiled_step
def _offset_of(cache: Cache, stamp: int) -> int:
    return cache.ring_start + (stamp if stamp < cache.capacity else stamp % cache.capacity)


@compiled_step
def _reserve(cache: Cache, length: int) -> int:
    """Return the stamp of `length` unbroken values to write to, or MISSING."""
    if not _is_clear_of_pins(cache, atomic_read(cache.head, 0) + length):
        return MISSING
    stamp = atomic_add(cache.head, 0, length)
    wraps = stamp % cache.capacity + length > cache.capacity
    return stamp if _is_clear_of_pins(cache, stamp + length) and not wraps else MISSING


@compiled_step
def _is_clear_of_pins(cache: Cache, end: int) -> bool:
    earliest = _UNPINNED
    for thread in range(len(cache.pins)):
        earliest = min(earliest, atomic_read(cache.pins, thread))
    return end <= earliest + cache.margin


@compiled_step
def fetch_rows(cache: Cache, fetcher: RowFetcher, positions: Array, block: int, keep: bool) -> int:
    """Pin the cache, and set ``fetcher.offsets`` for the first of these samples' rows in a block.

    Rows that have to be computed stay in the cache if `keep` and there is room. Returns how many
    were fetched: all, or else a multiple of STREAMS, so that no sum depends on what was cached.
    """
    pin(cache, fetcher)
    targets, start, stop = cache.targets, cache.block_starts[block], cache.block_starts[block + 1]
    # Rows that lie an odd number of SIMD vectors apart do not compete for the CPU's cache sets.
    stride, count, n_missing = (stop - start) | PADDING, 0, 0
    scratch = fetcher.thread * cache.scratch_size
    for row in range(min(len(positions), len(fetcher.offsets) // STREAMS * STREAMS)):
        if (n_missing + STREAMS) * stride > cache.scratch_size and row % STREAMS == 0:
            break
        offset, count = find_row(cache, fetcher, positions[row], block), count + 1
        if offset == MISSING:
            stamp = _reserve(cache, stride) if keep else MISSING
            offset = scratch + n_missing * stride if stamp == MISSING else _offset_of(cache, stamp)
            fetcher.ids[n_missing] = targets.ids[positions[row]]
            fetcher.destinations[n_missing], fetcher.stamps[n_missing] = offset, stamp
            fetcher.keys[n_missing] = _key(cache, positions[row], block)
            n_missing += 1
        fetcher.offsets[row] = offset
    ids = fetcher.ids[:n_missing]
    kernel_block(targets, targets.samples, ids, start, stop, cache.values, fetcher.destinations)
    for row in range(n_missing):  # Only now may other threads find the new entries.
        if fetcher.stamps[row] != MISSING:
            tag = fetcher.keys[row] // len(cache.directory)
            word = (fetcher.stamps[row] // PADDING + 1) << _TAG_BITS | tag
            atomic_write(cache.directory, fetcher.keys[row] - tag * len(cache.directory), word)
    fetcher.work += stride * (8 * count + cache.cost * n_missing)
    return count
