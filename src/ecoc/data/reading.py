"""From a labelled file to a table, with a note for every guess."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ecoc.data.bundled import DATASETS, load_dataset, locate
from ecoc.data.cells import is_number, to_labels
from ecoc.data.columns import TARGET_NAMES, default_name, find_column, name_key
from ecoc.data.formats import LibsvmFile, Options, Source, errors_naming, open_file
from ecoc.data.identifiers import why_identifier
from ecoc.data.limits import MAX_BYTES, MAX_CELLS, check_limit
from ecoc.data.profile import Column
from ecoc.data.rows import data_blocks, refuse_words, without_totals
from ecoc.data.sparse import read_libsvm
from ecoc.data.table import Layout, Table
from ecoc.data.target import find_target
from ecoc.data.wording import counted, listed, quoted

Names = str | int | Iterable[str | int] | None

_SAMPLE = "Train on a sample of its rows."


def read_table(
    path: str | PathLike[str],
    target: str | int | None = None,
    *,
    drop: Names = (),
    keep: Names = (),
    header: bool | None = None,
    sep: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a labelled table. Whatever is left as None is worked out and told in ``notes``.

    Parameters
    ----------
    path : str or path
        Delimited text, a workbook, ARFF, KEEL, LIBSVM or Parquet; or a bundled set's name.
    target : str or int, optional
        The column of labels: its name, its number from 1 as a string, or a Python index.
    drop : list of columns
        Columns to leave out.
    keep : list of columns
        Columns to use as features although they look like identifiers or mix numbers and words.
    header : bool, optional
        Whether the first row names the columns.
    sep : str, optional
        One character, ``"tab"``, or ``"space"`` for runs of spaces.
    encoding : str, optional
        Needed unless the text is UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, optional
        The decimal mark.
    sheet : str, optional
        The sheet of a workbook.

    Returns
    -------
    Table

    Raises
    ------
    ValueError
        If the file is not a whole table or is ambiguous. The message names the remedy.
    """
    options = Options(header=header, sep=sep, encoding=encoding, decimal=decimal, sheet=sheet)
    file, drop, keep = locate(path), _as_list(drop), _as_list(keep)
    is_bundled = file != Path(path)
    if is_bundled and target is None and not drop:
        return load_dataset(str(path))
    with errors_naming(path):
        check_limit(file.stat().st_size, MAX_BYTES, "bytes", _SAMPLE)
        source = open_file(file, options)
        name = Path(file.stem).stem if file.suffix in (".gz", ".bz2", ".xz") else file.stem
        if isinstance(source, LibsvmFile):
            if drop or target not in (None, "label"):
                raise ValueError("LIBSVM files have no columns to name with --target or --drop.")
            return _libsvm_table(source, name)
        table = _table(
            source,
            name,
            source.target if target is None else find_column(target, source.names),
            drop={find_column(column, source.names) for column in drop},
            keep={find_column(column, source.names) for column in keep},
        )
    return replace(table, n_train=DATASETS[name].n_train) if is_bundled else table


def _as_list(names: Names) -> list[str | int]:
    return [names] if isinstance(names, str | int) else [] if names is None else list(names)


def _libsvm_table(source: LibsvmFile, name: str) -> Table:
    X, y, layout = read_libsvm(source)
    notes = list(source.file.notes)
    labelled = _labelled(y, notes)
    X = X[labelled] if layout.n_sparse else X[labelled].reset_index(drop=True)
    y = to_labels(y[labelled])
    return Table(X=X, y=y, name=name, format="LIBSVM", layout=layout, notes=notes)


def _table(source: Source, name: str, target: str | None, drop: set[str], keep: set[str]) -> Table:
    if target in drop:
        raise ValueError(f"the target {quoted(target)} cannot also be dropped.")
    likely = [target] if target else _likely_targets(source.names)
    verbatim = {*source.wordy, *likely}
    notes = list(source.notes)
    columns = _read_columns(source, verbatim, notes)
    reasons = _identifiers(columns, spared={target, *keep})
    usable = _filled(
        [c for c in columns.values() if c.name not in {*drop, *reasons}], target, notes
    )
    if target is None:
        chosen, reason = find_target(usable, source.usual_target)
        target = chosen.name
        notes.append(f"Took {quoted(target)} as the target: {reason} (--target).")
    notes += [
        f"Took {quoted(column)} as an identifier, not a feature: {reason} (--keep)."
        for column, reason in reasons.items()
        if column not in drop
    ]
    features = [column for column in usable if column.name != target]
    text = [c.name for c in features if not c.is_numeric or (c.name in keep and c.parsed[1].any())]
    if not verbatim.issuperset([target, *text]) and source.parses_numbers:
        columns = _read_columns(source, {*verbatim, target, *text}, [])
    layout = Layout(
        columns=source.names[: _true_width(columns)],
        target=target,
        numeric=[column.name for column in features if column.name not in text],
        text=text,
        identifiers=list(reasons),
        named=source.named,
    )
    if source.open_ended and target == source.names[-1]:
        _refuse_cut_label(columns[target].text)
    X, y = _assemble(columns, layout, notes)
    return Table(X=X, y=y, name=name, format=source.format, layout=layout, notes=notes)


