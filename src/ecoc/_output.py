"""Writing files and text without harm to what is already there, or to whoever opens them."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

FilePath = str | os.PathLike[str]

# Control characters, line separators, and the overrides that reverse the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
#: Where a spreadsheet that expects semicolons or tabs would start a cell with a formula.
_INNER_FORMULA = re.compile(r"""(?<=[;\t\n])(?=[ "]*[=+\-@])(?![+-]?[\d.]*(?:[;\t\n]|$))""")
_NEEDS_QUOTES = re.compile(r'[,;"\t\n]')
_DESCRIPTOR = re.compile(r"/(?:dev|proc/self)/fd/(\d+)")
_HARMLESS = re.compile(r"\s*[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*|[+-]+")


@contextmanager
def atomic_write(path: FilePath, *, text: bool = False) -> Iterator[IO[Any]]:
    """Open a file that takes the place of `path` only once it is wholly on the disk.

    With `text`, the file takes strings, which it writes as UTF-8 with their line ends unchanged.
    """
    mode, options = ("", {"encoding": "utf-8", "newline": ""}) if text else ("b", {})
    check_output(path)
    descriptor = _descriptor_of(path)
    # Neither a pipe, a device nor what the shell has opened can be replaced.
    if descriptor is not None or (os.path.exists(path) and not os.path.isfile(path)):
        stream = path if descriptor is None else os.dup(descriptor)
        with open(stream, "w" + mode, **options) as file:  # type: ignore[call-overload]
            yield file
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".ecoc-{secrets.token_hex(6)}.tmp")
    try:
        with open(draft, "x" + mode, **options) as file:  # type: ignore[call-overload]
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _descriptor_of(path: FilePath) -> int | None:
    """The open descriptor that `path` stands for, as /dev/stdout does. It may be appending."""
    if named := _DESCRIPTOR.fullmatch(os.fspath(path)):
        return int(named[1])
    for descriptor in 1, 2:
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return descriptor
    return None


def check_output(path: FilePath, *inputs: FilePath) -> None:
    """Refuse, before any work is done, an output that is an input or that cannot be written."""
    target = Path(path)
    if target.is_dir():
        raise ValueError(f"The output {path} is a folder. Name a file.")
    if not target.parent.is_dir():
        raise ValueError(f"The folder {target.parent} does not exist. Create it or name another.")
    if target.exists() and any(os.path.exists(name) and target.samefile(name) for name in inputs):
        raise ValueError(f"The output {path} is also an input. Name another file.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))


def spreadsheet_safe(cell: object, *, whole: bool = False) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    Unless the cell is sure to stay `whole`, that includes what follows a semicolon or a tab.
    """
    if not isinstance(cell, str):
        return cell
    text = cell if whole else _INNER_FORMULA.sub("'", cell)
    return "'" + text if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def csv_cell(value: object, *, is_first: bool = False) -> str:
    """Spell a cell of CSV that stays text in a spreadsheet, whichever separator that expects."""
    text = str(value).replace("\r\n", "\n").replace("\r", "\n")
    # To a reader that expects semicolons, only the quote that opens a line is one.
    text = str(spreadsheet_safe(text, whole=is_first))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def printable(value: object) -> str:
    """Return one line of text, with whatever a terminal would obey spelt out as an escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))
