"""Running the command line inside a test."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from ecoc.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments, stdin=b"") -> Outcome:
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    # A slow machine must not add lines of progress to what the tests compare.
    never = mock.patch("ecoc.cli._terminal._FIRST_LINE", 3600)
    piped = mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin), "utf-8"))
    with redirect_stdout(out), redirect_stderr(err), never, piped:
        status = main([str(argument) for argument in arguments])
    return Outcome(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def refusal(*arguments) -> str:
    """Run a command that must fail cleanly, and return its one line of explanation."""
    status, _, err = run(*arguments)
    assert status != 0
    assert "Traceback" not in err
    assert "ECOC_DEBUG" not in err
    last = err.splitlines()[-1]
    assert last.startswith("Error: ")
    return last
