"""Holding rows out, so that no test row has a copy among the rows that were trained on."""

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.engine import stratified_folds
from ecoc.engine.folds import Folds

N_FOLDS = 5
#: What a sample keeps of each class, if the class has so many rows.
_LEAST_OF_A_CLASS = 20


def copy_groups(X: Matrix, classes: Array) -> Array:
    """Number the rows so that those with equal features and class share a number."""
    if sparse.issparse(X):
        X = sparse.csr_matrix(X).sorted_indices()
        rows = zip(
            np.split(X.indices, X.indptr[1:-1]), np.split(X.data, X.indptr[1:-1]), strict=True
        )
        keys = np.array([places.tobytes() + values.tobytes() for places, values in rows], object)
    else:
        keys = pd.util.hash_pandas_object(X, index=False).to_numpy()
    groups: Array = pd.factorize(pd.factorize(keys)[0] * (classes.max() + 1) + classes)[0]
    return groups


def repeats_are_natural(X: Matrix, classes: Array, groups: Array, seed: int) -> bool:
    """Whether the features are so coarse that new rows will equal old ones as a matter of course.

    They are if shuffling each column on its own, which breaks up true copies, leaves much the
    same number of repeats, or if a class amounts to one pattern or so.
    """
    n_rows, n_distinct = len(groups), groups.max() + 1
    if n_distinct < min(2 * (classes.max() + 1), n_rows / 2):
        return True
    if sparse.issparse(X):
        return False
    rng = np.random.default_rng(seed)
    shuffled = pd.DataFrame({name: rng.permutation(pd.factorize(X[name])[0]) for name in X})
    by_chance = copy_groups(shuffled, np.zeros(n_rows, int)).max() + 1
    return bool(by_chance <= 2 * n_distinct and n_rows - by_chance >= (n_rows - n_distinct) / 2)


def grouped_folds(
    classes: Array, groups: Array, seed: int, enough: int, n_folds: int = N_FOLDS
) -> Folds:
    """Return stratified folds that never split a group, but no more than hold `enough` rows out.

    A class with one group is never held out, so there may be no fold at all.
    """
    _, first_rows, group_of = np.unique(groups, return_index=True, return_inverse=True)
    folds: Folds = []
    for _, held_groups in stratified_folds(classes[first_rows], n_folds, seed):
        if sum(len(test) for _, test in folds) < enough:
            held = np.isin(group_of, held_groups)
            folds.append((np.flatnonzero(~held), np.flatnonzero(held)))
    return folds


def stratified_sample(classes: Array, size: int, seed: int) -> Array:
    """Return about `size` row numbers, in order, with the classes in proportion and none lost."""
    quotas = np.maximum(np.ceil(np.bincount(classes) * size / len(classes)), _LEAST_OF_A_CLASS)
    order = np.random.default_rng(seed).permutation(len(classes))
    ranks = pd.Series(classes[order]).groupby(classes[order]).cumcount().to_numpy()
    return np.sort(order[ranks < quotas[classes[order]]])
