"""Data frames, arrays and their labels as a table, with the roles that a file's columns get."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ecoc._typing import Array, MatrixLike, SparseMatrix, is_sparse
from ecoc._wording import listed, quoted
from ecoc.data._cells import to_labels, to_text
from ecoc.data._columns import spread_lists, spread_names
from ecoc.data._groups import group_numbers
from ecoc.data._profile import Column
from ecoc.data._roles import Names, Overrides, as_list, assign_roles
from ecoc.data._rows import labelled_rows, numbers_like, to_weights
from ecoc.data._table import Layout, Table

#: A column's name, or a value for each row.
PerRow = str | int | ArrayLike | None

_KINDS = ("numeric", "text", "free_text", "categories", "possible_groups")


def as_table(
    X: Table | MatrixLike,
    y: PerRow = None,
    *,
    drop: Names = (),
    keep: Names = (),
    group: PerRow = None,
    weight: PerRow = None,
    text: Names = (),
    categories: Names = (),
) -> Table:
    """Give labelled rows in memory the roles, notes and refusals that ``read_table`` gives a file.

    Parameters
    ----------
    X : DataFrame, array, sparse matrix or Table
        All of an array's columns are kept, and named "0", "1" and so on. A ``Table`` keeps the
        roles it has, but for those that are named here.
    y, group, weight : column name, or array-like of shape (n_samples,)
        Rows without a label are left out. A ``Table`` needs no ``y``.
    drop, keep, text, categories
        As for ``read_table``.

    Returns
    -------
    Table
    """
    from scipy import sparse

    named = {"drop": drop, "keep": keep, "text": text, "categories": categories}
    options = {role: list(map(str, as_list(names))) for role, names in named.items()}
    if isinstance(X, Table):
        if y is not None:
            raise ValueError("A Table has its own labels: call fit(table), or fit(table.X, y).")
        return _amended(X, group, weight, options)
    if y is None:
        raise ValueError("fit needs labels: pass y, or the name of the column that holds them.")
    is_frame = isinstance(X, pd.DataFrame)
    rows = sparse.csr_matrix(X) if is_sparse(X) else _as_pandas(X)
    index = (
        [n for n in rows.index.names if isinstance(n, str) and n not in rows] if is_frame else []
    )
    if index:  # It names the rows, and may hold their group.
        rows = rows.assign(**{name: rows.index.get_level_values(name) for name in index})
    (target, labels), (group, groups), (weight, weights) = (
        _column_or_values(rows, value, role)
        for role, value in {"y": y, "group": group, "weight": weight}.items()
    )
    notes: list[str] = []
    labelled = labelled_rows(labels, notes)
    labels = _with_one_spelling(labels, labelled, notes)
    groups = None if groups is None else group_numbers(pd.factorize(groups)[0])
    if is_sparse(rows):
        if unusable := [role for role, names in options.items() if names and role != "keep"]:
            raise ValueError(f"A sparse matrix has no columns to name with {unusable[0]}=.")
        layout = Layout(columns=[], target=target, numeric=[], n_sparse=rows.shape[1])
        identifiers = pd.DataFrame(index=range(rows.shape[0]))
    else:
        frame, lengths = spread_lists(rows, unused=options["drop"])
        options = {role: spread_names(names, lengths) for role, names in options.items()}
        options |= {} if is_frame else {"keep": list(frame)}
        single = {"target": target, "group": group, "weight": weight}
        try:
            layout = _layout(frame, labels, single, options, index, groups, notes)
        except ValueError as error:
            raise ValueError(f"Cannot use this table: {error}") from None
        layout = replace(layout, lists=lengths)
        if groups is None and layout.group:
            groups = group_numbers(pd.factorize(to_text(frame[layout.group]))[0])
        rows, identifiers = conform(frame, layout)[layout.features], frame[layout.identifiers]
    table = Table(
        X=rows,
        y=labels,
        name="table",
        format="data frame" if is_frame else "array",
        layout=layout,
        notes=notes,
        groups=groups,
        identifiers=identifiers,
    ).take(labelled)
    return table if weights is None else replace(table, weights=to_weights(weights[labelled], "."))


def conform(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Spread a frame's lists, read its quantities and order its sparse columns as in training."""
    if layout.lists:
        frame, _ = spread_lists(frame, layout.lists)
    if layout.n_sparse and layout.numeric:  # The model knows these columns by position alone.
        if missing := [name for name in layout.numeric if name not in frame]:
            raise ValueError(f"The table lacks columns that the model needs: {listed(missing)}.")
        return frame[layout.numeric]
    for name in dict.fromkeys([*layout.units, *layout.with_words]):
        if name in frame:
            frame = frame.assign(**{name: numbers_like(frame[name], name, layout, ".")})
    return frame


def _as_pandas(X: MatrixLike) -> pd.DataFrame:
    frame = pd.DataFrame(X).rename(columns=str).infer_objects()
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"Two columns are named {twice!r}. Rename one.")
    if frame.empty:
        raise ValueError(f"The table is empty: its shape is {frame.shape}.")
    return frame


