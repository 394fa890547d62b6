"""Codes whose columns see differing features, after Bagheri and others (2013)."""

from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array
from ecoc.codes._base import CodeLike, Design, Seed, generator
from ecoc.codes._lookup import base_code_book
from ecoc.engine import Code, Task, check_code_size

_MAX_MASK_ENTRIES = 2**27


class Subspace(Design):
    """Give each column of a code its own random subset of the features.

    Columns that see different features cannot share a kernel cache, so this is slow with an SVM.

    Parameters
    ----------
    base : str, design or matrix, default="sparse"
        The code whose columns are used.
    share : float, default=0.75
        The share of the features that a column sees.
    n_repeats : int, default=1
        How often each column is used, with other features each time.
    random_state : int, RandomState instance or None, default=None
        For the subsets. None takes the classifier's.

    Attributes
    ----------
    feature_masks_ : ndarray of shape (n_columns, n_features)
        Which features each column sees.
    """

    def __init__(
        self,
        *,
        base: CodeLike = "sparse",
        share: float = 0.75,
        n_repeats: int = 1,
        random_state: Seed = None,
    ) -> None:
        self.base = base
        self.share = share
        self.n_repeats = n_repeats
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        check_scalar(self.share, "share", Real, min_val=0, max_val=1, include_boundaries="right")
        check_scalar(self.n_repeats, "n_repeats", Integral, min_val=1)
        matrix = base_code_book(self.base, task, "base")
        n_columns = matrix.shape[1] * self.n_repeats
        check_code_size(task.n_classes, n_columns, "fewer repeats")
        masks = random_masks(task, n_columns, self.share, generator(self.random_state, task.seed))
        code = Code.of_classes(np.tile(matrix, self.n_repeats), task.y, masks)
        code = code.without_invalid_columns()
        self.feature_masks_ = code.feature_masks
        return code


def random_masks(task: Task, n_columns: int, share: float, rng: np.random.Generator) -> Array:
    """Draw for each column that share of the features, and at least one."""
    if task.pairwise or task.X.ndim != 2:
        raise ValueError(
            "This code gives its columns different features, so it needs a table of features, "
            "not a precomputed kernel or raw documents. Pass features, or use another code."
        )
    n_features = task.X.shape[1]
    if n_columns * n_features > _MAX_MASK_ENTRIES:
        raise ValueError(
            f"Masks of {n_features:,} features for {n_columns:,} columns are past the limit of "
            f'{_MAX_MASK_ENTRIES:,} entries. Use a shorter code, such as "hecoc".'
        )
    mask = np.arange(n_features) < max(1, round(share * n_features))
    return rng.permuted(np.tile(mask, (n_columns, 1)), axis=1)
