from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from ecoc import design_code
from ecoc.engine import Code, check_code_size

matrices = arrays(
    np.int8, st.tuples(st.integers(2, 6), st.integers(1, 9)), elements=st.integers(-1, 1)
)


def code_of(matrix, masks=None):
    return Code.of_classes(np.array(matrix), np.arange(len(matrix)), masks)


@given(matrices)
def test_distance_and_validity_match_brute_force(matrix):
    distance = min(int((u * v == -1).sum()) for u, v in combinations(matrix, 2))
    useful = []
    for column in matrix.T.tolist():
        seen = column in useful or [-entry for entry in column] in useful
        if 1 in column and -1 in column and not seen:
            useful.append(column)
    code = code_of(matrix)
    assert code.min_distance == distance
    assert code.without_invalid_columns().matrix.T.tolist() == useful
    assert code.is_valid == (distance > 0 and len(useful) == matrix.shape[1])


def test_large_sparse_and_dense_codes():
    pairs = code_of(design_code("ovo", 150))
    assert (pairs.opposition() == 1 - np.eye(150)).all()
    assert pairs.is_valid
    repeated = code_of(np.tile(design_code("ova", 150), 50))
    assert (repeated.min_distance, repeated.n_correctable) == (100, 49)
    assert repeated.without_invalid_columns().n_columns == 150


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 1], [-1, 1], [0, 0]], "Column 1 .* no -1"),
        ([[1, 1], [-1, -1], [-1, -1]], "'b' and 'c' have equal rows"),
        ([[1, 1], [-1, 0], [0, -1]], "'b' and 'c' have rows that are never opposed"),
        ([[1, 0, -1], [-1, 1, 1], [-1, -1, 1]], "Column 2 .* repeats or negates"),
    ],
)
def test_faults_are_named(matrix, message):
    with pytest.raises(ValueError, match=message):
        code_of(matrix).check(np.array(["a", "b", "c"]), distinct_columns=True)


def test_subclasses_of_one_class_need_not_be_opposed():
    matrix = np.array([[1, 0], [0, 1], [-1, -1]], np.int8)
    assert Code(matrix, np.array([0, 0, 1]), np.arange(3)).is_valid


def test_equal_columns_are_distinct_if_their_features_differ():
    masks = np.array([[True, False], [False, True], [True, False]])
    kept = code_of([[1, 1, -1], [-1, -1, 1]], masks).without_invalid_columns()
    assert kept.feature_masks.tolist() == masks[:2].tolist()


def test_size_limits():
    check_code_size(1000, 499_500)
    with pytest.raises(ValueError, match=r"549,755,813,887 columns.*Use something else"):
        check_code_size(40, 2**39 - 1, "something else")
    with pytest.raises(ValueError, match="10,000 classes at most"):
        check_code_size(10_001, 14)
