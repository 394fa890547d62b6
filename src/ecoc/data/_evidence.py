"""How closely single columns follow the labels, measured on a bounded sample of the rows."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc.data._dates import to_days
from ecoc.data._profile import Column

_SAMPLE_CELLS, _CELLS_AT_A_TIME = 4_000_000, 500_000
_FEWEST_ROWS, _MOST_ROWS = 500, 20_000


class NeighbourKappas(NamedTuple):
    """How often rows that are neighbours in a column's order share their class.

    Each figure is a kappa (Cohen, 1960): 1 if they always do, and 0 if only as often as by chance.
    """

    #: Among all neighbours.
    overall: Array
    #: Among neighbours of equal value, and among the others; NaN if they are too few to tell.
    among_ties: Array
    among_steps: Array
    #: The share of neighbours that are of equal value.
    tie_share: Array


class Subsample:
    """Labelled rows in random order, with each column as numbers: text as codes, dates as days."""

    def __init__(self, columns: Sequence[Column], classes: Array) -> None:
        size = np.clip(_SAMPLE_CELLS // max(len(columns), 1), _FEWEST_ROWS, _MOST_ROWS)
        labelled = np.flatnonzero(classes >= 0)
        self.rows = np.random.default_rng(0).choice(labelled, min(size, len(labelled)), False)
        self.columns = columns
        self.classes = pd.factorize(classes[self.rows])[0]
        self.class_sizes = np.bincount(self.classes)
        #: Of shape (n_columns, n_rows), with NaN for missing cells.
        self.values = np.empty((len(columns), len(self.rows)))
        for values, column in zip(self.values, columns, strict=True):
            values[:] = _as_numbers(column, self.rows)
        parts = np.array_split(self.values, self.values.size // _CELLS_AT_A_TIME + 1)
        self.agreement = NeighbourKappas(*np.hstack([self._agreement(part) for part in parts]))

    def where(self, mask: Array) -> list[Column]:
        """The columns where ``mask`` is true."""
        return list(compress(self.columns, mask))

    def _agreement(self, values: Array) -> NeighbourKappas:
        order = np.argsort(values, axis=1, kind="stable")
        ordered, classes = np.take_along_axis(values, order, 1), self.classes[order]
        filled = ~np.isnan(ordered[:, 1:])
        ties = ordered[:, 1:] == ordered[:, :-1]
        changes = (classes[:, 1:] != classes[:, :-1]) & filled
        by_chance = 1 - np.square(self.class_sizes / len(self.rows)).sum()
        n_pairs, n_ties = filled.sum(axis=1), ties.sum(axis=1)
        n_changes, n_tied_changes = changes.sum(axis=1), (changes & ties).sum(axis=1)
        # Even a column that sorts the classes perfectly passes from each to the next.
        spared = len(self.class_sizes) - 1
        return NeighbourKappas(
            overall=_kappa(n_changes - spared, (n_pairs - spared) * by_chance),
            among_ties=_kappa(n_tied_changes, n_ties * by_chance),
            among_steps=_kappa(
                n_changes - n_tied_changes - spared, (n_pairs - n_ties - spared) * by_chance
            ),
            tie_share=n_ties / np.maximum(n_pairs, 1),
        )


def _kappa(n_changes: Array, expected: Array) -> Array:
    return np.where(expected >= 5, 1 - np.maximum(n_changes, 0) / np.maximum(expected, 1), np.nan)


def _as_numbers(column: Column, rows: Array) -> Array:
    if column.is_numeric:
        return column.parsed[0][rows]
    if column.date_form:
        return to_days(column.text.iloc[rows], column.date_form)[0]
    codes = column.codes[rows]
    codes = pd.factorize(np.where(codes < 0, np.nan, codes))[0]
    return np.where(codes < 0, np.nan, codes)
