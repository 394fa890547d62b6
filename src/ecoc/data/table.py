"""What reading gives: a table, and the layout that later files are matched against."""

from dataclasses import dataclass, field

import pandas as pd

from ecoc._typing import Matrix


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
        The features of each kind.
    identifiers : list of str
        Columns that name a row instead of describing it.
    named : bool
        Whether the file named its columns. If not, later files are matched by position.
    n_sparse : int
        The number of features of a sparse table, whose column lists are empty; otherwise 0.
    first_index : int
        The index of the first feature in a LIBSVM file.
    telltales : list of str
        Labels that the features beside the target never held. Found in such a feature's place,
        they show that a file without names has the target and lacks another column.
    """

    columns: list[str]
    target: str | None
    numeric: list[str]
    text: list[str] = field(default_factory=list)
    identifiers: list[str] = field(default_factory=list)
    named: bool = True
    n_sparse: int = 0
    first_index: int = 1
    telltales: list[str] = field(default_factory=list)

    @property
    def features(self) -> list[str]:
        """The numeric and text columns, in file order."""
        kept = {*self.numeric, *self.text}
        return [name for name in self.columns if name in kept]

    @property
    def beside_target(self) -> list[str]:
        """The features just before and after the target."""
        kept = {*self.numeric, *self.text, self.target}
        order = [name for name in self.columns if name in kept]
        if self.target not in order:
            return []
        place = order.index(str(self.target))
        return order[:place][-1:] + order[place + 1 : place + 2]


@dataclass(frozen=True, kw_only=True, eq=False)
class Table:
    """Labelled rows, from a file or a bundled set.

    Attributes
    ----------
    X : DataFrame of shape (n_rows, n_features)
        Numeric columns are float64 and text columns hold strings; missing cells are NaN.
        A wide LIBSVM file gives a SciPy CSR matrix instead.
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
    """

    X: Matrix = field(repr=False)
    y: pd.Series = field(repr=False)
    n_train: int | None = None
    name: str
    format: str
    layout: Layout = field(repr=False)
    notes: list[str] = field(default_factory=list)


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
    """

    X: Matrix
    y: pd.Series | None
    identifiers: pd.DataFrame
    notes: list[str]
