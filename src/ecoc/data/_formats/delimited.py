"""CSV, TSV and their kin: working out their layout."""

import csv
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from ecoc.data._cells import find_decimal, is_missing, is_number
from ecoc.data._formats import orange
from ecoc.data._formats.body import Body, split_rows
from ecoc.data._formats.header import Row, find_start, usual_width
from ecoc.data._formats.source import HEAD_ROWS, Options, Source
from ecoc.data._formats.text import TextFile

#: In order of preference. A space stands for any run of spaces and tabs.
_SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", " ": "space"}
_SPELLINGS = {name: sep for sep, name in _SEPARATORS.items()} | {"\\t": "\t", "\\s+": " "}


def open_delimited(file: TextFile, head: list[str], options: Options) -> Source:
    """Work out the separator, header and decimal mark from the first lines."""
    hint = re.fullmatch(r'"?sep=(.)"?\W*', head[0])  # A line that tells Excel the separator.
    head = ["\n", *head[1:]] if hint else head
    sep = _given(options.sep) or (hint[1] if hint else _find_separator(head))
    ends, rows = zip(*split_rows(head, sep), strict=True)
    declared = orange.declarations(rows[:3]) if options.header is not False else None
    if declared:
        rows, options = (rows[0], [], [], *rows[3:]), replace(options, header=True)
    start = find_start(list(rows), options, spaced=sep == " ")
    data = rows[start.first :]
    decimal, notes = options.decimal, list[str]()
    if decimal is None:
        decimal, notes = find_decimal(_telling_cells(file, len(head), data, sep), sep)
    skip = ends[start.first - 1] if start.first else 0
    body = Body(
        file,
        sep=sep,
        decimal=decimal,
        skip=skip,
        names=start.names,
        least=start.least,
        quotes_text=_quotes_text(head[max(0, skip - 1) :], sep),
    )
    source = Source(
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
    return orange.with_roles(source, declared) if declared else source


def _quotes_text(lines: list[str], sep: str) -> bool:
    """Whether there are quotes, and no word stands outside them but such as mean a missing cell."""
    text = "".join(lines)
    if '"' not in text:
        return False
    cells = set(re.split(rf"[\s{re.escape(sep)}]", re.sub(r'"[^"]*"', "", text)))
    return all(is_missing(c) or is_number(c) for c in cells if re.search(r"[^\W\d]", c))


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


def _find_separator(head: list[str]) -> str:
    text = "".join(head)
    present = [sep for sep in _SEPARATORS if sep in text or (sep == " " and "\t" in text)]
    scores = {sep: _separator_score(head, sep) for sep in present}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else ","


def _separator_score(head: list[str], sep: str) -> float:
    """The share of rows that have the usual width, plus the share of cells that look whole."""
    try:
        rows = [row for _, row in split_rows(head, sep) if any(row)]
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
