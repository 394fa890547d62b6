import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold

from ecoc.tabular._splits import (
    copy_groups,
    grouped_folds,
    repeats_are_natural,
    row_hashes,
    split_groups,
    stratified_sample,
)


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 3)), min_size=2, max_size=40))
def test_folds_part_no_copies_and_train_on_every_class(pairs):
    values, labels = np.array(pairs).T
    classes = np.unique(labels, return_inverse=True)[1]
    groups = copy_groups(pd.DataFrame({"a": values}), classes)
    assert groups.tolist() == copy_groups(sparse.csr_matrix(values[:, None]), classes).tolist()
    folds = grouped_folds(classes, groups, seed=0, enough=len(pairs))
    for train, test in folds:
        assert {pairs[row] for row in train}.isdisjoint(pairs[row] for row in test)
        assert set(classes[train]) == set(classes)
    testable = [row for row, label in enumerate(labels) if len(set(values[labels == label])) > 1]
    assert sorted(row for _, test in folds for row in test) == testable


def test_copies_are_told_from_the_repeats_of_coarse_features():
    rng = np.random.default_rng(0)

    def natural(values):
        frame, classes = pd.DataFrame(values), values[:, 0]
        return repeats_are_natural(frame, classes, copy_groups(frame, classes), seed=0)

    assert natural(rng.integers(2, size=(500, 4)))
    assert natural(np.tile(np.eye(2, 9, dtype=int), (50, 1)))
    for n_copies in 2, 30:
        assert not natural(np.tile(rng.integers(2, size=(100, 11)), (n_copies, 1)))


def test_a_sample_keeps_proportions_and_rare_classes():
    classes = np.repeat([0, 1, 2, 3], [6000, 3899, 100, 1])
    assert np.bincount(classes[stratified_sample(classes, 1000, 0)]).tolist() == [600, 390, 20, 1]


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 4)), min_size=2, max_size=60))
def test_folds_part_no_group_and_test_no_row_twice(pairs):
    groups, labels = np.array(pairs).T
    folds = grouped_folds(labels, groups, seed=0)
    tested = [row for _, test in folds for row in test]
    assert len(tested) == len(set(tested))
    for train, test in folds:
        assert set(groups[train]).isdisjoint(groups[test])
        assert sorted([*train, *test]) == list(range(len(pairs)))
        if all(len(set(groups[labels == one])) > 1 for one in labels):
            assert set(labels[train]) == set(labels)


@pytest.mark.parametrize("n_groups", [40, 900])
def test_grouped_folds_are_about_as_stratified_as_scikit_learns(n_groups):
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=6000)
    usual = rng.choice(4, n_groups, p=[0.4, 0.3, 0.15, 0.15])[groups]
    classes = np.where(rng.random(6000) < 0.8, usual, rng.integers(4, size=6000))

    def unevenness(folds):
        return np.std([np.bincount(classes[test]) / np.bincount(classes) for _, test in folds])

    theirs = unevenness(StratifiedGroupKFold(5).split(groups, classes, groups))
    assert unevenness(grouped_folds(classes, groups, seed=0)) < theirs + 0.02
    first, other = (grouped_folds(classes, groups, seed)[0][1] for seed in (0, 1))
    assert set(first) != set(other)


def test_sites_that_each_have_a_class_of_their_own_are_still_held_out():
    sites = np.repeat(range(5), 20)
    classes = np.where(np.arange(100) % 20 == 0, 2 + sites, np.arange(100) % 2)
    assert sum(len(test) for _, test in grouped_folds(classes, sites, seed=0)) == 100


def test_a_copy_joins_two_groups_but_a_row_found_everywhere_does_not():
    X, classes = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
    given_groups = [*np.repeat(list("abcdefghi"), 4), *[None] * 4]
    X[4] = X[0]
    groups = split_groups(X, classes, given_groups)
    assert (len(set(groups[:8])), len(set(groups))) == (1, 12)
    X[::4] = 0
    assert len(set(split_groups(X, classes, given_groups))) == 13


def test_row_hashes_follow_values_and_not_types():
    values = np.random.default_rng(0).integers(3, size=(3000, 8))
    hashes = row_hashes(values)
    assert len(set(hashes)) == len(np.unique(values, axis=0))
    assert (
        row_hashes(pd.DataFrame(values).astype({0: "Int8", 1: float})).tolist() == hashes.tolist()
    )
    words = pd.DataFrame({"a": ["x", "y", None], "b": ["y", "x", "x"]})
    assert len(set(row_hashes(words))) == 3
    assert row_hashes(words.astype("category")).tolist() == row_hashes(words).tolist()
