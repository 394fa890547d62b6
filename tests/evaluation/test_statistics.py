import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from ecoc.evaluation._statistics import (
    corrected_margin,
    friedman,
    t_margin,
    wilcoxon_holm,
    win_tie_loss,
)

# Table 6 of Demšar (JMLR 2006). His ranks part the seeming tie on the last set but one.
DEMSAR = pd.DataFrame(
    [
        [0.763, 0.768, 0.771, 0.798],
        [0.599, 0.591, 0.590, 0.569],
        [0.954, 0.971, 0.968, 0.967],
        [0.628, 0.661, 0.654, 0.657],
        [0.882, 0.888, 0.886, 0.898],
        [0.936, 0.931, 0.916, 0.931],
        [0.661, 0.668, 0.609, 0.685],
        [0.583, 0.583, 0.563, 0.625],
        [0.775, 0.838, 0.866, 0.875],
        [1.000, 1.000, 1.000, 1.000],
        [0.940, 0.962, 0.965, 0.962],
        [0.619, 0.666, 0.614, 0.669],
        [0.972, 0.981, 0.9751, 0.975],
        [0.957, 0.978, 0.946, 0.970],
    ],
    columns=["C4.5", "m", "cf", "m+cf"],
)


def random_scores(seed, n, k):
    noisy = np.random.default_rng(seed).random((n, k)) + np.linspace(0, 1, k)
    return pd.DataFrame(noisy).rank(axis=1) / k


def test_demsars_table():
    ranking = friedman(DEMSAR)
    expected = {"m+cf": 1.964, "m": 2.0, "cf": 2.893, "C4.5": 3.143}
    assert list(ranking.mean_ranks.round(3).items()) == list(expected.items())
    assert round(ranking.chi_square, 2) == 9.28
    assert round(ranking.f_statistic, 2) == 3.69
    assert 0.01 < ranking.p_value < 0.05
    assert round(ranking.critical_difference, 2) == 1.25
    assert ranking.groups() == [(0, 3)]
    lenient = friedman(DEMSAR, alpha=0.1)
    assert round(lenient.critical_difference, 2) == 1.12
    assert lenient.groups() == [(0, 2), (2, 3)]


def test_nemenyis_constants():
    published = [1.960, 2.344, 2.569, 2.728, 2.850, 2.948, 3.031, 3.102, 3.164]
    for k, q in enumerate(published, start=2):
        difference = friedman(random_scores(0, 6, k)).critical_difference
        assert difference / np.sqrt(k * (k + 1) / 36) == pytest.approx(q, abs=1e-3)


@pytest.mark.parametrize(("n", "t"), [(5, 2.7764), (10, 2.2622)])
def test_t_constants(n, t):
    assert t_margin(0.3, n) == pytest.approx(t * 0.3 / np.sqrt(n), rel=3e-5)


def test_the_correction_adds_the_ratio_of_test_to_training_rows():
    t_29 = 2.0452
    assert corrected_margin(0.3, 30, 1 / 9) == pytest.approx(
        t_29 * np.sqrt((1 / 30 + 1 / 9) * 0.09), rel=3e-5
    )


@given(st.integers(0, 999), st.integers(2, 30), st.integers(3, 8))
def test_friedman_agrees_with_scipy_and_bars_join_just_the_close_pairs(seed, n, k):
    scores = random_scores(seed, n, k)
    ranking = friedman(scores)
    assert ranking.chi_square == pytest.approx(stats.friedmanchisquare(*scores.T.values).statistic)
    ranks = ranking.mean_ranks.to_numpy()
    for i, j in zip(*np.triu_indices(k, 1), strict=True):
        joined = any(first <= i and j <= last for first, last in ranking.groups())
        assert joined == (ranks[j] - ranks[i] < ranking.critical_difference)


def test_two_sets_that_agree_prove_little():
    assert friedman(pd.DataFrame([[0.9, 0.8], [0.7, 0.6]])).p_value == pytest.approx(0.5)


def test_methods_that_always_tie_do_not_differ():
    ranking = friedman(pd.DataFrame([[0.1 + 0.2, 0.3], [1.0, 1.0]]))
    assert ranking.p_value == 1
    assert ranking.mean_ranks.tolist() == [1.5, 1.5]


def test_one_data_set_is_refused():
    with pytest.raises(ValueError, match="2 or more"):
        friedman(DEMSAR[:1])


def test_win_tie_loss():
    counts = win_tie_loss(DEMSAR)
    assert counts.loc["m", "C4.5"].tolist() == [10, 2, 2]
    assert counts.loc["C4.5", "m"].tolist() == [2, 2, 10]
    gappy = pd.DataFrame({"a": [0.30004, np.nan], "b": [0.3, 0.5]})
    assert win_tie_loss(gappy).loc["a", "b"].tolist() == [0, 1, 0]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1), st.sampled_from([2, 5, 7, 14, 20]), st.sampled_from([4, 1000]))
def test_wilcoxon_is_scipys_with_ties_and_zeros_or_without(seed, n, n_values):
    counts = np.random.default_rng(seed).integers(n_values, size=(n, 2))
    counts[0] = 0, 1
    found = wilcoxon_holm(pd.DataFrame(counts / 1000)).loc[1, 0]
    expected = stats.wilcoxon(*counts.T)
    assert list(found) == pytest.approx([expected.statistic, expected.pvalue, expected.pvalue])


def test_holms_correction_steps_down():
    scores = DEMSAR.assign(twin=DEMSAR["m"])
    table = wilcoxon_holm(scores)
    assert table.loc["m", "twin"].tolist() == [0, 1, 1]
    once = table[[a < b for a, b in table.index]].sort_values("p_value")
    # Holm's rule: the i-th smallest of m is rejected if it and all before are under a / (m - i).
    for alpha in 0.05, 0.1, 0.2, 0.5:
        rejected = (once["p_value"] <= alpha / np.arange(10, 0, -1)).cummin()
        assert rejected.equals(once["p_holm"] <= alpha)
    assert 0 < (once["p_holm"] <= 0.2).sum() < 10
    against = wilcoxon_holm(scores, "C4.5").loc["C4.5"]
    assert against["p_value"].equals(table.loc["C4.5"]["p_value"])
    assert against["p_holm"].min() == 4 * against["p_value"].min()
