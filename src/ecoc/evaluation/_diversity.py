"""How differently the columns of a code err."""

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix, is_sparse

#: Below this share of non-zero entries, sparse products are the faster.
_SPARSE_BELOW = 0.05
_PAIRS_AT_ONCE = 2**22


def column_outcomes(code_book: Array, codewords: Array, scores: Array) -> Matrix:
    """Mark each sample's columns +1 if right, -1 if wrong and 0 if its codeword has a 0.

    The matrix is sparse if the code book is.
    """
    targets = code_book[codewords]
    outcomes = np.where(scores > 0, targets, -targets)
    is_mostly_zero = np.count_nonzero(code_book) < _SPARSE_BELOW * code_book.size
    return sparse.csr_array(outcomes) if is_mostly_zero else outcomes


def mean_yule_q(outcomes: Matrix) -> tuple[float, int]:
    """Return Yule's Q averaged over the column pairs where it is defined, and their number.

    A pair is judged on the samples that take part in both columns. Lower is more diverse; with no
    defined pair the mean is NaN.
    """
    right, wrong = _transposed(outcomes > 0), _transposed(outcomes < 0)
    # A column that is always right, or always wrong, makes the denominator of all its pairs zero.
    mixed = np.flatnonzero(right.sum(axis=1) * wrong.sum(axis=1))
    right, wrong = right[mixed].astype(float), wrong[mixed].astype(float)
    all_right, all_wrong = _transposed(right), _transposed(wrong)

    total, n_pairs = 0.0, 0
    step = max(1, _PAIRS_AT_ONCE // max(1, len(mixed)))
    for start in range(0, len(mixed), step):
        r, w = right[start : start + step], wrong[start : start + step]
        alike = (r @ all_right) * (w @ all_wrong)
        unlike = (r @ all_wrong) * (w @ all_right)
        first, second = (alike + unlike).nonzero()
        once = first + start < second
        if once.any():
            a, u = alike[first[once], second[once]], unlike[first[once], second[once]]
            total += ((a - u) / (a + u)).sum()
            n_pairs += int(once.sum())
    return (float(total / n_pairs) if n_pairs else np.nan), n_pairs


def _transposed(matrix: Matrix) -> Matrix:
    return matrix.T.tocsr() if is_sparse(matrix) else matrix.T
