import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from ecoc.tabular import TableEncoder, Tally


def test_numbers_are_filled_and_scaled_as_scikit_learn_does():
    X = np.random.default_rng(0).lognormal(size=(50, 3))
    X[::6, 1] = np.nan
    expected = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(X)
    encoded = TableEncoder().fit_transform(X)
    np.testing.assert_allclose(encoded, np.column_stack([expected, np.isnan(X[:, 1])]), atol=1e-12)


@given(arrays(float, (6, 2), elements=st.floats()), arrays(float, (3, 2), elements=st.floats()))
def test_any_numbers_give_finite_rows(train, new):
    encoder = TableEncoder().fit(train)
    encoded = encoder.transform(new)
    assert encoded.shape == (3, encoder.n_outputs_)
    assert np.isfinite(encoded).all()


def test_a_column_that_was_constant_counts_for_nothing_later():
    encoder = TableEncoder().fit(pd.DataFrame({"a": [0.1] * 3, "b": [np.nan] * 3}))
    assert encoder.transform(pd.DataFrame({"a": [9.0], "b": [9.0]})).tolist() == [[0, 0]]


def test_text_is_matched_loosely_only_where_that_is_unambiguous():
    encoder, tally = TableEncoder().fit(pd.DataFrame({"a": ["3", "YES", "hId", "hid"]})), Tally()
    cells = ["3.0", " yes", "hId", "hid", "HID", "new", None]
    encoded = encoder.transform(pd.DataFrame({"a": cells}), tally)
    np.testing.assert_array_equal(encoded, np.eye(7, 4))
    assert tally.counts == {("respelled", "a"): 2, ("unseen", "a"): 3}


def test_one_slip_in_training_is_no_category_of_its_own():
    cells = ["Oslo"] * 5 + ["OSLO"] + ["CM"] * 20 + ["Cm"] * 2
    assert TableEncoder().fit(pd.DataFrame({"a": cells})).encoding_.categories[0].categories == [
        "CM",
        "Cm",
        "Oslo",
    ]


def test_many_columns_make_few_notes():
    frame = pd.DataFrame(np.full((2, 30), "a"))
    tally = Tally()
    TableEncoder().fit(frame).transform(frame + "b", tally)
    assert tally.notes()[8:] == ["Likewise 44 in 22 more columns."]


def test_text_of_many_values_is_sparse_and_bounded():
    cells = [f"v{n % 3000}" for n in range(6000)] + [f"once{n}" for n in range(500)] + ["v999"]
    encoder = TableEncoder().fit(pd.DataFrame({"a": cells}))
    encoded = encoder.transform(pd.DataFrame({"a": ["v999", "once1"]}))
    assert sparse.issparse(encoded)
    assert encoded.shape == (2, 2000)
    assert encoded.sum(axis=1).tolist() == [[1], [0]]


def test_text_that_never_repeats_still_gives_a_column():
    assert TableEncoder().fit_transform(pd.DataFrame({"a": map(str, range(99))})).shape == (99, 1)


def test_sparse_rows_stay_sparse():
    X = 9 * sparse.random(30, 20, density=0.05, format="csr", random_state=0)
    encoded = TableEncoder().fit_transform(X)
    np.testing.assert_allclose(encoded.toarray(), MaxAbsScaler().fit_transform(X).toarray())


def test_pandas_types_are_understood():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3], "Int64"),
            "flag": [True, False, True],
            "boxed": np.array([1.0, 2.0, 3.0], dtype=object),
            "size": pd.Categorical(["s", None, "l"]),
        }
    )
    encoder = TableEncoder().fit(frame)
    assert encoder.encoding_.measured == ["count", "flag", "boxed"]
    assert encoder.encoding_.categories[0].categories == ["", "l", "s"]


def test_columns_are_matched_by_name():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [5.0, 3.0]})
    encoder = TableEncoder().fit(frame)
    assert encoder.transform(frame[["b", "a"]].assign(c=0)).tolist() == [[-1, 1], [1, -1]]
    with pytest.raises(ValueError, match=r"lacks.*'b'"):
        encoder.transform(frame[["a"]])
    with pytest.raises(ValueError, match="'b' must hold numbers"):
        encoder.transform(frame.assign(b=["5", "heavy"]))
    with pytest.raises(ValueError, match="Two columns are named 'a'"):
        encoder.transform(frame[["a", "a", "b"]])
    with pytest.raises(ValueError, match=r"needs \(n_rows, 2\)"):
        encoder.transform(np.zeros((2, 3)))


def test_a_full_stop_after_a_word_is_a_spelling_of_it():
    encoder = TableEncoder().fit(pd.DataFrame({"answer": ["NO", "YES"]}))
    assert encoder.transform(pd.DataFrame({"answer": ["Yes.", "no"]})).tolist() == [[0, 1], [1, 0]]
