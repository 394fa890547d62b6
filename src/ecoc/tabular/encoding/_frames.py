"""Rows in whatever form they come, and their cells by column name."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc._typing import Array, Matrix, is_sparse

#: Up to so many rows, pandas hands over each row sooner than it does each column.
_READ_BY_ROW = 8
_BOXED_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}


def as_rows(X: object) -> pd.DataFrame | Matrix:
    """Return rows with named columns as a pandas frame, and others as an array or CSR matrix.

    Named rows are any data frame that narwhals knows, a dict of columns, a dict or Series that is
    one row, or a list of such dicts.
    """
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X) if X.dtype.names else np.asarray(X)
    if is_sparse(X):
        return sparse.csr_matrix(X)
    if isinstance(X, pd.Series) and pd.api.types.is_string_dtype(X.index):
        X = X.to_dict()
    if isinstance(X, Mapping):
        if any(map(pd.api.types.is_scalar, X.values())):
            return _from_records([X])
        return pd.DataFrame(dict(X))
    if isinstance(X, list | tuple):
        if X and all(isinstance(row, Mapping) for row in X):
            return _from_records(X)
        return np.array(X, dtype=object)
    import narwhals

    frame = narwhals.from_native(X, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        # Column by column, since to_pandas would need pyarrow.
        return pd.DataFrame({name: _to_pandas(frame[name]) for name in frame.columns})
    return np.asarray(X)


def as_frame(X: object) -> pd.DataFrame:
    """Return rows as a pandas frame with distinct strings for names, and numbers typed as such."""
    frame = pd.DataFrame(as_rows(X)).infer_objects()
    frame = frame.set_axis(list(_positions(frame)), axis=1)
    for name, dtype in frame.dtypes.items():
        if dtype == np.dtype(object) and pd.api.types.infer_dtype(frame[name]) in _BOXED_NUMBERS:
            frame[name] = _parsed(frame[name])
    return frame


def _from_records(records: Sequence[Mapping[Any, object]]) -> pd.DataFrame:
    names = list(dict.fromkeys(name for record in records for name in record))
    cells = (record.get(name) for record in records for name in names)
    rows = np.fromiter(cells, object).reshape(len(records), len(names))
    return pd.DataFrame(rows, columns=pd.Index(names, dtype=object), dtype=object)


def _to_pandas(column: Any) -> Array | list[object]:
    values: Array = column.to_numpy()
    return values if values.ndim == 1 else list(values)


def _positions(frame: pd.DataFrame) -> dict[str, int]:
    names = list(map(str, frame.columns.tolist()))
    positions = dict(zip(names, range(len(names)), strict=True))
    if len(positions) < len(names):
        twice = next(name for position, name in enumerate(names) if positions[name] != position)
        raise ValueError(f"Two columns are named {twice!r}. Rename one.")
    return positions


def is_numeric(dtype: object) -> bool:
    """Whether a column of this type holds numbers or durations."""
    return bool(pd.api.types.is_numeric_dtype(dtype) or getattr(dtype, "kind", None) == "m")


def _parsed(cells: pd.Series) -> Array:
    cells = cells.infer_objects()
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    try:
        return np.asarray(pd.to_numeric(cells).to_numpy(np.float64, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {cells.name!r} must hold numbers. {error}") from None


class Cells:
    """A frame's cells, by column name."""

    def __init__(self, frame: pd.DataFrame, needed: Sequence[str] = ()) -> None:
        self._frame, self._positions = frame, _positions(frame)
        if missing := [repr(name) for name in needed if name not in self._positions]:
            raise ValueError(f"The table lacks columns that the model needs: {', '.join(missing)}.")
        self.n_rows = len(frame)
        self._boxed: Array | None = None
        if 0 < self.n_rows <= _READ_BY_ROW:
            rows = [frame.iloc[row].to_numpy() for row in range(self.n_rows)]
            # A row of any other type was converted, which can round long integers.
            self._boxed = np.array(rows) if rows[0].dtype == object else None

    def column(self, name: str) -> pd.Series:
        return self._frame[self._frame.columns[self._positions[name]]]

    def numbers(self, names: Sequence[str]) -> Array:
        """Return these columns as float64, with NaN for missing cells. Do not write to them."""
        positions = [self._positions[name] for name in names]
        if self._boxed is not None:
            try:
                return self._boxed[:, positions].astype(np.float64)
            except (TypeError, ValueError):
                pass  # The slower way below reads more kinds of cell, and names a column at fault.
        frame = self._frame
        if positions != list(range(frame.shape[1])):
            frame = frame.take(positions, axis=1)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes):
            return np.asarray(frame.to_numpy(np.float64))
        return np.array([_parsed(self.column(name)) for name in names]).T

    def factorized(self, names: Sequence[str]) -> tuple[list[list[object]], Array]:
        """Return each column's values, few if any of them twice, and each row's index among them.

        The indices have the shape (n_columns, n_rows).
        """
        indices = np.empty((len(names), self.n_rows), np.int32)
        if self._boxed is not None:
            indices[:] = np.arange(self.n_rows)
            return self._boxed[:, [self._positions[name] for name in names]].T.tolist(), indices
        values = []
        for j, column in enumerate(map(self.column, names)):
            try:
                indices[j], distinct = pd.factorize(column, use_na_sentinel=False)
            except (TypeError, NotImplementedError):  # Cells such as lists cannot be hashed.
                indices[j], distinct = pd.factorize(column.map(cell_text))
            values.append(distinct.tolist())
        return values, indices


def cell_text(value: object) -> str:
    """Return a cell as a string, which is empty if the cell is missing."""
    if isinstance(value, str):
        return value
    return "" if pd.api.types.is_scalar(value) and pd.isna(value) else str(value)


def numbered(values: object) -> Array:
    """Return numbers from 0 that are equal where the values are."""
    return np.asarray(pd.factorize(pd.Series(values), use_na_sentinel=False)[0])


def sample_rows(n_rows: int, size: int) -> Array | slice:
    """Return all rows or, of more than `size`, a random choice that is always the same."""
    if n_rows <= size:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
