"""How many threads to use, and running work on them without oversubscribing the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

from ecoc._typing import Jobs

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1
#: How long Ctrl-C waits for threads to stop. One that is compiling is left to finish alone.
_GRACE_SECONDS = 0.5
#: BLAS starts no threads for fewer multiplications, and its threads pay for more.
_LEAST_QUIET_WORK, _MOST_QUIET_WORK = 2**13, 2**32


def thread_count(n_jobs: Jobs) -> int:
    """Turn an ``n_jobs`` option into a number of threads."""
    if n_jobs == "auto":
        # joblib tells its worker processes their share of the cores through this variable.
        share = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, min(core_count(), int(share))) if share.isdecimal() else core_count()
    if n_jobs is None:
        import joblib

        return min(core_count(), joblib.effective_n_jobs(None))
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f'n_jobs must be "auto", None or a non-zero integer; got {n_jobs!r}.')
    count = int(n_jobs)
    return count if count > 0 else max(1, core_count() + 1 + count)


@cache
def core_count() -> int:
    import joblib  # It is slow to import, and a short prediction needs no threads.

    return int(joblib.cpu_count())


def map_on_threads(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_threads: int,
    *,
    stop: Callable[[], None] | None = None,
    poll: Callable[[], None] | None = None,
) -> list[Result]:
    """Apply `function` to each item, in order of starting, and return the results in order.

    After Ctrl-C or an error no further item starts. Compiled code ignores Ctrl-C, so give `stop`
    if one item can take long: it must make the running items return. `poll` is called now and
    then from the calling thread. The threads end with the call, which keeps forking safe.
    """
    n_threads = min(n_threads, len(items))
    joins_in = stop is None and poll is None  # Otherwise the calling thread must stay free.
    if n_threads <= 1 and joins_in:
        return [function(item) for item in items]

    results: list[Any] = [None] * len(items)
    pending = deque(range(len(items)))  # Unlike an iterator, it is safe to share without a GIL.
    errors: list[BaseException] = []

    def give_up(error: BaseException) -> None:
        errors.append(error)
        if stop is not None:
            stop()

    def work() -> None:
        while not errors:
            try:
                index = pending.popleft()
            except IndexError:
                return
            results[index] = function(items[index])

    def assist() -> None:
        try:
            work()
        except BaseException as error:
            give_up(error)

    threads = [threading.Thread(target=assist, daemon=True) for _ in range(n_threads - joins_in)]
    try:
        for thread in threads:
            thread.start()
        if joins_in:
            work()
        for thread in threads:
            while thread.is_alive():
                thread.join(_POLL_SECONDS)
                if poll is not None:
                    poll()
    except BaseException as error:
        give_up(error)
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(_GRACE_SECONDS / n_threads)
    if errors:
        raise errors[0]
    return results


class _BlasGuard:
    """BLAS thread limits are process-wide: the first user sets them and the last restores them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limits: list[int] = []

    def limit(self) -> None:
        self.limits = [library.num_threads for library in _blas_libraries()]
        for library in _blas_libraries():
            library.set_num_threads(1)

    def restore(self) -> None:
        for library, limit in zip(_blas_libraries(), self.limits, strict=True):
            library.set_num_threads(limit)

    def reset_in_child(self) -> None:
        if self.users:
            self.restore()
        self.lock, self.users = threading.Lock(), 0


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


_guard = _BlasGuard()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_guard.reset_in_child)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, for code that calls it from threads of its own."""
    with _guard.lock:
        if _guard.users == 0:
            _guard.limit()
        _guard.users += 1
    try:
        yield
    finally:
        with _guard.lock:
            _guard.users -= 1
            if _guard.users == 0:
                _guard.restore()


def quiet_blas(n_multiplications: int) -> AbstractContextManager[None]:
    """Keep a short product on one thread.

    BLAS's threads spin for a tenth of a second after it, on the cores that ours need next.
    """
    is_short = _LEAST_QUIET_WORK <= n_multiplications < _MOST_QUIET_WORK
    return single_threaded_blas() if is_short else nullcontext()
