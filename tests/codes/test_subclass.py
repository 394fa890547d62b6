import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from support.layouts import accuracy, chequers, fitted, spots
from support.samples import blobs

from ecoc import ECOCClassifier, Logistic
from ecoc.codes import DECOC, Subclass
from ecoc.codes._designs import subclass
from ecoc.engine import make_task


def code_of(design, X, y):
    return design.design(make_task(X, y, Logistic(C=100)))


def test_a_class_on_both_sides_of_another_gets_a_row_and_a_column_for_each():
    X, y = spots([-1, 0, 1], [0, 1, 0], spread=0.05)
    code = code_of(Subclass(), X, y)
    left, middle, right = code.matrix[code.sample_codewords[:3]]
    assert code.codeword_classes.tolist() == [0, 0, 1]
    assert middle.tolist() == [1, 1]
    assert sorted([left.tolist(), right.tolist()]) == [[-1, 0], [0, -1]]


def test_cuts_let_lines_separate_a_chequerboard():
    assert accuracy("subclass", chequers) > 0.93 > 0.6 > accuracy("decoc", chequers)


def test_cuts_tile_each_node_and_respect_the_least_size():
    X, y = blobs(4, per_class=60, spread=1.0)
    code = code_of(Subclass(min_size=0.05, min_gain=0), X, y)
    assert len(code.matrix) > 4
    differ = code.codeword_classes[:, None] != code.codeword_classes
    np.testing.assert_array_equal(code.opposition(), differ)
    signs = code.matrix[code.sample_codewords]
    assert min((signs == side).sum(axis=0).min() for side in (1, -1)) >= 0.05 * len(y)


@pytest.mark.parametrize("threshold", [{"max_error": 0.6}, {"min_size": 0.4}, {"min_gain": 1.0}])
def test_each_threshold_can_stop_all_cuts(threshold):
    X, y = blobs(3, per_class=60, spread=2.0)
    assert len(code_of(Subclass(), X, y).matrix) > 3
    book = code_of(Subclass(**threshold), X, y).matrix
    assert sorted(book.T.tolist()) == sorted(DECOC().fit(X, y).code_book_.T.tolist())


def test_a_search_tunes_the_three_thresholds():
    grid = {"code__max_error": [0.9, 0], "code__min_size": [0.5, 0.02], "code__min_gain": [1, 0]}
    classifier = ECOCClassifier(Logistic(C=100), code=Subclass(), n_jobs=1)
    search = GridSearchCV(classifier, grid, cv=2).fit(*chequers())
    assert search.best_params_ == {name: values[1] for name, values in grid.items()}
    assert search.best_score_ > 0.9


def test_rows_outside_the_sample_join_a_subclass_of_their_class():
    X, y = chequers()
    code = code_of(Subclass(max_samples=120), X, y)
    np.testing.assert_array_equal(code.codeword_classes[code.sample_codewords], y)
    assert accuracy(Subclass(max_samples=120), chequers) > 0.9


def test_past_the_row_limit_small_subclasses_are_merged(monkeypatch):
    assert len(fitted("subclass", chequers).code_book_) > 8
    monkeypatch.setattr(subclass, "_MAX_CODEWORDS", 5)
    X, y = chequers()
    code = code_of(Subclass(), X, y)
    assert len(code.matrix) <= 5 + 3
    assert code.is_valid
    np.testing.assert_array_equal(code.codeword_classes[code.sample_codewords], y)
