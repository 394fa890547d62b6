"""The table of commands, and how any of them ends."""

import atexit
import gc
import io
import os
import sys
import warnings
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn

from ecoc import __version__
from ecoc.cli._parser import Parser
from ecoc.cli._terminal import compiling_announced, note

#: In the order of ``ecoc --help``. Each is the function of that name in the module of that name,
#: where `declare` gives a parser the function's parameters, if it has any.
COMMANDS: list[str] = [
    "demo",
    "inspect",
    "fit",
    "predict",
    "evaluate",
    "report",
    "update",
    "export",
    "compare",
    "compile",
]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. With ECOC_DEBUG set, errors are raised."""
    if arguments is None:
        _spare_the_collector()
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # It may lack the letters of users' text.
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), compiling_announced():
            warnings.showwarning = partial(_show_warning_once, set())
            _run(sys.argv[1:] if arguments is None else arguments)
    except SystemExit as end:
        return int(end.code or 0)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 1
    except Exception as error:
        if os.environ.get("ECOC_DEBUG"):
            raise
        note("Error: " + " ".join(_explain(error).split()))
        return 1
    finally:
        _drop_unwritable_output()
    return 0


def _spare_the_collector() -> None:
    """Searching the imported libraries' objects for cycles takes a quarter of a short command."""
    gc.set_threshold(1_000_000 if sys.argv[1:2] == ["predict"] else 100_000)
    atexit.register(gc.freeze)


def _run(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] not in COMMANDS:
        _run_without_command(arguments)
    name, *rest = arguments
    parser = Parser(f"ecoc {name}", _command(name).__doc__)
    if declare := getattr(import_module(f"ecoc.cli._{name}"), "declare", None):
        declare(parser)
    _command(name)(**parser.parse(rest))


def _command(name: str) -> Callable[..., None]:
    return getattr(import_module(f"ecoc.cli._{name}"), name)


def _run_without_command(arguments: Sequence[str]) -> NoReturn:
    parser = Parser("ecoc", "Multiclass classification by error-correcting output codes.")
    parser.usage = "ecoc [OPTIONS] COMMAND [ARGS...]"
    parser.flag("--version", "Show the version.", action="version", version=f"ecoc {__version__}")
    listing = parser.add_subparsers(
        title="commands", metavar="COMMAND", parser_class=ArgumentParser
    )
    for name in COMMANDS:
        listing.add_parser(name, help=_command(name).__doc__)
    if not arguments:
        parser.exit(2, parser.format_help())
    if arguments[0].startswith("-") and arguments[0] != "-":
        parser.parse(arguments[:1])
    parser.refuse("command", arguments[0], COMMANDS)


def _drop_unwritable_output() -> None:
    """After a closed pipe, Python would try once more as it exits, and complain."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. Use fewer rows or a shorter code. {error}"
    if type(error) is RuntimeError or isinstance(
        error, ValueError | TypeError | OSError | ImportError
    ):
        return str(error)
    return f"{type(error).__name__}: {error} (set ECOC_DEBUG=1 to see where)"


def _show_warning_once(shown: set[str], message: Warning | str, *_: object, **__: object) -> None:
    if str(message) not in shown:
        shown.add(str(message))
        note(f"Warning: {message}")
