import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecoc.data._cells import find_decimal, to_numbers


def parsed(cells, decimal="."):
    return to_numbers(pd.Series(cells, dtype=object), decimal)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        (".28", 0.28),
        (" 1e-07 ", 1e-7),
        ("1,234.5", 1234.5),
        ("1\N{NO-BREAK SPACE}234.5", 1234.5),
        ("1'234", 1234),
        ("\N{MINUS SIGN}2", -2),
        ("(2.5)", -2.5),
        ("2.5-", -2.5),
        ("$1,200", 1200),
        ("12.5%", 0.125),
        ("\N{FULLWIDTH DIGIT SEVEN}", 7),
        ("TRUE", 1),
        ("false", 0),
    ],
)
def test_spellings_of_a_number(cell, value):
    assert parsed([cell, "0.5"])[0].tolist() == [value, 0.5]


def test_markers_are_missing_and_words_are_not():
    numbers, is_word = parsed(["?", "n/a", "NULL", "#DIV/0!", "-inf", None, "1_0", "1,23,4", "x"])
    assert np.isnan(numbers).all()
    assert is_word.tolist() == [False] * 6 + [True] * 3


def test_one_mistyped_mark_does_not_turn_a_column_into_thousands():
    numbers, is_word = parsed(["1.250", "2.500", "1,5"])
    assert numbers[:2].tolist() == [1.25, 2.5]
    assert is_word.tolist() == [False, False, True]


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([".,", ",.", ", ", ".'"]),
)
def test_any_locale_gives_back_the_amounts(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(".,", marks)) for n in cents]
    decimal, _ = find_decimal(cells, ";")
    assert parsed(cells, decimal)[0].tolist() == [n / 100 for n in cents]
