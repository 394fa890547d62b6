"""CSV, TSV and their kin, parsed by pandas once their layout is known."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pandas as pd

from ecoc.data.cells import find_decimal, is_number
from ecoc.data.formats.header import Row, find_start, usual_width
from ecoc.data.formats.source import COMMENTS, HEAD_ROWS, Options, Source, block_rows, wrong_width
from ecoc.data.formats.text import TextFile

#: In order of preference. A space stands for any run of spaces and tabs.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_SPELLINGS = {name: sep for sep, name in _SEPARATORS.items()} | {"\\t": "\t", "\\s+": " "}

#: The commonest spellings of a missing number, for pandas to recognise at full speed.
_MARKERS = ["", "?", "NA", "NaN"]
#: pandas has a cost per column and block, so past this width blocks grow, up to four times.
_WIDE = 200


def open_delimited(file: TextFile, head: list[str], options: Options) -> Source:
    """Work out the separator, header and decimal mark from the first lines."""
    hint = re.fullmatch(r'"?sep=(.)"?\W*', head[0])  # A line that tells Excel the separator.
    head = ["\n", *head[1:]] if hint else head
    sep = _given(options.sep) or (hint[1] if hint else _find_separator(head))
    ends, rows = zip(*_split(head, sep), strict=True)
    start = find_start(list(rows), options, spaced=sep == " ")
    data = rows[start.first :]
    decimal, notes = options.decimal, list[str]()
    if decimal is None:
        decimal, notes = find_decimal(_telling_cells(file, len(head), data, sep), sep)
    body = _Body(
        file,
        sep=sep,
        decimal=decimal,
        skip=ends[start.first - 1] if start.first else 0,
        names=start.names,
        least=start.least,
    )
    return Source(
        format=f"{_SEPARATORS.get(sep, repr(sep))}-separated text",
        names=start.names,
        blocks=body.blocks,
        named=start.named,
        decimal=decimal,
        notes=[*file.notes, *start.notes, *notes],
        parses_numbers=True,
        labels_or_text=start.labels_or_text,
        open_ended=file.is_open_ended(),
    )


def _telling_cells(file: TextFile, n_head: int, data: Iterable[Row], sep: str) -> list[str]:
    """The first rows' cells and, if their numbers are all whole, later ones with a comma."""
    cells = [cell for row in data for cell in row]
    if sep != "," and not any(is_number(c) for c in cells if "," in c or "." in c):
        later = (line for line in islice(file.lines(), n_head, None) if "," in line)
        # A line on its own may be a part of a quoted cell, so quotes are not followed here.
        cells += (c.strip(' "\n') for line in islice(later, HEAD_ROWS) for c in line.split(sep))
    return cells


def _given(sep: str | None) -> str | None:
    sep = _SPELLINGS.get(sep or "", sep)
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n'):
        raise ValueError(f"--sep must be one ASCII character, tab or space, not {sep!r}.")
    return sep


def _split(lines: Iterable[str], sep: str) -> Iterator[tuple[int, Row]]:
    """Yield each row with the number of the line on which it ends."""
    if sep == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    for row in reader:
        yield reader.line_num, list(map(str.strip, row))


def _find_separator(head: list[str]) -> str:
    text = "".join(head)
    present = [sep for sep in _SEPARATORS if sep in text or (sep == " " and "\t" in text)]
    scores = {sep: _separator_score(head, sep) for sep in present}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _separator_score(head: list[str], sep: str) -> float:
    """The share of rows that have the usual width, plus the share of cells that look whole."""
    try:
        rows = [row for _, row in _split(head, sep) if any(row)]
    except csv.Error:  # Under the wrong separator a wide row is one huge cell.
        return 0
    width = usual_width(rows or [[]])
    if width < 2:
        return 0
    usual = [row for row in rows if len(row) == width]
    cells = [cell for row in usual[-20:] for cell in row[:50]]
    others = "".join(other for other in _SEPARATORS if other not in (sep, " "))
    unsplit = re.compile(rf"[{others}]|\d +\d")
    broken = sum(bool(unsplit.search(cell)) and not is_number(cell) for cell in cells)
    # Spaces also stand between words, so they must explain the file clearly better.
    return len(usual) / len(rows) + 1 - broken / len(cells) - 0.005 * (sep == " ")


@dataclass
class _Body:
    """The lines below the header. A row has from ``least`` cells to as many as ``names``."""

    file: TextFile
    sep: str
    decimal: str
    skip: int
    names: list[str]
    least: int

    def blocks(self, verbatim: Collection[str]) -> Iterator[pd.DataFrame]:
        width = len(self.names)
        typed = {j for j, name in enumerate(self.names) if name in verbatim}
        # The first column keeps its markers, so that a row of "?" is not taken for an empty one.
        markers = {j: [""] if j == 0 or j in typed else _MARKERS for j in range(width + 1)}
        with self.file.open() as text:
            for _ in range(self.skip):
                text.readline()
            try:
                for block in pd.read_csv(
                    text,
                    sep=r"\s+" if self.sep == " " else self.sep,
                    names=range(width + 1),  # The spare column catches cells past the last.
                    dtype=dict.fromkeys(typed, object),
                    na_values=markers,
                    keep_default_na=False,
                    decimal=self.decimal,
                    skipinitialspace=True,
                    chunksize=block_rows(min(width, max(_WIDE, width // 4))),
                    low_memory=False,
                ):
                    # pandas pads short rows silently, so count cells if a row might be one.
                    surplus = block.pop(width).notna().any() or block.index.dtype != "int64"
                    if (surplus or block[self.least - 1].isna().any()) and self.misfit:
                        raise self.misfit
                    yield block.set_axis(self.names, axis=1)
            except pd.errors.ParserError as error:
                unclosed = ValueError("a quote is never closed. The file may be cut short.")
                raise self.misfit or unclosed from error

    @cached_property
    def misfit(self) -> ValueError | None:
        """The error for the first row with too few or too many cells, if there is one."""
        width = len(self.names)
        for line, row in _split(self.file.lines(), self.sep):
            is_comment = len(row) == 1 and row[0].startswith(COMMENTS)
            is_data = line > self.skip and any(row) and not is_comment
            if is_data and (len(row) < self.least or any(row[width:])):
                return wrong_width(line, len(row), width)
        return None
