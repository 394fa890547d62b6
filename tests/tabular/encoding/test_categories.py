import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ecoc.tabular import TableEncoder, Tally
from ecoc.tabular.encoding import Kind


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


def test_a_full_stop_after_a_word_is_a_spelling_of_it():
    encoder = TableEncoder().fit(pd.DataFrame({"answer": ["NO", "YES"]}))
    assert encoder.transform(pd.DataFrame({"answer": ["Yes.", "no"]})).tolist() == [[0, 1], [1, 0]]


def shops(n_rows, n_values, n_classes):
    """A column of many values, each of which has one class."""
    rng = np.random.default_rng(0)
    values = rng.integers(n_values, size=n_rows)
    frame = pd.DataFrame({"shop": [f"s{value}" for value in values]})
    return frame, rng.integers(n_classes, size=n_values)[values]


@pytest.mark.parametrize("n_classes", [3, 2000])
def test_thousands_of_values_keep_their_signal_in_few_columns(n_classes):
    (frame, y), encoder = shops(24_500, 4000, n_classes), TableEncoder()
    encoded = encoder.fit_transform(frame[500:], y[500:])
    assert encoded.shape[1] < 60
    neighbors = KNeighborsClassifier(1, algorithm="brute").fit(encoded, y[500:])
    assert neighbors.score(encoder.transform(frame[:500]), y[:500]) > 0.97


def test_frequencies_are_class_shares_less_the_overall_ones():
    frame, y = shops(6000, 60, 3)
    weights = np.where(y == 0, 3.0, 1.0)
    encoder = TableEncoder().fit(frame, y, sample_weight=weights)
    classes = pd.get_dummies(y)[pd.unique(y)].to_numpy(float)
    expected = classes - np.average(classes, axis=0, weights=weights)
    is_frequency = encoder.encoding_.kinds == Kind.FREQUENCY
    np.testing.assert_allclose(encoder.transform(frame)[:, is_frequency], expected, atol=0.01)
    assert not encoder.transform({"shop": "new"}).any()


@pytest.mark.parametrize("n_copies", [1, 4])
def test_training_rows_do_not_show_their_own_labels(n_copies):
    rng = np.random.default_rng(1)
    groups = np.repeat(np.arange(1500), n_copies)
    frame, y = shops(1500, 500, 3)[0].iloc[groups], rng.integers(3, size=1500)[groups]
    encoder = TableEncoder()
    encoded = encoder.fit_transform(frame, y, groups=groups)

    def fitted_accuracy(X):
        return make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y).score(X, y)

    is_frequency = encoder.encoding_.kinds == Kind.FREQUENCY
    assert fitted_accuracy(encoded[:, is_frequency]) < 0.38
    assert fitted_accuracy(encoder.transform(frame)[:, is_frequency]) > 0.5


def test_a_column_that_only_names_the_groups_teaches_nothing():
    (frame, y), encoder = shops(600, 100, 3), TableEncoder()
    encoder.fit(frame, y, groups=frame.shop)
    assert abs(encoder.encoding_.categories[0].frequencies).max() < 0.01


@pytest.mark.parametrize("known", [[1234, 7], [1234.0, 7.0], ["1234", "7.0"], ["01234", 7]])
def test_a_code_is_the_same_however_it_arrives(known):
    encoder = TableEncoder(categories="zip").fit({"zip": known})
    for cells in [1234, 7], [1234.0, 7.0], ["1234", " 7"], ["1234.0", 7], ["01234", "007"]:
        for n in 1, 5:
            assert encoder.transform({"zip": cells * n}).tolist() == [[1, 0], [0, 1]] * n


def test_long_codes_stay_apart():
    frame = pd.DataFrame({"key": [2**60, 2**60 + 1], "size": [0.5, 0.5]})
    encoder = TableEncoder(categories=["key"]).fit(frame)
    assert encoder.transform(frame).tolist() == [[0, 1, 0], [0, 0, 1]]
