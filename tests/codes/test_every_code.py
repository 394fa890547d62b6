"""What holds for every name in the table of codes."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.datasets import make_blobs

from ecoc import Logistic, design_code
from ecoc.codes import DESIGNS, DataFreeDesign, get_design
from ecoc.engine import make_task

DATA_FREE = [name for name, kind in DESIGNS.items() if issubclass(kind, DataFreeDesign)]
MOST_CLASSES = {"exhaustive": 11, "ternary": 7}


def checked_distance(matrix, codeword_classes, masks=None):
    """Assert the rules of a valid code the slow way, and return its minimum distance."""
    assert matrix.dtype == np.int8
    assert set(matrix.ravel().tolist()) <= {-1, 0, 1}
    assert (matrix.min(axis=0) == -1).all()
    assert (matrix.max(axis=0) == 1).all()
    masks = np.ones((matrix.shape[1], 1)) if masks is None else masks
    columns = {(*sign * c, *m) for c, m in zip(matrix.T, masks, strict=True) for sign in (1, -1)}
    assert len(columns) == 2 * matrix.shape[1]
    pairs = combinations(zip(matrix, codeword_classes, strict=True), 2)
    distance = min(np.sum(u * v < 0) for (u, first), (v, second) in pairs if first != second)
    assert distance >= 1
    return distance


@pytest.mark.parametrize("name", DATA_FREE)
@settings(max_examples=12)
@given(data=st.data(), seed=st.integers(0, 2**32 - 1))
def test_a_code_without_data_is_valid(name, data, seed):
    n_classes = data.draw(st.integers(2, MOST_CLASSES.get(name, 40)))
    matrix = design_code(name, n_classes, random_state=seed)
    assert len(matrix) == n_classes
    checked_distance(matrix, range(n_classes))


@pytest.mark.parametrize("name", DESIGNS)
@pytest.mark.parametrize("n_classes", [2, 3, 4, 7])
def test_a_fitted_design_is_valid_and_reports_itself(name, n_classes):
    X, y = make_blobs(12 * n_classes, 4, centers=n_classes, cluster_std=4, random_state=n_classes)
    labels = np.array(list("gfedcba"))[y]
    design = get_design(name)
    code = design.fit_task(make_task(X, labels, Logistic(), seed=n_classes, n_jobs=1))
    distance = checked_distance(design.code_book_, design.row_classes_, code.feature_masks)
    assert_array_equal(design.row_classes_[code.sample_codewords], labels)
    assert design.n_columns_ == design.code_book_.shape[1]
    assert design.min_distance_ == distance
    assert design.n_correctable_ == (distance - 1) // 2


@pytest.mark.parametrize("name", DESIGNS)
def test_a_rerun_gives_the_same_code_even_with_a_class_of_one_row(name):
    X, y = make_blobs([10, 10, 10, 10, 10, 1], 3, cluster_std=4, random_state=0)
    first, second = (get_design(name).fit(X, y, estimator=Logistic()) for _ in range(2))
    assert_array_equal(first.code_book_, second.code_book_)
    assert_array_equal(np.unique(first.row_classes_), np.arange(6))
