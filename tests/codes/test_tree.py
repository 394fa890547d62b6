import numpy as np
from numpy.testing import assert_array_equal

from ecoc.codes._helpers.columns import linkage_splits, split_columns


def test_a_linkage_becomes_a_column_per_node_with_the_root_first():
    linkage = np.array([[1, 3, 0.1, 2], [0, 4, 0.2, 3], [2, 5, 0.3, 4]])
    expected = [[-1, 1, 0], [-1, -1, 1], [1, 0, 0], [-1, -1, -1]]
    assert_array_equal(split_columns(linkage_splits(linkage), 4), expected)
