"""Folds and subsamples that cope with rare classes."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecoc._typing import Array, Matrix

#: Pairs of (training indices, test indices).
Folds: TypeAlias = list[tuple[Array, Array]]


class Splitter(Protocol):
    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[tuple[ArrayLike, ArrayLike]]: ...


#: A number of folds, a scikit-learn splitter, or (train, test) pairs.
CV: TypeAlias = int | Splitter | Iterable[tuple[ArrayLike, ArrayLike]]


def make_folds(
    cv: Any,
    X: Matrix | None,
    y: Array,
    seed: int,
    groups: Array | None = None,
    kept: Array | None = None,
) -> Folds:
    """Turn a number of folds, a splitter or a list of (train, test) pairs into folds.

    X holds those of the user's rows that the mask `kept` marks, while fixed splits count them all.
    """
    if isinstance(cv, Integral) and int(cv) >= 2:
        if groups is None:
            return stratified_folds(y, int(cv), seed)
        from ecoc.engine._grouped_folds import grouped_folds  # It imports pandas.

        return grouped_folds(y, groups, seed, n_folds=int(cv))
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
    folds = [
        (train[train >= 0], test[test >= 0]) for train, test in renumbered if (test >= 0).any()
    ]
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


def class_sample(y: Array, size: int | None, rng: np.random.Generator) -> Array:
    """Return the indices of at most `size` random samples of each class, in random order.

    The first `size` of them that belong to a set of classes are a fair sample of that set.
    """
    order = rng.permutation(len(y))
    counts = np.bincount(y)
    if size is None or counts.max() <= size:
        return order
    by_class = np.argsort(y[order].astype(np.min_scalar_type(len(counts))), kind="stable")
    place_in_class = np.arange(len(y)) - np.repeat(np.cumsum(counts) - counts, counts)
    return order[np.sort(by_class[place_in_class < size])]
