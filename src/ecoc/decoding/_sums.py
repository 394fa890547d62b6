"""Sums over the non-zero entries of each codeword, as matrix products."""

from functools import cached_property

import numpy as np
from scipy import sparse

from ecoc._native.compiling import compiled_loop
from ecoc._typing import Array, Matrix, is_sparse
from ecoc.decoding._shapes import Paths, paths, places

# A sparse product does about this many times fewer multiplications a second than float64 BLAS.
_SPARSE_SLOWDOWN = 12
# With fewer codewords, BLAS sums even a tree's entries as fast as a walk along its paths.
_LEAST_CODEWORDS_FOR_PATHS = 64


class CodewordSums:
    """A code book's non-zero entries, each with an optional weight, ready for products."""

    def __init__(self, code_book: Array, weights: Array | None = None) -> None:
        self.shape = code_book.shape
        self._plain_book = code_book if weights is None else None
        self._codewords, self._columns = places(code_book != 0)
        self._signs = code_book[self._codewords, self._columns]
        self._weights = 1.0 if weights is None else weights[self._codewords, self._columns]
        #: The number of non-zero entries in each codeword.
        self.counts = np.bincount(self._codewords, minlength=len(code_book))
        self.minus_counts = np.bincount(self._codewords[self._signs < 0], minlength=len(code_book))

    def __call__(self, on_plus: Array, on_minus: Array) -> Array:
        """Charge each entry its column's value for that sign: (n, columns) twice to (n, codewords).

        The two sides are summed apart, so that a huge term on one never cancels small ones.
        """
        if self._paths is not None:
            values, total = np.hstack([on_plus, on_minus]), np.empty((len(on_plus), self.shape[0]))
            if values.shape[1] != 2 * self.shape[1]:  # The compiled loop checks no index.
                raise ValueError(f"The scores do not have the code's {self.shape[1]} columns.")
            _sum_paths(np.ascontiguousarray(values), self._paths, np.zeros(values.shape[1]), total)
            return total
        total = product(on_plus, self.plus)
        total += product(on_minus, self.minus)
        return total

    def net(self, signs: Array) -> Array:
        """Sum each entry times its column's sign: (n, columns) to (n, codewords)."""
        return product(signs, self._signed).astype(np.float64)

    @cached_property
    def plus(self) -> Matrix:
        return self._matrix(self._signs > 0)

    @cached_property
    def minus(self) -> Matrix:
        return self._matrix(self._signs < 0)

    @cached_property
    def _signed(self) -> Matrix:
        # Float32 is twice as fast, and counts exactly up to 2^24.
        return self._matrix(self._signs, np.float32 if self.shape[1] <= 2**24 else float)

    @cached_property
    def _paths(self) -> Paths | None:
        n_codewords, n_columns = self.shape
        if (
            self._plain_book is None
            or n_codewords < _LEAST_CODEWORDS_FOR_PATHS
            or self._is_sparse(float, len(self._signs))
        ):
            return None
        return paths(self._plain_book, n_codewords * n_columns // _SPARSE_SLOWDOWN)

    @cached_property
    def entries(self) -> tuple[Array, Array]:
        """For compiled loops: where each codeword's entries start, and each entry's side.

        Column j's +1 side is numbered j, and its -1 side ``n_columns + j``.
        """
        starts = np.concatenate([[0], self.counts.cumsum()])
        sides = self._columns + self.shape[1] * (self._signs < 0)
        # Unsigned indices spare Numba the test for a negative one.
        return starts.astype(np.uint64), sides.astype(np.uint32)

    @cached_property
    def csr(self) -> tuple[Array, Array, Array]:
        """For compiled loops: where each codeword's entries start, their columns and signs."""
        return self.entries[0], self._columns.astype(np.uint32), self._signs.astype(np.float64)

    def _is_sparse(self, dtype: type, n_entries: int) -> bool:
        share = n_entries / (self.shape[0] * self.shape[1])
        return _SPARSE_SLOWDOWN * share < np.dtype(dtype).itemsize / 8

    def _matrix(self, factors: Array, dtype: type = float) -> Matrix:
        values: Array = (factors * np.float64(self._weights)).astype(dtype)
        if self._is_sparse(dtype, int(np.count_nonzero(values))):
            matrix = sparse.csr_array((values, (self._codewords, self._columns)), shape=self.shape)
            matrix.eliminate_zeros()
            return matrix
        dense: Array = np.zeros(self.shape, dtype, order="F")
        dense[self._codewords, self._columns] = values
        return dense


def product(values: Array, matrix: Matrix) -> Array:
    """Return ``values @ matrix.T``."""
    return np.asarray((matrix @ values.T).T if is_sparse(matrix) else values @ matrix.T)


@compiled_loop
def _sum_paths(values: Array, tree: Paths, partial_sums: Array, totals: Array) -> None:
    for sample in range(len(values)):
        for place in range(len(tree.codewords)):
            depth = tree.shared[place]
            total = partial_sums[depth]
            for entry in range(tree.starts[place], tree.starts[place + 1]):
                total += values[sample, tree.sides[entry]]
                depth += 1
                partial_sums[depth] = total
            totals[sample, tree.codewords[place]] = total
