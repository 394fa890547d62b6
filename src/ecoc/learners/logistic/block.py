"""Some samples of a lockstep batch, and their products with all of its columns' vectors."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from ecoc._decay import VANISHES
from ecoc._typing import Array, Matrix
from ecoc.learners import sparse_products
from ecoc.learners.logistic import pairs
from ecoc.learners.logistic.problem import SLIGHT

#: Called with (which columns need it, their vectors, the totals to add the products to).
Hessian = Callable[[Array, Array, Array], object]

#: A product with m columns costs a row about as much as visiting 4 + m / 4 pairs on their own.
_PRODUCT_BASE, _PRODUCT_SHARE = 4, 0.25


class DenseRows:
    """Products follow the precision of their other operand, so float32 runs twice as fast."""

    def __init__(self, X: Array) -> None:
        self.n_features = X.shape[1]
        self.copies = {np.float64: X, np.float32: X.astype(np.float32)}
        self.row_squares = np.einsum("ij,ij->i", X, X)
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

    def hessian(self, precision: type, ridge: float) -> Hessian:
        """Return these samples' part of the loss's Hessian, less any that hardly count."""
        rows = self.rows
        curvature: Array = self.curvature.astype(precision, copy=False)
        if precision is np.float32 and isinstance(rows, DenseRows):
            counts = curvature * rows.row_squares > SLIGHT * ridge
            counts |= curvature > SLIGHT * curvature.mean(axis=1, keepdims=True)
            if counts.sum() < _PRODUCT_BASE * counts.shape[1] + _PRODUCT_SHARE * counts.size:
                samples = np.flatnonzero(counts) % counts.shape[1]
                listed = samples, curvature[counts], counts.sum(axis=1).cumsum()
                return partial(pairs.add_products, rows.copies[np.float32], *listed)
        return lambda _, vectors, totals: np.add(
            totals, rows.combine(curvature * rows.project(vectors)), out=totals
        )

    def keep(self, kept: Array) -> Self:
        """Return the block for a batch of only the columns that the mask keeps."""
        return replace(
            self, signs=self.signs[kept], weights=self.weights[kept], margins=self.margins[kept]
        )
