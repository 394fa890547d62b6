"""The codes that hold every possible column, once per pair of a column and its negation."""

import numpy as np

from ecoc._typing import Array
from ecoc.codes._base import DataFreeDesign
from ecoc.codes._helpers.columns import count_columns, every_column

_MAX_COLUMNS = 2**20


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


def _check_length(n_classes: int, n_columns: int, name: str, alternative: str) -> None:
    if n_columns > _MAX_COLUMNS:
        size = f"{n_columns:,}" if n_columns < 10**30 else "over 10^30"
        raise ValueError(
            f"The {name} code for {n_classes:,} classes has {size} columns, past the limit of "
            f'{_MAX_COLUMNS:,}. Use "{alternative}", which selects a few of them.'
        )
