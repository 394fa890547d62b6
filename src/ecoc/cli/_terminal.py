"""Text and progress bars for the terminal. Users' text is never read as markup or escapes."""

from __future__ import annotations

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TYPE_CHECKING

from ecoc._output import printable

if TYPE_CHECKING:
    from rich.console import Console

    from ecoc._typing import Progress

#: Seconds before the first plain line of progress, and the most between two. The wait doubles.
_FIRST_LINE, _LONGEST_SILENCE = 10.0, 60.0


def say(line: str = "") -> None:
    """Print one line of a command's result."""
    print(printable(line), flush=True)


def note(line: str) -> None:
    """Print one line on standard error, where it stays out of a pipe's data."""
    print(printable(line), file=sys.stderr, flush=True)


def console(*, stderr: bool = False) -> Console:
    """Return a Rich console for tables and trees. Pass users' text through `printable` first."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def compiling_announced() -> Iterator[None]:
    """Tell someone at a terminal why a first run is slow."""

    class Announcer(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            note(record.getMessage())  # Unlike a stream handler's, this goes above a bar.

    logger, handler = logging.getLogger("ecoc.compile"), Announcer()
    level = logger.level
    logger.setLevel(logging.INFO if sys.stderr.isatty() else level)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@dataclass
class _Work:
    """What a ``Progress`` callback was last told, and the time left that follows from it."""

    activity: str = "Starting"
    done: int = 0
    total: int = 0
    #: When the present count of steps began, how far it stood then, and when it last rose.
    started: float = field(default_factory=lambda: time.monotonic())
    done_at_start: int = 0
    stepped: float = 0.0

    def update(self, activity: str, done: int, total: int) -> None:
        if done < self.done or total != self.total:
            self.started, self.done_at_start = time.monotonic(), done
        if done != self.done:
            self.stepped = time.monotonic()
        self.activity, self.done, self.total = printable(activity), done, total

    def time_left(self) -> str:
        """Such as "about 0:01:20 left", or nothing until a step has shown the pace."""
        n_timed, n_left = self.done - self.done_at_start, self.total - self.done
        if n_timed <= 0 or n_left <= 0:
            return ""
        pace = (self.stepped - self.started) / n_timed
        # The step under way counts down, but one that runs over is not taken to be finished.
        seconds = pace * n_left - min(time.monotonic() - self.stepped, 0.9 * pace)
        return f"about {_clock(max(seconds, 1))} left"


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Serve the ``Progress`` callback on standard error: a bar on a terminal, else plain lines."""
    work = _Work()
    with (_bar if sys.stderr.isatty() and not console(stderr=True).is_dumb_terminal else _lines)(
        work
    ):
        yield work.update


@contextmanager
def _bar(work: _Work) -> Iterator[None]:
    from rich.live import Live
    from rich.progress_bar import ProgressBar
    from rich.spinner import Spinner
    from rich.table import Table

    spinner, began = Spinner("line"), time.monotonic()

    def drawn() -> Table:
        share, line = work.done / max(work.total, 1), Table.grid(padding=(0, 1))
        bar: list[ProgressBar | str] = (
            [ProgressBar(1, share, width=30), f"{share:4.0%}"] if work.total else []
        )
        line.add_row(
            spinner, work.activity, *bar, _clock(time.monotonic() - began), work.time_left()
        )
        return line

    screen, is_shared = console(stderr=True), sys.stdout.isatty()
    with Live(console=screen, get_renderable=drawn, transient=True, redirect_stdout=is_shared):
        yield


@contextmanager
def _lines(work: _Work) -> Iterator[None]:
    """Write from a thread, since one step can take minutes."""
    finished, began = threading.Event(), time.monotonic()

    def write_now_and_then() -> None:
        wait = _FIRST_LINE
        while not finished.wait(wait):
            count = f"{work.done:,} of {work.total:,}" if work.total > 1 else ""
            facts = count, f"{_clock(time.monotonic() - began)} so far", work.time_left()
            note(f"{work.activity}: {', '.join(filter(None, facts))}")
            wait = min(2 * wait, _LONGEST_SILENCE)

    writer = threading.Thread(target=write_now_and_then, daemon=True)
    writer.start()
    try:
        yield
    finally:
        finished.set()
        writer.join()
