"""One bounded store of kernel values for all threads, without locks.

An entry is one row's values against one block of targets. Entries are laid in a ring, so the
oldest go first. A position counts the values ever laid, and so tells an entry's age.

A thread pins the ring's head while it works with entries, and trusts only those at least a
`margin` clear of being overwritten. No thread writes more than that margin past any pin: it
uses its own scratch space instead. So nobody waits, and nothing in use is overwritten.
"""

from typing import Any, NamedTuple

import numpy as np

from ecoc._native.atomics import atomic_add, atomic_read, atomic_write
from ecoc._native.compiling import compiled_step
from ecoc._native.simd import PADDING
from ecoc._typing import Array
from ecoc.solver.frame import aligned

MISSING = -1
_UNPINNED = 2**62
#: A directory word is a position (in units of PADDING, plus one) over this many bits of the key.
_TAG_BITS = 20


class Cache(NamedTuple):
    #: The ring's `capacity` values, then each thread's scratch space.
    values: Array
    capacity: int
    margin: int
    directory: Array
    head: Array
    pins: Array


def new_cache(
    n_bytes: int, n_keys: int, n_values: int, scratch: int, n_threads: int, dtype: Any
) -> Cache:
    """Reserve at most `n_bytes` for `n_values` in `n_keys` entries; pages are touched on use."""
    n_slots = min(n_keys, max(n_bytes // 256 | 1, (n_keys >> _TAG_BITS) + 1))
    affordable = max(0, n_bytes - 8 * n_slots) // np.dtype(dtype).itemsize
    capacity = min(affordable, 2 * n_values) // PADDING * PADDING
    return Cache(
        aligned(capacity + n_threads * scratch, dtype),
        capacity,
        capacity // 8 if capacity == affordable // PADDING * PADDING else capacity // 2,
        np.zeros(n_slots, np.int64),
        np.zeros(1, np.int64),
        np.full(n_threads, _UNPINNED, np.int64),
    )


@compiled_step
def pin(cache: Cache, thread: int) -> int:
    """Start using entries, and return the oldest position that may be trusted until `unpin`."""
    atomic_write(cache.pins, thread, atomic_read(cache.head, 0))
    return max(0, atomic_read(cache.head, 0) - cache.capacity + cache.margin)


@compiled_step
def unpin(cache: Cache, thread: int) -> None:
    atomic_write(cache.pins, thread, _UNPINNED)


@compiled_step
def find(cache: Cache, key: int, oldest: int) -> int:
    """Return the entry's offset in `values`, or MISSING."""
    tag, slot = (0, key) if key < len(cache.directory) else divmod(key, len(cache.directory))
    word = atomic_read(cache.directory, slot)
    position = ((word >> _TAG_BITS) - 1) * PADDING
    if position < oldest or word & ((1 << _TAG_BITS) - 1) != tag:
        return MISSING
    return position if position < cache.capacity else position % cache.capacity


@compiled_step
def reserve(cache: Cache, length: int) -> int:
    """Return the position of `length` unbroken values to write to, or MISSING."""
    if not _clear_of_pins(cache, atomic_read(cache.head, 0) + length):
        return MISSING
    position = atomic_add(cache.head, 0, length)
    wraps = position % cache.capacity + length > cache.capacity
    return position if _clear_of_pins(cache, position + length) and not wraps else MISSING


@compiled_step
def _clear_of_pins(cache: Cache, end: int) -> bool:
    earliest = _UNPINNED
    for thread in range(len(cache.pins)):
        earliest = min(earliest, atomic_read(cache.pins, thread))
    return end <= earliest + cache.margin


@compiled_step
def publish(cache: Cache, key: int, position: int) -> None:
    """Make a written entry visible to every thread."""
    tag, slot = divmod(key, len(cache.directory))
    atomic_write(cache.directory, slot, (position // PADDING + 1) << _TAG_BITS | tag)
