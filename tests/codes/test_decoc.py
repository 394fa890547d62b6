from itertools import combinations

import numpy as np
from support.layouts import accuracy, on_a_line, spots
from support.samples import blobs

from ecoc.codes import DECOC, Forest


def test_the_tree_follows_nested_groups():
    X, y = spots([0, 1, 10, 11, 100, 101, 110, 111], [0, 4, 1, 5, 2, 6, 3, 7], spread=0.05)
    splits = {
        frozenset(frozenset(np.flatnonzero(column == side).tolist()) for side in (1, -1))
        for column in DECOC().fit(X, y).code_book_.T
    }
    expected = [({0, 4, 1, 5}, {2, 6, 3, 7}), ({0, 4}, {1, 5}), ({2, 6}, {3, 7})]
    expected += [({k}, {k + 4}) for k in range(4)]
    assert splits == {frozenset(map(frozenset, split)) for split in expected}


def test_each_pair_of_many_classes_parts_in_exactly_one_column():
    book = DECOC().fit(*blobs(40, per_class=3)).code_book_
    assert book.shape == (40, 39)
    assert all((first * second < 0).sum() == 1 for first, second in combinations(book, 2))


def test_classes_that_look_alike_give_a_balanced_tree():
    book = DECOC().fit(np.ones((64, 2)), np.arange(64) % 32).code_book_
    assert (np.count_nonzero(book, axis=1) == 5).all()


def test_a_tree_lets_lines_separate_what_one_vs_all_cannot():
    assert accuracy("decoc", on_a_line) > 0.95 > 0.9 > accuracy("ova", on_a_line)


def test_a_forest_starts_with_the_best_tree_and_then_takes_other_roots():
    X, y = blobs(8)
    tree, forest = DECOC().fit(X, y), Forest(n_trees=3).fit(X, y)
    np.testing.assert_array_equal(forest.code_book_[:, :7], tree.code_book_)
    assert forest.code_book_.all(axis=0).sum() == 3
    assert forest.n_columns_ <= 3 * 7


def test_a_forest_outvotes_the_errors_of_one_tree():
    def simplex(seed):  # No grouping is natural, so a lone root has a hard job.
        return spots(np.eye(12), np.arange(12), per_spot=60, spread=0.35, seed=seed)

    assert accuracy(Forest(n_trees=8), simplex) > accuracy("decoc", simplex) + 0.03
