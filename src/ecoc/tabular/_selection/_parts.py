"""Bounded parts of a large table: the rows to search on, and the rows to assess on."""

import numpy as np
from scipy import sparse

from ecoc._typing import Array, as_dense
from ecoc.codes import CodeLike, DataFreeDesign, get_design
from ecoc.estimators import distances_from
from ecoc.tabular._selection._encoded import Encoded
from ecoc.tabular._splits import stratified_sample

_SEARCHED_ROWS, _MOST_TEST_ROWS = 5000, 5000
#: The search holds every column's scores, so for a longer code it works on fewer classes.
_MOST_COLUMNS, _SEARCHED_CLASSES = 800, 40


def is_short(code: CodeLike, n_classes: int) -> bool:
    """Whether the search can afford this code for all the classes."""
    design, n_columns = get_design(code), 4 * n_classes
    if isinstance(design, DataFreeDesign) and n_columns <= _MOST_COLUMNS:
        n_columns = design.fit(np.zeros((n_classes, 1)), np.arange(n_classes)).n_columns_
    return n_columns <= _MOST_COLUMNS


def searched_part(data: Encoded, code: CodeLike, seed: int) -> Encoded:
    """Return the rows to search on, which have all of their own labels."""
    classes = np.unique(data.classes)
    if not is_short(code, len(data.labels)):
        classes = _close_classes(data, _SEARCHED_CLASSES)
    part = data if len(classes) == len(data.labels) else data.of_classes(classes)
    is_small = len(part.classes) <= _SEARCHED_ROWS
    return part if is_small else part.take(stratified_sample(part.classes, _SEARCHED_ROWS, seed))


def with_fewer_test_rows(
    groups: Array, train: Array, test: Array, seed: int
) -> tuple[Array, Array]:
    """Give whole groups back to training, until not many more test rows are left than needed."""
    numbers = np.unique(groups[test], return_inverse=True)[1]
    ranks = np.random.default_rng(seed).permutation(numbers.max() + 1)[numbers]
    n_wanted = min(len(groups) // 10, _MOST_TEST_ROWS)
    n_kept = max(np.searchsorted(np.bincount(ranks).cumsum(), n_wanted) + 1, 200)
    return np.sort(np.append(train, test[ranks >= n_kept])), test[ranks < n_kept]


def _close_classes(data: Encoded, n_classes: int) -> Array:
    """Return the classes around the largest: they are as hard to tell apart as all of them."""
    counts = np.bincount(data.classes)
    present = np.flatnonzero(counts)
    entries = 1 / counts[data.classes], (data.classes, np.arange(len(data.classes)))
    means = (sparse.csr_matrix(entries) @ data.X)[present]
    centre = means[counts[present].argmax()]
    distances = distances_from(means, as_dense(centre).ravel())
    return np.sort(present[np.argsort(distances, kind="stable")[:n_classes]])
