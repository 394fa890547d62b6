"""The table of commands, and how any of them ends."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Annotated

import typer

from ecoc import __version__
from ecoc.cli._terminal import compiling_announced, note

#: In the order of ``ecoc --help``. Each is the function of that name in the module of that name.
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
            # Typer itself ends quietly on Ctrl-C (status 130) and on a closed pipe.
            _build_app()(args=arguments, prog_name="ecoc")
    except SystemExit as end:
        return int(end.code or 0)
    except Exception as error:
        if os.environ.get("ECOC_DEBUG"):
            raise
        note("Error: " + " ".join(_explain(error).split()))
        return 1
    return 0


def _spare_the_collector() -> None:
    """Searching the imported libraries' objects for cycles takes a quarter of a short command."""
    gc.set_threshold(1_000_000 if sys.argv[1:2] == ["predict"] else 100_000)
    atexit.register(gc.freeze)


def _build_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_overview)
    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"ecoc.cli._{name}"), name))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ecoc {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Multiclass classification by error-correcting output codes."""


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
