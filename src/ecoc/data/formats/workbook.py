"""Excel and OpenDocument workbooks, parsed by calamine."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ecoc.data.cells import as_text, find_decimal
from ecoc.data.formats.header import Start, find_start
from ecoc.data.formats.source import HEAD_ROWS, Options, Source, in_blocks
from ecoc.data.limits import MAX_BYTES, MAX_SHEET_CELLS, check_limit
from ecoc.data.wording import listed, quoted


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
    head = list(islice(sheet.iter_rows(), HEAD_ROWS)) if sheet.height else []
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


def _blocks(sheet: CalamineSheet, start: Start) -> Iterator[pd.DataFrame]:
    for block in in_blocks(islice(sheet.iter_rows(), start.first, None), start.names):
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
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', xml.read(4096))
                if corner:
                    width = sum(26**i * (c - 64) for i, c in enumerate(reversed(corner[1])))
                    check_limit(width * int(corner[2]), MAX_SHEET_CELLS, "cells a sheet", remedy)


def _choose_sheet(book: CalamineWorkbook, name: str | None) -> tuple[CalamineSheet, list[str]]:
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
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
