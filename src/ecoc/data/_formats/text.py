"""Bytes to text: decompression and decoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from ecoc.data._formats.source import HEAD_ROWS
from ecoc.data._limits import MAX_LINE, check_limit

_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh[1-9]1AY&": bz2, b"\xfd7zXZ": lzma}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SAMPLE_BYTES = 8_000_000
_HEAD_CHARACTERS = 150_000


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file, decompressing it if need be."""
    with path.open("rb") as file:
        start = file.read(8)
    for magic, module in _COMPRESSIONS.items():
        if re.match(magic, start):
            return module.open(path)
    return path.open("rb")


def _find_encoding(path: Path) -> str:
    with open_bytes(path) as file:
        sample = file.read(_SAMPLE_BYTES)
        if rest := file.readline(MAX_LINE):  # End the sample on a whole character.
            sample += rest[: len(rest) // 2 * 2]
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise ValueError(
            "it is not a table, or not text in UTF-8, UTF-16 or Windows-1252. "
            "Name any other encoding with --encoding."
        )
    # The library's own ranking can prefer Windows-1252 for valid UTF-8 such as "€5".
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


@dataclass(frozen=True)
class TextFile:
    """A text file that can be read any number of times."""

    path: Path
    encoding: str
    notes: list[str]

    @classmethod
    def at(cls, path: Path, encoding: str | None) -> "TextFile":
        """Open ``path`` in the given encoding, or in the usual one that it is in."""
        if encoding is None:
            encoding = _find_encoding(path)
            guess = "Decoded the text as Windows-1252 (--encoding)."
            return cls(path, encoding, [guess] if encoding == "cp1252" else [])
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(f"--encoding {encoding!r} is not a known encoding.") from None
        return cls(path, encoding, [])

    def open(self, skip: int = 0) -> IO[str]:
        """The text after ``skip`` lines, with no byte-order mark and every line end a newline."""
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        text = io.TextIOWrapper(open_bytes(self.path), "utf-8-sig" if is_utf8 else self.encoding)
        for _ in range(skip):
            text.readline()
        return text

    def lines(self) -> Iterator[str]:
        """Every line."""
        with self.open() as file:
            while line := file.readline(MAX_LINE + 1):
                check_limit(len(line), MAX_LINE, "characters in a line", "Is it a table?")
                yield line

    def head(self) -> list[str]:
        """The first lines: enough to see how the file is laid out."""
        lines, size, filled = [], 0, 0
        for line in self.lines():
            lines.append(line)
            size += len(line)
            filled += not line.isspace()
            if filled >= HEAD_ROWS or size > (_HEAD_CHARACTERS if filled >= 10 else MAX_LINE):
                break
        return lines

    def is_open_ended(self) -> bool:
        """Whether the file stops in the middle of a line. Compressed files check themselves."""
        with open_bytes(self.path) as file:
            if not isinstance(file, io.BufferedReader):
                return False
            file.seek(max(0, self.path.stat().st_size - 2))
            return not set(file.read()) & set(b"\r\n")
