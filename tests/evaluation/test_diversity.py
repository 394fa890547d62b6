from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ecoc.evaluation import _diversity as diversity
from ecoc.evaluation._diversity import column_outcomes, mean_yule_q


def yule_q(targets, scores):
    return mean_yule_q(column_outcomes(targets, np.arange(len(targets)), scores))


def test_a_case_worked_by_hand():
    # Both right 4, only the first 2, only the second 1, neither 3: (12 - 2) / (12 + 2).
    right = np.repeat([[1, 1], [1, -1], [-1, 1], [-1, -1]], [4, 2, 1, 3], axis=0)
    targets = np.tile([[1, -1], [-1, -1]], (5, 1))
    assert yule_q(targets, 0.5 * right * targets) == (pytest.approx(10 / 14), 1)


@pytest.mark.parametrize(
    ("targets", "scores"),
    [
        pytest.param([[1, 1], [-1, -1]], [[1, 1], [-1, 1]], id="a faultless column"),
        pytest.param([[1, 0], [1, 0], [0, 1], [0, 1]], [[1, 1], [-1, -1]] * 2, id="no shared row"),
        pytest.param([[1], [-1]], [[1], [1]], id="one column"),
    ],
)
def test_undefined_pairs_are_not_counted(targets, scores):
    q, n_pairs = yule_q(np.array(targets), np.array(scores))
    assert np.isnan(q)
    assert n_pairs == 0


def pair_by_pair(targets, scores):
    for i, j in combinations(range(targets.shape[1]), 2):
        shared = (targets[:, i] != 0) & (targets[:, j] != 0)
        a, b = (np.sign(scores[shared, column]) == targets[shared, column] for column in (i, j))
        alike, unlike = (a & b).sum() * (~a & ~b).sum(), (a & ~b).sum() * (~a & b).sum()
        if alike + unlike:
            yield (alike - unlike) / (alike + unlike)


@given(st.integers(0, 999), st.integers(2, 9), st.sampled_from([0, 1.1]), st.sampled_from([9, 999]))
def test_dense_sparse_and_blocked_sums_agree_with_a_plain_loop(seed, n_columns, sparse, at_once):
    rng = np.random.default_rng(seed)
    targets = rng.integers(-1, 2, size=(25, n_columns))
    scores = targets + rng.normal(size=targets.shape)
    expected = list(pair_by_pair(targets, scores))
    with patch.multiple(diversity, _SPARSE_BELOW=sparse, _PAIRS_AT_ONCE=at_once):
        q, n_pairs = yule_q(targets, scores)
    assert n_pairs == len(expected)
    assert q == pytest.approx(np.mean(expected) if expected else np.nan, nan_ok=True)
