"""A code: the matrix, and how its codewords and columns relate to classes, samples and features."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from ecoc._threads import quiet_blas
from ecoc._typing import Array

MAX_CODEWORDS = 10_000
MAX_ENTRIES = 2**30

# Matrices are converted this many entries at a time.
_BLOCK = 2**20


def check_code_size(
    n_codewords: int, n_columns: int, alternative: str = 'a shorter code such as "hecoc" or "dense"'
) -> None:
    """Refuse a code book that is too big to hold. Call this before allocating it."""
    if n_codewords > MAX_CODEWORDS:
        raise ValueError(
            f"A code can have {MAX_CODEWORDS:,} classes at most; this one has {n_codewords:,}. "
            "Check that the target holds class labels, not identifiers or measurements."
        )
    if n_codewords * n_columns > MAX_ENTRIES:
        columns = f"{n_columns:,}" if n_columns < 10**18 else "over 10^18"
        raise ValueError(
            f"This code would have {n_codewords:,} rows and {columns} columns, past the limit of "
            f"{MAX_ENTRIES:,} entries. Use {alternative}."
        )


@dataclass(frozen=True, eq=False)
class Code:
    #: int8 entries -1, 0 and +1, of shape (codewords, columns).
    matrix: Array
    #: The class index of each codeword. A class has several if it was split into subclasses.
    codeword_classes: Array
    #: The codeword of each training sample.
    sample_codewords: Array
    #: Boolean, of shape (columns, features), if the columns see differing features.
    feature_masks: Array | None = None

    @classmethod
    def of_classes(cls, matrix: Array, y: Array, feature_masks: Array | None = None) -> Self:
        """Build a code with one codeword per class from the samples' class indices."""
        return cls(np.asarray(matrix, dtype=np.int8), np.arange(len(matrix)), y, feature_masks)

    @property
    def n_columns(self) -> int:
        return int(self.matrix.shape[1])

    @property
    def min_distance(self) -> int:
        """The fewest columns that oppose two codewords of different classes; a zero does not."""
        return self._closest_codewords[0]

    @property
    def n_correctable(self) -> int:
        """How many columns can be wrong with the right class still the nearest."""
        return max(0, (self.min_distance - 1) // 2)

    @property
    def is_valid(self) -> bool:
        """Whether every column is two-sided and distinct, and all classes are opposed."""
        return bool(self._useful_columns().all()) and self.min_distance > 0

    def check(self, labels: Array | None = None, *, distinct_columns: bool = False) -> None:
        """Raise a ValueError that names the first fault, in terms of the classes' `labels`."""
        positive, negative = sides(self.matrix)
        for side, present in (("+1", positive), ("-1", negative)):
            if not present.all():
                raise ValueError(
                    f"Column {present.argmin()} of the code is one-sided: it has no {side}, so "
                    "its learner has nothing to tell apart. Give it both signs or remove it."
                )
        if self.min_distance == 0:
            raise ValueError(self._describe_closest_codewords(labels))
        if distinct_columns and not (useful := self._useful_columns()).all():
            raise ValueError(
                f"Column {useful.argmin()} of the code repeats or negates an earlier one. "
                "Remove it."
            )

    def opposition(self) -> Array:
        """Count, for each pair of codewords, the columns in which their signs are opposite."""
        matrix = self.matrix
        if matrix.size > _BLOCK and np.count_nonzero(matrix) * 20 < matrix.size:
            entries = self._entries()
            counts = (entries.maximum(0) @ (-entries).maximum(0).T).toarray()
        else:
            counts = np.zeros((len(matrix), len(matrix)), dtype=np.int32)
            step = max(256, _BLOCK // len(matrix))
            with quiet_blas(matrix.size * len(matrix)):
                for start in range(0, self.n_columns, step):
                    block = matrix[:, start : start + step]
                    product = (block > 0).astype(np.float32) @ (block < 0).astype(np.float32).T
                    counts += product.astype(np.int32)
        return np.asarray(counts + counts.T)

    def take(self, columns: Array) -> Self:
        """Return the code of these columns alone, given as indices or as a mask."""
        masks = None if self.feature_masks is None else self.feature_masks[columns]
        matrix = np.ascontiguousarray(self.matrix[:, columns])
        return replace(self, matrix=matrix, feature_masks=masks)

    def without_invalid_columns(self) -> Self:
        """Drop one-sided columns, and those that repeat or negate an earlier one."""
        return self.take(self._useful_columns())

    @cached_property
    def _closest_codewords(self) -> tuple[int, int, int]:
        counts = self.opposition()
        counts[self.codeword_classes[:, None] == self.codeword_classes] = self.n_columns + 1
        first, second = divmod(int(counts.argmin()), len(counts))
        return int(counts[first, second]), first, second

    def _describe_closest_codewords(self, labels: Array | None) -> str:
        codewords = list(self._closest_codewords[1:])
        classes = self.codeword_classes[codewords]
        first, second = (classes if labels is None else np.asarray(labels)[classes]).tolist()
        fault = (
            "equal rows"
            if np.array_equal(*self.matrix[codewords])
            else "rows that are never opposed"
        )
        return (
            f"Classes {first!r} and {second!r} have {fault} in the code, so nothing tells them "
            "apart. Add a column with +1 for one and -1 for the other."
        )

    def _entries(self) -> Any:
        # SciPy's own conversion is many times slower on one-vs-one at 1,000 classes.
        columns = [np.flatnonzero(codeword != 0) for codeword in self.matrix]
        values = np.concatenate(
            [codeword[at] for codeword, at in zip(self.matrix, columns, strict=True)]
        )
        starts = np.cumsum([0, *map(len, columns)])
        return sparse.csr_array(
            (values.astype(np.int32), np.concatenate(columns), starts), shape=self.matrix.shape
        )

    def _useful_columns(self) -> Array:
        # Columns are compared by a 64-bit linear hash, whose sign flips with the column's.
        entries = self.matrix if self.matrix.size <= _BLOCK else self._entries()
        keys = np.abs(_hash_weights(len(self.matrix)) @ entries)
        if self.feature_masks is not None:
            keys += self.feature_masks @ _hash_weights(self.feature_masks.shape[1], seed=1)
        useful = np.zeros(self.n_columns, dtype=bool)
        useful[np.unique(keys, return_index=True)[1]] = True
        return np.asarray(useful & np.logical_and(*sides(self.matrix)))


def sides(matrix: Array) -> tuple[Array, Array]:
    """Return which columns hold a +1, and which hold a -1."""
    return matrix.max(axis=0, initial=0) > 0, matrix.min(axis=0, initial=0) < 0


def _hash_weights(size: int, seed: int = 0) -> Array:
    return np.random.default_rng(seed).integers(2**63, size=size)
