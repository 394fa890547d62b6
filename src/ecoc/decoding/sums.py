"""Sums over the non-zero entries of each row of a code book, as matrix products."""

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix

# A sparse product does about this many times fewer multiplications a second than BLAS.
_SPARSE_SLOWDOWN = 16


class RowSums:
    """A code book split into its +1 and its -1 entries, each with an optional weight.

    The two sides are summed apart, so that a huge term on one never cancels small ones.
    """

    def __init__(self, code_book: Array, weights: Array | None = None) -> None:
        rows, columns = np.nonzero(code_book)
        values = np.ones(len(rows)) if weights is None else weights[rows, columns]
        is_sparse = 2 * code_book.size > _SPARSE_SLOWDOWN * len(rows)

        def side(entries: Array) -> Matrix:
            places = rows[entries], columns[entries]
            matrix = sparse.csr_array((values[entries], places), shape=code_book.shape)
            return matrix if is_sparse else matrix.toarray()

        positive = code_book[rows, columns] > 0
        self.plus, self.minus = side(positive), side(~positive)
        #: The number of non-zero entries in each row.
        self.counts = np.bincount(rows, minlength=len(code_book))

    def __call__(self, on_plus: Array, on_minus: Array) -> Array:
        """Charge each entry its column's value for that sign: (n, columns) twice to (n, rows)."""
        total: Array = self.plus @ on_plus.T
        total += self.minus @ on_minus.T
        return total.T
