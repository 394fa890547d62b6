import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, PredefinedSplit

from ecoc.engine._folds import make_folds, stratified_folds


@given(st.lists(st.integers(1, 12), min_size=2, max_size=6), st.integers(2, 7), st.integers(0, 9))
def test_every_fold_trains_on_every_class(sizes, n_folds, seed):
    y = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    folds = stratified_folds(y, n_folds, seed)
    tested = sorted(index for _, test in folds for index in test)
    assert tested == [index for index in range(len(y)) if sizes[y[index]] > 1]
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert set(y[train]) == set(y)
        assert (
            np.bincount(y[test], minlength=len(sizes)) <= np.ceil(np.divide(sizes, n_folds))
        ).all()


def test_renaming_classes_keeps_the_folds():
    y = np.arange(31) % 3
    np.testing.assert_equal(stratified_folds(y, 4, 0), stratified_folds(2 - y, 4, 0))


def test_splitters_and_lists_of_splits():
    y = np.arange(6) % 2
    splits = list(KFold(3).split(y))
    np.testing.assert_equal(make_folds(KFold(3), y[:, None], y, 0), splits)
    np.testing.assert_equal(make_folds(splits[:1], y[:, None], y, 0), splits[:1])


@pytest.mark.parametrize("cv", [1, 0, True, 2.5, "five"])
def test_bad_cv(cv):
    with pytest.raises(ValueError, match="number of folds of 2 or more"):
        make_folds(cv, np.zeros((4, 1)), np.arange(4) % 2, 0)


def test_fixed_splits_count_the_rows_that_were_dropped():
    kept, y = np.array([True, False, True, True, False, True]), np.arange(4) % 2
    for cv in ([([0, 1, 2], [3, 4, 5])], PredefinedSplit([-1, -1, -1, 0, 0, 0])):
        np.testing.assert_equal(make_folds(cv, y[:, None], y, 0, kept=kept), [([0, 1], [2, 3])])


def test_a_spent_generator_is_refused():
    with pytest.raises(ValueError, match="used up"):
        make_folds(iter([]), np.zeros((4, 1)), np.arange(4) % 2, 0)
