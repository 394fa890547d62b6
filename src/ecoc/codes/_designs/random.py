"""Dense and sparse random codes: distinct columns drawn by chance, then improved by search."""

from math import ceil, log2, sqrt
from numbers import Integral
from typing import ClassVar

import numpy as np

from ecoc._typing import Array
from ecoc.codes._base import DataFreeDesign, Seed
from ecoc.codes._designs.algebraic import Minimal
from ecoc.codes._helpers.columns import count_columns, every_column, fewest_columns
from ecoc.codes._helpers.hill_climbing import spread_codewords
from ecoc.engine import Code, check_code_size

# Codewords are further apart in a draw that happens to have few zeros, so the best of many draws is
# this many standard deviations short of half zeros. The search starts from as many.
_FEWER_ZEROS = 3.0
# With so few entries it has hardly any zeros, so more columns are drawn and the fullest kept.
_TINY = 80


class _RandomDesign(DataFreeDesign):
    _zeros: ClassVar[bool]
    _columns_per_bit: ClassVar[int]

    def __init__(self, *, n_columns: int | None = None, random_state: Seed = None) -> None:
        self.n_columns = n_columns
        self.random_state = random_state

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        length = self._length(n_classes)
        if length == count_columns(n_classes, zeros=self._zeros):
            return every_column(n_classes, zeros=self._zeros)
        start = np.empty((n_classes, 0), dtype=np.int8)
        matrix, distance = spread_codewords(self._filled(start, length, rng))
        if distance == 0:
            # Too short for chance: build on a minimal code, which already tells all classes apart.
            start = rng.permutation(Minimal().matrix(n_classes))
            matrix, _ = spread_codewords(self._filled(start, length, rng))
        return matrix

    def _length(self, n_classes: int) -> int:
        length, fewest = self.n_columns, fewest_columns(n_classes)
        if length is None:
            length = ceil(self._columns_per_bit * log2(n_classes))
        if not isinstance(length, Integral):
            raise ValueError(f"n_columns must be an integer or None; got {length!r}.")
        if length < fewest:
            raise ValueError(
                f"A code of {length} columns is too short for {n_classes} classes. "
                f"Set n_columns to at least {fewest}."
            )
        capped = min(int(length), count_columns(n_classes, zeros=self._zeros))
        check_code_size(n_classes, capped, alternative="a smaller n_columns")
        return capped

    def _filled(self, matrix: Array, length: int, rng: np.random.Generator) -> Array:
        """Add random columns to the matrix until it has `length` valid ones."""
        n_classes = len(matrix)
        n_possible = count_columns(n_classes, zeros=self._zeros)
        wanted = min(n_possible, 2 * length + 20) if n_classes * length <= _TINY else length
        while matrix.shape[1] < wanted:
            if n_possible <= 2 * wanted:
                drawn = rng.permutation(every_column(n_classes, zeros=self._zeros), axis=1)
            else:
                drawn = self._draw(n_classes, wanted, rng)
            code = Code.of_classes(np.hstack([matrix, drawn]), np.arange(n_classes))
            matrix = code.without_invalid_columns().matrix[:, :wanted]
        return matrix[:, np.argsort(np.sum(matrix == 0, axis=0), kind="stable")[:length]]

    def _draw(self, n_classes: int, length: int, rng: np.random.Generator) -> Array:
        size = n_classes * length
        entries = rng.choice(np.array([-1, 1], dtype=np.int8), size)
        if self._zeros:
            entries[: max(0, round((size - _FEWER_ZEROS * sqrt(size)) / 2))] = 0
        return rng.permutation(entries).reshape(n_classes, length)


class Dense(_RandomDesign):
    """Random columns of -1 and +1, improved by hill climbing on the distances between codewords.

    Parameters
    ----------
    n_columns : int, default=None
        The length; None is ceil(10 log2 K). It is cut to the number of distinct columns.
    random_state : int, RandomState or None, default=None
        None follows the classifier's ``random_state``, and gives the same code on every run.
    """

    _zeros = False
    _columns_per_bit = 10


class Sparse(_RandomDesign):
    """Random columns that leave out about half the classes, improved by hill climbing.

    Parameters
    ----------
    n_columns : int, default=None
        The length; None is ceil(15 log2 K). It is cut to the number of distinct columns. A code
        too short to oppose every pair of classes with half zeros has fewer zeros.
    random_state : int, RandomState or None, default=None
        None follows the classifier's ``random_state``, and gives the same code on every run.
    """

    _zeros = True
    _columns_per_bit = 15
