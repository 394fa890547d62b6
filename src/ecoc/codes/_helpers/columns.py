"""Columns that several designs build from: pairs, the nodes of a tree, and all that exist."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ecoc._typing import Array

#: The class indices on the two sides of a node.
Split: TypeAlias = tuple[Sequence[int] | Array, Sequence[int] | Array]


def split_columns(splits: Sequence[Split], n_classes: int) -> Array:
    """Return one int8 column per split: +1 for its left classes, -1 for its right, else 0."""
    matrix = np.zeros((n_classes, len(splits)), dtype=np.int8)
    for column, (left, right) in enumerate(splits):
        matrix[np.asarray(left), column] = 1
        matrix[np.asarray(right), column] = -1
    return matrix


def linkage_splits(linkage: Array) -> list[tuple[list[int], list[int]]]:
    """Return the splits of a tree in SciPy's linkage layout, the root's first."""
    members = [[leaf] for leaf in range(len(linkage) + 1)]
    splits = []
    for left, right in linkage[:, :2].astype(int):
        splits.append((members[left], members[right]))
        members.append(members[left] + members[right])
    return splits[::-1]


def pair_columns(n_codewords: int, positive: Array, negative: Array) -> Array:
    """Return a column for each pair of codewords ``positive[j]`` (+1) and ``negative[j]`` (-1)."""
    matrix = np.zeros((n_codewords, len(positive)), dtype=np.int8)
    columns = np.arange(len(positive))
    matrix[positive, columns] = 1
    matrix[negative, columns] = -1
    return matrix


def fewest_columns(n_classes: int) -> int:
    """Return ceil(log2 K): no shorter code can tell K classes apart."""
    return (n_classes - 1).bit_length()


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
