"""From a table's cells to the numbers that a learner works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from ecoc._typing import Array, Matrix
from ecoc.data.dates import date_forms, to_days
from ecoc.data.wording import quoted
from ecoc.tabular.spelling import Spellings, Tally, without_slips

#: A text column keeps its commonest values only; past _FEW_VALUES, only those that recur.
MAX_CATEGORIES = 2000
_FEW_VALUES = 50
#: Indicator columns past which a mostly empty result is stored sparsely.
_DENSE_INDICATORS = 256
_SPARSE_SHARE = 0.1
#: Standard deviations at which a value is clipped, so that its square cannot overflow.
_FAR = 1e6
#: Standard deviations past which a batch's typical value suggests other units or a wrong column.
_ODD, _ODD_SAMPLE = 10, 100


@dataclass(frozen=True, eq=False, kw_only=True)
class NumericColumns:
    names: list[str]
    fill: Array
    centre: Array
    scale: Array
    #: Boolean: the columns that had gaps in training, each of which gains a 0/1 column.
    had_gaps: Array

    def __post_init__(self) -> None:
        parts = self.fill, self.centre, self.scale, self.had_gaps
        if any(part.shape != (len(self.names),) for part in parts):
            raise ValueError("The scaling does not match the numeric columns.")

    @classmethod
    def learn(cls, frame: pd.DataFrame) -> Self:
        values = _numbers(frame)
        gaps = ~np.isfinite(values)
        had_gaps = np.asarray(gaps.any(axis=0) & ~gaps.all(axis=0))
        fill = np.zeros(values.shape[1])
        for column in np.flatnonzero(had_gaps):
            fill[column] = np.median(values[~gaps[:, column], column])
        np.copyto(values, fill, where=gaps)
        low, high = values.min(axis=0), values.max(axis=0)
        unit = np.maximum(np.maximum(high, -low), np.finfo(float).tiny)
        values /= unit  # Squares of huge or tiny values would overflow or vanish.
        centre = values.mean(axis=0) * unit
        # A constant column taught nothing, so whatever it holds later must count for nothing.
        scale = np.where(high > low, values.std(axis=0) * unit, np.inf)
        fill = np.where(had_gaps, fill, centre)
        return cls(names=list(frame), fill=fill, centre=centre, scale=scale, had_gaps=had_gaps)

    def encode(self, frame: pd.DataFrame, tally: Tally) -> Array:
        values = _numbers(frame[self.names])
        gaps = ~np.isfinite(values)
        for column in np.flatnonzero(gaps.any(axis=0)):
            tally.add("filled", self.names[column], int(gaps[:, column].sum()))
        np.copyto(values, self.fill, where=gaps)
        with np.errstate(over="ignore"):
            values -= self.centre
            values /= self.scale
        np.clip(values, -_FAR, _FAR, out=values)
        is_odd = abs(values[:: len(values) // _ODD_SAMPLE + 1]) > _ODD
        for column in np.flatnonzero(2 * is_odd.sum(axis=0) > len(is_odd)):
            tally.add("far", self.names[column], int((abs(values[:, column]) > _ODD).sum()))
        return np.hstack([values, gaps[:, self.had_gaps]]) if self.had_gaps.any() else values


@dataclass(frozen=True, eq=False, kw_only=True)
class TextColumn:
    name: str
    #: The values that have a 0/1 column. The empty string stands for a missing cell.
    categories: list[str]
    #: How many values were too rare to have one.
    n_rare: int

    @classmethod
    def learn(cls, cells: pd.Series) -> Self:
        counts = without_slips(_strings(cells).value_counts().sort_index())
        n_kept = len(counts) if len(counts) <= _FEW_VALUES else max((counts > 1).sum(), 1)
        categories = sorted(counts.nlargest(min(n_kept, MAX_CATEGORIES)).index)
        return cls(name=cells.name, categories=categories, n_rare=len(counts) - len(categories))

    @cached_property
    def _spellings(self) -> Spellings:
        return Spellings(self.categories)

    def encode(self, frame: pd.DataFrame, tally: Tally) -> Matrix:
        unknown = "rare" if self.n_rare else "unseen"
        found = self._spellings.find(_strings(frame[self.name]), tally, self.name, unknown)
        rows = np.flatnonzero(found >= 0)
        shape = len(found), len(self.categories)
        return sparse.csr_matrix((np.ones(len(rows)), (rows, found[rows])), shape=shape)


@dataclass(frozen=True, kw_only=True)
class DateColumn:
    name: str
    form: str
    #: The days that training spanned. A later date would otherwise make its row unlike any known.
    first: float
    last: float

    @classmethod
    def learn(cls, cells: pd.Series) -> Self | None:
        """Return None unless the cells are dates that can be read in just one way."""
        if len(forms := date_forms(cells)) != 1:
            return None
        days, _ = to_days(cells, forms[0])
        return cls(name=cells.name, form=forms[0], first=np.nanmin(days), last=np.nanmax(days))

    def days(self, cells: pd.Series) -> Array:
        days, stray = to_days(cells, self.form)
        if stray.any():  # A spreadsheet saves dates in its own way.
            if len(forms := date_forms(cells)) != 1:
                raise ValueError(
                    f"Column {self.name!r} must hold dates, but {quoted(cells[stray].iloc[0])} is "
                    "not written like those in training. Write them all as in 2024-01-31."
                )
            days, _ = to_days(cells, forms[0])
        return np.asarray(np.clip(days, self.first, self.last))


class TableEncoder(TransformerMixin, BaseEstimator):
    """Impute, encode and scale a table.

    Gaps in numeric columns are filled with the median, and the columns are standardised. Text
    columns become one 0/1 column per value, and dates count as numbers of days. A sparse matrix
    stays sparse: each of its columns is divided by its largest magnitude. A DataFrame's columns
    are later matched by name.

    Attributes
    ----------
    features_ : list of str
        The columns that `transform` needs; empty for a sparse matrix.
    numeric_ : NumericColumns
    text_ : list of TextColumn
    dates_ : list of DateColumn
        These are also among the numeric columns.
    sparse_factors_ : ndarray or None
        What each column of a sparse matrix is multiplied by.
    """

    dates_: Sequence[DateColumn] = ()

    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Learn from a DataFrame, an array or a sparse matrix."""
        self.n_features_in_ = np.shape(X)[-1]
        self.sparse_factors_: Array | None = None
        if sparse.issparse(X):
            peaks = abs(_sparse_numbers(X)).max(axis=0).toarray().ravel()
            self.sparse_factors_ = np.divide(1, peaks, out=np.zeros_like(peaks), where=peaks > 0)
            self.features_: list[str] = []
            self.text_: list[TextColumn] = []
            return self
        frame = as_frame(X).infer_objects()
        if frame.empty:
            raise ValueError(f"The table is empty: its shape is {frame.shape}.")
        dates = (DateColumn.learn(frame[name]) for name in frame.columns[~_are_numeric(frame)])
        self.dates_ = list(filter(None, dates))
        frame = self._with_days(frame)
        is_number = _are_numeric(frame)
        self.features_ = list(frame)
        self.numeric_ = NumericColumns.learn(frame.loc[:, is_number])
        self.text_ = [TextColumn.learn(frame[name]) for name in frame.columns[~is_number]]
        return self

    @property
    def n_outputs_(self) -> int:
        if self.sparse_factors_ is not None:
            return len(self.sparse_factors_)
        n_indicators = sum(len(column.categories) for column in self.text_)
        return len(self.numeric_.names) + int(self.numeric_.had_gaps.sum()) + n_indicators

    def transform(self, X: Matrix, tally: Tally | None = None) -> Matrix:
        """Return float64 rows, dense or CSR, counting in `tally` the cells not taken as given."""
        check_is_fitted(self)
        if self.sparse_factors_ is not None:
            self._check_width(X)
            return _sparse_numbers(X) @ sparse.diags(self.sparse_factors_, format="csr")
        frame, tally = self._with_days(self._matched(X)), tally or Tally()
        numbers = self.numeric_.encode(frame, tally)
        if not self.text_:
            return numbers
        indicators = sparse.hstack([column.encode(frame, tally) for column in self.text_])
        filled, width = numbers.shape[1] + len(self.text_), numbers.shape[1] + indicators.shape[1]
        if indicators.shape[1] > _DENSE_INDICATORS and filled < _SPARSE_SHARE * width:
            return sparse.hstack([sparse.csr_matrix(numbers), indicators], format="csr")
        return np.hstack([numbers, indicators.toarray()])

    def _with_days(self, frame: pd.DataFrame) -> pd.DataFrame:
        for column in self.dates_:
            frame = frame.assign(**{column.name: column.days(frame[column.name])})
        return frame

    def _matched(self, X: Matrix) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            self._check_width(X)
            return pd.DataFrame(X.toarray() if sparse.issparse(X) else X, columns=self.features_)
        frame = as_frame(X)
        if missing := [repr(name) for name in self.features_ if name not in frame]:
            raise ValueError(f"The table lacks columns that the model needs: {', '.join(missing)}.")
        return frame

    def _check_width(self, X: Matrix) -> None:
        if np.shape(X)[1:] != (self.n_features_in_,):
            raise ValueError(
                f"X has shape {np.shape(X)}, but the model needs (n_rows, {self.n_features_in_})."
            )


def as_frame(X: Matrix) -> pd.DataFrame:
    """Return the rows as a DataFrame whose columns have distinct strings for names."""
    frame = pd.DataFrame(X).rename(columns=str)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"Two columns are named {twice!r}. Rename one.")
    return frame


def _are_numeric(frame: pd.DataFrame) -> Array:
    return np.array([pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes])


def _numbers(frame: pd.DataFrame) -> Array:
    """Return a row-major float64 copy, with NaN for the gaps."""
    for name, kind in frame.dtypes.items():
        if not pd.api.types.is_numeric_dtype(kind):
            try:
                frame = frame.assign(**{name: pd.to_numeric(frame[name])})
            except (TypeError, ValueError) as error:
                raise ValueError(f"Column {name!r} must hold numbers. {error}") from None
    return np.array(frame.to_numpy(dtype=np.float64, na_value=np.nan), order="C")


def _sparse_numbers(X: Matrix) -> Matrix:
    return sparse.csr_matrix(check_array(X, accept_sparse="csr", dtype=np.float64))


def _strings(cells: pd.Series) -> pd.Series:
    return cells.astype("string").fillna("")
