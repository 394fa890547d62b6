"""Parsing the next pieces of a file on threads, while the caller works on an earlier one."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def map_ahead(
    parse: Callable[[Piece], Result], pieces: Iterator[Piece], most_threads: int
) -> Iterator[Result]:
    """Like ``map``, but with a piece in work on each core. A lone piece starts no thread."""
    first = list(islice(pieces, min(2, most_threads)))
    n_threads = min(most_threads, _thread_count()) if first[1:] else 1
    pieces = chain(first, pieces)
    if n_threads == 1:
        yield from map(parse, pieces)
        return
    with ThreadPoolExecutor(n_threads) as pool:
        pending = deque(pool.submit(parse, piece) for piece in islice(pieces, n_threads))
        for piece in pieces:
            pending.append(pool.submit(parse, piece))
            yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _thread_count() -> int:
    from ecoc._threads import thread_count  # It imports joblib, which a short file can spare.

    return thread_count("auto")
