"""From a labelled file to a table, with a note for every guess."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc.data.bundled import DATASETS, load_dataset, locate
from ecoc.data.cells import to_labels
from ecoc.data.columns import TARGET_NAMES, find_column, name_key
from ecoc.data.formats import LibsvmFile, Options, Source, errors_naming, open_file
from ecoc.data.limits import MAX_BYTES, MAX_CELLS, check_limit
from ecoc.data.profile import Column
from ecoc.data.roles import Wishes, assign_roles
from ecoc.data.rows import (
    data_blocks,
    labelled_rows,
    ready_features,
    refuse_cut_label,
    refuse_words,
)
from ecoc.data.sparse import read_libsvm
from ecoc.data.table import Layout, Table
from ecoc.data.wording import counted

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
        wishes = Wishes(
            target=source.target if target is None else find_column(target, source.names),
            drop={find_column(column, source.names) for column in drop},
            keep={find_column(column, source.names) for column in keep},
        )
        table = _table(source, name, wishes)
    return replace(table, n_train=DATASETS[name].n_train) if is_bundled else table


def _as_list(names: Names) -> list[str | int]:
    return [names] if isinstance(names, str | int) else [] if names is None else list(names)


def _libsvm_table(source: LibsvmFile, name: str) -> Table:
    X, y, layout = read_libsvm(source)
    notes = list(source.file.notes)
    labelled = labelled_rows(y, notes)
    X = X[labelled] if layout.n_sparse else X[labelled].reset_index(drop=True)
    y = to_labels(y[labelled])
    return Table(X=X, y=y, name=name, format="LIBSVM", layout=layout, notes=notes)


def _table(source: Source, name: str, wishes: Wishes) -> Table:
    targets = [wishes.target] if wishes.target else _likely_targets(source)
    verbatim = {*source.labels_or_text, *targets}
    notes = list(source.notes)
    cells, columns = _read_columns(source, verbatim, notes)
    layout = assign_roles(columns, source, wishes, notes)
    target = str(layout.target)
    if source.parses_numbers and not verbatim.issuperset([target, *layout.text]):
        cells, columns = _read_columns(source, {*verbatim, target, *layout.text}, [])
    labels = columns[target].text
    if source.open_ended and target == source.names[-1]:
        refuse_cut_label(labels)
    labelled = labelled_rows(labels, notes)
    X = None if layout.text else ready_features(cells, layout.features)
    if X is None:
        X = _features(columns, layout, labelled)
    if not labelled.all():
        X, labels = X[labelled].reset_index(drop=True), labels[labelled]
    if n_missing := int(np.count_nonzero(X.isna().to_numpy())):
        notes.append(f"Read {counted(n_missing, 'cell')} as missing.")
    y = to_labels(labels)
    return Table(X=X, y=y, name=name, format=source.format, layout=layout, notes=notes)


def _likely_targets(source: Source) -> list[str]:
    """Where the target probably is, which saves reading the file again for labels as typed."""
    return [name for name in source.names if name_key(name) in TARGET_NAMES] or source.names[-1:]


def _read_columns(
    source: Source, verbatim: Collection[str], notes: list[str]
) -> tuple[pd.DataFrame, dict[str, Column]]:
    blocks = []
    for block in data_blocks(source, verbatim, notes):
        check_limit(block.index[-1] * len(source.names), MAX_CELLS, "cells", _SAMPLE)
        blocks.append(block)
    cells = pd.concat(blocks)
    text = set(source.text)
    return cells, {name: Column(name, cells[name], source.decimal, name in text) for name in cells}


def _features(columns: dict[str, Column], layout: Layout, labelled: Array) -> pd.DataFrame:
    remedy = ", or --drop the column, or --keep it as text"
    features = {name: columns[name].text.array for name in layout.text}
    for name in layout.numeric:
        features[name], is_word = columns[name].parsed
        refuse_words(columns[name].cells, is_word & labelled, remedy)
    return pd.DataFrame({name: features[name] for name in layout.features})
