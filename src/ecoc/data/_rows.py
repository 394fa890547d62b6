"""Rows that are not data, and cells that do not belong in their column."""

import re
from collections.abc import Collection, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc._wording import counted, quoted
from ecoc.data._cells import is_number, is_parsed, split_unit, to_numbers
from ecoc.data._formats import Source
from ecoc.data._formats.source import COMMENTS
from ecoc.data._table import Layout

_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.IGNORECASE)


def data_blocks(
    source: Source, verbatim: Collection[str], notes: list[str]
) -> Iterator[pd.DataFrame]:
    """The source's rows of data in blocks, indexed by row number from 1."""
    totals_row = cache(partial(_totals_row, source, verbatim))
    for block in _numbered_blocks(source, verbatim, notes):
        if _ends_in_heading(block) and block.index[-1] == totals_row():
            notes.append("Skipped the row of totals below the table.")
            block = block.iloc[:-1]
        if len(block):
            yield block


def _numbered_blocks(
    source: Source, verbatim: Collection[str], notes: list[str]
) -> Iterator[pd.DataFrame]:
    n_rows = 0
    for block in source.blocks(verbatim):
        block = _without_fillers(block, notes)
        if len(block):
            yield block.set_axis(pd.RangeIndex(n_rows + 1, n_rows + 1 + len(block)))
        n_rows += len(block)
    if not n_rows:
        raise ValueError("it has no rows of data.")


def _without_fillers(block: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out empty rows, comments, and the headers that joining files puts among the rows."""
    first, second = block[block.columns[0]], block[block.columns[:2][-1]]
    is_suspect = pd.isna(second.array)
    if not is_parsed(first.dtype):
        is_suspect = is_suspect | (first == first.name)
    if not is_suspect.any():
        return block
    suspects = block[is_suspect]
    n_names = (suspects.to_numpy(object) == block.columns.to_numpy(object)).sum(axis=1)
    is_alone = suspects.iloc[:, 1:].isna().all(axis=1)
    is_comment = is_alone & first[is_suspect].astype(str).str.startswith(COMMENTS, na=False)
    fillers = {
        "comment": suspects.index[is_comment],
        "empty row": suspects.index[suspects.isna().all(axis=1)],
        "repeated header": suspects.index[n_names >= max(2, block.shape[1] - 1)],
    }
    for kind, rows in fillers.items():
        if len(rows):
            notes.append(f"Skipped {counted(len(rows), kind)}.")
            block = block.drop(index=rows)
    return block


def _ends_in_heading(block: pd.DataFrame) -> bool:
    last_row = (block.iat[-1, j] for j in range(block.shape[1]))
    return bool(_TOTAL.fullmatch(str(next(filter(pd.notna, last_row))).strip()))


def _totals_row(source: Source, verbatim: Collection[str]) -> int | None:
    """The last row's number if it adds up a column, which takes a reading of its own to learn."""
    sums = np.zeros(len(source.names))
    for block in _numbered_blocks(source, verbatim, []):
        columns = [to_numbers(block[name], source.decimal)[0] for name in block]
        sums += [np.nansum(numbers) for numbers in columns]
    last = np.array([numbers[-1] for numbers in columns])
    adds_up = (last != 0) & np.isclose(sums - last, last, rtol=1e-3)
    return block.index[-1] if block.index[-1] > 2 and adds_up.any() else None


def ready_features(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame | None:
    """The named columns as float64, if all are numbers already: that spares a copy of each."""
    X = cells[names]
    if not all(map(is_parsed, X.dtypes)):
        return None
    X = X.astype(float).reset_index(drop=True)
    return None if np.isinf(X.to_numpy()).any() else X


def refuse_words(cells: pd.Series, is_word: Array, unit: str = "", remedy: str = "") -> None:
    """Stop at a cell that is neither a number nor missing, in a column of numbers."""
    if is_word.any():
        words = cells[is_word]
        others = f" (and {len(words) - 1:,} more like it)" if len(words) > 1 else ""
        raise ValueError(
            f"column {quoted(cells.name)} holds numbers{f' in {quoted(unit)}' if unit else ''}, "
            f"but data row {words.index[0]} has {quoted(words.iloc[0])}{others}. "
            f"Correct or empty that cell{remedy}."
        )


def numbers_like(cells: pd.Series, name: str, layout: Layout, decimal: str) -> Array:
    """Read the cells of the numeric feature ``name`` as the training table's were."""
    unit = layout.units.get(name, "")
    numbers, is_word = to_numbers(cells, decimal, unit)
    if name in layout.with_words:
        is_word[is_word] = [bool(unit and split_unit(str(word))[1]) for word in cells[is_word]]
    refuse_words(cells, is_word, unit)
    return numbers


def to_weights(cells: pd.Series, decimal: str) -> Array:
    """Read row weights, which must all be there and not negative."""
    weights, _ = to_numbers(cells, decimal)
    if (is_bad := ~(weights >= 0)).any():
        bad = cells[is_bad]
        found = "none" if pd.isna(bad.iloc[0]) else quoted(bad.iloc[0])
        raise ValueError(f"weights must be numbers from 0 up, but row {bad.index[0]} has {found}.")
    if not weights.any():
        raise ValueError("every weight is zero. At least one must be above zero.")
    return weights


def labelled_rows(labels: pd.Series, notes: list[str]) -> Array:
    """A mask of the rows that have a label."""
    labelled = labels.notna().to_numpy()
    if not labelled.any():
        raise ValueError(f"no row has a label in {quoted(labels.name or 'y')}.")
    if not labelled.all():
        notes.append(f"Left out {counted((~labelled).sum(), 'row')} without a label.")
    return labelled


def refuse_cut_label(labels: pd.Series) -> None:
    """Stop if the file's last label occurs nowhere else and is the start of another."""
    last = labels.iloc[-1]
    if pd.isna(last) or is_number(last) or (labels == last).sum() > 1:
        return
    if whole := [x for x in labels.dropna().unique() if x != last and x.startswith(last)]:
        raise ValueError(
            f"it ends in {quoted(last)}, which looks like {quoted(whole[0])} cut short. "
            "Complete the last line, or end it with a line break if it is right."
        )
