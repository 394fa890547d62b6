"""The labelled rows that a `TableModel` is fitted on, whatever form they came in."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ecoc._typing import Array, SparseMatrix, is_sparse
from ecoc._wording import counted, listed, quoted
from ecoc.data import Table, is_number
from ecoc.tabular._splits import split_groups

MAX_CLASSES = 5000
_FEW_CLASSES = 20


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingRows:
    #: Features only: a DataFrame or a CSR matrix.
    X: pd.DataFrame | SparseMatrix
    #: The sorted labels, and each row's index into them.
    labels: Array
    classes: Array
    #: Rows that share a number are never parted by a split.
    groups: Array
    #: The user's weights, all positive and with a mean of 1 over the table; no class weights.
    weights: Array | None = None

    @classmethod
    def of(cls, table: Table, seed: int, notes: list[str]) -> Self:
        """Take the rows of a table that has none of weight zero."""
        labels, classes = _sorted_labels(table.y)
        groups = split_groups(table.X, classes, table.groups, seed, notes)
        pairs = pd.unique(groups * len(labels) + classes)
        if len(alone := labels[np.bincount(pairs % len(labels)) == 1]):
            unit = "distinct row" if table.groups is None else "group"
            notes.append(f"Trained on, but could not test, classes of one {unit}: {listed(alone)}.")
        weights = None if table.weights is None else table.weights / table.weights.mean()
        return cls(X=table.X, labels=labels, classes=classes, groups=groups, weights=weights)

    @property
    def y(self) -> Array:
        return np.asarray(self.labels[self.classes])

    @property
    def unknown_label(self) -> str:
        label, taken = "unknown", {str(name).casefold() for name in self.labels}
        while label in taken:
            label += "?"
        return label

    def take(self, rows: Array) -> Self:
        X = self.X[rows] if is_sparse(self.X) else self.X.iloc[rows]
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self, X=X, classes=self.classes[rows], groups=self.groups[rows], weights=weights
        )


def without_weightless(table: Table, notes: list[str]) -> Table:
    if table.weights is None or table.weights.all():
        return table
    if not table.weights.any():
        raise ValueError("Every row has a weight of zero. Give some rows a positive weight.")
    notes.append(f"Left out {counted(int((table.weights == 0).sum()), 'row')} of weight zero.")
    return table.take(table.weights > 0)


def check_class_count(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(
            f"The target has {n_classes:,} different values, and the limit is {MAX_CLASSES:,} "
            "classes. Is the target right?"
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
    check_class_count(len(labels))
    if len(labels) > max(_FEW_CLASSES, len(y) / 2) and _are_measurements(labels):
        raise ValueError(
            f"The target holds measurements, such as {labels[0]}, and few recur. A classifier "
            "needs classes: name another target, or group these values into ranges."
        )
    return labels, places[codes]
