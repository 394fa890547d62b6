"""Samples that take part in the same columns, and their products with those columns' vectors."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ecoc._decay import VANISHES
from ecoc._typing import Array, Matrix


class DenseRows:
    """Products follow the precision of their other operand, so float32 runs twice as fast."""

    def __init__(self, X: Array) -> None:
        self.n_features = X.shape[1]
        self.copies = {np.float64: X, np.float32: X.astype(np.float32)}

    def project(self, vectors: Array) -> Array:
        return vectors @ self.copies[vectors.dtype.type].T

    def combine(self, factors: Array) -> Array:
        return factors @ self.copies[factors.dtype.type]

    def combine_squares(self, factors: Array) -> Array:
        return factors @ np.square(self.copies[np.float64])


class SparseRows:
    def __init__(self, X: Matrix) -> None:
        self.n_features = X.shape[1]
        self.copies = {np.float64: X, np.float32: _with_values(X, X.data.astype(np.float32))}
        self.transposes = {precision: rows.T for precision, rows in self.copies.items()}
        self.squares = _with_values(X.T, np.square(X.data))

    def project(self, vectors: Array) -> Array:
        return np.ascontiguousarray((self.copies[vectors.dtype.type] @ vectors.T).T)

    def combine(self, factors: Array) -> Array:
        return (self.transposes[factors.dtype.type] @ factors.T).T

    def combine_squares(self, factors: Array) -> Array:
        return (self.squares @ factors.T).T


def _with_values(X: Matrix, values: Array) -> Matrix:
    return type(X)((values, X.indices, X.indptr), shape=X.shape)


@dataclass
class Block:
    #: Their last feature is 1, for the intercept.
    rows: DenseRows | SparseRows
    #: Which of the batch's columns use these samples.
    columns: Array
    #: Shape (columns, samples), as are the rest.
    signs: Array
    weights: Array
    margins: Array
    #: The weighted chance of the wrong side, and the loss's second derivative.
    miss: Array = field(init=False)
    curvature: Array = field(init=False)

    @classmethod
    def of(cls, rows: DenseRows | SparseRows, columns: Array, signs: Array, weights: Array) -> Self:
        """Start at w = 0, from signs of shape (samples, columns) in which 0 leaves a sample out."""
        signs = np.ascontiguousarray(signs.T, dtype=np.float64)
        return cls(rows, columns, signs, weights * np.abs(signs), np.zeros_like(signs))

    def __post_init__(self) -> None:
        self.move(0.0)

    def move(self, shift: Array | float) -> None:
        self.margins += shift
        odds = np.exp(np.clip(self.margins, -VANISHES, VANISHES))
        chance = (self.margins < VANISHES) / (1 + odds)
        self.miss = self.weights * chance
        self.curvature = self.miss * chance * odds

    def project(self, vectors: Array) -> Array:
        """Return the samples' scores under their columns' rows of `vectors`."""
        whole = len(vectors) == len(self.columns)
        return self.rows.project(vectors if whole else vectors[self.columns])

    def add(self, values: Array, totals: Array) -> None:
        """Add a row of `values` to each of these samples' columns in the batch's `totals`."""
        totals[slice(None) if len(totals) == len(self.columns) else self.columns] += values

    def keep(self, kept: Array) -> Self:
        """Return the block for a batch of only the columns that the mask keeps."""
        own = kept[self.columns]
        return replace(
            self,
            columns=(np.cumsum(kept) - 1)[self.columns[own]],
            signs=self.signs[own],
            weights=self.weights[own],
            margins=self.margins[own],
        )
