import numpy as np
from scipy import sparse
from support.layouts import accuracy, chequers, fitted, spots
from support.samples import blobs

from ecoc import Logistic, design_code
from ecoc.codes import SubclassPairs


def stripes(seed):
    return spots(np.arange(9), np.arange(9) % 3, spread=0.1, seed=seed)


def test_each_pair_of_subclasses_from_different_classes_has_one_column():
    model = fitted("subclass-pairs", chequers)
    book, classes = model.code_book_, model.row_classes_
    pairs = sorted(tuple(np.flatnonzero(column)) for column in book.T)
    rows = range(len(book))
    assert pairs == [(i, j) for i in rows for j in rows if i < j and classes[i] != classes[j]]
    assert not book.sum(axis=0).any()


def test_subclasses_let_lines_separate_a_chequerboard():
    assert accuracy("subclass-pairs", chequers) > 0.97 > 0.6 > accuracy("ovo", chequers)


def test_validation_finds_how_many_subclasses_are_needed():
    design = fitted("subclass-pairs", stripes).code_
    assert design.n_subclasses_ == 4  # The first power of two that covers three spots.
    errors = dict(design.validation_errors_)
    assert min(errors[1], errors[2]) > 0.1 > errors[4]


def test_gaussian_classes_stay_whole():
    design = SubclassPairs().fit(*blobs(4, per_class=60, spread=1.0), estimator=Logistic())
    assert len(design.validation_errors_) == 3
    np.testing.assert_array_equal(design.code_book_, design_code("ovo", 4))


def test_the_limits_bound_the_code():
    assert fitted(SubclassPairs(max_subclasses=3), stripes).code_book_.shape == (9, 27)
    assert fitted(SubclassPairs(max_columns=20), chequers).code_book_.shape == (6, 12)


def test_very_wide_data_are_not_split():
    X, y = chequers()
    wide = sparse.hstack([X, sparse.csr_array((len(y), 3_000_000))], format="csr")
    design = SubclassPairs().fit(wide, y, estimator=Logistic())
    assert design.n_columns_ == 3
    assert len(design.validation_errors_) == 0
