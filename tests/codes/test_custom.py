import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import ecoc
from ecoc.codes import Code, DataFreeDesign, Design, get_design

X = np.arange(8.0).reshape(4, 2)
Y = ["cat", "ant", "bee", "cat"]
BOOK = [[1, 0], [-1, 1], [-1, -1]]


def book_of(code):
    return get_design(code).fit(X, Y).code_book_


@pytest.mark.parametrize("code", [BOOK, np.array(BOOK, dtype=float)])
def test_a_matrix_is_used_as_given(code):
    assert_array_equal(book_of(code), np.array(BOOK, dtype=np.int8), strict=True)


def test_a_dataframe_is_matched_by_label():
    frame = pd.DataFrame(BOOK, index=["ant", "bee", "cat"])
    assert_array_equal(book_of(frame.iloc[[2, 0, 1]]), BOOK)
    assert_array_equal(book_of(lambda X, y: frame.iloc[::-1]), BOOK)


def test_classes_that_the_data_lack_go_with_the_columns_that_need_them():
    rows = {"dog": [1, 1, 0], "ant": [-1, 1, 0], "bee": [-1, -1, 1], "cat": [-1, -1, -1]}
    assert_array_equal(book_of(pd.DataFrame(rows).T), BOOK)


def test_a_function_sees_the_users_rows_and_labels():
    def design(rows, labels):
        assert_array_equal(rows, X)
        assert_array_equal(labels, Y)
        return BOOK

    assert_array_equal(book_of(design), BOOK)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ([[1, 1], [1, 1], [-1, -1]], "'ant' and 'bee' have equal rows"),
        ([[1, 0], [0, 1], [-1, -1]], "never opposed"),
        ([[1, 1, 1], [-1, 1, 1], [-1, -1, 1]], "Column 2 .* one-sided"),
        (np.eye(3), "no -1"),
        ([[1], [-1]], "2 rows, but y has 3 classes"),
        ([[1, 0], [-1, 257], [-1, -1]], "holds 257"),
        ([[1, np.nan], [-1, 1], [-1, -1]], "holds nan"),
        ([1, -1, 1], "2D array"),
        (pd.DataFrame(BOOK), "index lacks 3 .* 'ant'"),
        (pd.DataFrame(BOOK, index=["ant", "bee", "bee"]), "'bee' twice"),
        (pd.DataFrame(np.c_[BOOK, [1, 1, 0]], index=["ant", "bee", "cat"]), "one-sided"),
    ],
)
def test_a_faulty_code_is_named(code, message):
    with pytest.raises(ValueError, match=message):
        book_of(code)


class Returns(Design):
    def __init__(self, function):
        self.function = function

    def design(self, task):
        return self.function(task.y)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda y: 2 * np.eye(3) - 1, "not a Code"),
        (lambda y: Code.of_classes(3 * np.eye(3) - 1, y), "matrix of -1, 0 and"),
        (lambda y: Code.of_classes(2 * np.eye(2) - 1, y), "each of the 3 classes"),
        (lambda y: Code.of_classes(2 * np.eye(3) - 1, y[1:]), "each sample"),
    ],
)
def test_a_faulty_design_is_named(function, cause):
    with pytest.raises(ValueError, match=cause):
        ecoc.ECOCClassifier(code=Returns(function)).fit(np.eye(3), [0, 1, 2])


def test_a_users_design_needs_only_a_matrix_and_serves_as_a_base():
    class Identity(DataFreeDesign):
        def _matrix(self, n_classes, rng):
            return 2 * np.eye(n_classes) - 1

    expected = ecoc.design_code("ova", 4)
    assert (ecoc.design_code(Identity(), 4) == expected).all()
    subspace = ecoc.codes.Subspace(base=Identity()).fit(np.eye(4), np.arange(4))
    assert (subspace.code_book_ == expected).all()
