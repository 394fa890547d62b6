import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from support.layouts import accuracy, fitted, spots
from support.samples import blobs

from ecoc import Logistic
from ecoc.codes import Subspace


def redundant(seed):
    """Every one of many features is weak evidence, and a tree reads only a few."""
    return spots(np.outer([0, 1, 2], np.ones(30)), range(3), per_spot=40, spread=1.0, seed=seed)


def test_each_column_is_a_learner_on_its_own_features():
    X, y = redundant(seed=0)
    model = fitted(Subspace(base="ovo", share=0.2), redundant, Logistic(tol=1e-8))
    masks = model.code_.feature_masks_
    assert masks.sum(axis=1).tolist() == [6, 6, 6]
    assert len(np.unique(masks, axis=0)) == 3
    for signs, mask, scores in zip(
        model.code_book_.T, masks, model.column_scores(X).T, strict=True
    ):
        rows = signs[y] != 0
        alone = LogisticRegression(tol=1e-8).fit(X[rows][:, mask], signs[y][rows])
        np.testing.assert_allclose(scores, alone.decision_function(X[:, mask]), atol=1e-3)


def test_subspaces_make_trees_err_independently():
    tree = DecisionTreeClassifier(random_state=0)
    design = Subspace(base="ovo", share=0.2, n_repeats=15)
    assert accuracy(design, redundant, tree) > accuracy("ovo", redundant, tree) + 0.15


def test_repeats_that_draw_the_same_features_are_dropped():
    design = Subspace(base="ovo", n_repeats=4).fit(*blobs(3, n_features=1))
    assert design.feature_masks_.tolist() == [[True]] * 3


def test_masks_too_big_to_hold_are_refused():
    with pytest.raises(ValueError, match="10,000,000 features for 45 columns"):
        Subspace(base="ovo").fit(sparse.eye(20, 10**7, format="csr"), np.arange(20) % 10)
