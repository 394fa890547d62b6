"""The training and test rows of a comparison: the folds of `fit`, or a user's own protocol."""

import copy
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn import model_selection

from ecoc._typing import Array
from ecoc._wording import counted, listed
from ecoc.data import DATASETS
from ecoc.engine import Folds, grouped_folds, make_folds
from ecoc.evaluation._datasets import ComparedData
from ecoc.evaluation._names import definition
from ecoc.tabular import Spec

CvLike: TypeAlias = (
    int
    | Literal["official"]
    | str
    | model_selection.BaseCrossValidator
    | Iterable[tuple[ArrayLike, ArrayLike]]
)

#: The splits of one data set then take 2 GB.
_MOST_ROW_NUMBERS = 250_000_000


@dataclass(frozen=True, eq=False)
class Split:
    data: ComparedData
    repeat: int
    #: Counted on through the repeats.
    fold: int
    train: Array
    test: Array


def resolved(cv: Any, seed: int) -> Any:
    """Return a number of folds, "official", a seeded splitter or a list of pairs."""
    if isinstance(cv, str) and cv != "official":
        cv = int(cv) if cv.lstrip("-").isdecimal() else Spec.parse(cv).build(_named, factory=True)
    if isinstance(cv, str) or (isinstance(cv, Integral) and int(cv) >= 2):
        return cv
    if hasattr(cv, "split"):
        if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
            cv = copy.copy(cv)
            cv.random_state = seed
        return cv
    if np.iterable(cv):
        return list(cv)
    raise ValueError(
        'cv must be a whole number of 2 or more, "official", a splitter or a list of '
        f"(train, test) pairs; got {cv!r}."
    )


def make_splits(data: ComparedData, cv: Any, repeats: int, seed: int) -> Iterator[Split]:
    """Split by a `resolved` protocol. Only a number of folds is repeated."""
    fold, n_rows = 0, len(data.kept)
    if isinstance(cv, Integral):
        _check_size(data, min(int(cv), n_rows) * repeats)
    elif isinstance(cv, model_selection.LeaveOneOut | model_selection.LeavePOut):
        _check_size(data, cv.get_n_splits(data.kept))
    for repeat in range(repeats if isinstance(cv, Integral) else 1):
        if isinstance(cv, Integral):
            shuffle = seed + (repeat << 32)  # No two seeds share one.
            folds = grouped_folds(data.rows.classes, data.rows.groups, shuffle, n_folds=int(cv))
        else:
            folds = _users_folds(data, cv)
        if not folds and data.variant_of is None:
            raise ValueError(
                f"No row of {data.name} can be held out. Its classes need two or more distinct "
                "rows or groups each, and a split needs test rows."
            )
        for train, test in folds:
            yield Split(data, repeat, fold, train, test)
            fold += 1


def described(cv: Any, splits: list[Split]) -> tuple[str, list[str]]:
    """Return the protocol in words, and what must be said of its groups and copies."""
    data = splits[0].data
    n_folds, n_groups = sum(split.repeat == 0 for split in splits), len(np.unique(data.rows.groups))
    if isinstance(cv, Integral):
        notes, column = [], data.variant_of[1] if data.variant_of else data.table.layout.group
        if column or data.table.groups is not None:
            whole = counted(n_groups, "group") + (f" by {column!r}" if column else "")
            notes.append(f"Each of its {whole} is held out whole.")
        elif n_copies := len(data.rows.groups) - n_groups:
            notes.append(f"Equal rows are held out together ({counted(n_copies, 'repeat')}).")
        return counted(n_folds, "fold"), notes
    seen = np.concatenate(
        [np.isin(data.rows.groups[s.test], data.rows.groups[s.train]) for s in splits]
    )
    notes = [f"{seen.mean():.1%} of the test rows have a copy among the training rows."]
    words = "the official split" if isinstance(cv, str) else counted(n_folds, "split")
    if hasattr(cv, "get_n_splits"):
        words += f" by {definition(cv)}"
    return words, notes if seen.any() else []


def _check_size(data: ComparedData, n_splits: int) -> None:
    if n_splits * len(data.kept) > _MOST_ROW_NUMBERS:
        raise ValueError(
            f"{n_splits:,} splits of the {len(data.kept):,} rows of {data.name} pass the limit of "
            f"{_MOST_ROW_NUMBERS:,} rows in all. Use fewer folds or repeats."
        )


def _named(name: str) -> type:
    splitters = [n for n in model_selection.__all__ if "Fold" in n or "Split" in n or "Out" in n]
    if name not in splitters:
        raise ValueError(
            f"Unknown cv {name!r}. Give a number of folds, official, FILE.py:name, or one of: "
            f"{', '.join(name for name in splitters if not name.startswith('Base'))}."
        )
    return getattr(model_selection, name)


def _users_folds(data: ComparedData, cv: Any) -> Folds:
    table = data.table
    if isinstance(cv, str):
        if table.n_train is None:
            having = [name for name, facts in DATASETS.items() if facts.n_train]
            raise ValueError(
                f"{data.name} has no official split; {listed(having, 10)} have. Give it its own "
                f"number of folds: --cv {data.name}=10, or in Python a dict by name."
            )
        cv = [np.split(np.arange(len(data.kept)), [table.n_train])]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The groups parameter is ignored")  # Checked below.
            y = data.rows.y
            folds = make_folds(cv, table.X, y, 0, table.groups, data.kept)
    except (ValueError, IndexError, TypeError) as error:
        raise ValueError(
            f"cv cannot split the {len(data.kept):,} rows of {data.name}: {error} Splits are pairs "
            "(train, test) of row numbers from 0, and a splitter gets its groups from group=."
        ) from error
    for number, (train, test) in enumerate(folds):
        if np.isin(test, train).any():
            raise ValueError(f"Split {number} of {data.name} tests rows that it trains on.")
        if len(np.unique(data.rows.classes[train])) < 2:
            raise ValueError(
                f"Split {number} of {data.name} trains on fewer than two classes. Shuffle the rows."
            )
        if table.groups is not None and np.isin(table.groups[test], table.groups[train]).any():
            raise ValueError(
                f"Split {number} of {data.name} has a group on both sides, which would flatter "
                "every method. Use a number of folds or a splitter such as GroupKFold. If the "
                "column is no group, name it in --keep or --drop."
            )
    return folds
