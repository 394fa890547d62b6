"""How much memory this process may use, and one budget for all the kernel caches within it."""

import os
import sys
import weakref
from contextlib import suppress
from pathlib import Path

from ecoc._threads import core_count

#: The share of the memory limit that all kernel caches may take together.
_CACHES_SHARE = 0.4
#: Granted whatever the limit, and without looking it up.
_LEAST_GRANT = 64 * 2**20
#: Assumed where the system does not tell.
_USUAL_MEMORY = 8 * 2**30

_grants: dict[int, int] = {}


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


def memory_limit() -> int:
    """Return the bytes allowed by the machine, the container and the process's own limits."""
    if sys.platform == "win32":
        return _USUAL_MEMORY
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min(physical, *_control_group_limits(Path("/")), *_address_space_left(), sys.maxsize)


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

    pages = _text(Path("/proc/self/statm")).split() or ["0"] * 6
    used = {resource.RLIMIT_AS: pages[0], resource.RLIMIT_DATA: pages[5]}
    return [
        max(0, limit - int(used[kind]) * resource.getpagesize())
        for kind in used
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY
    ]


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text()
    return ""
