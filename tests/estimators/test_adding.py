import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier

import ecoc
from ecoc import SVM, ECOCClassifier, Logistic
from ecoc.codes import HECOC
from ecoc.codes._helpers.columns import linkage_splits, split_columns

# "b" lies beside "a", and "g" far from all the others.
CENTRES = [[0, 0], [0, 3], [9, 0], [9, 4], [20, 20], [24, 20], [-40, 60]]
X, classes = make_blobs(420, centers=CENTRES, cluster_std=0.6, random_state=0)
y = np.array(list("abcdefg"))[classes]


def fitted_without(labels, estimator=None, X=X, **options):
    old = np.flatnonzero(~np.isin(y, list(labels)))
    return ECOCClassifier(estimator or SVM(C=10, gamma=0.1), **options).fit(X[old], y[old])


@pytest.mark.parametrize("new", ["b", "ag", "abcde"])
@pytest.mark.parametrize(
    "code",
    ["ovo", "ova", "hecoc", HECOC(n_trees=3, n_neighbors=2), "ordinal", "dense", "decoc"],
    ids=str,
)
def test_old_entries_stay_and_untouched_columns_score_exactly_as_before(code, new):
    model = fitted_without(new, code=code)
    book, before = model.code_book_, model.column_scores(X)
    assert model.add_classes(X, y) is model

    is_new, old_columns = np.isin(model.row_classes_, list(new)), slice(book.shape[1])
    assert_array_equal(model.classes_, list("abcdefg"))
    assert_array_equal(model.code_book_[~is_new, old_columns], book)
    untouched = ~model.code_book_[is_new, old_columns].any(axis=0)
    assert_array_equal(model.column_scores(X)[:, old_columns][:, untouched], before[:, untouched])
    assert_array_equal(model.code_.code_book_, model.code_book_)
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize("code", ["ovo", "ova"])
def test_fixed_codes_end_as_a_refit_does(code):
    model = fitted_without("bf", code=code).add_classes(X, y)
    refit = clone(model).fit(X, y)
    assert model.code_book_.shape == refit.code_book_.shape
    assert_allclose(model.decision_function(X), refit.decision_function(X), atol=0.05, rtol=0.01)


def test_one_vs_one_keeps_every_fitted_learner():
    model = fitted_without("d", DecisionTreeClassifier(), code="ovo")
    before = model.estimators_
    after = model.add_classes(X, y).estimators_
    assert len(after) == len(before) + 6
    assert all(kept is old for kept, old in zip(after, before, strict=False))


def test_hecoc_puts_a_leaf_beside_its_least_separable_class():
    model = fitted_without("b").add_classes(X, y)
    assert_array_equal(np.flatnonzero(model.code_book_[:, -1]), [0, 1])
    tree = split_columns(linkage_splits(model.code_.linkage_), 7)
    assert {tuple(abs(c)) for c in tree.T} == {tuple(abs(c)) for c in model.code_book_.T}
    assert (model.code_.separability_.shape, len(model.code_.balls_)) == ((7, 7), 7)


def test_hecoc_puts_a_remote_class_at_the_root_and_refits_nothing():
    model = fitted_without("g").add_classes(X, y)
    assert_array_equal(abs(model.code_book_[-1]), [0, 0, 0, 0, 0, 1])


def test_several_trees_still_correct_errors():
    assert fitted_without("b", code=HECOC(n_trees=5)).add_classes(X, y).code_.min_distance_ >= 3


def test_subclasses_keep_their_rows():
    merged = np.where(y == "e", "a", np.where(y == "g", "c", y))
    model = ECOCClassifier(Logistic(C=100), code="subclass-pairs").fit(
        X[y != "b"], merged[y != "b"]
    )
    n_rows = len(model.code_book_)
    assert n_rows > len(model.classes_)
    assert len(model.add_classes(X, merged).code_book_) == n_rows + 1
    assert model.score(X, merged) > 0.95


def test_feature_masks_are_kept():
    wide = np.hstack([X, X[:, ::-1], X])
    model = fitted_without("b", X=wide, code="subspace")
    masks = model.feature_masks_
    assert_array_equal(model.add_classes(wide, y).feature_masks_[: len(masks)], masks)
    assert model.score(wide, y) > 0.95


@pytest.mark.parametrize("decoder", ["likelihood", "performance-weighted", "recoded", "learned"])
def test_calibration_and_learning_decoders_cover_the_new_class(decoder):
    model = fitted_without("b", decoder=decoder, calibration_cv=3).add_classes(X, y)
    probabilities = model.predict_proba(X)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X))
    assert log_loss(y, probabilities) < log_loss(y, clone(model).fit(X, y).predict_proba(X)) + 0.03
    assert np.mean(model.predict(X[y == "b"]) == "b") > 0.95


def test_it_repeats_on_sparse_rows_and_survives_saving(tmp_path):
    rows = sparse.csr_array(X)
    ecoc.save(fitted_without("bd", X=rows), tmp_path / "model")
    model = ecoc.load(tmp_path / "model").add_classes(rows, y, sample_weight=y != "d")
    assert "d" not in model.classes_
    ecoc.save(model.add_classes(rows, y), tmp_path / "model")
    assert_array_equal(ecoc.load(tmp_path / "model").column_scores(rows), model.column_scores(rows))
    assert model.score(rows, y) > 0.98


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        (X[y == "b"], np.where(X[y == "b", 0] > 0, "b", "z"), "known class 'a'"),
        (X[y != "b"], y[y != "b"], "no new class"),
        (X[:, :1], y, "1 features"),
        (X, classes, "known class 'a'"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_model_as_it_was(rows, labels, cause):
    model = fitted_without("b")
    before = model.decision_function(X)
    with pytest.raises(ValueError, match=cause):
        model.add_classes(rows, labels)
    assert_array_equal(model.decision_function(X), before)


def test_reordered_columns_are_refused():
    frame = pd.DataFrame(X, columns=["u", "v"])
    model = ECOCClassifier().fit(frame[y != "b"], y[y != "b"])
    with pytest.raises(ValueError, match="feature names"):
        model.add_classes(frame[["v", "u"]], y)


def test_a_precomputed_kernel_is_refused():
    old = X[y != "b"]
    model = ECOCClassifier(SVM(kernel="precomputed")).fit(old @ old.T, y[y != "b"])
    with pytest.raises(ValueError, match="precomputed"):
        model.add_classes(X @ X.T, y)
