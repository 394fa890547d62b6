"""Sums over the non-zero entries of each row of a code book, as matrix products."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix

# A sparse product does about this many times fewer multiplications a second than BLAS.
_SPARSE_SLOWDOWN = 12


class RowSums:
    """A code book's non-zero entries, each with an optional weight, ready for products."""

    def __init__(self, code_book: Array, weights: Array | None = None) -> None:
        self.shape = code_book.shape
        self._rows, self._columns = np.nonzero(code_book)
        self._signs = code_book[self._rows, self._columns]
        self._weights = 1.0 if weights is None else weights[self._rows, self._columns]
        #: The number of non-zero entries in each row.
        self.counts = np.bincount(self._rows, minlength=len(code_book))

    def __call__(self, on_plus: Array, on_minus: Array) -> Array:
        """Charge each entry its column's value for that sign: (n, columns) twice to (n, rows).

        The two sides are summed apart, so that a huge term on one never cancels small ones.
        """
        total = _product(on_plus, self.plus)
        total += _product(on_minus, self.minus)
        return total

    def net(self, values: Array) -> Array:
        """Sum each entry times its column's value: (n, columns) to (n, rows)."""
        return _product(values, self._signed)

    @cached_property
    def plus(self) -> Matrix:
        return self._matrix(self._signs > 0)

    @cached_property
    def minus(self) -> Matrix:
        return self._matrix(self._signs < 0)

    @cached_property
    def _signed(self) -> Matrix:
        return self._matrix(self._signs)

    @cached_property
    def entries(self) -> tuple[Array, Array]:
        """For compiled loops: where each row's entries start, and each entry's side.

        Column j's +1 side is numbered j, and its -1 side ``n_columns + j``.
        """
        starts = np.concatenate([[0], self.counts.cumsum()])
        sides = self._columns + self.shape[1] * (self._signs < 0)
        # Unsigned indices spare Numba the test for a negative one.
        return starts.astype(np.uint64), sides.astype(np.uint32)

    def _matrix(self, factors: Array) -> Matrix:
        values = factors * np.float64(self._weights)
        matrix = sparse.csr_array((values, (self._rows, self._columns)), shape=self.shape)
        matrix.eliminate_zeros()
        is_sparse = _SPARSE_SLOWDOWN * len(values) < self.shape[0] * self.shape[1]
        return matrix if is_sparse else matrix.toarray()


def _product(values: Array, matrix: Matrix) -> Array:
    product: Array = (matrix @ values.T).T if sparse.issparse(matrix) else values @ matrix.T
    return product
