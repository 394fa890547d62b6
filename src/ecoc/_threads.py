"""How many threads to use, and running work on them without oversubscribing the cores."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, ClassVar, TypeVar

from ecoc._typing import Jobs

Item = TypeVar("Item")
Result = TypeVar("Result")

_POLL_SECONDS = 0.1
#: How long Ctrl-C waits for threads to stop. One that is compiling is left to finish alone.
_GRACE_SECONDS = 0.5
#: A thread waits this long for more work before it ends: waking one is quicker than starting one.
_IDLE_SECONDS = 1.0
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
    then from the calling thread.
    """
    n_threads = min(n_threads, len(items))
    joins_in = stop is None and poll is None  # Otherwise the calling thread must stay free.
    if n_threads <= 1 and joins_in:
        return [function(item) for item in items]

    results: list[Any] = [None] * len(items)
    pending = deque(range(len(items)))  # Unlike an iterator, it is safe to share without a GIL.
    finished: SimpleQueue[int] = SimpleQueue()
    errors: list[BaseException] = []

    def give_up(error: BaseException) -> None:
        errors.append(error)
        if stop is not None:
            stop()

    def work(is_caller: bool = False) -> None:
        while True:
            try:
                index = pending.popleft()
            except IndexError:
                return
            try:
                results[index] = None if errors else function(items[index])
            except BaseException as error:
                if is_caller:
                    raise
                give_up(error)
            finally:
                finished.put(index)

    # The caller waits for items and not for threads, so one that wakes late holds nothing up.
    n_left = len(items)
    try:
        for _ in range(n_threads - joins_in):
            _Helper.run_soon(work)
        if joins_in:
            work(is_caller=True)
        while n_left:
            with suppress(Empty):
                finished.get(timeout=_POLL_SECONDS)
                n_left -= 1
            if poll is not None:
                poll()
    except BaseException as error:
        give_up(error)
        work()  # It only passes over the items that are left.
        deadline = time.monotonic() + _GRACE_SECONDS
        with suppress(Empty):
            for _ in range(n_left):
                finished.get(timeout=max(0, deadline - time.monotonic()))
    if errors:
        raise errors[0]
    return results


class _Helper(threading.Thread):
    """A thread that runs one job after another, and ends once none has come for a while."""

    idle: ClassVar[list["_Helper"]] = []

    def __init__(self) -> None:
        super().__init__(name="ecoc", daemon=True)
        self.jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    @classmethod
    def run_soon(cls, job: Callable[[], None]) -> None:
        try:
            cls.idle.pop().jobs.put(job)
        except IndexError:
            helper = cls()
            helper.jobs.put(job)
            helper.start()

    @classmethod
    def end_idle(cls) -> None:
        """Python warns of a fork beside other threads."""
        with suppress(IndexError):
            while helper := cls.idle.pop():
                helper.jobs.put(None)
                helper.join()

    def run(self) -> None:
        while job := self._next_job():
            job()
            del job  # It may hold large arrays.
            self.idle.append(self)

    def _next_job(self) -> Callable[[], None] | None:
        while True:
            with suppress(Empty):
                return self.jobs.get(timeout=_IDLE_SECONDS)
            with suppress(ValueError):  # Then a caller has just taken this thread.
                self.idle.remove(self)
                return None


class _BlasGuard:
    """BLAS thread limits are process-wide, so one thread at a time sets them, and restores them.

    threadpoolctl ignores every other thread until that one has left its ``with`` block.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.limiter: AbstractContextManager[object] = nullcontext()

    def reset_in_child(self) -> None:
        with self.limiter:  # Leaving it restores the limits.
            self.lock, self.limiter = threading.Lock(), nullcontext()


@cache
def _blas_libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_guard = _BlasGuard()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_guard.reset_in_child)
    os.register_at_fork(before=_Helper.end_idle, after_in_child=_Helper.idle.clear)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, for code that calls it from threads of its own.

    Enter it before starting those: the limit ends when the first thread that entered leaves.
    """
    if not (lock := _guard.lock).acquire(blocking=False):
        yield
        return
    try:
        _guard.limiter = _blas_libraries().limit(limits=1)
        with _guard.limiter:
            yield
    finally:
        _guard.limiter = nullcontext()
        lock.release()


def quiet_blas(n_multiplications: int) -> AbstractContextManager[None]:
    """Keep a short product on one thread.

    BLAS's threads spin for a tenth of a second after it, on the cores that ours need next.
    """
    is_short = _LEAST_QUIET_WORK <= n_multiplications < _MOST_QUIET_WORK
    return single_threaded_blas() if is_short else nullcontext()
