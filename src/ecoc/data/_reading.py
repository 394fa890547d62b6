"""From a labelled file to a table, with a note for every guess."""

import re
from collections.abc import Collection
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc._wording import counted, quoted
from ecoc.data._bundled import DATASETS, is_bundled, load_dataset
from ecoc.data._cells import to_labels, without_null_labels
from ecoc.data._columns import TARGET_NAMES, name_key, spread_names
from ecoc.data._formats import ROW_WEIGHT, LibsvmFile, Options, Source, errors_naming, open_file
from ecoc.data._groups import group_numbers
from ecoc.data._limits import MAX_BYTES, MAX_CELLS, check_limit
from ecoc.data._locate import located
from ecoc.data._profile import Column
from ecoc.data._roles import Names, Overrides, as_list, assign_roles
from ecoc.data._rows import (
    data_blocks,
    labelled_rows,
    ready_features,
    refuse_cut_label,
    refuse_words,
    to_weights,
)
from ecoc.data._sparse import read_libsvm, read_sparse_rows
from ecoc.data._table import Layout, Table

_SAMPLE = "Train on a sample of its rows."


def read_table(
    path: str | PathLike[str],
    target: str | int | None = None,
    *,
    drop: Names = (),
    keep: Names = (),
    group: str | int | None = None,
    weight: str | int | None = None,
    text: Names = (),
    categories: Names = (),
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
        Delimited text, a workbook, ARFF, KEEL, LIBSVM or Parquet; a bundled set's name; or "-"
        for standard input.
    target : str or int, optional
        The column of labels: its name, its number from 1 as a string, or a Python index.
    drop : list of columns
        Columns to leave out.
    keep : list of columns
        Columns to use as features although they look like identifiers, groups or the label, or
        mix numbers and words.
    group : str or int, optional
        The column whose rows must be held out together, such as a patient's. It is no feature.
    weight : str or int, optional
        The column of row weights.
    text, categories : list of columns
        Columns to read as free text, and as categories whatever they look like.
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
    single = {"target": target, "group": group, "weight": weight}
    several = {"drop": drop, "keep": keep, "text": text, "categories": categories}
    named = {role: as_list(names) for role, names in (single | several).items()}
    if is_bundled(path) and not any(named.values()):
        return load_dataset(str(path))
    name = re.sub(r"(\.[^.]*)?(\.gz|\.bz2|\.xz)?$", "", Path(path).name, count=1)
    with located(path, MAX_BYTES) as file, errors_naming(path):
        check_limit(file.stat().st_size, MAX_BYTES, "bytes", _SAMPLE)
        source = open_file(file, options)
        if isinstance(source, LibsvmFile):
            if any(names not in ([], ["label"]) for role, names in named.items() if role != "keep"):
                raise ValueError("LIBSVM files have no columns to name with --target or --drop.")
            return labelled_table(read_libsvm(source, name))
        single["target"] = source.target if target is None else target
        single["weight"] = source.weight if weight is None else weight
        several = {role: spread_names(named[role], source.lists) for role in several}
        given = Overrides.of(source.names, single, **several)
        if group is None and weight is None and not any(several.values()):
            table = read_sparse_rows(source, name, given.target)
            if table is not None:
                weights = (
                    None if table.weights is None else pd.Series(table.weights, table.row_numbers)
                )
                return labelled_table(table, weights)
        table = _table(source, name, _with_declared(given, source))
    return replace(table, n_train=DATASETS[name].n_train) if is_bundled(path) else table


def _with_declared(given: Overrides, source: Source) -> Overrides:
    for name, why in source.unreadable.items():
        if name not in given.drop:
            raise ValueError(
                f"column {quoted(name)} cannot be a feature: {why}. Flatten it, or leave it out "
                f"with {given.option('drop', [name])}"
            )
    return replace(
        given,
        drop={*given.drop, source.weight or ""},
        identifiers=source.identifiers,
        usual_target=source.usual_target,
    )


def labelled_table(table: Table, weights: pd.Series | None = None, decimal: str = ".") -> Table:
    """Finish a table of all rows with labels as typed: keep those that have one."""
    labelled = labelled_rows(without_null_labels(table.y), table.notes)
    table = table.take(labelled)
    return replace(
        table,
        X=table.X if table.layout.n_sparse else table.X.reset_index(drop=True),
        y=to_labels(table.y, table.notes),
        weights=None if weights is None else to_weights(weights[labelled], decimal),
        identifiers=table.identifiers.reset_index(drop=True),
    )


def _table(source: Source, name: str, given: Overrides) -> Table:
    targets = [given.target] if given.target else _likely_targets(source)
    verbatim = {*source.labels_or_text, *targets, *given.text, *given.categories}
    notes = list(source.notes)
    cells, columns = _read_columns(source, verbatim, notes)
    layout = assign_roles(list(columns.values()), given, notes)
    layout = replace(layout, named=source.named, lists=source.lists)
    target = str(layout.target)
    if source.parses_numbers and not verbatim.issuperset([target, *layout.text]):
        cells, columns = _read_columns(source, {*verbatim, target, *layout.text}, [])
    labels = columns[target].text
    if source.open_ended and target == source.names[-1]:
        refuse_cut_label(labels)
    X = None if layout.text else ready_features(cells, layout.features)
    if X is None:
        X = _features(columns, layout, labels.notna().to_numpy())
    # Spelling out millions of row numbers would take longer than reading them did.
    identifiers = {
        name: cells[name] if cells[name].dtype.kind in "iu" else columns[name].text
        for name in layout.identifiers
    }
    weights = cells[layout.weight] if layout.weight else None
    layout = replace(
        layout,
        columns=[name for name in layout.columns if name != ROW_WEIGHT],
        weight=None if layout.weight == ROW_WEIGHT else layout.weight,
    )
    table = Table(
        X=X,
        y=labels,
        name=name,
        format=source.format,
        layout=layout,
        notes=notes,
        groups=group_numbers(columns[layout.group].codes) if layout.group else None,
        identifiers=pd.DataFrame(identifiers),
    )
    table = labelled_table(table, weights, source.decimal)
    if n_missing := int(np.count_nonzero(table.X.isna().to_numpy())):
        notes.append(f"Read {counted(n_missing, 'cell')} as missing.")
    return table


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
        if name not in layout.with_words:
            refuse_words(columns[name].cells, is_word & labelled, columns[name].unit, remedy)
    return pd.DataFrame({name: features[name] for name in layout.features})
