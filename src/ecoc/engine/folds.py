"""Cross-validation folds that cope with rare classes."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ecoc._typing import Array, Matrix

#: Pairs of (training indices, test indices).
Folds: TypeAlias = list[tuple[Array, Array]]


def make_folds(cv: Any, X: Matrix, y: Array, seed: int, groups: Any = None) -> Folds:
    """Turn a number of folds, a splitter or a list of (train, test) pairs into folds."""
    if isinstance(cv, Integral) and int(cv) >= 2:
        return stratified_folds(y, int(cv), seed)
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(
            "Cross-validation needs a number of folds of 2 or more, a splitter, or a list of "
            f"(train, test) pairs; got {cv!r}."
        )
    pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv
    samples = np.arange(len(y))
    return [(samples[train], samples[test]) for train, test in pairs if len(test)]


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
