"""The codes that hold every possible column, once per pair of a column and its negation."""

import numpy as np

from ecoc._typing import Array
from ecoc.codes.base import DataFreeDesign

_MOST_COLUMNS = 2**20


class Exhaustive(DataFreeDesign):
    """Every split of the K classes into two sides: 2^(K-1) - 1 columns, for K up to 21."""

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        _check_length(n_classes, count_columns(n_classes, zeros=False), "exhaustive", "dense")
        return every_column(n_classes, zeros=False)


class Ternary(DataFreeDesign):
    """Every two disjoint sets of classes: (3^K - 2^(K+1) + 1) / 2 columns, for K up to 13."""

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        _check_length(n_classes, count_columns(n_classes, zeros=True), "ternary", "sparse")
        return every_column(n_classes, zeros=True)


def count_columns(n_classes: int, *, zeros: bool) -> int:
    """Count the valid columns, with or without zeros in them."""
    return int((3**n_classes + 1) // 2 - 2**n_classes if zeros else 2 ** (n_classes - 1) - 1)


def every_column(n_classes: int, *, zeros: bool) -> Array:
    """List the columns that `count_columns` counts."""
    if not zeros:
        numbers = np.arange(2 ** (n_classes - 1), 2**n_classes - 1)
        return 2 * digits(numbers, 2, n_classes)[::-1] - 1
    # The upper half of the numbers are the columns whose last sign is +1.
    columns = digits(np.arange(3**n_classes // 2, 3**n_classes), 3, n_classes) - 1
    return columns.compress(columns.min(axis=0) < 0, axis=1)


def digits(numbers: Array, base: int, n_digits: int) -> Array:
    """Write each number as a column of int8 digits, the least significant first."""
    return np.array([(numbers // base**place % base).astype(np.int8) for place in range(n_digits)])


def _check_length(n_classes: int, n_columns: int, name: str, alternative: str) -> None:
    if n_columns > _MOST_COLUMNS:
        size = f"{n_columns:,}" if n_columns < 10**30 else "over 10^30"
        raise ValueError(
            f"The {name} code for {n_classes:,} classes has {size} columns, past the limit of "
            f'{_MOST_COLUMNS:,}. Use "{alternative}", which selects a few of them.'
        )
