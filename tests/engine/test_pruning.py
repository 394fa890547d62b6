import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from ecoc import SVM, ECOCClassifier
from ecoc.codes.tree import split_columns
from ecoc.engine import pruning
from ecoc.engine.pruning import TreeSearch
from ecoc.solver.scoring import Vectors


def random_tree(n_classes, rng):
    """A tree's columns in any order, so that a node may come before its parent."""
    groups, splits = [[one] for one in range(n_classes)], []
    while len(groups) > 1:
        rng.shuffle(groups)
        splits.append((groups.pop(), groups.pop()))
        groups.append(splits[-1][0] + splits[-1][1])
    return split_columns(splits[::-1] if rng.random() < 0.5 else splits, n_classes)


def balanced_tree(depth):
    splits = [
        (range(at, at + n), range(at + n, at + 2 * n))
        for n in 2 ** np.arange(depth)[::-1]
        for at in range(0, 2**depth, 2 * n)
    ]
    return split_columns(splits, 2**depth)


def search_of(model):
    return TreeSearch(model.model_.expansion, model.readout_, model.readout_.tree_scale())


def nested_classes(n_rows):
    """Eight classes in a balanced tree, of which only siblings overlap."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) % 8
    X = rng.normal(size=(n_rows, 100))
    X[:, 0] += 40 * (y // 4)
    X[:, 1] += 20 * (y // 2 % 2)
    X[:, 2] += y % 2
    return X, y


@given(n_classes=st.integers(2, 9), seed=st.integers(0, 999), is_sparse=st.booleans())
def test_the_search_finds_the_class_of_least_loss(n_classes, seed, is_sparse):
    rng, y = np.random.default_rng(seed), np.arange(600) % n_classes
    X = rng.normal(size=(n_classes, 12))[y] + rng.normal(size=(600, 12))
    X = sparse.csr_array(X * (rng.random(X.shape) < 0.2)) if is_sparse else X
    model = ECOCClassifier(code=random_tree(n_classes, rng)).fit(X[:300], y[:300])
    losses = model.readout_.losses(model.column_scores(X))
    assert_array_equal(search_of(model).classify(X, n_jobs=2), losses.argmin(axis=1))


@pytest.mark.parametrize("y", [[0, 1], [1, 0]])
def test_a_tie_goes_to_the_class_that_came_first(y):
    model, far = ECOCClassifier(SVM(gamma=1e3)).fit([[-1], [1]], y), np.full((3, 1), 9.0)
    model.model_.expansion.intercept[:] = 0
    assert_array_equal(search_of(model).classify(far, n_jobs=1), [y[0]] * 3)


@pytest.fixture(scope="module")
def nested():
    X, y = nested_classes(4000)
    return ECOCClassifier(SVM(gamma=1e-3), code=balanced_tree(depth=3)).fit(X, y), X


def test_predict_skips_most_kernel_values_and_gives_the_same_labels(nested, monkeypatch):
    model, X = nested
    expected, sums, n_values = model.decision_function(X).argmax(axis=1), Vectors.sums, []

    def counted(self, ids, terms, rows, chosen, out):
        n_values.append(len(chosen) * pruning.CHUNK * np.count_nonzero(np.diff(terms.chunk_runs)))
        return sums(self, ids, terms, rows, chosen, out)

    monkeypatch.setattr(Vectors, "sums", counted)
    monkeypatch.setattr(pruning, "_LEAST_WORK", 0)
    assert_array_equal(model.predict(X), expected)
    assert 0 < sum(n_values) < len(X) * len(model.model_.expansion.support) / 2


def test_few_rows_and_other_decoders_score_every_column(nested):
    model, _ = nested
    assert TreeSearch.if_quicker(model.model_, model.readout_, 10**6)
    assert not TreeSearch.if_quicker(model.model_, model.readout_, 100)
    assert not TreeSearch.if_quicker(model.model_, model.with_decoder("hamming").readout_, 10**6)


def test_hundreds_of_classes_with_few_vectors_each_score_every_column():
    y = np.arange(8192) % 512
    X = np.random.default_rng(0).normal(size=(len(y), 100))
    X[:, :9] += (y[:, None] >> np.arange(9) & 1) * 3 * 1.5 ** np.arange(9)
    model = ECOCClassifier(SVM(gamma=1e-3), code=balanced_tree(depth=9)).fit(X, y)
    assert not TreeSearch.if_quicker(model.model_, model.readout_, 10**6)
