"""Labelled rows that come after fitting, matched to a model's columns and classes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ecoc._typing import Array, SparseMatrix, as_dense, is_sparse
from ecoc._wording import listed
from ecoc.data import Layout, Table, as_table, conform
from ecoc.tabular._splits import split_groups
from ecoc.tabular._training import TrainingRows, check_class_count, without_weightless
from ecoc.tabular.encoding import Spellings, Tally, as_frame, as_rows


def table_like(
    layout: Layout, X: Any, y: Any, sample_weight: ArrayLike | None, group: Any
) -> Table:
    """Give rows the roles that the training table's columns had; nothing is guessed anew."""
    if isinstance(X, Table):
        table = as_table(X, y, weight=sample_weight, group=group)
        table = replace(table, X=_features(table.X, layout)[0])
    else:
        features, frame = _features(X, layout)

        def values(given: Any, usual: str | None) -> Any:
            name = usual if given is None and usual in frame else given
            if not np.isscalar(name):
                return name
            if str(name) not in frame:
                raise ValueError(f"The table has no column {name!r}. It has {listed(frame, 20)}.")
            return frame[str(name)]

        if (labels := values(y, layout.target)) is None:
            raise ValueError("Labels are needed: pass y, or the name of the column that has them.")
        # With no features to give roles to, `as_table` only checks and aligns these three.
        table = as_table(
            sparse.csr_matrix((features.shape[0], 1)),
            labels,
            weight=values(sample_weight, layout.weight),
            group=values(group, layout.group),
        )
        kept = table.row_numbers - 1
        table = replace(
            table,
            X=features[kept] if layout.n_sparse else features.iloc[kept],
            identifiers=frame.filter(layout.identifiers).iloc[kept],
        )
    notes = list(table.notes)
    return replace(without_weightless(table, notes), notes=notes)


def _features(X: Any, layout: Layout) -> tuple[pd.DataFrame | SparseMatrix, pd.DataFrame]:
    """Return the model's features, and all the columns that have names."""
    rows = as_rows(X)
    if isinstance(rows, pd.DataFrame) and layout.features:
        frame = as_frame(rows)
        rows = conform(frame, layout)
        if missing := [name for name in layout.features if name not in rows]:
            raise ValueError(f"The table lacks columns that the model needs: {listed(missing)}.")
        rows = rows[layout.features]
        return sparse.csr_matrix(rows.to_numpy(float)) if layout.n_sparse else rows, frame
    if rows.shape[1:] != (width := layout.n_sparse or len(layout.features),):
        raise ValueError(f"X has shape {rows.shape}, but the model needs (n_rows, {width}).")
    unnamed = pd.DataFrame(index=range(rows.shape[0]))
    if layout.n_sparse:
        return sparse.csr_matrix(rows, dtype=float), unnamed
    rows = as_dense(rows) if is_sparse(rows) else rows
    return as_frame(rows).set_axis(layout.features, axis=1), unnamed


def labelled_like(table: Table, known: Array, notes: list[str]) -> TrainingRows:
    """Return rows whose labels are the `known` ones, in their order, and then any others."""
    codes, values = pd.factorize(table.y)
    texts, names = pd.Series(list(map(str, values)), dtype=object), list(map(str, known))
    if known.dtype.kind in "iuf":  # 3 and 3.0 are one label.
        texts = texts.str.replace(r"^(-?\d+)\.0*$", r"\1", regex=True)
    found = Spellings(names).find(texts, Tally(), "label")
    if known.dtype.kind == "O":
        exact = pd.Index(names).get_indexer(texts)
        # Two spellings side by side are two classes, as in training.
        found = np.where((exact >= 0) | np.isin(found, exact), exact, found)
        if respelled := texts[found != exact].tolist():
            notes.append(f"Matched labels despite their spelling: {listed(respelled)}.")
    others, places = np.unique(texts[found < 0].to_numpy(object), return_inverse=True)
    check_class_count(len(known) + len(others))
    found[found < 0] = len(known) + places
    return TrainingRows(
        X=table.X,
        labels=_appended(known, others),
        classes=found[codes],
        groups=split_groups(table.X, found[codes], table.groups),
        weights=table.weights,
    )


def _appended(known: Array, others: Array) -> Array:
    """Keep the type of the known labels if the others, which are text, can take it."""
    if not len(others):
        return known
    numbers = pd.to_numeric(others, errors="coerce")
    if known.dtype.kind in "iuf" and (numbers % 1 == 0).all() and len({*numbers}) == len(others):
        return np.concatenate([known, numbers.astype(np.result_type(known, np.int64))])
    return np.concatenate([known.astype(object), others])
