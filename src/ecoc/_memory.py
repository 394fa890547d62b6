"""How much memory this process may use, one budget for all kernel caches, and their buffers."""

import ctypes
import mmap
import os
import sys
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from ecoc._native.arrays import aligned
from ecoc._threads import core_count
from ecoc._typing import Array

#: The share of the memory limit that all kernel caches may take together.
_CACHES_SHARE = 0.4
#: Granted whatever the limit, and without looking it up.
_LEAST_GRANT = 64 * 2**20
#: Assumed where the system does not tell.
_USUAL_MEMORY = 8 * 2**30
_ROOT = Path("/")
#: The system clears each new page, which takes a quarter of a short fit, and the C library only
#: reuses blocks of up to about this size. So a few larger buffers wait for the next fit, each with
#: at most this much still in memory.
_MOST_SPARES, _MOST_SPARE_BYTES = 4, 2**25
_HUGE_PAGE = 2**21

_grants: dict[int, int] = {}
_spares: deque[Array] = deque(maxlen=_MOST_SPARES)


def grant(owner: object, n_bytes: int, n_threads: int) -> int:
    """Return how much of `n_bytes` a cache may take, for as long as `owner` lives.

    A fit gets the share of the budget that its threads have of the cores. So fits that divide the
    cores divide the budget, even from different processes. Within a process, later fits also get
    no more than the earlier have left.
    """
    if n_bytes <= _LEAST_GRANT:
        return n_bytes
    budget = int(_CACHES_SHARE * memory_limit())
    left = budget - sum(_grants.copy().values())
    granted = max(_LEAST_GRANT, min(n_bytes, budget * n_threads // core_count(), left))
    _grants[id(owner)] = granted
    weakref.finalize(owner, _grants.pop, id(owner), None)
    return granted


def buffer(size: int, dtype: DTypeLike) -> Array:
    """Return an uninitialised, aligned array. Its memory may serve again once it is dropped."""
    n_bytes = size * np.dtype(dtype).itemsize
    # Under a limit on the address space, even the untouched part of a spare would count.
    if n_bytes < _MOST_SPARE_BYTES or sys.platform != "linux" or _address_space_left():
        return aligned(size, dtype)
    if (memory := _take_spare(n_bytes)) is None:
        memory = np.empty(n_bytes + _HUGE_PAGE, np.uint8)
        memory = memory[-memory.ctypes.data % _HUGE_PAGE :]
    values = np.frombuffer(memory.data, dtype, size)  # Every view of it keeps this array alive.
    weakref.finalize(values, _keep_spare, memory)
    return values


def _take_spare(n_bytes: int) -> Array | None:
    with suppress(IndexError):  # Another thread took the last.
        for _ in range(len(_spares)):
            if len(memory := _spares.popleft()) >= n_bytes:
                return memory
            _spares.append(memory)
    return None


def _keep_spare(memory: Array) -> None:
    rest = memory[_MOST_SPARE_BYTES : len(memory) // mmap.PAGESIZE * mmap.PAGESIZE]
    if _madvise()(rest.ctypes.data, len(rest), mmap.MADV_DONTNEED) == 0:
        _spares.append(memory)


@cache
def _madvise() -> Callable[[int, int, int], int]:
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    return kind(("madvise", ctypes.CDLL(None)))


def memory_limit() -> int:
    """Return the bytes allowed by the machine, the container and the process's own limits."""
    if sys.platform == "win32":
        return _USUAL_MEMORY
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min(physical, *_control_group_limits(_ROOT), *_address_space_left(), sys.maxsize)


@cache
def _control_group_limits(root: Path) -> list[int]:
    """Read the limits of this process's Linux control group and of those above it."""
    limits = []
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers:
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # Version 1, or 2.
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            limit = _text(root / "sys/fs/cgroup" / controllers / folder / name).strip()
            limits += [int(limit)] if limit.isdecimal() else []
    return limits


def _address_space_left() -> list[int]:
    """What ``ulimit -v`` and ``ulimit -d`` still allow: libraries and threads count against it."""
    import resource  # Windows has none.

    left = []
    for kind, field in (resource.RLIMIT_AS, 0), (resource.RLIMIT_DATA, 5):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            pages = _text(Path("/proc/self/statm")).split() or ["0"] * 6
            left.append(max(0, limit - int(pages[field]) * mmap.PAGESIZE))
    return left


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""
