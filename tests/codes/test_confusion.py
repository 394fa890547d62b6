import numpy as np
from support.layouts import accuracy, fitted, spots

from ecoc import design_code
from ecoc.codes import Confusion


def three_groups(seed):
    """Classes 0, 3 and 5 overlap in a row; so do 1 and 4; class 2 stands alone."""
    centres = [(0, 0), (9, 9), (-9, 9), (1, 0), (10, 9), (2, 0)]
    return spots(centres, range(6), per_spot=90, spread=0.35, seed=seed)


def test_confused_classes_are_grouped_and_paired():
    design = fitted("confusion", three_groups).code_
    assert design.groups_.tolist() == [0, 1, 2, 0, 1, 0]
    columns = design.code_book_.T
    groups = {tuple(np.flatnonzero(column > 0)) for column in columns if column.all()}
    pairs = {tuple(np.flatnonzero(column)) for column in columns if not column.all()}
    assert groups == {(0, 3, 5), (1, 4), (2,)}
    assert pairs == {(0, 3), (0, 5), (3, 5), (1, 4)}


def test_similarity_is_near_the_overlap_of_two_gaussians():
    similarity = fitted("confusion", three_groups).code_.similarity_
    assert abs(similarity[1, 4] - 0.077) < 0.04  # The normal tail past 0.5 / 0.35 deviations.
    assert similarity[0, 1] == 0


def test_pairs_inside_groups_beat_one_vs_all():
    assert accuracy("confusion", three_groups) > accuracy("ova", three_groups) + 0.02


def test_groups_keep_to_their_size_limit():
    assert np.bincount(fitted(Confusion(max_group_size=2), three_groups).code_.groups_).max() == 2


def test_without_groups_the_code_is_one_vs_all():
    book = fitted(Confusion(threshold=1), three_groups).code_book_
    assert sorted(book.T.tolist()) == sorted(design_code("ova", 6).T.tolist())
