"""Holding rows out, so that no test row has a copy or a group mate among the training rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ecoc._typing import Array, Matrix
from ecoc.data.wording import counted
from ecoc.engine.folds import Folds, stratified_folds

N_FOLDS = 5
#: What a sample keeps of each class, if the class has so many rows.
_LEAST_OF_A_CLASS = 20
#: Up to so many groups are placed one by one. More than that even out when simply dealt.
_FEW_GROUPS = 500
_NEVER_HELD_OUT = -1


def split_groups(
    X: Matrix,
    classes: Array,
    group: ArrayLike | None = None,
    seed: int = 0,
    notes: list[str] | None = None,
) -> Array:
    """Number the rows from 0, so that those which no split may part share a number.

    These are the rows with one value of `group`, and copies: rows of equal features and class.
    A row whose `group` is missing stands alone.
    """
    groups = copy_groups(X, classes)
    if n_repeats := len(groups) - 1 - int(groups.max()):
        fate = "Copies were kept together when rows were held out"
        if repeats_are_natural(X, classes, groups, seed):
            groups = np.arange(len(groups))
            fate = "With so few possible rows that is natural, so they count as separate"
        if notes is not None:
            notes.append(f"Found {counted(n_repeats, 'row')} equal to an earlier one. {fate}.")
    return groups if group is None else joined_groups(group, groups)


def joined_groups(group: ArrayLike, others: Array) -> Array:
    """Number the rows so that those which share a value of `group`, or of `others`, are one."""
    given = pd.factorize(pd.Series(group))[0]
    if len(given) != len(others):
        raise ValueError(f"group has {len(given):,} values, but there are {len(others):,} rows.")
    given[given < 0] = given.max() + 1 + np.arange((given < 0).sum())
    n_given = given.max() + 1
    size = n_given + others.max() + 1
    links = sparse.coo_matrix((np.ones(len(given), bool), (given, n_given + others)), (size, size))
    joined: Array = connected_components(links, directed=False)[1][given]
    # A row that recurs everywhere, such as an empty one, must not chain all groups into one.
    is_chained = np.bincount(joined).max() > max(len(given) / 2, 2 * np.bincount(given).max())
    return given if is_chained else joined


def copy_groups(X: Matrix, classes: Array) -> Array:
    """Number the rows so that those with equal features and class share a number."""
    if sparse.issparse(X):
        X = sparse.csr_matrix(X)
        cells = pd.DataFrame({"column": X.indices, "value": X.data})
        hashes = pd.util.hash_pandas_object(cells, index=False).to_numpy() * (X.data != 0)
        keys = np.diff(np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])[X.indptr])
    else:
        keys = pd.util.hash_pandas_object(pd.DataFrame(X), index=False).to_numpy()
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
    rng, keys = np.random.default_rng(seed), np.zeros(n_rows, np.int64)
    for _, cells in pd.DataFrame(X).items():
        values = pd.factorize(cells, use_na_sentinel=False)[0]
        keys = pd.factorize(keys * (values.max() + 1) + rng.permutation(values))[0]
        if n_rows - (keys.max() + 1) < (n_rows - n_distinct) / 2:
            return False  # Further columns can only tell more rows apart.
    return bool(keys.max() + 1 <= 2 * n_distinct)


def grouped_folds(
    classes: Array, groups: Array, seed: int, enough: int | None = None, n_folds: int = N_FOLDS
) -> Folds:
    """Return folds that never part a group, and are stratified as far as the groups allow.

    With `enough`, return only as many as it takes to hold out that many rows.

    Every fold trains on every class, so the only group of a class is never held out and there
    may be no fold at all. The exception is where that would leave most rows untested although
    the groups mix the classes: then a fold's training rows may lack a class.
    """
    group_of = pd.factorize(groups)[0]
    if group_of.max() + 1 == len(classes):
        folds = stratified_folds(classes, n_folds, seed)
    else:
        fold_of_group = _group_folds(classes, group_of, n_folds, np.random.default_rng(seed))
        fold_of, n_groups = fold_of_group[group_of], np.bincount(fold_of_group + 1)[1:]
        # If only the first folds are used, they should not be those of one huge group.
        order = np.argsort(-n_groups, kind="stable")[: np.count_nonzero(n_groups)]
        folds = [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in order]
        folds = [(train, test) for train, test in folds if _has_two_classes(classes[train])]
    if enough is None:
        return folds
    return folds[: np.searchsorted(np.cumsum([len(test) for _, test in folds]), enough) + 1]


def _has_two_classes(classes: Array) -> bool:
    return bool((classes[1:] != classes[:1]).any())


def _group_folds(classes: Array, group_of: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Return each group's fold."""
    # Classes are numbered by appearance, so that their names do not affect the folds.
    counts = sparse.csr_matrix((np.ones(len(classes)), (group_of, pd.factorize(classes)[0])))
    sizes, groups_of_class = np.bincount(group_of), counts.getnnz(axis=0)
    pinned = counts @ (groups_of_class == 1) > 0
    mixed = counts.getnnz(axis=1) > 1
    if may_lack_classes := sizes[pinned & mixed].sum() > len(classes) / 2:
        pinned &= ~mixed
    fold_of = np.full(len(sizes), _NEVER_HELD_OUT)
    if len(free := np.flatnonzero(~pinned)):
        shares = sparse.csr_matrix(counts.multiply(1 / counts.sum(axis=0)))[free]
        place = _placed if len(free) <= _FEW_GROUPS else _dealt
        fold_of[free] = place(shares, sizes[free], n_folds, rng)
    if not may_lack_classes:
        by_class = counts.tocsc()
        for members in np.split(by_class.indices, by_class.indptr[1:-1]):
            if (fold_of[members] == fold_of[members[0]]).all():
                fold_of[members[sizes[members].argmin()]] = _NEVER_HELD_OUT
    return fold_of


def _placed(shares: Matrix, sizes: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Put each group, the weightiest first, into the fold that has least of its classes."""
    shares = shares.toarray()
    held, n_held = np.zeros((n_folds, shares.shape[1])), np.zeros(n_folds)
    fold_of = np.empty(len(sizes), int)
    # The jitter makes another seed give other folds.
    for group in np.argsort(-shares.max(axis=1) * rng.uniform(1, 2, len(sizes))):
        fold_of[group] = fold = np.lexsort((n_held, (held @ shares[group]).round(12)))[0]
        held[fold] += shares[group]
        n_held[fold] += sizes[group]
    return fold_of


def _dealt(shares: Matrix, sizes: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Deal the groups out in turn, by the class that each has the largest share of, then size."""
    owners = np.repeat(np.arange(len(sizes)), np.diff(shares.indptr))
    is_top = shares.data == np.maximum.reduceat(shares.data, shares.indptr[:-1])[owners]
    strata = np.empty(len(sizes), np.int64)
    strata[owners[is_top]] = shares.indices[is_top]
    order = rng.permutation(len(sizes))
    order = order[np.argsort((strata * (sizes.max() + 1) - sizes)[order], kind="stable")]
    fold_of = np.empty(len(sizes), int)
    fold_of[order] = np.arange(len(sizes)) % n_folds
    return fold_of


def stratified_sample(classes: Array, size: int, seed: int) -> Array:
    """Return about `size` row numbers, in order, with the classes in proportion and none lost."""
    quotas = np.maximum(np.ceil(np.bincount(classes) * size / len(classes)), _LEAST_OF_A_CLASS)
    order = np.random.default_rng(seed).permutation(len(classes))
    ranks = pd.Series(classes[order]).groupby(classes[order]).cumcount().to_numpy()
    return np.sort(order[ranks < quotas[classes[order]]])
