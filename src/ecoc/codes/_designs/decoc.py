"""Discriminant trees, after Pujol, Radeva and Vitria (2006), and forests of them."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array
from ecoc.codes._base import Design, Seed, generator
from ecoc.codes._helpers.information import Information
from ecoc.engine import Code, Task, check_code_size


class DECOC(Design):
    """A tree of classes, split from the top so that the features say most about each side.

    The measure is quadratic mutual information. Each node is a column: K - 1 for K classes.

    Parameters
    ----------
    max_samples : int or None, default=2000
        About how many samples the information is estimated from. None is all of them.
    random_state : int, RandomState instance or None, default=None
        For the sampling. None takes the classifier's.
    """

    def __init__(self, *, max_samples: int | None = 2000, random_state: Seed = None) -> None:
        self.max_samples = max_samples
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        information = Information(task, self.max_samples, generator(self.random_state, task.seed))
        return Code.of_classes(grow_trees(information, 1), task.y)


class Forest(Design):
    """Several `DECOC` trees, each of which avoids the splits of those before it.

    After Escalera and others (2007).

    Parameters
    ----------
    n_trees : int, default=3
        The code has at most ``n_trees * (K - 1)`` columns.
    max_samples : int or None, default=2000
        About how many samples the information is estimated from. None is all of them.
    random_state : int, RandomState instance or None, default=None
        For the sampling. None takes the classifier's.
    """

    def __init__(
        self, *, n_trees: int = 3, max_samples: int | None = 2000, random_state: Seed = None
    ) -> None:
        self.n_trees = n_trees
        self.max_samples = max_samples
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        check_scalar(self.n_trees, "n_trees", Integral, min_val=1)
        check_code_size(task.n_classes, self.n_trees * (task.n_classes - 1), "fewer trees")
        information = Information(task, self.max_samples, generator(self.random_state, task.seed))
        return Code.of_classes(grow_trees(information, self.n_trees), task.y)


def grow_trees(information: Information, n_trees: int) -> Array:
    """Return the distinct columns of the trees. Each node takes its best unused split."""
    used: dict[bytes, Array] = {}
    nodes = [np.arange(len(information.sizes))] * n_trees
    while nodes:
        classes = nodes.pop()
        if len(classes) < 2:
            continue
        ranked = information.columns(classes)
        column = next(ranked)
        if column.tobytes() in used:
            column = next((other for other in ranked if other.tobytes() not in used), column)
        used[column.tobytes()] = column
        nodes += [np.flatnonzero(column > 0), np.flatnonzero(column < 0)]
    return np.column_stack(list(used.values()))