def _likely_targets(names: list[str]) -> list[str]:
    return [name for name in names if name_key(name) in TARGET_NAMES] or names[-1:]


def _read_columns(source: Source, verbatim: Collection[str], notes: list[str]) -> dict[str, Column]:
    blocks = []
    for block in data_blocks(source, verbatim, notes):
        check_limit(block.index[-1] * len(source.names), MAX_CELLS, "cells", _SAMPLE)
        blocks.append(block)
    cells = without_totals(pd.concat(blocks), source.decimal, notes)
    text = set(source.text)
    return {name: Column(name, cells[name], source.decimal, name in text) for name in source.names}


def _identifiers(columns: dict[str, Column], spared: set[str | None]) -> dict[str, str]:
    """The identifier columns, each with the reason to think so."""
    filled = [column for column in columns.values() if column.n_filled]
    reasons = {
        column.name: why_identifier(column, is_first=column is filled[0])
        for column in filled
        if column.name not in spared and name_key(column.name) not in TARGET_NAMES
    }
    return {name: reason for name, reason in reasons.items() if reason}


def _filled(columns: list[Column], target: str | None, notes: list[str]) -> list[Column]:
    """The columns that have values, of which there must be a target and a feature."""
    empty = [c.name for c in columns if not c.n_filled and c.name != target]
    if no_labels := [name for name in empty if target is None and name_key(name) in TARGET_NAMES]:
        raise ValueError(f"no row has a label in {listed(no_labels)}. Is that the --target?")
    if empty:
        notes.append(f"Left out {listed(empty)}: no values.")
    if len(columns) - len(empty) < 2:
        raise ValueError(
            "it needs a target and at least one feature, apart from identifiers. "
            "If it has them, name the separator with --sep or a feature with --keep."
        )
    return [column for column in columns if column.name not in empty]


def _true_width(columns: dict[str, Column]) -> int:
    """The number of columns, without nameless empty ones after trailing separators."""
    return max(
        j + 1 for j, c in enumerate(columns.values()) if c.name != default_name(j) or c.n_filled
    )


def _refuse_cut_label(labels: pd.Series) -> None:
    last = labels.iloc[-1]
    if pd.notna(last) and not is_number(last) and (labels == last).sum() == 1:
        if whole := [x for x in labels.dropna().unique() if x != last and x.startswith(last)]:
            raise ValueError(
                f"it ends in {quoted(last)}, which looks like {quoted(whole[0])} cut short. "
                "Complete the last line, or end it with a line break if it is right."
            )


def _labelled(labels: pd.Series, notes: list[str]) -> np.ndarray:
    labelled = labels.notna().to_numpy()
    if not labelled.any():
        raise ValueError(f"no row has a label in {quoted(labels.name)}.")
    if not labelled.all():
        notes.append(f"Left out {counted(int((~labelled).sum()), 'row')} without a label.")
    return labelled


def _assemble(
    columns: dict[str, Column], layout: Layout, notes: list[str]
) -> tuple[pd.DataFrame, pd.Series]:
    """The features and labels of the labelled rows."""
    labels = columns[str(layout.target)].text
    labelled = _labelled(labels, notes)
    features = {name: columns[name].text.array for name in layout.text}
    for name in layout.numeric:
        features[name], is_word = columns[name].parsed
        remedy = ", or --drop the column, or --keep it as text"
        refuse_words(columns[name].cells, is_word & labelled, remedy)
    X = pd.DataFrame({name: features[name] for name in layout.features})
    if not labelled.all():
        X = X[labelled].reset_index(drop=True)
    if mixed := [
        n for n in layout.text if not columns[n].declared_text and len(columns[n].numbers)
    ]:
        notes.append(f"Read {listed(mixed)} as text: words stand among the numbers.")
    if n_missing := int(X.isna().to_numpy().sum()):
        notes.append(f"Read {counted(n_missing, 'cell')} as missing.")
    return X, to_labels(labels[labelled])
