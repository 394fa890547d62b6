"""What every data-driven design must do with awkward input."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from support.layouts import chequers, spots
from support.samples import blobs

from ecoc import SVM, ECOCClassifier, Logistic, codes, load, save
from ecoc.codes._helpers import sampling, trials
from ecoc.engine import make_task

KERNEL_DESIGNS = [
    codes.DECOC(),
    codes.Forest(),
    codes.Subclass(),
    codes.SubclassPairs(),
    codes.ECOCOne(target_error=0),
    codes.Confusion(),
    codes.Genetic(budget=12, n_generations=3),
]
MASKED_DESIGNS = [codes.Subspace(), codes.Genetic(budget=12, n_generations=3, select_features=True)]
every_design = pytest.mark.parametrize("design", KERNEL_DESIGNS + MASKED_DESIGNS, ids=repr)


def fitted(design, learner, X, y, weights=None):
    return ECOCClassifier(learner, code=design, n_jobs=1).fit(X, y, weights)


@every_design
@settings(max_examples=10)
@given(
    sizes=st.lists(st.sampled_from([1, 2, 25]), min_size=2, max_size=15),
    levels=st.sampled_from([1, 2, 1000]),
    seed=st.integers(0, 999),
)
def test_the_code_is_valid_with_tiny_classes_and_repeated_rows(design, sizes, levels, seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X, weights = rng.integers(levels, size=(len(y), 3)) / levels, rng.uniform(0.1, 3, len(y))
    task = make_task(X, y, Logistic(), sample_weight=weights, seed=seed, n_jobs=1)
    code = clone(design).design(task)
    assert code.is_valid
    assert code.matrix.dtype == np.int8
    np.testing.assert_array_equal(code.codeword_classes[code.sample_codewords], y)
    assert set(code.sample_codewords) == set(range(len(code.matrix)))


@every_design
def test_sparse_input_gives_the_same_answers(design):
    X, y = chequers()
    dense, stored = (fitted(design, Logistic(C=100), x, y) for x in (X, sparse.csr_array(X)))
    np.testing.assert_array_equal(stored.code_book_, dense.code_book_)
    assert np.mean(stored.predict(sparse.csr_array(X)) == dense.predict(X)) > 0.98


@every_design
def test_missing_cells_reach_a_tree_learner(design):
    X, y = blobs(3, per_class=15, spread=0.2)
    X[::4, 1] = np.nan
    assert fitted(design, DecisionTreeClassifier(), X, y).score(X, y) > 0.9


@pytest.mark.parametrize("design", KERNEL_DESIGNS[:4], ids=repr)
def test_text_reaches_a_learner_that_encodes_it(design):
    X, y = pd.DataFrame({"colour": ["red", "green", "blue"] * 12}), np.arange(36) % 3
    learner = make_pipeline(
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["colour"])), Logistic()
    )
    assert fitted(design, learner, X, y).score(X, y) == 1


@pytest.mark.parametrize("design", KERNEL_DESIGNS, ids=repr)
def test_a_precomputed_kernel_serves_as_its_features_do(design):
    X, y = spots([(0, 0), (3, 1), (1.5, 0.4), (1, 2)], [0, 0, 1, 2], spread=0.3)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    direct = fitted(design, SVM(kernel="linear", tol=1e-6), X, y)
    given_kernel = fitted(design, SVM(kernel="precomputed", tol=1e-6), X @ X.T, y)
    np.testing.assert_array_equal(given_kernel.code_book_, direct.code_book_)


@pytest.mark.parametrize("design", MASKED_DESIGNS, ids=repr)
def test_feature_masks_refuse_a_precomputed_kernel(design):
    X, y = blobs()
    with pytest.raises(ValueError, match="not a precomputed kernel"):
        fitted(design, SVM(kernel="precomputed"), X @ X.T, y)


@pytest.mark.parametrize("design", ["subclass", "subclass-pairs", "ecoc-one", "confusion"])
def test_rows_of_negligible_weight_do_not_shape_the_code(design):
    X, y = blobs(4, per_class=40, spread=0.05)
    wrong = np.arange(len(y)) % 4 == 0
    noisy = np.where(wrong, (y + 1) % 4, y)
    weighted = fitted(design, Logistic(C=100), X, noisy, np.where(wrong, 1e-9, 1))
    clean = fitted(design, Logistic(C=100), X, y)
    assert weighted.score(X, y) == 1
    assert weighted.code_book_.shape == clean.code_book_.shape


@pytest.mark.parametrize(
    ("design", "message"),
    [
        (codes.DECOC(max_samples=0), "max_samples"),
        (codes.Forest(n_trees=0), "n_trees"),
        (codes.Forest(n_trees=10**9), "fewer trees"),
        (codes.Subclass(min_size=5), "min_size"),
        (codes.SubclassPairs(max_subclasses=0), "max_subclasses"),
        (codes.ECOCOne(initial="subspace"), "initial must be a code with one codeword"),
        (codes.Confusion(threshold=-1), "threshold"),
        (codes.Subspace(share=0), "share"),
        (codes.Genetic(budget=-1), "budget"),
    ],
    ids=repr,
)
def test_a_bad_option_is_named(design, message):
    with pytest.raises(ValueError, match=message):
        fitted(design, Logistic(), *blobs())


def test_too_many_classes_are_refused():
    y = np.arange(2 * (sampling.MAX_CLASSES + 1)) // 2
    with pytest.raises(ValueError, match="5,000 classes at most"):
        codes.DECOC().fit(y[:, None], y)


def test_a_search_too_big_to_hold_is_refused(monkeypatch):
    monkeypatch.setattr(trials, "_MAX_SCORES", 100)
    with pytest.raises(ValueError, match="Start from a shorter code"):
        fitted("ecoc-one", Logistic(), *blobs())


def test_a_sample_keeps_the_proportions_and_the_rare_classes():
    y = np.repeat([0, 1, 2, 3], [1500, 470, 27, 3])
    task = make_task(np.zeros((2000, 1)), y, Logistic())
    samples = sampling.design_sample(task, 200, np.random.default_rng(0))
    assert np.bincount(y[samples]).tolist() == [150, 47, 8, 3]


@every_design
def test_a_saved_model_answers_and_reports_as_before(design, tmp_path):
    X, y = chequers()
    model = fitted(design, Logistic(C=100), X, y)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_equal(vars(loaded.code_), vars(model.code_))


@every_design
def test_a_class_can_be_added(design):
    X, y = spots([(0, 0), (0, 4), (0, 2), (2, 2), (5, 5)], [1, 1, 2, 3, 0])
    model = fitted(design, SVM(), X[y > 0], y[y > 0]).add_classes(X, y)
    assert model.score(X, y) > 0.95


def test_validation_keeps_groups_whole_and_trains_on_every_class():
    groups = np.arange(120) // 4
    task = make_task(np.zeros((120, 1)), groups % 3, groups=groups)
    folds = trials.validation_folds(task, np.arange(120), 3, np.random.default_rng(0))
    assert len(folds) == 3
    for train, test in folds:
        assert not set(groups[train]) & set(groups[test])
        assert set(task.y[train]) == {0, 1, 2}
