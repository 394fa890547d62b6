"""Where a table starts: title rows, then perhaps a header and a row of units, then the data."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np

from ecoc._wording import counted, listed, quoted
from ecoc.data._cells import is_missing, is_number, plain_number
from ecoc.data._columns import TARGET_NAMES, default_name, name_key, unique_names
from ecoc.data._formats.source import Options
from ecoc.data._limits import MAX_COLUMNS, check_limit

Row = list[str]

_MAX_PREAMBLE = 50
#: A code whose leading zeros a number would lose.
_PADDED = re.compile(r"0\d+")


@dataclass(frozen=True)
class Start:
    """The top of a table: data begins at row ``first``, and whole rows have ``least`` cells."""

    names: list[str]
    named: bool
    first: int
    least: int
    labels_or_text: list[str]
    notes: list[str]


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells in a row, the larger on a tie."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next((j + 1 for j in reversed(range(len(row))) if row[j]), 0)


class _Head:
    """The first rows of a file, and what the later of them say each column holds."""

    def __init__(self, rows: list[Row], known: Collection[str]) -> None:
        self.rows = rows
        self.known = {name_key(name) for name in known}
        self.is_number = cache(is_number)
        self.is_word = cache(lambda cell: not self.is_number(cell) and not is_missing(cell))
        lower = rows[min(len(rows) // 2, _MAX_PREAMBLE) :]
        self.width = usual_width(rows if len(rows) < 4 else lower)
        check_limit(self.width, MAX_COLUMNS, "columns", "Wider data belongs in a LIBSVM file.")
        body = [row for row in lower if len(row) == self.width] or [[""] * self.width]
        self.extent = max(map(extent, body))
        columns = list(zip(*body, strict=True))
        self.numeric = [
            sum(map(self.is_number, cells)) > sum(map(self.is_word, cells)) for cells in columns
        ]
        self.categorical = [
            not numeric and any(cells) and 2 * len(set(cells)) <= len(cells) + 1
            for numeric, cells in zip(self.numeric, columns, strict=True)
        ]

    def recurs(self, cell: str, j: int) -> bool:
        return sum(row[j : j + 1] == [cell] for row in self.rows) > 1

    def fits(self, row: Row) -> bool:
        return len(row) >= self.extent and extent(row) <= self.width

    def is_full(self, row: Row) -> bool:
        """Whether a row spans the table, as a title or a "Rows: 150" above it does not."""
        filled = sum(map(bool, row))
        return self.fits(row) and (filled >= self.extent or filled > max(2, self.extent // 2))

    def has_known_names(self, row: Row) -> bool:
        found = self.known.intersection(map(name_key, row)) if self.known else set()
        if not any(map(self.is_word, found)):  # Numbers as names convince only all together.
            return len(found) >= max(2, len(self.known) - 1)
        return 2 * len(found) > sum(map(bool, row))

    def is_heading(self, row: Row) -> bool:
        """Whether a row is words about the table rather than a row of it."""
        if self.has_known_names(row):
            return True
        if len(self.rows) == 1:
            return not self.known and all(map(self.is_word, row))
        if not self.fits(row):
            return 2 * sum(map(self.is_word, row)) > len(row)
        cells = list(enumerate(row[: self.width]))
        words = sum(self.is_word(cell) for j, cell in cells if self.numeric[j])
        numbers = [cell for j, cell in cells if self.numeric[j] and self.is_number(cell)]
        seen = [self.recurs(cell, j) for j, cell in cells if self.categorical[j] and cell]
        if any(name_key(cell) in TARGET_NAMES and not self.recurs(cell, j) for j, cell in cells):
            return True
        if numbers:
            novel = words > 0 or (bool(seen) and not any(seen))
            return words > len(numbers) or self._is_scale(numbers, novel)
        if words:
            return words > sum(seen)
        if any(self.numeric):  # Dashes alone are a rule or a row of units.
            return not "".join(row).strip("-:")
        return 2 * sum(seen) < len(seen) or not seen

    def _is_scale(self, cells: list[str], beside_names: bool) -> bool:
        """Whether numbers head columns: pandas' 0, 1, 2, or years or wavelengths beside a name."""
        if len(self.rows) < 6 or len(cells) < 3:
            return False
        if cells == [str(j) for j in range(len(cells))]:
            return beside_names or len(cells) == self.width
        values = np.array([float(plain_number(cell, ".") or "nan") for cell in cells])
        steps = np.diff(values)
        is_even = steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.2)
        are_years = 1900 <= values[0] <= 2100 and (steps == 1).all()
        return beside_names and bool(are_years or (is_even and len(cells) >= 8))

    def spans(self, row: Row) -> bool:
        """Whether a heading has enough names, and not too many, to be the header."""
        enough = sum(map(bool, row)) > self.extent // 2 or self.has_known_names(row)
        return enough and len(row) >= self.extent - 1 and extent(row) <= self.width


