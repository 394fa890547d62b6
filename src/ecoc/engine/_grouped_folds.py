"""Cross-validation folds that keep each group of samples on one side."""

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc._typing import Array, SparseMatrix
from ecoc.engine._folds import Folds, stratified_folds

N_FOLDS = 5
#: Up to so many groups are placed one by one. More than that even out when simply dealt.
_FEW_GROUPS = 500
_NEVER_HELD_OUT = -1


def grouped_folds(
    classes: Array, groups: Array, seed: int, enough: int | None = None, n_folds: int = N_FOLDS
) -> Folds:
    """Return folds that never part a group, and are stratified as far as the groups allow.

    With `enough`, return only as many as it takes to hold out that many samples.

    Every fold trains on every class, so the only group of a class is never held out and there
    may be no fold at all. The exception is where that would leave most samples untested though
    the groups mix the classes: then a fold's training samples may lack a class.
    """
    # Numbered by appearance, so that neither names nor absent classes affect the folds.
    classes, group_of = pd.factorize(classes)[0], pd.factorize(groups)[0]
    if group_of.max() + 1 == len(classes):
        folds = stratified_folds(classes, n_folds, seed)
    else:
        fold_of_group = _group_folds(classes, group_of, n_folds, np.random.default_rng(seed))
        fold_of, n_groups = fold_of_group[group_of], np.bincount(fold_of_group + 1)[1:]
        # If only the first folds are used, they should not be those of one huge group.
        order = np.argsort(-n_groups, kind="stable")[: np.count_nonzero(n_groups)]
        folds = [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in order]
        least = min(2, classes.max() + 1)
        folds = [fold for fold in folds if len(pd.unique(classes[fold[0]])) >= least]
    if enough is None:
        return folds
    return folds[: np.searchsorted(np.cumsum([len(test) for _, test in folds]), enough) + 1]


def _group_folds(classes: Array, group_of: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Return each group's fold."""
    counts = sparse.csr_matrix((np.ones(len(classes)), (group_of, classes)))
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


def _placed(
    sparse_shares: SparseMatrix, sizes: Array, n_folds: int, rng: np.random.Generator
) -> Array:
    """Put each group, the weightiest first, into the fold that has least of its classes."""
    shares = sparse_shares.toarray()
    held, n_held = np.zeros((n_folds, shares.shape[1])), np.zeros(n_folds)
    fold_of = np.empty(len(sizes), int)
    # The jitter makes another seed give other folds.
    for group in np.argsort(-shares.max(axis=1) * rng.uniform(1, 2, len(sizes))):
        fold_of[group] = fold = np.lexsort((n_held, (held @ shares[group]).round(12)))[0]
        held[fold] += shares[group]
        n_held[fold] += sizes[group]
    return fold_of


def _dealt(shares: SparseMatrix, sizes: Array, n_folds: int, rng: np.random.Generator) -> Array:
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
