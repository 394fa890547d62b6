"""Telling a file's format from its content, and opening it. A module per format."""

import csv
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ecoc.data._formats.arff import is_arff, open_arff
from ecoc.data._formats.delimited import open_delimited
from ecoc.data._formats.libsvm import LibsvmFile, is_libsvm
from ecoc.data._formats.parquet import open_parquet
from ecoc.data._formats.source import ROW_WEIGHT, Options, Source, SparseBlock
from ecoc.data._formats.text import TextFile
from ecoc.data._formats.workbook import open_workbook

__all__ = [
    "ROW_WEIGHT",
    "LibsvmFile",
    "Options",
    "Source",
    "SparseBlock",
    "errors_naming",
    "open_file",
]

_DOCUMENT = re.compile(r'\s*(%PDF|<[!?]|<html|<table|\{\s*"|\[\s*[\[{])', re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1e]")


def open_file(path: Path, options: Options) -> Source | LibsvmFile:
    """Open a table in whichever format it is."""
    with path.open("rb") as raw:
        start = raw.read(64)
    magic = start[:4]
    if magic == b"PAR1" and _CONTROL.search(start.decode("latin-1")):  # Else it is a column's name.
        return open_parquet(path)
    if magic in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return open_workbook(path, options)
    file = TextFile.at(path, options.encoding)
    head = file.head()
    opening = "".join(head)[:10_000]
    if not opening.strip():
        raise ValueError("it is empty.")
    if _DOCUMENT.match(opening) or len(_CONTROL.findall(opening)) > 1 + len(opening) // 50:
        raise ValueError(
            "it is not a table in CSV, TSV, workbook, ARFF, KEEL, LIBSVM or Parquet form. "
            "Convert it, or name its --encoding."
        )
    if is_arff(head):
        return open_arff(file)
    if options.sep is None and is_libsvm(head):
        return LibsvmFile(file)
    return open_delimited(file, head, options)


@contextmanager
def errors_naming(path: object) -> Iterator[None]:
    """Turn whatever goes wrong in a file into one line that names it and the cause."""
    try:
        yield
    except (ValueError, csv.Error, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if isinstance(error, UnicodeError):
            cause = "its text does not decode. Name the encoding with --encoding."
        elif isinstance(error, csv.Error):
            cause = "it has a quote that is never closed, or a cell of over 131,072 characters."
        elif isinstance(error, ValueError):
            cause = str(error)
        elif isinstance(error, OSError) and error.errno:
            raise
        else:
            cause = "its compressed data is damaged or cut short."
        raise ValueError(
            f"Cannot read {'standard input' if path == '-' else path}: {cause}"
        ) from error