def find_start(cells: list[Row], options: Options, *, spaced: bool = False) -> Start:
    """Find the header and the first row of data among the first rows of a file.

    ``spaced`` says that spaces separate the cells, so that any title is split into several.
    """
    filled = [i for i, row in enumerate(cells) if any(row)]
    if not filled:
        raise ValueError("it is empty.")
    head = _Head([cells[i] for i in filled], options.known)
    header, first = _locate(head, options.header)
    if first >= len(filled):
        raise ValueError("it has no rows of data below its header.")
    titles = head.rows[: first if header is None else header]
    notes = [f"Skipped {counted(len(titles), 'line')} above the table."] if titles else []
    if header is None:
        if titles and not spaced and options.header is None:
            _refuse_misfit_header(titles[-1], head.width)
        names = [default_name(j) for j in range(head.width)]
        guess = "Found no header, so the first row is data (--header)."
    else:
        names = _names(head, head.rows[header], notes)
        guess = f"Took {listed(filter(None, head.rows[header]), 2)} as the header (--no-header)."
        notes += [
            f"Skipped a row of units or remarks below the header: {quoted(' '.join(row).strip())}."
            for row in head.rows[header + 1 : first]
        ]
    if options.header is None and not (options.known and header is not None):
        notes.append(guess)
    padded = {
        j
        for row in head.rows[first:]
        for j, cell in enumerate(row[:100])
        if _PADDED.fullmatch(cell)
    }
    typed = [name for j, name in enumerate(names) if not head.numeric[j] or j in padded]
    if 2 * len({row[0] for row in head.rows}) < len(head.rows):
        typed.append(names[0])
    least = min(head.width, max(map(extent, head.rows[len(titles) :])))
    return Start(names, header is not None, filled[first], least, typed, notes)


def _locate(head: _Head, has_header: bool | None) -> tuple[int | None, int]:
    """Return the indices of the header, if any, and of the first row of data."""
    rows = head.rows[:_MAX_PREAMBLE]
    if has_header is False:
        return None, next(i for i, row in enumerate(head.rows) if head.fits(row))
    headings: list[int] = []
    for i, row in enumerate(rows):
        # Without numbers there is no telling a second heading from a row of rare values.
        told = any(head.numeric) or not any(head.is_full(rows[h]) for h in headings)
        if told and head.is_heading(row) and not (headings and _has_numbers(head, row, headings)):
            headings.append(i)
        elif head.is_full(row):
            break
    if candidates := [i for i in headings if head.spans(rows[i])]:
        header = max(candidates, key=lambda i: _header_rank(head, i))
        first = header + 1
        while first in headings:
            first += 1
        return header, first
    first = next((i for i, row in enumerate(rows) if head.fits(row) and i not in headings), 0)
    return (first, first + 1) if has_header else (None, first)


def _has_numbers(head: _Head, row: Row, headings: list[int]) -> bool:
    """Whether a row with a number follows a likely header, which makes it data."""
    return head.is_full(head.rows[headings[-1]]) and any(map(head.is_number, row))


def _header_rank(head: _Head, i: int) -> tuple[bool, int, int]:
    """Group names above a header and units below it repeat, leave gaps or stand in brackets."""
    row = head.rows[i]
    names = {cell for cell in row if cell.strip("-") and cell[0] not in "(["}
    has_target = any(name_key(cell) in TARGET_NAMES for cell in row)
    return head.has_known_names(row), len(names) + has_target, i


def _names(head: _Head, header: Row, notes: list[str]) -> list[str]:
    header = [header[0].removeprefix("# "), *header[1:]]
    if len(header) < head.extent:
        # R leaves row names unnamed, and some files the class; a measurement is never left so.
        firsts = [row[0] for row in head.rows if len(row) == head.width]
        numbered = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
        is_first = numbered or not head.numeric[0]
        header = ["", *header] if is_first else header
        end = "first" if is_first else "last"
        notes.append(f"The header is one name short; took the {end} column as the unnamed one.")
    return unique_names((header + [""] * head.width)[: head.width])


def _refuse_misfit_header(row: Row, width: int) -> None:
    if extent(row) > 2 and all(row[: extent(row)]) and row[0][0] not in "#%;":
        raise ValueError(
            f"its header has {extent(row)} names but its rows have {counted(width, 'cell')}. "
            "Mend the header, quote cells that hold the separator, or pass --no-header."
        )
