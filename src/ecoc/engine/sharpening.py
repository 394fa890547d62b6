"""The scale at which the likelihood decoder does best, which depends on the shape of the code.

A larger scale shrinks a row's small losses and leaves its large ones in proportion.
"""

import numpy as np

from ecoc._typing import Array
from ecoc.decoding.shapes import is_tree
from ecoc.learners.base import MARGIN_SCALE

#: In a code of pairs, small losses against many far-off rows would drown the few that matter.
PAIR_SHARPENING = 4.0
_LEAST_TREE_SCALE = 3.0


def likelihood_scale(matrix: Array, scale: float) -> float:
    """Adjust the scale of a learner's uncalibrated scores to a valid code."""
    if is_code_of_pairs(matrix):
        return scale * PAIR_SHARPENING
    if _margins_of_a_tree(matrix, scale):
        # A soft scale lets the lower nodes overrule a doubtful turn near the root. But a leaf
        # pays about exp(-scale) for each right turn too, which must not add up in a deep tree.
        depth = np.count_nonzero(matrix, axis=1).max()
        return max(_LEAST_TREE_SCALE, 0.85 * float(np.log(depth)))
    return scale


def pair_emphasis(matrix: Array, scale: float) -> Array | None:
    """Return a factor for each column's scores, if pair columns follow a tree's; else None.

    They are there to overrule the tree, so they keep the scale that a code of pairs has.
    """
    added = matrix[:, len(matrix) - 1 :]
    if not added.size or np.count_nonzero(added) != 2 * added.shape[1]:
        return None
    if is_code_of_pairs(matrix) or not _margins_of_a_tree(matrix, scale):
        return None
    is_pair = np.count_nonzero(matrix, axis=0) == 2
    return np.where(is_pair, scale * PAIR_SHARPENING / likelihood_scale(matrix, scale), 1.0)


def _margins_of_a_tree(matrix: Array, scale: float) -> bool:
    return scale == MARGIN_SCALE and len(matrix) > 2 and is_tree(matrix[:, : len(matrix) - 1])


def is_code_of_pairs(matrix: Array) -> bool:
    """Whether there are several columns, and each opposes just two rows."""
    return matrix.shape[1] > 1 and int(np.count_nonzero(matrix)) == 2 * matrix.shape[1]
