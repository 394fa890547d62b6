"""Some samples of a lockstep batch, and their products with all of its columns' vectors."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ecoc._decay import VANISHES
from ecoc._typing import Array, Matrix
from ecoc.learners import sparse_products


class DenseRows:
    """Products follow the precision of their other operand, so float32 runs twice as fast."""

    def __init__(self, X: Array) -> None:
        self.n_features = X.shape[1]
        self.copies = {np.float64: X, np.float32: X.astype(np.float32)}
        self.feature_squares = np.einsum("ij,ij->j", X, X)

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
        self.squares = _with_values(X, np.square(X.data))
        self.feature_squares = self.combine_squares(np.ones((1, X.shape[0])))[0]

    def project(self, vectors: Array) -> Array:
        products = sparse_products.project(self.copies[vectors.dtype.type], vectors)
        return np.ascontiguousarray(products)

    def combine(self, factors: Array) -> Array:
        return sparse_products.combine(self.copies[factors.dtype.type], factors)

    def combine_squares(self, factors: Array) -> Array:
        return sparse_products.combine(self.squares, factors)


def _with_values(X: Matrix, values: Array) -> Matrix:
    return type(X)((values, X.indices, X.indptr), shape=X.shape)


@dataclass
class Block:
    #: Their last feature is 1, for the intercept.
    rows: DenseRows | SparseRows
    #: Shape (columns, samples), as are the rest.
    signs: Array
    weights: Array
    margins: Array
    #: The weighted chance of the wrong side, and the loss's second derivative.
    miss: Array = field(init=False)
    curvature: Array = field(init=False)

    @classmethod
    def of(cls, rows: DenseRows | SparseRows, signs: Array, weights: Array) -> Self:
        """Start at w = 0, from signs of shape (samples, columns) in which 0 leaves a sample out."""
        signs = np.ascontiguousarray(signs.T, dtype=np.float64)
        return cls(rows, signs, weights * np.abs(signs), np.zeros_like(signs))

    def __post_init__(self) -> None:
        self.move(0.0)

    def move(self, shift: Array | float) -> None:
        self.margins += shift
        odds = np.exp(np.clip(self.margins, -VANISHES, VANISHES))
        chance = (self.margins < VANISHES) / (1 + odds)
        self.miss = self.weights * chance
        self.curvature = self.miss * chance * odds

    def keep(self, kept: Array) -> Self:
        """Return the block for a batch of only the columns that the mask keeps."""
        return replace(
            self, signs=self.signs[kept], weights=self.weights[kept], margins=self.margins[kept]
        )
