import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler, normalize

from ecoc.tabular import TableEncoder, Tally
from ecoc.tabular.encoding import Kind


def test_numbers_are_filled_and_scaled_as_scikit_learn_does():
    X = np.random.default_rng(0).lognormal(size=(50, 3))
    X[::6, 1] = np.nan
    expected = make_pipeline(SimpleImputer(strategy="median"), StandardScaler()).fit_transform(X)
    encoded = TableEncoder().fit_transform(X)
    np.testing.assert_allclose(encoded, np.column_stack([expected, np.isnan(X[:, 1])]), atol=1e-12)


@given(arrays(float, (6, 2), elements=st.floats()), arrays(float, (3, 2), elements=st.floats()))
def test_any_numbers_give_finite_rows(train, new):
    encoder = TableEncoder().fit(train)
    encoded = encoder.transform(new, Tally())
    assert encoded.shape == (3, encoder.n_outputs_)
    assert np.isfinite(encoded).all()


def test_a_column_that_was_constant_counts_for_nothing_later():
    encoder = TableEncoder().fit(pd.DataFrame({"a": [0.1] * 3, "b": [np.nan] * 3}))
    assert encoder.transform(pd.DataFrame({"a": [9.0], "b": [9.0]})).tolist() == [[0, 0]]


def test_sparse_rows_stay_sparse():
    X = 9 * sparse.random(30, 20, density=0.05, format="csr", random_state=0)
    encoded = TableEncoder().fit_transform(X)
    np.testing.assert_allclose(encoded.toarray(), MaxAbsScaler().fit_transform(X).toarray())


@pytest.mark.parametrize(
    "cells",
    [
        [0.3, 0.1 + 0.2],
        [0.3, float(np.float32(0.3))],
        [0.0, 0.1 + 0.2 - 0.3, 0.7 + 0.1 - 0.8],
        [sum([0.1] * n) / n * 1e9 for n in range(1, 60)],
    ],
)
def test_a_column_that_is_constant_but_for_rounding_counts_for_nothing(cells):
    encoder, tally = TableEncoder().fit({"dose": cells * 20}), Tally()
    assert not encoder.transform({"dose": [cells[0] + 1e-8, 5.0] * 50}, tally).any()
    assert not tally.notes()


@pytest.mark.parametrize(
    "cells",
    [
        [1.7e9, 1.7e9 + 1, 1.7e9 + 5],
        1.7e9 + np.random.default_rng(0).random(50),
        1e-17 * np.random.default_rng(0).normal(size=50),
        [42.03451, 42.03462],
    ],
)
def test_small_real_differences_are_not_rounding(cells):
    assert TableEncoder().fit_transform({"a": cells}).std() == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("share", [0.0001, 0.1, 0.7])
@pytest.mark.parametrize("absurd", [1e30, -1e300, 999_999_999])
def test_a_sentinel_leaves_the_other_values_their_spread(absurd, share):
    rng = np.random.default_rng(0)
    values, n = rng.normal(50, 1, size=10_000), int(share * 10_000)
    values[:n] = absurd
    encoder = TableEncoder(dtype="float32")
    scores = encoder.fit_transform({"a": values})[:, 0]
    assert np.corrcoef(scores[n:], values[n:])[0, 1] > 0.999999
    assert scores[n:].std() > 0.1
    assert abs(scores[0] - scores[n:].mean()) > abs(scores[n:] - scores[n:].mean()).max()
    assert encoder.transform({"a": values})[:, 0].tolist() == scores.tolist()
    assert "absurd" in encoder.notes_[0]


def test_skewed_numbers_stay_linear():
    values = np.random.default_rng(0).lognormal(sigma=2, size=(3000, 20))
    expected = StandardScaler().fit_transform(values)
    np.testing.assert_allclose(TableEncoder().fit_transform(values), expected, atol=1e-9)


def test_sparse_counts_become_tf_idf_in_a_matrix_or_a_frame():
    counts = np.random.default_rng(0).poisson(0.15, size=(120, 250))
    expected = TfidfTransformer(sublinear_tf=True).fit(counts[:100]).transform(counts[100:])
    for form in sparse.csr_matrix, pd.DataFrame:
        encoder = TableEncoder().fit(form(counts[:100]))
        assert abs(encoder.transform(form(counts[100:])) - expected).max() < 1e-12
        assert set(encoder.encoding_.kinds) == {Kind.TERM}


def test_pixels_one_hot_codes_and_weighted_rows_are_no_counts():
    rng = np.random.default_rng(0)
    pixels = rng.choice([0, 1, 128, 255], p=[0.8, 0.02, 0.08, 0.1], size=(200, 9))
    one_hot, weighted = np.eye(9)[rng.integers(9, size=200)], normalize(pixels)
    for X, expected in (pixels, pixels / 255), (one_hot, one_hot), (weighted, weighted):
        encoded = TableEncoder().fit_transform(sparse.csr_matrix(X))
        np.testing.assert_allclose(encoded.toarray(), expected)
