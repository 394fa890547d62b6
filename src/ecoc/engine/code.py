"""A code: the matrix, and how its rows and columns relate to classes, samples and features."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ecoc._typing import Array


@dataclass(frozen=True, eq=False)
class Code:
    #: int8 entries -1, 0 and +1, of shape (rows, columns).
    matrix: Array
    #: The class index of each row. A class has several rows if it was split into subclasses.
    row_classes: Array
    #: The row of each training sample.
    sample_rows: Array
    #: Boolean, of shape (columns, features), if the columns see differing features.
    feature_masks: Array | None = None

    @classmethod
    def of_classes(cls, matrix: Array, y: Array, feature_masks: Array | None = None) -> Self:
        """Build a code with one row per class from the samples' class indices."""
        return cls(np.asarray(matrix, dtype=np.int8), np.arange(len(matrix)), y, feature_masks)

    @property
    def n_columns(self) -> int:
        return int(self.matrix.shape[1])
