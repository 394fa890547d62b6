"""What reading gives: a table, and the layout that later files are matched against."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ecoc._typing import Array, SparseMatrix
from ecoc.data._cells import to_text


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The columns of a training file: all that is needed to read another like it.

    Attributes
    ----------
    columns : list of str
        Every column in file order, the target, identifiers and dropped ones included.
    target : str or None
        The column of labels.
    numeric, text : list of str
        The features that are numbers, and all the others.
    free_text, categories : list of str
        The text features that hold sentences, and those that are categories although they may
        look like numbers or dates.
    identifiers : list of str
        Columns that name a row or its group instead of describing it.
    group, weight : str or None
        The column whose rows are held out together, and the column of row weights.
    possible_groups : list of str
        Features with one of the two signs of a group, the likeliest first.
    units : dict of str to str
        The unit that followed the numbers of a feature.
    with_words : list of str
        The numeric features in which a word, such as "trace", counts as a missing cell.
    lists : dict of str to int
        The length of each column of lists, whose features are ``name[0]``, ``name[1]`` and so on.
    named : bool
        Whether the file named its columns. If not, later files are matched by position.
    n_sparse : int
        The number of features of a sparse table, otherwise 0. If they have no names, as in
        LIBSVM, the lists of columns are empty.
    first_index : int or None
        The index of the first feature, if the file was in LIBSVM's format.
    unambiguous_labels : list of str
        Labels that the features beside the target never held. Found in such a feature's place,
        they show that a file without names has the target and lacks another column.
    """

    columns: list[str]
    target: str | None
    numeric: list[str]
    text: list[str] = field(default_factory=list)
    free_text: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    group: str | None = None
    weight: str | None = None
    possible_groups: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    with_words: list[str] = field(default_factory=list)
    lists: dict[str, int] = field(default_factory=dict)
    named: bool = True
    n_sparse: int = 0
    first_index: int | None = None
    unambiguous_labels: list[str] = field(default_factory=list)

    @property
    def features(self) -> list[str]:
        """The numeric and text columns, in file order."""
        kept = {*self.numeric, *self.text}
        return [name for name in self.columns if name in kept]

    @property
    def beside_target(self) -> list[str]:
        """The features just before and after the target, unless the table is sparse."""
        kept = {*self.numeric, *self.text, self.target}
        order = [name for name in self.columns if name in kept]
        if self.target not in order or self.n_sparse:
            return []
        place = order.index(str(self.target))
        return order[:place][-1:] + order[place + 1 : place + 2]

    def with_unambiguous_labels(self, X: pd.DataFrame | SparseMatrix, labels: Array) -> Self:
        """Record which of the training labels cannot be mistaken for a feature beside them."""
        texts = set(to_text(pd.Series(labels)).dropna())
        for name in self.beside_target:
            cells = X[name]
            if cells.dtype.kind == "f":  # Spares spelling out every measurement.
                cells = cells[cells.isin(pd.to_numeric(list(texts), errors="coerce"))]
            texts -= set(to_text(cells).unique())
        return replace(self, unambiguous_labels=sorted(texts))


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Labelled rows, from a file, a data frame or a bundled set.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_features)
        Numeric columns are float64 and text columns hold strings; missing cells are NaN.
        A wide LIBSVM or sparse ARFF file gives a SciPy CSR matrix instead.
    y : Series of shape (n_rows,)
        The labels, none missing: integers if all of them print as they were typed, else strings.
    n_train : int or None
        How many leading rows form the official training set, if there is one.
    name : str
        The bundled set's name, or the file's without its suffixes.
    format : str
        The kind of file, in words.
    layout : Layout
        The role of every column.
    notes : list of str
        One sentence for each guess made while reading, with the option that overrides it.
    groups : ndarray of shape (n_rows,) or None
        A number from 0 for each row's group.
    weights : ndarray of shape (n_rows,) or None
        The rows' weights.
    identifiers : DataFrame
        The identifier columns, row by row; there may be none.
    row_numbers : ndarray of shape (n_rows,)
        Each row's place among the rows of data, from 1. Rows without a label were counted too.
    """

    X: pd.DataFrame | SparseMatrix = field(repr=False)
    y: pd.Series = field(repr=False)
    n_train: int | None = None
    name: str
    format: str
    layout: Layout = field(repr=False)
    notes: list[str] = field(default_factory=list)
    groups: Array | None = field(default=None, repr=False)
    weights: Array | None = field(default=None, repr=False)
    identifiers: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    row_numbers: Array = field(default_factory=lambda: np.empty(0, int), repr=False)

    def __post_init__(self) -> None:
        if len(self.row_numbers) != len(self.y):
            object.__setattr__(self, "row_numbers", np.arange(1, len(self.y) + 1))
        if self.identifiers.columns.empty:
            object.__setattr__(self, "identifiers", pd.DataFrame(index=range(len(self.y))))

    def take(self, mask: Array) -> Self:
        """The table of the rows where ``mask`` is true."""
        if mask.all():
            return self
        return replace(
            self,
            X=self.X[mask],
            y=self.y[mask],
            groups=None if self.groups is None else pd.factorize(self.groups[mask])[0],
            weights=None if self.weights is None else self.weights[mask],
            identifiers=self.identifiers[mask],
            row_numbers=self.row_numbers[mask],
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class Chunk:
    """Consecutive rows of a file that a model is to score.

    Attributes
    ----------
    X : DataFrame or CSR matrix
        The layout's features, ordered and typed as in training.
    y : Series or None
        The labels as typed, NaN where blank; None if the file has no target.
    identifiers : DataFrame
        The identifier columns as typed; there may be none.
    notes : list of str
        The guesses made since the previous chunk.
    weights : Series or None
        The cells of the weight column, if the file has it.
    """

    X: pd.DataFrame | SparseMatrix
    y: pd.Series | None
    identifiers: pd.DataFrame
    notes: list[str]
    weights: pd.Series | None = None
