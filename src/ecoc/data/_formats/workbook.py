"""Excel and OpenDocument workbooks, parsed by calamine."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from ecoc._wording import listed, quoted
from ecoc.data._cells import as_text, find_decimal
from ecoc.data._formats.header import Start, find_start
from ecoc.data._formats.source import HEAD_ROWS, Options, Source, in_blocks
from ecoc.data._limits import MAX_BYTES, MAX_SHEET_CELLS, check_limit


def open_workbook(path: Path, options: Options) -> Source:
    """Open the named sheet, or the first that holds a table."""
    try:
        _check_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheet, notes = _choose_sheet(book, options.sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(
            "it is an archive or a damaged workbook, not a table. Unpack it or save it again."
        ) from error
    head = list(islice(_rows(sheet), HEAD_ROWS)) if sheet.height else []
    start = find_start([list(map(as_text, row)) for row in head], options)
    decimal = options.decimal
    if decimal is None:  # It matters only for numbers stored as text.
        typed = (cell for row in head[start.first :] for cell in row if isinstance(cell, str))
        decimal, guesses = find_decimal(typed, None)
        notes += guesses
    return Source(
        format=f"workbook, sheet {quoted(sheet.name)}",
        names=start.names,
        blocks=lambda _: _blocks(sheet, start),
        named=start.named,
        decimal=decimal,
        notes=[*notes, *start.notes],
    )


def _rows(sheet: CalamineSheet) -> Iterator[list[Any]]:
    """The sheet's rows, in which a cell merged downwards stands in every row that it spans."""
    left = sheet.start[1] if sheet.start else 0
    continued = defaultdict(list)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        if 0 <= column - left < sheet.width:
            for row in range(top + 1, min(bottom, sheet.end[0] if sheet.end else 0) + 1):
                continued[row].append(column - left)
    above: list[Any] = []
    for number, cells in enumerate(sheet.iter_rows()):
        for column in continued.get(number, ()):
            cells[column] = above[column]
        yield (above := cells)


def _blocks(sheet: CalamineSheet, start: Start) -> Iterator[pd.DataFrame]:
    for block in in_blocks(islice(_rows(sheet), start.first, None), start.names):
        numeric = [name for name in block if pd.api.types.infer_dtype(block[name]) == "floating"]
        yield block.astype(dict.fromkeys(numeric, float))


def _check_size(path: Path) -> None:
    """A sheet is held whole, with every empty cell up to its farthest filled one."""
    if not zipfile.is_zipfile(path):
        return
    remedy = "Delete stray cells far from the table, or save it as CSV."
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            check_limit(member.file_size, MAX_BYTES, "bytes unpacked", remedy)
            if member.filename.startswith("xl/worksheets/"):
                with archive.open(member) as xml:
                    check_limit(_n_cells(xml), MAX_SHEET_CELLS, "cells a sheet", remedy)


def _n_cells(xml: IO[bytes]) -> int:
    """The cells up to a sheet's declared corner or, if too many, up to its last with a value."""
    corners = re.findall(rb'<dimension ref="\w+:([A-Z]+)(\d+)', text := xml.read(4096))
    if _area(corners) <= MAX_SHEET_CELLS:
        return _area(corners)
    corners = []  # Cells that have only a colour or a border count for the declared corner.
    for more in chain([b""], iter(partial(xml.read, 2**22), b"")):
        text = text[-4096:] + more
        found = re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>\s*<[vif]', text) or [(b"A", b"1")]
        corners += [found[-1], max(found, key=lambda cell: (len(cell[0]), cell[0]))]
    return _area(corners)


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    widths = (sum(26**i * (c - 64) for i, c in enumerate(reversed(name))) for name, _ in cells)
    return max(widths, default=0) * max((int(row) for _, row in cells), default=0)


def _choose_sheet(book: CalamineWorkbook, name: str | None) -> tuple[CalamineSheet, list[str]]:
    def load(name: str) -> CalamineSheet:
        try:
            return book.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # OpenDocument.
            return book.get_sheet_by_name(name, load_merged_cells=False)

    if name is not None:
        if name not in book.sheet_names:
            raise ValueError(f"it has no sheet {quoted(name)}, only {listed(book.sheet_names)}.")
        return load(name), []
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    tables = (s for s in map(load, names) if s.height > 1 and s.width > 1)
    sheet = next(tables, None) or load(book.sheet_names[0])
    others = [other for other in names if other != sheet.name]
    note = f"Read the sheet {quoted(sheet.name)}, not {listed(others)} (--sheet)."
    return sheet, [note] if others else []
