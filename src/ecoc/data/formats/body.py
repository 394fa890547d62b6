"""The rows of delimited text, parsed by pandas once their layout is known."""

import csv
import io
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pandas.errors import ParserError

from ecoc.data.formats.ahead import map_ahead
from ecoc.data.formats.header import Row
from ecoc.data.formats.source import COMMENTS, FLOATS_ARE_EXACT, block_rows, wrong_width
from ecoc.data.formats.text import TextFile

#: The commonest spellings of a missing number, for pandas to recognise at full speed.
_MARKERS = ["", "?", "NA", "NaN"]
#: pandas has a cost per column and block, so past this width blocks grow, up to four times.
_WIDE = 200
#: Up to this width a block is parsed in pieces, at most a thread each. Wider ones gain nothing:
#: the cost per column is paid in Python, by one thread at a time.
_NARROW, _PIECES = 100, 4
#: The name of one more column, which catches cells past the last.
_SPARE = ""
#: A number for the sample row. A float spares pandas trying for integers, where that loses nothing.
_NUMBER = '"0e0"' if FLOATS_ARE_EXACT else '"0"'


def split_rows(lines: Iterable[str], sep: str) -> Iterator[tuple[int, Row]]:
    """Yield each row with the number of the line on which it ends."""
    if sep == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, list(map(str.strip, row))


@dataclass
class Body:
    """The lines below the header. A row has from ``least`` cells to as many as ``names``."""

    file: TextFile
    sep: str
    decimal: str
    skip: int
    names: list[str]
    least: int

    @property
    def _n_pieces(self) -> int:
        return _PIECES if len(self.names) <= _NARROW else 1

    def blocks(self, verbatim: Collection[str]) -> Iterator[pd.DataFrame]:
        pieces = self._pieces([name for name in self.names if name in verbatim])
        try:
            while (block := _joined(list(islice(pieces, self._n_pieces)))) is not None:
                # pandas pads short rows silently, so count cells if a row might be one.
                surplus, last = block.pop(_SPARE), block[self.names[self.least - 1]]
                if (surplus.count() or last.hasnans) and self.misfit:
                    raise self.misfit
                yield block
        except ParserError as error:
            unclosed = ValueError("a quote is never closed. The file may be cut short.")
            raise self.misfit or unclosed from error

    def _pieces(self, typed: list[str]) -> Iterator[pd.DataFrame]:
        """Parse runs of lines side by side, until one ends inside quotes; then go on in order."""
        width, n_done = len(self.names), self.skip
        n_lines = -(-block_rows(min(width, max(_WIDE, width // 4))) // self._n_pieces)
        # The first column keeps its markers, so that a row of "?" is not taken for an empty one.
        markers = dict.fromkeys([*self.names, _SPARE], _MARKERS)
        markers |= {name: [""] for name in (self.names[0], *typed)}
        parse = partial(self._parse, self._sample_row(set(typed)), markers)
        try:
            for piece in map_ahead(parse, self.file.runs(n_done, n_lines), self._n_pieces):
                yield piece
                n_done += n_lines
        except ParserError as error:
            if "EOF inside string" not in str(error):
                raise
            with self.file.open(n_done) as text:
                kinds = dict.fromkeys(typed, str)
                yield from self._read_csv(text, markers, dtype=kinds, chunksize=n_lines)

    def _sample_row(self, typed: set[str]) -> bytes:
        """A first row that shows pandas each column's type, at less cost than declaring it.

        It also keeps pandas from taking the extra cells of a long first row for an index.
        """
        cells = ('"x"' if name in typed else _NUMBER for name in self.names)
        return f"{self.sep.join(cells)}\n".encode()

    def _parse(self, sample_row: bytes, markers: Any, run: list[bytes]) -> pd.DataFrame:
        """Parse whole rows, sparing pandas the search for what they do not hold."""
        lines = b"".join([sample_row, run[0].removeprefix(BOM_UTF8), *run[1:]])
        run.clear()  # Its queue would keep the parts in memory.
        if not any(marker[0].encode() in lines for marker in _MARKERS if marker):
            markers = [""]
        piece = self._read_csv(io.BytesIO(lines), markers, padded=_has_padding(lines, self.sep))
        return piece.copy()[1:]  # Copying gathers the columns of each type, to be handled as one.

    def _read_csv(self, text: Any, markers: Any, *, padded: bool = True, **options: Any) -> Any:
        return pd.read_csv(
            text,
            sep=r"\s+" if self.sep == " " else self.sep,
            names=[*self.names, _SPARE],
            na_values=markers,
            keep_default_na=False,
            decimal=self.decimal,
            skipinitialspace=padded,
            low_memory=False,
            **options,
        )

    @cached_property
    def misfit(self) -> ValueError | None:
        """The error for the first row with too few or too many cells, if there is one."""
        width = len(self.names)
        for line, row in split_rows(self.file.lines(), self.sep):
            is_comment = len(row) == 1 and row[0].startswith(COMMENTS)
            is_data = line > self.skip and any(row) and not is_comment
            if is_data and (len(row) < self.least or len(row) > width + 1 or any(row[width:])):
                return wrong_width(line, len(row), width)
        return None


def _joined(pieces: list[pd.DataFrame]) -> pd.DataFrame | None:
    return pd.concat(pieces, ignore_index=True) if pieces else None


def _has_padding(lines: bytes, sep: str) -> bool:
    """Whether a cell starts with a space. Looking out for that slows pandas by a quarter."""
    characters = np.frombuffer(lines, np.uint8)
    before = characters[np.flatnonzero(characters == ord(" ")) - 1].tobytes()
    return sep == " " or sep.encode() in before or b"\n" in before
