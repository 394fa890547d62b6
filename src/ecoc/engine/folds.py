"""Cross-validation folds that cope with rare classes."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ecoc._typing import Array, Matrix

#: Pairs of (training indices, test indices).
Folds: TypeAlias = list[tuple[Array, Array]]


def make_folds(
    cv: Any, X: Matrix, y: Array, seed: int, groups: Any = None, kept: Array | None = None
) -> Folds:
    """Turn a number of folds, a splitter or a list of (train, test) pairs into folds.

    X holds those of the user's rows that the mask `kept` marks, while fixed splits count them all.
    """
    if isinstance(cv, Integral) and int(cv) >= 2:
        return stratified_folds(y, int(cv), seed)
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(
            "Cross-validation needs a number of folds of 2 or more, a splitter, or a list of "
            f"(train, test) pairs; got {cv!r}."
        )
    pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    samples = np.arange(len(y))
    if kept is not None and (pairs is cv or hasattr(cv, "test_fold")):  # A PredefinedSplit.
        samples = np.where(kept, np.cumsum(kept) - 1, -1)
    renumbered = ((samples[train], samples[test]) for train, test in pairs)
    folds = [(train[train >= 0], test[test >= 0]) for train, test in renumbered if any(test >= 0)]
    if not folds and isinstance(cv, Iterator):
        raise ValueError("The generator of folds is used up. Pass a list or a splitter instead.")
    return folds


def stratified_folds(y: Array, n_folds: int, seed: int) -> Folds:
    """Deal each class's shuffled samples out in turn, so that every fold trains on every class.

    The sample of a one-row class is never held out. Folds with nothing to test are left out.
    """
    # Classes are dealt in order of appearance, so that their names do not affect the folds.
    first_samples = np.unique(y, return_index=True)[1]
    order = np.lexsort((np.random.default_rng(seed).permutation(len(y)), first_samples[y]))
    order = order[np.bincount(y)[y[order]] > 1]
    fold_of = np.full(len(y), -1)
    fold_of[order] = np.arange(len(order)) % n_folds
    return [
        (np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold))
        for fold in range(min(n_folds, len(order)))
    ]
