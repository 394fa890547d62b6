import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from ecoc.tabular.splits import copy_groups, grouped_folds, repeats_are_natural, stratified_sample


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
