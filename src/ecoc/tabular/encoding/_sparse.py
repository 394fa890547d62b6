"""Rows that are mostly zeros, scaled so that they stay so."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, SparseMatrix


@dataclass(frozen=True, eq=False, kw_only=True)
class SparseScaling:
    #: What each column is multiplied by.
    factors: Array
    #: If so, the result is tf-idf: the factors are the idf, and rows have unit length.
    are_counts: bool

    def __post_init__(self) -> None:
        if self.factors.ndim != 1 or not np.isfinite(self.factors).all():
            raise ValueError("The scaling of the sparse columns is out of range.")

    @classmethod
    def learn(cls, X: SparseMatrix) -> Self:
        if are_counts(X):
            return cls(factors=inverse_document_frequencies(X), are_counts=True)
        peaks = abs(X).max(axis=0).toarray().ravel()
        with np.errstate(over="ignore"):
            lengths = row_lengths(X)
        if np.allclose(lengths[lengths > 0], 1, atol=1e-3):  # Weighted already, as tf-idf is.
            return cls(factors=(peaks > 0).astype(float), are_counts=False)
        factors = np.divide(1, peaks, out=np.zeros_like(peaks), where=peaks > 1e-300)
        return cls(factors=factors, are_counts=False)

    def encode(self, X: SparseMatrix) -> SparseMatrix:
        return tf_idf(X, self.factors) if self.are_counts else _with(X, X.data, self.factors)


def as_csr(rows: object) -> SparseMatrix:
    """Return a float64 copy in which each place is stored at most once, and no zero is."""
    X = sparse.csr_matrix(rows, dtype=np.float64, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    if not np.isfinite(X.data).all():
        raise ValueError("The sparse rows hold NaN or infinity. Replace those values, with 0 say.")
    return X


def are_counts(X: SparseMatrix) -> bool:
    """Whether rows count events, such as words: whole numbers, of which 1 is the commonest.

    Pixels and ratings fail that test. Rows with equally many ones are one-hot codes.
    """
    if X.nnz == 0 or X.data.min() < 1 or (X.data % 1).any():
        return False
    if X.data.max() == 1:
        return bool(np.ptp(np.diff(X.indptr)) > 0)
    return bool(np.unique(X.data, return_counts=True)[1].argmax() == 0 and X.data.min() == 1)


def inverse_document_frequencies(counts: SparseMatrix) -> Array:
    """As in scikit-learn's `TfidfTransformer`, but 0 for a term that no row has."""
    n_rows_with = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.where(n_rows_with > 0, 1 + np.log((1 + counts.shape[0]) / (1 + n_rows_with)), 0)


def tf_idf(counts: SparseMatrix, idf: Array) -> SparseMatrix:
    """Return (1 + log count) x idf, in rows of unit length."""
    damped = np.where(counts.data > 1, 1 + np.log(np.maximum(counts.data, 1)), counts.data)
    X = _with(counts, damped, idf)
    X.data /= np.repeat(row_lengths(X), np.diff(X.indptr))
    return X


def row_lengths(X: SparseMatrix) -> Array:
    squares = sparse.csr_matrix((X.data**2, X.indices, X.indptr), X.shape)
    return np.sqrt(squares @ np.ones(X.shape[1]))


def _with(X: SparseMatrix, values: Array, factors: Array) -> SparseMatrix:
    parts = values * factors[X.indices], X.indices.copy(), X.indptr.copy()
    scaled = sparse.csr_matrix(parts, X.shape)
    scaled.eliminate_zeros()
    return scaled
