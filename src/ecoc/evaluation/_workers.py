"""Running jobs in joblib's workers, so that one which crashes its process fails alone."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed

from ecoc._memory import memory_limit
from ecoc._threads import thread_count
from ecoc._typing import Jobs

Result = TypeVar("Result")

#: How long to wait for a Dask scheduler, and then for its first worker.
PATIENCE_SECONDS = 10.0
#: Starting processes takes about this long.
_SECONDS_WORTH_PROCESSES = 2.0
#: Twice what a process takes with the libraries loaded, which leaves room for caches and data.
_BYTES_PER_PROCESS = 500 * 2**20


@dataclass(frozen=True, eq=False)
class Job(Generic[Result]):
    #: Returns, and does not raise, whatever goes wrong in a user's code.
    run: Callable[[], Result]
    #: Once one job has crashed, others of the same kind are not tried.
    kind: Hashable
    #: For the caller, to know the job again.
    key: Any


def run_jobs(
    jobs: Iterator[Job[Result]], n_jobs: Jobs, *, may_be_quick: bool, may_crash: bool
) -> Iterator[tuple[Job[Result], Result | None]]:
    """Yield each job as it ends, with its result, or with None if it ended its process.

    Jobs that `may_crash` never run in this process. With "auto", others that `may_be_quick` start
    here, and processes are started only if they turn out not to be.
    """
    crashed: set[Hashable] = set()
    if n_jobs == "auto" and may_be_quick and not may_crash:
        deadline = time.monotonic() + _SECONDS_WORTH_PROCESSES
        early = iter(lambda: next(jobs, None) if time.monotonic() < deadline else None, None)
        yield from _side_by_side(early, None, crashed)
    n_workers = thread_count(n_jobs)
    if n_jobs == "auto":
        n_workers = min(n_workers, max(1, memory_limit() // _BYTES_PER_PROCESS - 1))
    # A fit's kernel cache is one core's share of the memory budget.
    n_workers = min(n_workers, joblib.cpu_count())
    if may_crash and joblib.effective_n_jobs(n_workers) == 1:
        yield from ((job, _alone(job, crashed)) for job in jobs)
    elif first := next(jobs, None):
        yield from _side_by_side(chain([first], jobs), n_workers, crashed)


def can_be_sent(value: object) -> bool:
    try:
        pickle.dumps(joblib.wrap_non_picklable_objects(value))
    except Exception:  # Pickling runs users' code, which may raise anything.
        return False
    return True


def _side_by_side(
    jobs: Iterator[Job[Result]], n_workers: int | None, crashed: set[Hashable]
) -> Iterator[tuple[Job[Result], Result | None]]:
    unfinished: dict[int, Job[Result]] = {}

    def calls(jobs: Iterable[Job[Result]]) -> Iterator[Any]:
        for job in jobs:
            unfinished[id(job)] = job
            yield delayed(_call)(id(job), None if job.kind in crashed else job.run)

    while True:
        try:
            for ticket, result in _parallel(n_workers)(calls(chain([*unfinished.values()], jobs))):
                yield unfinished.pop(ticket), result
            return
        except Exception as error:
            if not _is_crash(error):
                raise
        # One dead worker ends the whole pool. The job to blame is one that also crashes alone.
        n_known = len(crashed)
        while unfinished and len(crashed) == n_known:
            job = unfinished.pop(next(iter(unfinished)))
            yield job, _alone(job, crashed)


def _alone(job: Job[Result], crashed: set[Hashable]) -> Result | None:
    if job.kind in crashed:
        return None
    try:
        # Asked for one worker, joblib would use this process.
        ((_, result),) = _parallel(2)([delayed(_call)(0, job.run)])
    except Exception as error:
        if not _is_crash(error):
            raise
        crashed.add(job.kind)
        return None
    return result


def _is_crash(error: Exception) -> bool:
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"  # Dask's.


def _call(ticket: int, run: Callable[[], Result] | None) -> tuple[int, Result | None]:
    return ticket, None if run is None else run()


def _parallel(n_workers: int | None) -> Parallel:
    return Parallel(
        n_workers,
        return_as="generator_unordered",
        batch_size=1,  # So that each result is stored as soon as it exists.
        max_nbytes=None,  # Memory maps are read-only.
        initializer=_follow_parent,
        initargs=(os.getpid(), os.getcwd(), [*sys.path]),
    )


def _follow_parent(parent: int, folder: str, import_path: list[str]) -> None:
    """Make a worker see the files that its parent sees, and end when its parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C too, and stops it.
    os.chdir(folder)
    sys.path[:] = import_path

    def watch() -> None:
        while os.getppid() == parent:  # An orphan is given another parent.
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Run the block's joblib work on the workers of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('A scheduler needs Dask. Install the extra "ecoc[dask]".') from None
    try:
        client = Client(address, timeout=PATIENCE_SECONDS)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address}. Check the address, as in tcp://HOST:8786, "
            f"and that `dask scheduler` is running there. ({error})"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except TimeoutError:
            raise ConnectionError(
                f"The Dask scheduler at {address} has no workers. Run `dask worker {address}`."
            ) from None
        with joblib.parallel_config(backend="dask"):
            yield
