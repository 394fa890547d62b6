"""How differently the columns of a code err."""

import numpy as np
from scipy import sparse

from ecoc._typing import Array

#: Below this share of non-zero targets, sparse products are the faster.
_SPARSE_BELOW = 0.05
_PAIRS_AT_ONCE = 2**22


def mean_yule_q(targets: Array, scores: Array) -> tuple[float, int]:
    """Return Yule's Q averaged over the column pairs where it is defined, and their number.

    `targets` holds the sign that each sample should get in each column, or 0 where its class
    takes no part. A pair is judged on the samples that take part in both columns. Lower is more
    diverse; with no defined pair the mean is NaN.
    """
    right = np.where(scores > 0, targets > 0, targets < 0)
    wrong = (targets != 0) & ~right
    # A column that is always right, or always wrong, makes the denominator of all its pairs zero.
    mixed = right.any(axis=0) & wrong.any(axis=0)
    as_matrix = sparse.csr_array if np.mean(targets != 0) < _SPARSE_BELOW else np.asarray
    right, wrong = (as_matrix(hits[:, mixed].T, dtype=np.float64) for hits in (right, wrong))

    total, n_pairs = 0.0, 0
    step = max(1, _PAIRS_AT_ONCE // max(1, mixed.sum()))
    for start in range(0, mixed.sum(), step):
        r, w = right[start : start + step], wrong[start : start + step]
        alike = (r @ right.T) * (w @ wrong.T)
        unlike = (r @ wrong.T) * (w @ right.T)
        first, second = (alike + unlike).nonzero()
        once = first + start < second
        if once.any():
            a, u = alike[first[once], second[once]], unlike[first[once], second[once]]
            total += ((a - u) / (a + u)).sum()
            n_pairs += int(once.sum())
    return (float(total / n_pairs) if n_pairs else np.nan), n_pairs
