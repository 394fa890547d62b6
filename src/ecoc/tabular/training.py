"""The labelled rows that a `TableModel` is fitted on, whatever form they came in."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.data import Layout, Table
from ecoc.data.cells import is_number, to_text
from ecoc.data.identifiers import why_identifier
from ecoc.data.profile import Column
from ecoc.data.wording import counted, listed, quoted
from ecoc.tabular.encoder import as_frame
from ecoc.tabular.splits import split_groups

MAX_CLASSES = 5000
_FEW_CLASSES = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRows:
    #: Features only: a DataFrame or a CSR matrix.
    X: Matrix
    #: The sorted labels, and each row's index into them.
    labels: Array
    classes: Array
    #: Rows that share a number are never parted by a split.
    groups: Array
    #: The user's weights, all positive and with a mean of 1 over the table; no class weights.
    weights: Array | None = None

    @classmethod
    def of(cls, X: Matrix, y: pd.Series, seed: int, notes: list[str]) -> Self:
        labels, classes = _sorted_labels(y)
        groups = split_groups(X, classes, None, seed, notes)
        n_distinct = np.bincount(classes[np.unique(groups, return_index=True)[1]])
        if len(alone := labels[n_distinct == 1]):
            notes.append(
                f"Trained on, but could not test, classes of one distinct row: {listed(alone)}."
            )
        return cls(X=X, labels=labels, classes=classes, groups=groups)

    @property
    def y(self) -> Array:
        return np.asarray(self.labels[self.classes])

    @property
    def unknown_label(self) -> str:
        label, taken = "unknown", {str(name).casefold() for name in self.labels}
        while label in taken:
            label += "?"
        return label

    def with_telltales(self, layout: Layout) -> Layout:
        """Tell the layout which labels cannot be mistaken for a feature beside them."""
        labels = set(to_text(pd.Series(self.labels)).dropna())
        for name in layout.beside_target:
            cells = self.X[name]
            if cells.dtype.kind == "f":  # Spares spelling out every measurement.
                cells = cells[cells.isin(pd.to_numeric(list(labels), errors="coerce"))]
            labels -= set(to_text(cells).unique())
        return replace(layout, telltales=sorted(labels))

    def take(self, rows: Array) -> Self:
        X = self.X[rows] if sparse.issparse(self.X) else self.X.iloc[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self, X=X, classes=self.classes[rows], groups=self.groups[rows], weights=weights
        )


def labelled_features(
    data: Any, y: Any, keep: Any, notes: list[str]
) -> tuple[Matrix, pd.Series, Layout]:
    """Return the features and labels of the rows that have a label, and the columns' roles."""
    if isinstance(data, Table):
        if y is not None:
            raise ValueError("A Table has its own labels: call fit(table), or fit(table.X, y).")
        notes += data.notes
        return data.X, data.y, data.layout
    if y is None:
        raise ValueError("fit needs labels: pass y, or the name of the column that holds them.")
    X = sparse.csr_matrix(data) if sparse.issparse(data) else as_frame(data).infer_objects()
    target, y = _target(X, y)
    if not (labelled := y.notna().to_numpy()).all():
        notes.append(f"Left out {counted(int((~labelled).sum()), 'row')} without a label.")
    if sparse.issparse(X):
        layout = Layout(columns=[], target=target, numeric=[], n_sparse=X.shape[1])
        return X[labelled], y[labelled], layout
    if not isinstance(data, pd.DataFrame):  # An array's columns are known by position alone.
        keep = X.columns
    layout = _layout(X, target, {keep} if isinstance(keep, str) else set(map(str, keep)), notes)
    return X.loc[labelled, layout.features], y[labelled], layout


def _target(X: Matrix, y: Any) -> tuple[str | None, pd.Series]:
    names = [] if sparse.issparse(X) else list(X)
    if np.isscalar(y):
        if str(y) not in names:
            raise ValueError(f"The table has no column {quoted(y)}. It has {listed(names, 20)}.")
        return str(y), X[str(y)]
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if np.shape(y) != X.shape[:1]:
        raise ValueError(f"y has shape {np.shape(y)}, but X has {X.shape[0]} rows: one label each.")
    y = pd.Series(y)
    # A column of X under the labels' own name is the answer, and must not be a feature.
    return y.name if isinstance(y.name, str) else None, y


def _layout(frame: pd.DataFrame, target: str | None, keep: set[str], notes: list[str]) -> Layout:
    numeric, text, identifiers = list[str](), list[str](), list[str]()
    for name in (name for name in frame if name != target):
        is_numeric = pd.api.types.is_numeric_dtype(frame[name])
        cells = frame[name].astype(float if is_numeric else object)
        column = Column(name, cells, ".", declared_text=not is_numeric)
        if name not in keep and (why := why_identifier(column, is_first=name == frame.columns[0])):
            identifiers.append(name)
            notes.append(f"Took {quoted(name)} as an identifier, not a feature: {why} (keep=).")
        else:
            (numeric if is_numeric else text).append(name)
    if not numeric and not text:
        raise ValueError("The table has no feature. To use an identifier as one, name it in keep=.")
    columns = [*frame, target] if target and target not in frame else list(frame)
    return Layout(
        columns=columns, target=target, numeric=numeric, text=text, identifiers=identifiers
    )


def _are_measurements(labels: Array) -> bool:
    texts = list(map(str, labels))
    return all(map(is_number, texts)) and any("." in text or "," in text for text in texts)


def _sorted_labels(y: pd.Series) -> tuple[Array, Array]:
    codes, distinct = pd.factorize(y)
    values = pd.Series(distinct.tolist()).to_numpy()
    if values.dtype.kind not in "biuf" or (values.dtype.kind == "f" and (values % 1).any()):
        values = np.array([str(value) for value in distinct], dtype=object)
    labels, places = np.unique(values, return_inverse=True)
    if len(labels) < 2:
        found = (
            f"every row has the label {quoted(labels[0])}" if len(labels) else "no row has a label"
        )
        raise ValueError(f"A model needs at least two classes, but {found}. Is the target right?")
    if len(labels) > MAX_CLASSES:
        raise ValueError(
            f"The target has {len(labels):,} different values, and the limit is {MAX_CLASSES:,} "
            "classes. Is the target right?"
        )
    if len(labels) > max(_FEW_CLASSES, len(y) / 2) and _are_measurements(labels):
        raise ValueError(
            f"The target holds measurements, such as {labels[0]}, and few recur. A classifier "
            "needs classes: name another target, or group these values into ranges."
        )
    return labels, places[codes]
