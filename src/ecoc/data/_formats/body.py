"""The rows of delimited text, parsed by pandas once their layout is known."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO

import pandas as pd
from pandas.errors import ParserError

from ecoc.data._formats.header import Row
from ecoc.data._formats.source import COMMENTS, block_rows, wrong_width
from ecoc.data._formats.text import TextFile

#: The commonest spellings of a missing number, for pandas to recognise at full speed.
_MARKERS = ["", "?", "NA", "NaN"]
#: pandas has a cost per column and block, so past this width blocks grow, up to ten times.
_WIDE = 200
#: The name of one more column, which catches cells past the last.
_SPARE = ""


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
    #: Whether the file puts all its text in quotes, as R and databases do.
    quotes_text: bool

    def blocks(self, verbatim: Collection[str]) -> Iterator[pd.DataFrame]:
        width, typed = len(self.names), [name for name in self.names if name in verbatim]
        # The first column keeps its markers, so that a row of "?" is not taken for an empty one.
        markers = dict.fromkeys([*self.names, _SPARE], _MARKERS)
        markers |= {name: [""] for name in (self.names[0], *typed)}
        # Of a long first row, pandas would take the extra cells for an index.
        if error := self._first_misfit(self.skip + 1):
            raise error
        try:
            with self.file.open(self.skip) as text:
                for block in pd.read_csv(
                    _BareNullsEmptied(text, self.sep) if self.quotes_text else text,
                    sep=r"\s+" if self.sep == " " else self.sep,
                    names=[*self.names, _SPARE],
                    dtype=dict.fromkeys(typed, str),
                    na_values=markers,
                    keep_default_na=False,
                    decimal=self.decimal,
                    skipinitialspace=True,
                    low_memory=False,
                    chunksize=block_rows(min(width, max(_WIDE, width // 10))),
                ):
                    # pandas pads short rows silently, so count cells if a row might be one.
                    surplus, last = block.pop(_SPARE), block[self.names[self.least - 1]]
                    if (surplus.count() or last.hasnans) and self.misfit:
                        raise self.misfit
                    yield block.copy()  # Copying gathers the columns of a type into one array.
        except ParserError as error:
            unclosed = ValueError("a quote is never closed. The file may be cut short.")
            raise self.misfit or unclosed from error

    @cached_property
    def misfit(self) -> ValueError | None:
        """The error for the first row with too few or too many cells, if there is one."""
        return self._first_misfit(None)

    def _first_misfit(self, n_rows: int | None) -> ValueError | None:
        width = len(self.names)
        for line, row in islice(split_rows(self.file.lines(), self.sep), n_rows):
            is_comment = len(row) == 1 and row[0].startswith(COMMENTS)
            is_data = line > self.skip and any(row) and not is_comment
            if is_data and (len(row) < self.least or len(row) > width + 1 or any(row[width:])):
                return wrong_width(line, len(row), width)
        return None


class _BareNullsEmptied(io.TextIOBase):
    """Text in which NA or NULL without quotes is an empty cell. pandas cannot tell it from "NA"."""

    def __init__(self, text: IO[str], sep: str) -> None:
        self._text = text
        edge = r"\s" if sep == " " else rf"{re.escape(sep)}\n"
        self._null = re.compile(rf'("[^"]*")|(?<![^{edge}])(?:NA|NULL|\\N)(?![^{edge}])')

    def read(self, size: int | None = -1) -> str:
        return "".join(
            self._null.sub(lambda found: found[1] or '""', line) if "N" in line else line
            for line in self._text.readlines(size or -1)
        )
