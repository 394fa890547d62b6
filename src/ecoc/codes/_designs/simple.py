"""The codes that one line of text describes: one-vs-one, one-vs-all and ordinal."""

from collections.abc import Hashable, Sequence

import numpy as np

from ecoc._typing import Array
from ecoc.codes._base import DataFreeDesign
from ecoc.codes._custom import positions_in
from ecoc.codes._helpers.columns import pair_columns
from ecoc.engine import Code, Task, check_code_size


class OneVsOne(DataFreeDesign):
    """A column for each pair of classes, in lexicographic order; the first of a pair gets +1."""

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        check_code_size(n_classes, n_classes * (n_classes - 1) // 2, alternative='"hecoc"')
        classes = np.arange(n_classes)
        return pair_columns(n_classes, *np.less.outer(classes, classes).nonzero())

    def extend(self, task: Task, code: Code) -> Code:
        is_new = ~code.matrix.any(axis=1)
        pairs = self.matrix(task.n_classes)
        return Code.of_classes(
            np.hstack([code.matrix, pairs[:, pairs[is_new].any(axis=0)]]), task.y
        )


class OneVsAll(DataFreeDesign):
    """A column for each class, which sets it against all the others."""

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        return 2 * np.eye(n_classes, dtype=np.int8) - 1

    def extend(self, task: Task, code: Code) -> Code:
        matrix = np.hstack([np.where(code.matrix > 0, 1, -1), self.matrix(task.n_classes)])
        return Code.of_classes(matrix, task.y).without_invalid_columns()


class Ordinal(DataFreeDesign):
    """For ordered classes: column j sets the lowest j + 1 classes (-1) against the rest (+1).

    Parameters
    ----------
    order : sequence of labels, default=None
        The classes from lowest to highest; None is sorted order. It may name classes that the
        data lack, as happens in cross-validation.
    """

    def __init__(self, *, order: Sequence[Hashable] | Array | None = None) -> None:
        self.order = order

    def design(self, task: Task) -> Code:
        return Code.of_classes(self._ordered(task.labels), task.y)

    def matrix(self, n_classes: int, seed: int = 0) -> Array:
        labels = np.arange(n_classes) if self.order is None else np.unique(np.asarray(self.order))
        if len(labels) != n_classes:
            raise ValueError(f"order names {len(labels)} classes, but n_classes is {n_classes}.")
        return self._ordered(labels)

    def _ordered(self, labels: Array) -> Array:
        matrix = super().matrix(len(labels))
        if self.order is None:
            return matrix
        ranks = positions_in(self.order, labels, "order").argsort().argsort()
        return matrix[ranks]

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        return 2 * np.tri(n_classes, n_classes - 1, -1, dtype=np.int8) - 1
