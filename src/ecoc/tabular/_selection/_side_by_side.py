"""Running a search's many small fits side by side."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from ecoc._threads import map_on_threads, single_threaded_blas, thread_count
from ecoc._typing import Jobs, Progress

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def map_sharing_cores(
    function: Callable[[_Item, Jobs], _Result],
    items: Sequence[_Item],
    n_jobs: Jobs,
    activity: str,
    progress: Progress | None,
) -> list[_Result]:
    """Call ``function(item, its share of the threads)`` for each item, side by side."""
    n_threads, done = thread_count(n_jobs), list[None]()

    def run(item: _Item) -> _Result:
        if progress is not None:
            progress(activity, len(done), len(items))
        result = function(item, max(n_threads // len(items), 1))
        done.append(None)
        return result

    with single_threaded_blas():
        return map_on_threads(run, items, n_threads)