def _column_or_values(
    X: pd.DataFrame | SparseMatrix, value: Any, role: str
) -> tuple[str | None, Any]:
    """Return the name and the Series of something given as a column's name or as values."""
    if value is None:
        return None, None
    names = list(X) if isinstance(X, pd.DataFrame) else []
    if np.isscalar(value):
        if str(value) not in names:
            raise ValueError(
                f"The table has no column {quoted(value)}. It has {listed(names, 20)}."
            )
        return str(value), X[str(value)]
    if np.shape(value) == (X.shape[0], 1):
        value = value.iloc[:, 0] if isinstance(value, pd.DataFrame) else np.ravel(value)
    if np.shape(value) != X.shape[:1]:
        raise ValueError(
            f"{role} has shape {np.shape(value)}, but X has {X.shape[0]} rows: one "
            f"{'label' if role == 'y' else role} each."
        )
    values = pd.Series(value if isinstance(value, pd.Series | list) else np.asarray(value))
    name = getattr(value, "name", None)
    # A column of X that has the labels' name, or that equals the groups, must not be a feature.
    # Weights are often computed from a feature, whose name they keep.
    is_group = role == "group" and name in names and X[name].array.equals(values.array)
    return name if isinstance(name, str) and name and (role == "y" or is_group) else None, values


def _with_one_spelling(labels: pd.Series, labelled: Array, notes: list[str]) -> pd.Series:
    """Join strings such as "1" and "1.0". All other labels stay the caller's own objects."""
    distinct = labels[labelled].drop_duplicates()
    if pd.api.types.infer_dtype(distinct.to_numpy()) != "string":
        return labels
    joined = to_labels(distinct.astype(object), notes).astype(str)
    return labels if joined.is_unique else labels.map(dict(zip(distinct, joined, strict=True)))


def _layout(
    frame: pd.DataFrame,
    labels: pd.Series,
    single: dict[str, Any],
    options: dict[str, list[str]],
    index: list[str],
    groups: Array | None,
    notes: list[str],
) -> Layout:
    target = single["target"]
    stand_in = target or "y"
    while target is None and stand_in in frame:
        stand_in += "_"
    columns = {name: _profile(name, cells) for name, cells in frame.items()}
    columns[stand_in] = Column(stand_in, labels.astype(object), ".", declared_text=True)
    given = Overrides.of(list(columns), single | {"target": stand_in}, **options)
    given = replace(given, identifiers=dict.fromkeys(index, "it is the index"), in_python=True)
    layout = assign_roles(list(columns.values()), given, notes, groups)
    # Any word may turn up later in a column of strings.
    strings = [name for name in layout.numeric if columns[name].cells.dtype.kind not in "biuf"]
    return replace(
        layout,
        columns=layout.columns if target else layout.columns[:-1],
        target=target,
        with_words=strings,
    )


def _profile(name: str, cells: pd.Series) -> Column:
    if pd.api.types.is_numeric_dtype(cells.dtype):
        return Column(
            name, cells if isinstance(cells.dtype, np.dtype) else cells.astype(float), "."
        )
    is_declared = isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind in "mM"
    column = Column(name, cells, ".", declared_text=is_declared)
    # Whole numbers held as strings were meant as codes, but "2.5" and "3 kg" are measurements.
    if column.is_numeric and column.is_whole and not column.unit:
        return replace(column, declared_text=True)
    return column


def _amended(table: Table, group: Any, weight: Any, options: dict[str, list[str]]) -> Table:
    """Apply to a table whose roles are settled only what is named now."""
    layout = table.layout
    settled = {"text": layout.free_text, "categories": layout.categories, "keep": layout.features}
    options = {
        role: [n for n in ns if n not in settled.get(role, ())] for role, ns in options.items()
    }
    options["drop"] = [
        n for n in options["drop"] if n in layout.features or n not in layout.columns
    ]
    group = None if np.isscalar(group) and group == layout.group else group
    weight = None if np.isscalar(weight) and weight == layout.weight else weight
    if group is None and weight is None and not any(options.values()):
        return table
    X = table.X
    if isinstance(X, pd.DataFrame):
        X = pd.concat([X, table.identifiers.set_axis(X.index)], axis=1)
        X = X.astype(dict.fromkeys(layout.categories, "category"))
        named = {n for names in options.values() for n in names}
        options["keep"] += layout.features
        options["text"] += [name for name in layout.free_text if name not in named]
        options["categories"] += [name for name in layout.categories if name not in named]
        options["drop"] += [name for name in layout.identifiers if name not in named]
        fixed = [name for name in (group, weight) if np.isscalar(name)]
        options = {role: [n for n in names if n not in fixed] for role, names in options.items()}
    new = as_table(X, table.y, group=group, weight=weight, **options)
    carried = {*layout.identifiers, *new.layout.identifiers} - {*new.layout.features}
    if not layout.n_sparse:
        layout = replace(
            layout,
            **{kind: getattr(new.layout, kind) for kind in _KINDS},
            identifiers=[name for name in layout.columns if name in carried],
            group=layout.group if group is None else new.layout.group,
            weight=layout.weight if weight is None else new.layout.weight,
        )
    return replace(
        table,
        X=new.X,
        layout=layout,
        groups=table.groups if group is None else new.groups,
        weights=table.weights if weight is None else new.weights,
        identifiers=table.identifiers if layout.n_sparse else X[layout.identifiers],
    )
