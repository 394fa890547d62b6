"""The scales at which the likelihood decoder does best, which depend on the shape of the code.

They are worked out once, when a code is fitted, and stored with it.
"""

import numpy as np

from ecoc._typing import Array
from ecoc.decoding import is_tree
from ecoc.learners import MARGIN_SCALE

#: In a code of pairs, small losses against many far-off classes would drown the few that matter.
PAIR_INVERSE_TEMPERATURE = 4.0
_LEAST_TREE_SCALE = 3.0


def likelihood_scales(code_book: Array, scale: float) -> tuple[Array, float]:
    """Return each column's log-odds per unit of uncalibrated score, and the inverse temperature.

    `scale` is the learner's: 1 if its scores are log-odds, and otherwise they are margins.
    """
    n_codewords, n_columns = code_book.shape
    scales = np.full(n_columns, float(scale))
    if is_code_of_pairs(code_book):
        return scales, PAIR_INVERSE_TEMPERATURE
    if scale == 1 or n_codewords == 2 or not is_tree(code_book[:, : n_codewords - 1]):
        return scales, 1.0
    # A soft scale lets the lower nodes overrule a doubtful turn near the root. But a leaf pays
    # about exp(-scale) for each right turn too, which must not add up in a deep tree.
    depth = np.count_nonzero(code_book, axis=1).max()
    factor = max(_LEAST_TREE_SCALE, 0.85 * float(np.log(depth))) / MARGIN_SCALE
    scales *= factor
    is_pair = np.count_nonzero(code_book, axis=0) == 2
    if n_columns >= n_codewords and is_pair[n_codewords - 1 :].all():
        # Pair columns after a tree's are there to overrule it.
        scales[is_pair] = scale * PAIR_INVERSE_TEMPERATURE
    inverse_temperature = max(factor, 1.0)
    return scales / inverse_temperature, inverse_temperature


def is_code_of_pairs(code_book: Array) -> bool:
    """Whether there are several columns, and each opposes just two codewords."""
    return code_book.shape[1] > 1 and int(np.count_nonzero(code_book)) == 2 * code_book.shape[1]
