"""Binary trees over classes, as columns of a code."""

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
