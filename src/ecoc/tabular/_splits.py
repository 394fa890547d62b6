"""Holding rows out, so that no test row has a copy or a group mate among the training rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ecoc._typing import Array, Matrix, is_sparse
from ecoc._wording import counted
from ecoc.engine import grouped_folds

__all__ = [
    "N_FOLDS",
    "grouped_folds",
    "joined_groups",
    "row_hashes",
    "split_groups",
    "stratified_sample",
]

N_FOLDS = 5
#: What a sample keeps of each class, if the class has so many rows.
_LEAST_OF_A_CLASS = 20
_HASHED_CELLS = 2**20


def split_groups(
    X: pd.DataFrame | Matrix,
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


def copy_groups(X: pd.DataFrame | Matrix, classes: Array) -> Array:
    """Number the rows so that those with equal features and class share a number."""
    groups: Array = pd.factorize(pd.factorize(row_hashes(X))[0] * (classes.max() + 1) + classes)[0]
    return groups


def row_hashes(X: pd.DataFrame | Matrix) -> Array:
    """Return 64 bits for each row, which depend on its values and not on their types."""
    factors = pd.util.hash_array(np.arange(1, X.shape[1] + 1)) | np.uint64(1)
    if is_sparse(X):
        rows = sparse.csr_matrix(X)
        cells = _number_hashes(rows.data) * factors[rows.indices] * (rows.data != 0)
        return np.diff(np.concatenate([np.zeros(1, np.uint64), cells.cumsum()])[rows.indptr])
    frame, hashes = pd.DataFrame(X), np.zeros(X.shape[0], np.uint64)
    is_number = np.array([pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes])
    numbers, step = frame.loc[:, is_number], _HASHED_CELLS // X.shape[1] + 1
    for start in range(0, len(frame) * is_number.any(), step):
        values = numbers.iloc[start : start + step].to_numpy(np.float64, na_value=np.nan)
        hashes[start : start + step] = _number_hashes(values) @ factors[is_number]
    for column in np.flatnonzero(~is_number):
        codes, values = pd.factorize(frame.iloc[:, column])
        texts = np.append(values.astype(str).to_numpy(object), "")
        hashes += pd.util.hash_array(texts)[codes] * factors[column]
    return hashes


def _number_hashes(values: Array) -> Array:
    # Zero and NaN each have more than one pattern of bits.
    plain = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0)
    return np.asarray(pd.util.hash_array(plain.ravel()).reshape(values.shape))


def repeats_are_natural(X: pd.DataFrame | Matrix, classes: Array, groups: Array, seed: int) -> bool:
    """Whether the features are so coarse that new rows will equal old ones as a matter of course.

    They are if shuffling each column on its own, which breaks up true copies, leaves much the
    same number of repeats, or if a class amounts to one pattern or so.
    """
    n_rows, n_distinct = len(groups), groups.max() + 1
    if n_distinct < min(2 * (classes.max() + 1), n_rows / 2):
        return True
    if is_sparse(X):
        return False
    rng, keys = np.random.default_rng(seed), np.zeros(n_rows, np.int64)
    for _, cells in pd.DataFrame(X).items():
        values = pd.factorize(cells, use_na_sentinel=False)[0]
        keys = pd.factorize(keys * (values.max() + 1) + rng.permutation(values))[0]
        if n_rows - (keys.max() + 1) < (n_rows - n_distinct) / 2:
            return False  # Further columns can only tell more rows apart.
    return bool(keys.max() + 1 <= 2 * n_distinct)


def stratified_sample(classes: Array, size: int, seed: int) -> Array:
    """Return about `size` row numbers, in order, with the classes in proportion and none lost."""
    quotas = np.maximum(np.ceil(np.bincount(classes) * size / len(classes)), _LEAST_OF_A_CLASS)
    order = np.random.default_rng(seed).permutation(len(classes))
    ranks = pd.Series(classes[order]).groupby(classes[order]).cumcount().to_numpy()
    return np.sort(order[ranks < quotas[classes[order]]])
