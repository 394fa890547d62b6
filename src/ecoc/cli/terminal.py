"""Text and progress bars for the terminal. Users' text is never read as markup or escapes."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ecoc._output import printable

if TYPE_CHECKING:
    from rich.console import Console

    from ecoc._typing import Progress


def say(line: str = "") -> None:
    """Print one line of a command's result."""
    print(_encodable(printable(line), sys.stdout.encoding or "utf-8"), flush=True)


def note(line: str) -> None:
    """Print one line on standard error, where it stays out of a pipe's data."""
    print(printable(line), file=sys.stderr, flush=True)


def console(*, stderr: bool = False) -> Console:
    """Return a Rich console for tables and trees. Pass users' text through `printable` first."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Serve the ``Progress`` callback with one bar on standard error, if that is a terminal."""
    from rich import progress

    screen = console(stderr=True)
    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=screen,
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not screen.is_terminal,
    ) as bar:
        line = bar.add_task("Starting", total=None)

        def show(activity: str, done: int, total: int) -> None:
            # Rich stops the clock of a finished task, and another stage may yet follow.
            share = min(done / max(total, 1), 0.999)
            bar.update(line, description=printable(activity), completed=share, total=1)

        yield show


def _encodable(text: str, encoding: str) -> str:
    return text.encode(encoding, "backslashreplace").decode(encoding)
