"""Shapes of code book that can be decoded more quickly, or call for another scale."""

from typing import NamedTuple

import numpy as np

from ecoc._typing import Array


def is_tree(matrix: Array) -> bool:
    """Whether n - 1 columns oppose n (n - 1) / 2 pairs, and every sign pattern has a codeword."""
    n_codewords, n_columns = matrix.shape
    if n_columns != n_codewords - 1:
        return False
    n_pairs = (matrix > 0).sum(axis=0) @ (matrix < 0).sum(axis=0)
    n_patterns = sum(2**zeros for zeros in (matrix == 0).sum(axis=1).tolist())
    return bool(n_pairs == n_codewords * n_columns // 2 and n_patterns == 2**n_columns)


def pair_index(matrix: Array) -> tuple[Array, Array] | None:
    """If the code is one-vs-one, in any order, return each pair's column and the first's sign."""
    n_codewords, n_columns = matrix.shape
    if (
        n_columns != n_codewords * (n_codewords - 1) // 2
        or np.count_nonzero(matrix) != 2 * n_columns
    ):
        return None
    plus, minus, every = matrix.argmax(axis=0), matrix.argmin(axis=0), np.arange(n_columns)
    columns, signs = (np.zeros((n_codewords,) * 2, dtype) for dtype in (np.uint32, np.int8))
    columns[plus, minus] = columns[minus, plus] = every
    signs[plus, minus], signs[minus, plus] = matrix[plus, every], matrix[minus, every]
    is_every_pair = np.count_nonzero(signs * signs.T < 0) == 2 * n_columns
    return (columns, signs) if is_every_pair else None


def places(mask: Array) -> tuple[Array, Array]:
    """Return ``np.nonzero(mask)`` for a matrix, several times as fast."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])


class Paths(NamedTuple):
    """Codewords so ordered that each starts with many of the last one's entries, as leaves do."""

    codewords: Array
    #: How many non-zero entries each has in common with the last.
    shared: Array
    #: Where its other entries start, and their sides; see `CodewordSums.entries`.
    starts: Array
    sides: Array


def paths(matrix: Array, most_entries: int) -> Paths | None:
    """Return the codewords as paths, unless over `most_entries` entries are left unshared."""
    n_columns = matrix.shape[1]
    codewords = np.ascontiguousarray(matrix, np.int8).view(f"V{n_columns}").ravel().argsort()
    ordered = matrix[codewords]
    own = np.ones(matrix.shape, dtype=bool)
    np.logical_or.accumulate(ordered[1:] != ordered[:-1], axis=1, out=own[1:])
    own &= ordered != 0
    counts = np.count_nonzero(own, axis=1)
    if counts.sum() > most_entries:
        return None
    sides = np.nonzero(own)[1] + n_columns * (ordered[own] < 0)
    shared = np.count_nonzero(ordered, axis=1) - counts
    return Paths(codewords, shared, np.concatenate([[0], counts.cumsum()]), sides)
