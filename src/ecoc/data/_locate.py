"""Finding the file behind a name."""

import math
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path

from ecoc.data._bundled import bundled_path, is_bundled


@contextmanager
def located(path: str | PathLike[str], most_bytes: float = math.inf) -> Iterator[Path]:
    """A file that can be read repeatedly. A pipe, or "-" for standard input, is copied to one.

    Copying stops just past ``most_bytes``, for the caller to refuse.
    """
    file, is_stdin = Path(path), path in ("-", "/dev/stdin")
    if is_stdin and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("Nothing was piped in. Name a file, or send one to standard input.")
    if is_stdin or file.is_fifo():
        with tempfile.TemporaryDirectory(prefix="ecoc-") as folder:
            copy = Path(folder, "input")
            opened = nullcontext(sys.stdin.buffer) if is_stdin else file.open("rb")
            with opened as pipe, copy.open("wb") as out:
                while out.tell() <= most_bytes and (part := pipe.read(2**20)):
                    out.write(part)
            yield copy
    elif is_bundled(path):
        yield bundled_path(str(path))
    elif file.is_file():
        yield file
    elif file.exists():
        raise ValueError(f"Cannot read {path}: it is a folder or a device. Name a file.")
    else:
        raise FileNotFoundError(f"No file or bundled set is called {path}.")
