"""The encoding of a table, as a scikit-learn transformer."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ecoc._typing import Matrix
from ecoc.tabular.encoding import Tally, learn_encoding


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a table's numbers, categories, dates and free text into rows of numbers.

    Data frames, dicts and lists of dicts are later matched by name. A sparse matrix stays sparse.

    Parameters
    ----------
    text : list of str, default=()
        The columns of free text.
    categories : list of str, default=()
        Columns to take as categories although they look like numbers or dates.
    dtype : {"float64", "float32"}, default="float64"
        The type of the output.
    profile : bool, default=True
        Whether to keep a profile of the columns, by which `transform` detects drift.

    Attributes
    ----------
    encoding_ : Encoding
        All that was learned, as plain data.
    notes_ : list of str
        What was done to the columns that needed more than scaling or 0/1 columns.
    features_ : list of str
        The columns that `transform` needs; empty for a sparse matrix.
    n_features_in_, n_outputs_ : int
    """

    def __init__(
        self,
        *,
        text: Sequence[str] = (),
        categories: Sequence[str] = (),
        dtype: DTypeLike = "float64",
        profile: bool = True,
    ) -> None:
        self.text = text
        self.categories = categories
        self.dtype = dtype
        self.profile = profile

    def fit(
        self,
        X: object,
        y: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn as `fit_transform` does, which is the way to encode the training rows."""
        self.fit_transform(X, y, groups=groups, sample_weight=sample_weight)
        return self

    def fit_transform(
        self,
        X: object,
        y: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Matrix:
        """Learn the encoding, and return the training rows in it.

        Given labels, a column of many values becomes class frequencies. Those of the training rows
        come from other groups' rows only, so the result differs from ``fit(X, y).transform(X)``,
        in which a row's own label shows.

        Parameters
        ----------
        X : data frame, dict, list of dicts, array or sparse matrix
        y : array-like of shape (n_rows,), default=None
        groups : array-like of shape (n_rows,), default=None
            Equal for rows that are related, or copies of each other.
        sample_weight : array-like of shape (n_rows,), default=None
            The rows' weights in class frequencies.
        """
        if (dtype := np.dtype(self.dtype).name) not in ("float32", "float64"):
            raise ValueError(f"dtype must be float32 or float64; got {self.dtype!r}.")
        self.encoding_, encoded, self.notes_ = learn_encoding(
            X,
            y,
            text=_names(self.text),
            categories=_names(self.categories),
            groups=groups,
            sample_weight=sample_weight,
            dtype=dtype,
            profile=self.profile,
        )
        return encoded

    def transform(self, X: object, tally: Tally | None = None) -> Matrix:
        """Encode rows. What is amiss with them is counted in `tally` or, without one, warned of."""
        check_is_fitted(self, "encoding_")
        return self.encoding_.transform(X, tally)

    @property
    def features_(self) -> list[str]:
        return self.encoding_.features

    @property
    def n_features_in_(self) -> int:
        return self.encoding_.n_features_in

    @property
    def n_outputs_(self) -> int:
        return self.encoding_.n_outputs


def _names(columns: Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(map(str, columns))
