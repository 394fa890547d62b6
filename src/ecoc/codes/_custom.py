"""A user's own code: a matrix, a DataFrame indexed by class, or a function that returns either."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.codes._base import CodeLike, Design
from ecoc.decoding import checked_code_book
from ecoc.engine import Code, Task, sides


class Custom(Design):
    """A code book that the user supplies.

    Parameters
    ----------
    code : array-like, DataFrame or callable
        A matrix of -1, 0 and +1 whose rows follow the sorted labels, a DataFrame whose index holds
        the labels, or a function ``(X, y)`` that returns one of these. A DataFrame may have rows
        for classes that the data lack; they are dropped, with the columns that need them.
    """

    def __init__(self, code: CodeLike) -> None:
        self.code = code

    def design(self, task: Task) -> Code:
        given: Any = self.code(task.X, task.labels[task.y]) if callable(self.code) else self.code
        matrix = checked_code_book(given)
        if hasattr(given, "iloc"):
            matrix = _matched_by_label(matrix, given.index, task.labels)
        elif len(matrix) != task.n_classes:
            raise ValueError(
                f"The code book has {len(matrix)} rows, but y has {task.n_classes} classes. Give "
                "one row per class in sorted order, or a DataFrame indexed by class."
            )
        code = Code.of_classes(matrix, task.y)
        code.check(task.labels)
        return code


def _matched_by_label(matrix: Array, index: Iterable[Any], labels: Array) -> Array:
    matched = matrix[positions_in(index, labels, "The code book's index")]
    # A column that the user wrote one-sided stays, for the check to refuse.
    return matched[:, _two_sided(matched) | ~_two_sided(matrix)]


def _two_sided(matrix: Array) -> Array:
    return np.asarray(np.logical_and(*sides(matrix)))


def positions_in(names: Iterable[Any], labels: Array, what: str) -> Array:
    """Return where each label stands among `names`, which error messages call `what`."""
    places: dict[Any, int] = {}
    for place, name in enumerate(names):
        if places.setdefault(name, place) != place:
            raise ValueError(f"{what} names the class {name!r} twice. Name each class once.")
    missing = [label for label in labels.tolist() if label not in places]
    if missing:
        raise ValueError(
            f"{what} lacks {len(missing)} of the classes in y, such as {missing[0]!r}. "
            "Name every class, with labels of the same type as in y."
        )
    return np.array([places[label] for label in labels.tolist()])
