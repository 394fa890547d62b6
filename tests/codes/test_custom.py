import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ecoc.codes import get_design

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
